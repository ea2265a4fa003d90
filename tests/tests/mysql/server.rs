//! What takes a server of the test's own: a restart, and settings that hold for every session.

use std::process::Command;

use outbox_tests::{Broker, Output, outbox, run, unique};
use sqlx::{Connection, MySqlConnection};
use url::Url;

use crate::mysql::rig::{Db, sql};

/// Until it is dropped.
struct OwnServer {
    set: &'static str,
    instance: String,
}

impl OwnServer {
    fn services(&self, command: &str) -> Command {
        let mut services =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/services"));
        services.args([command, self.set]);
        services.env("OUTBOX_INSTANCE", &self.instance);
        services
    }

    async fn restart(&self) {
        for command in ["crash", "revive"] {
            let mut command = tokio::process::Command::from(self.services(command));
            run(command.arg(self.set)).await.exits(0);
        }
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.services("stop").output().unwrap();
    }
}

async fn command(url: &Url, arguments: &str) -> Output {
    let mut command = outbox(url.as_str());
    command
        .args(arguments.split(' '))
        .args(["--service", "order"]);
    run(command.env("KAFKA_BROKERS", Broker::main().address)).await
}

#[tokio::test]
async fn an_ordinary_user_logs_in_after_a_restart_and_doctor_refuses_unsafe_settings() {
    // Of the kind that the other tests run on.
    let version = Db::new().await.texts("SELECT VERSION()").await.remove(0);
    let is_mysql = !version.contains("MariaDB");
    let server = OwnServer {
        set: if is_mysql { "mysql" } else { "mariadb" },
        instance: unique("own"),
    };
    let exports = run(&mut server.services("start").into())
        .await
        .exits(0)
        .stdout;
    let root = exports
        .split('\'')
        .find(|part| part.starts_with("mysql://"))
        .unwrap();
    let as_root = async |statements: &str| {
        let mut connection = MySqlConnection::connect(root).await.unwrap();
        sql(&mut connection, statements).await.expect(statements);
    };
    let plugin = if is_mysql {
        "WITH caching_sha2_password"
    } else {
        ""
    };
    as_root(&format!(
        "CREATE DATABASE shop; CREATE USER shop IDENTIFIED {plugin} BY 'secret'; GRANT ALL ON shop.* TO shop"
    ))
    .await;
    let mut url = Url::parse(root).unwrap();
    url.set_username("shop").unwrap();
    url.set_password(Some("secret")).unwrap();
    url.set_path("shop");

    // A restart empties the cache of passwords, so each is a first login. Only MySQL makes itself a certificate.
    for mode in ["disabled"]
        .into_iter()
        .chain(is_mysql.then_some("required"))
    {
        server.restart().await;
        url.set_query(Some(&format!("ssl-mode={mode}")));
        command(&url, "migrate --keep-history").await.exits(0);
    }

    // What the manual grants to a service that does not migrate.
    as_root("REVOKE ALL ON shop.* FROM shop; GRANT SELECT, INSERT, UPDATE, DELETE, EXECUTE ON shop.* TO shop").await;
    for arguments in ["migrate --keep-history", "relay --until-empty", "doctor"] {
        command(&url, arguments).await.exits(0);
    }
    let mut cases = vec![
        ("SET GLOBAL read_only = $", "1", "0", "`read_only`", false),
        (
            "SET GLOBAL innodb_flush_log_at_trx_commit = $",
            "2",
            "1",
            "flush each commit",
            false,
        ),
        (
            "SET GLOBAL autocommit = $",
            "0",
            "1",
            "`autocommit` off",
            true,
        ),
        (
            "ALTER TABLE shop.order_outbox_relay ENGINE = $",
            "MyISAM",
            "InnoDB",
            "uses MyISAM",
            true,
        ),
    ];
    if is_mysql {
        cases.push((
            "SET GLOBAL sync_binlog = $",
            "0",
            "1",
            "`sync_binlog`",
            false,
        ));
        cases.push((
            "SET GLOBAL binlog_format = $",
            "STATEMENT",
            "ROW",
            "statement format",
            true,
        ));
    }
    for (statement, bad, good, cause, stops_the_relay) in cases {
        as_root(&statement.replace('$', bad)).await;
        let report = command(&url, "doctor").await.exits(1).stdout;
        assert!(report.contains(cause), "{report}");
        if stops_the_relay {
            let refusal = command(&url, "relay --until-empty").await.exits(2).stderr;
            assert!(refusal.contains(cause), "{refusal}");
        }
        as_root(&statement.replace('$', good)).await;
    }
}

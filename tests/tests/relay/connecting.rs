//! Database URLs and environments as platforms hand them out.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use outbox_tests::{Output, eventually, outbox, program, run, service_variable, unique};
use sqlx::Postgres;
use tempfile::NamedTempFile;
use tokio::process::Command;
use url::Url;

use crate::relay::rig::{Rig, file};

async fn strangers_authority() -> String {
    let key = NamedTempFile::new().unwrap();
    let mut openssl = Command::new("openssl");
    openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=stranger -keyout".split(' '));
    run(openssl.arg(key.path())).await.exits(0).stdout
}

/// Runs commands on the server with TLS, and gives the outcome of the last.
async fn over_tls(mode: &str, authorities: &str, commands: &[&str]) -> Output {
    let (mut url, authorities) = (
        Url::parse(&service_variable("SECURE_DATABASE_URL")).unwrap(),
        file(authorities),
    );
    url.set_query(Some(&format!(
        "sslmode={mode}&sslrootcert={}",
        authorities.path().display()
    )));
    let (service, mut last) = (unique("order"), None);
    for command in commands {
        last = Some(
            run(outbox(url.as_str())
                .args(command.split(' '))
                .args(["--service", &service]))
            .await,
        );
    }
    last.unwrap()
}

fn our_authority() -> String {
    std::fs::read_to_string(service_variable("SECURE_CA_FILE")).unwrap()
}

#[tokio::test]
async fn a_bundle_of_authorities_serves_wherever_the_right_one_is() {
    let (ours, other) = (our_authority(), strangers_authority().await);
    for bundle in [
        format!("{other}{ours}"),
        format!("# a\r\n{other}\n# b\n{other}{ours}{other}"),
    ] {
        over_tls("verify-full", &bundle, &["migrate", "relay --until-empty"])
            .await
            .exits(0);
    }
    let said = over_tls("verify-full", &other.repeat(2), &["migrate"])
        .await
        .exits(2)
        .stderr;
    assert!(said.contains("certificate"), "{said}");
}

#[tokio::test]
async fn an_authority_that_is_named_is_the_only_one_whatever_the_mode() {
    let other = strangers_authority().await;
    for mode in ["prefer", "require", "verify-ca", "verify-full"] {
        let (mut url, named) = (
            Url::parse(&service_variable("SECURE_DATABASE_URL")).unwrap(),
            file(&other),
        );
        url.set_query(Some(&format!(
            "sslmode={mode}&sslrootcert={}",
            named.path().display()
        )));
        let mut command = outbox(url.as_str());
        // The system trusts the authority that has signed for the server.
        command.env("SSL_CERT_FILE", service_variable("SECURE_CA_FILE"));
        let said = run(command.args(["migrate", "--service", &unique("order")]))
            .await
            .exits(2)
            .stderr;
        assert!(said.contains("certificate"), "{said}");
    }
    over_tls(
        "require",
        &(other + &our_authority()),
        &["migrate", "doctor"],
    )
    .await
    .exits(0);
    for (mode, authorities) in [
        ("disable", &*our_authority()),
        ("require", "no certificate"),
    ] {
        assert!(
            over_tls(mode, authorities, &["migrate"])
                .await
                .exits(2)
                .stderr
                .contains("authority")
        );
    }
}

#[tokio::test]
async fn an_authority_alone_is_enforced_on_mysql() {
    let (db, other) = (
        outbox_tests::TestDb::<sqlx::MySql>::new().await,
        file(strangers_authority().await),
    );
    let mut url = Url::parse(&db.url).unwrap();
    url.set_query(Some(&format!("ssl-ca={}", other.path().display())));
    run(outbox(url.as_str()).args(["migrate", "--service", "order"]))
        .await
        .exits(2);

    // MySQL makes an authority of its own. MariaDB has no TLS, and so is refused.
    let own = db
        .texts("SELECT CONCAT_WS('', @@datadir, @@ssl_ca)")
        .await
        .remove(0);
    let (has_tls, user) = (own.ends_with(".pem"), unique("user"));
    db.execute(&format!(
        "CREATE USER {user} IDENTIFIED BY 'p@ss' REQUIRE SSL; GRANT ALL ON {}.* TO {user}",
        &url.path()[1..]
    ))
    .await;
    url.set_username(&user)
        .and(url.set_password(Some("p@ss")))
        .unwrap();
    url.set_query(Some(&format!("ssl-ca={own}")));
    // The first login sends the password itself, and the second a digest.
    for command in ["migrate", "status"] {
        run(outbox(url.as_str()).args([command, "--service", "order"]))
            .await
            .exits(if has_tls { 0 } else { 2 });
    }
    db.execute(&format!("DROP USER {user}")).await;
}

#[tokio::test]
async fn an_unknown_parameter_about_tls_is_refused() {
    for (scheme, parameter) in [
        ("postgres", "ssl_mode=verify-full"),
        ("postgres", "slmode=verify-full"),
        ("postgres", "channel_binding=require"),
        ("mysql", "sslMode=VERIFY_IDENTITY"),
        ("mysql", "verifyServerCertificate=true"),
    ] {
        let url = format!("{scheme}://127.0.0.1:1/shop?{parameter}");
        let said = run(outbox(&url).args(["status", "--service", "order"]))
            .await
            .exits(2)
            .stderr;
        assert!(said.contains("cannot be enforced"), "{said}");
    }
}

#[tokio::test]
async fn a_parameter_that_is_ignored_is_named_and_breaks_nothing() {
    let rig = Rig::<Postgres>::new().await;
    let mut url = Url::parse(&rig.db.url).unwrap();
    url.query_pairs_mut().extend_pairs([
        ("option", "x"),
        ("connect_timeout", "5"),
        ("application_name", "x"),
    ]);
    let run = async |command| {
        run(rig.command(command).env("DATABASE_URL", url.as_str()))
            .await
            .exits(0)
    };
    for said in [
        run("relay --until-empty").await.stderr,
        run("doctor").await.stdout,
    ] {
        assert!(
            said.contains("`option` is ignored; write `options`"),
            "{said}"
        );
        assert!(
            said.contains("`connect_timeout` is ignored") && !said.contains("application_name"),
            "{said}"
        );
    }
}

#[tokio::test]
async fn several_hosts_and_jdbc_are_told_what_to_write() {
    for (url, remedy) in [
        (
            "postgres://ann:hunter2@127.0.0.1:1,127.0.0.1:2/db?target_session_attrs=read-write",
            "write one name",
        ),
        (
            "mysql://ann:hunter2@127.0.0.1,127.0.0.1/db",
            "write one name",
        ),
        (
            "postgres:///db?host=127.0.0.1,127.0.0.1&password=hunter2",
            "write one name",
        ),
        (
            "jdbc:postgresql://127.0.0.1:1/db?user=ann&password=hunter2",
            "write postgres://",
        ),
        ("postgres://ann:hunter2,3@127.0.0.1:1/db", "cannot connect"),
    ] {
        let said = run(outbox(url).args(["status", "--service", "order"]))
            .await
            .exits(2)
            .stderr;
        assert!(said.contains(remedy) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn the_command_works_through_pgbouncer_with_its_defaults() {
    let rig = Rig::<Postgres>::new().await;
    let mut url = Url::parse(&rig.db.url).unwrap();
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let settings = file(format!(
        "[databases]\n* = host={} port={} user={} password={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nauth_type = any\nunix_socket_dir =\n",
        url.host_str().unwrap(),
        url.port().unwrap_or(5432),
        url.username(),
        url.password().unwrap_or("none"),
    ));
    let mut pgbouncer = program("pgbouncer");
    // It does not run as root.
    if settings.as_file().metadata().unwrap().uid() == 0 {
        settings
            .as_file()
            .set_permissions(PermissionsExt::from_mode(0o644))
            .unwrap();
        pgbouncer.args(["--user", "nobody"]);
    }
    let _pgbouncer = pgbouncer
        .arg("--quiet")
        .arg(settings.path())
        .spawn()
        .unwrap();
    eventually("PgBouncer", async || {
        tokio::net::TcpStream::connect(("127.0.0.1", port))
            .await
            .is_ok()
    })
    .await;
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(port)).unwrap();
    rig.write("a a").await;
    run(rig
        .command("relay --until-empty")
        .env("DATABASE_URL", url.as_str()))
    .await
    .exits(0);
    assert_eq!(rig.sent().await, "a1 a2");

    // The manual's line for a program's own pool.
    let options: sqlx::postgres::PgConnectOptions = url.as_str().parse().unwrap();
    sqlx::PgPool::connect_with(options.extra_float_digits(None))
        .await
        .unwrap();
}

#[tokio::test]
async fn the_variables_of_a_kubernetes_service_are_passed_over() {
    let rig = Rig::<Postgres>::new().await;
    let mut relay = rig.command("relay --until-empty");
    for service in ["OUTBOX", "OUTBOX_KAFKA", "OUTBOX_KAFKA_HEADLESS"] {
        for ending in [
            "SERVICE_HOST",
            "SERVICE_PORT",
            "SERVICE_PORT_TCP_CLIENTS",
            "PORT",
            "PORT_9092_TCP_ADDR",
        ] {
            relay.env(format!("{service}_{ending}"), "127.0.0.1");
        }
    }
    run(&mut relay).await.exits(0);
    run(relay.env("OUTBOX_KAFKA_SASL_PASWORD", "x"))
        .await
        .exits(2);
}

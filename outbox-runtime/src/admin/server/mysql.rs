//! What `doctor` looks at in MySQL and MariaDB.

use std::collections::HashMap;
use std::time::Duration;

use crate::admin::views::Check;
use crate::db::catalog::describes;
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::{sql, verbatim};
use crate::db::store::Store;
use crate::error::Error;

pub async fn checks(store: &Store, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
    let settings = Settings::read(store).await?;
    let mut checks = vec![settings.writable(), settings.durable()];
    checks.extend(settings.essential());
    checks.push(engines(store).await?);
    checks.push(open_transactions(store, long_transaction).await?);
    Ok(checks)
}

/// Fails where a relay would lose or reorder events, or could mark none.
pub async fn refuse_unsafe(store: &Store) -> Result<(), Error> {
    let mut checks = Vec::from(Settings::read(store).await?.essential());
    checks.push(engines(store).await?);
    let problem = checks.into_iter().find_map(|check| check.problem);
    problem.map_or(Ok(()), |problem| Err(Error::Schema(problem)))
}

/// By name. Each server lacks some of the other's, so they cannot be selected.
struct Settings(HashMap<String, String>);

impl Settings {
    async fn read(store: &Store) -> sqlx::Result<Self> {
        let text = "SHOW VARIABLES WHERE variable_name IN ('read_only', 'innodb_read_only', 'transaction_read_only',
            'tx_read_only', 'log_bin', 'binlog_format', 'innodb_flush_log_at_trx_commit', 'sync_binlog', 'autocommit',
            'wsrep_on', 'group_replication_single_primary_mode', 'group_replication_group_name')";
        let answer = store.read(sql(text)).await?;
        answer
            .map(|row| Ok((row.get("Variable_name")?, row.get("Value")?)))
            .map(Self)
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.0.get(name).is_some_and(|found| found == value)
    }

    fn is_not(&self, name: &str, value: &str) -> bool {
        self.0.get(name).is_some_and(|found| found != value)
    }

    fn writable(&self) -> Check {
        let names = [
            "read_only",
            "innodb_read_only",
            "transaction_read_only",
            "tx_read_only",
        ];
        let on = names.into_iter().find(|name| self.is_not(name, "OFF"));
        let problem = on.map(|name| {
            format!("the server has `{name}` on, so nothing can be published or marked; connect to the primary")
        });
        Check::new("writable", problem)
    }

    fn durable(&self) -> Check {
        let problem = "the server does not flush each commit, so a crash can take back a change whose event was sent; set `innodb_flush_log_at_trx_commit` to 1";
        let lazy = ["0", "2"].map(|value| self.is("innodb_flush_log_at_trx_commit", value));
        let log = "the binary log is not flushed at each commit, so a crash can leave a replica, or a restore, without a change whose event was sent; set `sync_binlog` to 1";
        let log = (self.is("log_bin", "ON") && self.is_not("sync_binlog", "1")).then_some(log);
        Check::new(
            "durable commits",
            lazy.contains(&true)
                .then_some(problem)
                .or(log)
                .map(String::from),
        )
    }

    fn essential(&self) -> [Check; 3] {
        let statements = self.is("log_bin", "ON") && self.is("binlog_format", "STATEMENT");
        let several = if self.is("wsrep_on", "ON") {
            Some("a node of a Galera cluster")
        } else if self.is("group_replication_single_primary_mode", "OFF")
            && self.is_not("group_replication_group_name", "")
        {
            Some("in a replication group with several primaries")
        } else {
            None
        };
        [
            Check::new("binary log", statements.then(|| {
                "the binary log is in statement format, which refuses writes under READ COMMITTED; set `binlog_format` to ROW".into()
            })),
            Check::new("single primary", several.map(|what| {
                format!("the server is {what}, where positions do not follow the order of commits, so events can be reordered; use a single primary")
            })),
            Check::new("autocommit", self.is("autocommit", "OFF").then(|| {
                "sessions start with `autocommit` off, so they would keep seeing old rows; turn it on for this user".into()
            })),
        ]
    }
}

async fn engines(store: &Store) -> sqlx::Result<Check> {
    for ending in [
        "",
        "_counters",
        "_relay",
        "_blocked",
        "_cursor",
        "_checkpoints",
        "_exceptions",
        "_gates",
    ] {
        let text = format!(
            "SELECT engine AS engine FROM information_schema.tables WHERE {} AND engine <> 'InnoDB'",
            describes(&store.tables, ending)
        );
        if let Some(row) = store.read(verbatim(text)).await?.rows.first() {
            let (engine, table) = (row.get::<String>("engine")?, store.tables.qualified(ending));
            let problem = format!(
                "table {table} uses {engine}, so an event would outlive a change that is rolled back; run: ALTER TABLE {table} ENGINE = InnoDB"
            );
            return Ok(Check::new("storage engine", Some(problem)));
        }
    }
    Ok(Check::new("storage engine", None))
}

/// Only a user with the `PROCESS` grant sees any.
async fn open_transactions(store: &Store, long: Duration) -> sqlx::Result<Check> {
    // InnoDB gives the time in the zone of the server's host.
    let text = format!(
        "SELECT * FROM (
             SELECT trx_mysql_thread_id AS thread,
                 TIMESTAMPDIFF(SECOND, trx_started, CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', 'SYSTEM')) AS seconds
             FROM information_schema.innodb_trx WHERE trx_mysql_thread_id <> CONNECTION_ID()) running
         WHERE seconds > {} ORDER BY seconds DESC LIMIT 1",
        long.as_secs()
    );
    let oldest = match store.read(verbatim(text)).await {
        Err(error) if classify(&error) == ErrorClass::Denied => None,
        answer => answer?.rows.pop(),
    };
    let problem = oldest.map(|row| {
        let (seconds, thread): (i64, u64) = (row.get("seconds")?, row.get("thread")?);
        Ok::<_, sqlx::Error>(format!(
            "one has been open for {seconds} s, and keeps the server from clearing sent rows; let it end, or run: KILL {thread}"
        ))
    });
    Ok(Check::new("open transactions", problem.transpose()?))
}

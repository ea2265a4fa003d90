//! What `doctor` looks at in MySQL and MariaDB.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::MySql;

use super::dialect::is_denied;
use super::schema::describes;
use crate::error::Error;
use crate::model::outbox_views::Check;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::get;

/// Holds for our tables and for an existing one.
pub async fn run(
    connections: &Connections<MySql>,
    tables: &TableNames,
    long_transaction: Duration,
) -> sqlx::Result<Vec<Check>> {
    let settings = Settings::read(connections).await?;
    let mut checks = vec![settings.writable(), settings.durable()];
    checks.extend(settings.essential());
    checks.push(engines(connections, tables).await?);
    checks.push(open_transactions(connections, long_transaction).await?);
    Ok(checks)
}

/// Fails where a relay would lose or reorder events, or could mark none.
pub async fn refuse_unsafe(
    connections: &Connections<MySql>,
    tables: &TableNames,
) -> Result<(), Error> {
    let mut checks = Vec::from(Settings::read(connections).await?.essential());
    checks.push(engines(connections, tables).await?);
    let problem = checks.into_iter().find_map(|check| check.problem);
    problem.map_or(Ok(()), |problem| Err(Error::Schema(problem)))
}

/// By name. Each server lacks some of the other's, so they cannot be selected.
struct Settings(HashMap<String, String>);

impl Settings {
    async fn read(connections: &Connections<MySql>) -> sqlx::Result<Self> {
        let sql = "SHOW VARIABLES WHERE variable_name IN ('read_only', 'innodb_read_only', 'transaction_read_only',
            'tx_read_only', 'log_bin', 'binlog_format', 'innodb_flush_log_at_trx_commit', 'autocommit',
            'wsrep_on', 'group_replication_single_primary_mode', 'group_replication_group_name')";
        let answer = connections.select(sql.to_owned()).await?;
        answer
            .map(|row| Ok((get(row, "Variable_name")?, get(row, "Value")?)))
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
        Check::new(
            "durable commits",
            lazy.contains(&true).then(|| problem.into()),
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

async fn engines(connections: &Connections<MySql>, tables: &TableNames) -> sqlx::Result<Check> {
    for ending in ["", "_counters", "_relay", "_blocked"] {
        let sql = format!(
            "SELECT engine AS engine FROM information_schema.tables WHERE {} AND engine <> 'InnoDB'",
            describes(tables, ending)
        );
        if let Some(row) = connections.select(sql).await?.rows.first() {
            let (engine, table) = (get::<String>(row, "engine")?, tables.qualified(ending));
            let problem = format!(
                "table {table} uses {engine}, so an event would outlive a change that is rolled back; run: ALTER TABLE {table} ENGINE = InnoDB"
            );
            return Ok(Check::new("storage engine", Some(problem)));
        }
    }
    Ok(Check::new("storage engine", None))
}

/// The columns of each of the table's indexes, in lower case, by the index's name.
pub async fn indexes(
    connections: &Connections<MySql>,
    tables: &TableNames,
) -> sqlx::Result<HashMap<String, Vec<String>>> {
    let sql = format!(
        "SELECT index_name AS name, COALESCE(LOWER(column_name), '') AS part FROM information_schema.statistics
         WHERE {} ORDER BY seq_in_index",
        describes(tables, "")
    );
    let mut indexes: HashMap<String, Vec<String>> = HashMap::new();
    for row in &connections.select(sql).await?.rows {
        let columns = indexes.entry(get(row, "name")?).or_default();
        columns.push(get(row, "part")?);
    }
    Ok(indexes)
}

pub async fn own_index(
    connections: &Connections<MySql>,
    tables: &TableNames,
) -> sqlx::Result<Check> {
    let missing = !indexes(connections, tables).await?.contains_key("by_state");
    let problem = "it is missing, so the relay cannot read; run: CREATE INDEX by_state ON {table} (published_at, held, position)";
    Ok(Check::new(
        "pending index",
        missing.then(|| tables.render(problem)),
    ))
}

/// Only a user with the `PROCESS` grant sees any.
async fn open_transactions(
    connections: &Connections<MySql>,
    long: Duration,
) -> sqlx::Result<Check> {
    // InnoDB gives the time in the zone of the server's host.
    let sql = format!(
        "SELECT * FROM (
             SELECT trx_mysql_thread_id AS thread,
                 TIMESTAMPDIFF(SECOND, trx_started, CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', 'SYSTEM')) AS seconds
             FROM information_schema.innodb_trx WHERE trx_mysql_thread_id <> CONNECTION_ID()) running
         WHERE seconds > {} ORDER BY seconds DESC LIMIT 1",
        long.as_secs()
    );
    let oldest = match connections.select(sql).await {
        Err(error) if is_denied(&error) => None,
        answer => answer?.rows.pop(),
    };
    let problem = oldest.map(|row| {
        let (seconds, thread): (i64, u64) = (get(&row, "seconds")?, get(&row, "thread")?);
        Ok::<_, sqlx::Error>(format!(
            "one has been open for {seconds} s, and keeps the server from clearing sent rows; let it end, or run: KILL {thread}"
        ))
    });
    Ok(Check::new("open transactions", problem.transpose()?))
}

//! MySQL or MariaDB, whichever is at `MYSQL_URL`.

use std::fs::File;
use std::path::Path;

use chrono::{DateTime, Utc};
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, MySql, MySqlConnection, Pool, Row};
use tokio::process::Command;
use url::Url;
use uuid::Uuid;

use super::{Backend, Server, TestDb, removal};
use crate::binary::run;
use crate::services::{how_to_start, service_variable, unique};
use crate::wait::{DEADLINE, within_deadline};

impl TestDb<MySql> {
    /// A new database on the server that this variable names, such as `MARIADB_URL`.
    pub async fn at(variable: &str) -> Self {
        let mut server = Url::parse(&service_variable(variable)).unwrap();
        if !server.query_pairs().any(|(name, _)| name.contains("ssl")) {
            // A proxy must see the statements that it is to fail on.
            server.query_pairs_mut().append_pair("ssl-mode", "disabled");
        }
        let name = unique("test");
        let created = async {
            let mut connection = MySqlConnection::connect(server.as_str()).await?;
            MySql::run(&mut connection, &format!("CREATE DATABASE {name}")).await?;
            connection.close().await
        };
        if let Err(error) = created.await {
            panic!("{error}; {}", how_to_start(variable));
        }
        let mut url = server.clone();
        url.set_path(&name);
        let pool = PoolOptions::new().acquire_timeout(DEADLINE);
        TestDb {
            pool: pool.connect(url.as_str()).await.unwrap(),
            url: url.into(),
            remove: Some(removal(drop_database(server, name))),
        }
    }

    /// `mysql` or `mysqldump` on this database, from `MYSQL_BIN` or else from `PATH`.
    pub fn client(&self, program: &str) -> Command {
        let folder = std::env::var_os("MYSQL_BIN").unwrap_or_default();
        let (options, url) = (self.pool.connect_options(), Url::parse(&self.url).unwrap());
        let mut client = Command::new(Path::new(&folder).join(program));
        client
            .args(["--no-defaults", "--protocol=tcp"])
            .arg(format!("--host={}", options.get_host()))
            .arg(format!("--port={}", options.get_port()))
            .arg(format!("--user={}", options.get_username()))
            .arg(self.name())
            .env("MYSQL_PWD", url.password().unwrap_or_default());
        client
    }
}

/// First ends the database's sessions, since an open transaction would hold up the `DROP`.
async fn drop_database(server: Url, name: String) -> sqlx::Result<()> {
    let mut connection = MySqlConnection::connect(server.as_str()).await?;
    let sessions = "SELECT CAST(id AS SIGNED) FROM information_schema.processlist WHERE db = ?";
    let sessions = sqlx::query_scalar::<_, i64>(sessions).bind(&name);
    for session in sessions.fetch_all(&mut connection).await? {
        // It may have ended by itself.
        let _ = MySql::run(&mut connection, &format!("KILL {session}")).await;
    }
    let drop = format!("SET lock_wait_timeout = 10; DROP DATABASE {name}");
    MySql::run(&mut connection, &drop).await?;
    connection.close().await
}

impl Backend for MySql {
    const SERIAL: &str = "bigint AUTO_INCREMENT";

    async fn create() -> TestDb<Self> {
        TestDb::at("MYSQL_URL").await
    }

    async fn run(on: &mut MySqlConnection, sql: &str) -> sqlx::Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql));
        on.execute(script).await.map(drop)
    }

    async fn back_up(db: &TestDb<Self>, file: &Path) {
        let mut dump = db.client("mysqldump");
        dump.args(["--single-transaction", "--hex-blob", "--no-tablespaces"])
            .arg(format!("--result-file={}", file.display()));
        run(&mut dump).await.exits(0);
    }

    /// A dump replaces its tables one by one, so it is loaded elsewhere and swapped in.
    async fn restore(db: &TestDb<Self>, file: &Path) {
        let loaded = TestDb::<Self>::new().await;
        run(loaded.client("mysql").stdin(File::open(file).unwrap()))
            .await
            .exits(0);
        let other = loaded.name();
        let swap = |table: &String| {
            format!("`{table}` TO {other}.`old_{table}`, {other}.`{table}` TO `{table}`")
        };
        let swaps = Vec::from_iter(
            loaded
                .texts("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'")
                .await
                .iter()
                .map(swap),
        );
        let rename = format!("RENAME TABLE {}", swaps.join(", "));
        // Taking the tables can deadlock with whoever uses them.
        let swap = async {
            let mut connection = db.pool.acquire().await.unwrap();
            while let Err(error) = Self::run(&mut connection, &rename).await {
                assert!(error.to_string().contains("Deadlock"), "{error}");
            }
        };
        within_deadline("the tables to be swapped", swap).await;
    }

    async fn texts(pool: &Pool<Self>, sql: &str) -> Vec<String> {
        let rows = pool.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql))).await;
        // Unchecked, since our columns of text are binary.
        let rows = rows.expect(sql).into_iter();
        rows.map(|row| row.get_unchecked(0)).collect()
    }

    fn id_literal(id: Uuid) -> String {
        format!("x'{}'", id.simple())
    }

    fn time_literal(time: DateTime<Utc>) -> String {
        time.format("'%F %T%.6f'").to_string()
    }

    /// With `IN`, a small table is scanned, and each of its rows locked.
    fn update_events(table: &str, change: &str, ids: &[Uuid]) -> String {
        let ids = serde_json::json!(Vec::from_iter(ids.iter().map(|id| id.simple().to_string())));
        format!(
            "UPDATE JSON_TABLE('{ids}', '$[*]' COLUMNS (hex CHAR(32) CHARACTER SET ascii PATH '$')) AS ids
             STRAIGHT_JOIN {table} FORCE INDEX (PRIMARY) ON id = UNHEX(hex) SET {change}"
        )
    }
}

impl Server for MySql {
    const SLEEP: &str = "sleep";
    const END_SESSION: &str = "KILL connection_id()";
    const READ_ONLY_SESSION: &str = "SET SESSION TRANSACTION READ ONLY";
    const SLEEPING_SESSIONS: &str =
        "information_schema.processlist WHERE db = database() AND state = 'User sleep'";
    // `innodb_trx` would tell, but it is a cache that is not renewed while anyone keeps asking.
    const WAITING_SESSIONS: &str = "information_schema.processlist
        WHERE db = database() AND command <> 'Sleep' AND time > 1 AND id <> connection_id()";

    fn publish_statement(table: &str, arguments: &str, partition_key: &str) -> String {
        let options = format!("JSON_OBJECT('partition_key', {partition_key})");
        format!("START TRANSACTION; CALL {table}_publish({arguments}, {options}, @id); COMMIT")
    }
}

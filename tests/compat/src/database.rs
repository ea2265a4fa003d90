//! A database of the run's own, with the service's tables and, on PostgreSQL, its roles.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use outbox_rig::PATIENCE;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{AssertSqlSafe, PgPool, SqlitePool};
use tempfile::TempDir;
use url::Url;
use uuid::Uuid;

/// The role that migrates, and those that the manual gives grants to.
pub const OWNER: &str = "owner";
pub const WRITER: &str = "writer";
pub const RELAY: &str = "relay";
pub const CONSUMER: &str = "billing_app";
const ROLES: [&str; 4] = [OWNER, WRITER, RELAY, CONSUMER];

/// `n` counts up. No unique key on `id` could hide a second effect.
const TABLES: &str = "
    CREATE TABLE written (n {counter}, id bigint, order_id bigint, sequenced boolean, build text);
    CREATE TABLE effects (n {counter}, id bigint, build text);
    CREATE TABLE records (n {counter}, id bigint, topic text);
    CREATE TABLE refused (order_id bigint);
    CREATE INDEX written_id ON written (id);
    CREATE INDEX effects_id ON effects (id);
    CREATE INDEX records_id ON records (id);";

const OWN_GRANTS: [&str; 3] = [
    "GRANT INSERT ON written TO writer;",
    "GRANT INSERT ON effects TO billing_app;",
    "GRANT SELECT, UPDATE ON refused TO billing_app;",
];

pub enum Database {
    Postgres {
        pool: PgPool,
        server: PgPool,
        /// Of the database. The roles' names begin with it.
        name: String,
        /// With the roles' password.
        url: Url,
        grants: Vec<String>,
    },
    Sqlite {
        pool: SqlitePool,
        folder: TempDir,
    },
}

impl Database {
    pub async fn postgres(superuser: &str, docs: &Path) -> Result<Self> {
        let grants = documented_grants(docs)?;
        let server = PgPool::connect(superuser)
            .await
            .context("cannot reach PostgreSQL; check DATABASE_URL")?;
        let name = format!("compat_{}", Uuid::new_v4().simple());
        let password = Uuid::new_v4();
        let roles =
            ROLES.map(|role| format!("CREATE ROLE {name}_{role} LOGIN PASSWORD '{password}';"));
        let create = format!("CREATE DATABASE {name} OWNER {name}_{OWNER}");
        for sql in [roles.concat(), create] {
            sqlx::raw_sql(AssertSqlSafe(sql)).execute(&server).await?;
        }
        let mut url = Url::parse(superuser)?;
        url.set_path(&name);
        let pool = PgPool::connect_lazy(url.as_str())?;
        url.query_pairs_mut()
            .append_pair("password", &password.to_string());
        let database = Self::Postgres {
            pool,
            server,
            name,
            url,
            grants,
        };
        let tables = TABLES.replace("{counter}", "bigint GENERATED ALWAYS AS IDENTITY");
        database.execute(&tables).await?;
        Ok(database)
    }

    pub async fn sqlite() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let options = SqliteConnectOptions::new()
            .filename(folder.path().join("compat.db"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .busy_timeout(PATIENCE);
        let pool = SqlitePool::connect_with(options).await?;
        let database = Self::Sqlite { pool, folder };
        let tables = TABLES.replace("{counter}", "integer PRIMARY KEY");
        database.execute(&tables).await?;
        Ok(database)
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Postgres { .. } => "PostgreSQL",
            Self::Sqlite { .. } => "SQLite",
        }
    }

    pub fn url(&self, role: &str) -> String {
        match self {
            Self::Postgres { name, url, .. } => format!("{url}&user={name}_{role}"),
            Self::Sqlite { folder, .. } => {
                format!("sqlite://{}/compat.db", folder.path().display())
            }
        }
    }

    /// Gives the roles what the release's manual lists, and the service's own tables.
    pub async fn grant(&self) -> Result<()> {
        let Self::Postgres { name, grants, .. } = self else {
            return Ok(());
        };
        self.execute(&format!("GRANT INSERT ON written TO {name}_{OWNER}"))
            .await?;
        for grant in grants.iter().map(String::as_str).chain(OWN_GRANTS) {
            self.execute(&grant.replace(" TO ", &format!(" TO {name}_")))
                .await?;
        }
        Ok(())
    }

    /// The migrations' tables that no role but their owner may use.
    pub async fn tables_without_grants(&self) -> Result<Vec<String>> {
        let Self::Postgres { pool, name, .. } = self else {
            return Ok(Vec::new());
        };
        let query = sqlx::query_scalar(
            "SELECT relname::text FROM pg_class
             WHERE relkind IN ('r', 'p', 'v') AND pg_get_userbyid(relowner) = $1 AND NOT EXISTS (
                 SELECT FROM unnest($2) AS role
                 WHERE has_any_column_privilege(role, oid, 'SELECT, INSERT, UPDATE'))",
        );
        let users = [WRITER, RELAY, CONSUMER].map(|role| format!("{name}_{role}"));
        let query = query.bind(format!("{name}_{OWNER}")).bind(users);
        Ok(query.fetch_all(pool).await?)
    }

    pub async fn execute(&self, sql: &str) -> Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Postgres { pool, .. } => script.execute(pool).await.map(drop),
            Self::Sqlite { pool, .. } => script.execute(pool).await.map(drop),
        }
        .with_context(|| format!("in `{sql:.200}`"))
    }

    /// How many rows `FROM` this gives, as in `count("effects WHERE build = 'today'")`.
    pub async fn count(&self, from: &str) -> Result<i64> {
        self.number(&format!("SELECT count(*) FROM {from}")).await
    }

    /// The one number that a query gives.
    pub async fn number(&self, query: &str) -> Result<i64> {
        let sql = AssertSqlSafe(query);
        match self {
            Self::Postgres { pool, .. } => sqlx::query_scalar(sql).fetch_one(pool).await,
            Self::Sqlite { pool, .. } => sqlx::query_scalar(sql).fetch_one(pool).await,
        }
        .with_context(|| format!("in `{query}`"))
    }

    pub async fn remove(self) -> Result<()> {
        if let Self::Postgres { server, name, .. } = self {
            let roles = ROLES.map(|role| format!("DROP ROLE {name}_{role};"));
            for sql in [format!("DROP DATABASE {name} WITH (FORCE)"), roles.concat()] {
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&server).await?;
            }
        }
        Ok(())
    }
}

fn documented_grants(docs: &Path) -> Result<Vec<String>> {
    let mut grants = Vec::new();
    for page in ["security.md", "inbox.md"] {
        let text = std::fs::read_to_string(docs.join(page))
            .with_context(|| format!("cannot read the release's {page}"))?;
        let before = grants.len();
        let lines = text.lines().filter(|line| line.starts_with("GRANT "));
        grants.extend(lines.map(str::to_owned));
        ensure!(grants.len() > before, "the release's {page} has no grants");
    }
    Ok(grants)
}

//! An empty place for tables, in each database.

use outbox_contracts::__private::info;
use outbox_contracts::EventInfo;
use outbox_writer::__private::{AppendOutcome, NewEvent};
use sqlx::{AssertSqlSafe, Pool, SqlSafeStr};
use uuid::Uuid;

use crate::error::Error;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::migrate;
use crate::store::schema::Component;
use crate::store::traits::database::Database;

/// Makes a test of each generic function, for each database.
macro_rules! on_each_database {
    ($($test:ident),* $(,)?) => {
        #[cfg(feature = "postgres")]
        mod postgres {
            $(#[tokio::test]
            async fn $test() {
                let fixture = crate::store::tests::fixture::postgres().await;
                super::$test(&fixture).await;
                fixture.drop_schema().await;
            })*
        }
        #[cfg(feature = "mysql")]
        mod mysql {
            $(#[tokio::test]
            async fn $test() {
                let fixture = crate::store::tests::fixture::mysql("MYSQL_URL").await;
                super::$test(&fixture).await;
                fixture.drop_schema().await;
            })*
        }
        #[cfg(feature = "mysql")]
        mod mariadb {
            $(#[tokio::test]
            async fn $test() {
                let fixture = crate::store::tests::fixture::mysql("MARIADB_URL").await;
                super::$test(&fixture).await;
                fixture.drop_schema().await;
            })*
        }
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                let (fixture, _folder) = crate::store::tests::fixture::sqlite().await;
                super::$test(&fixture).await;
            })*
        }
    };
}

pub struct Fixture<DB: Database> {
    pub pool: Pool<DB>,
    pub tables: TableNames,
}

#[cfg(feature = "postgres")]
pub async fn postgres() -> Fixture<sqlx::Postgres> {
    on_server("DATABASE_URL", "main").await
}

/// `variable` names the server, as `MARIADB_URL` does.
#[cfg(feature = "mysql")]
pub async fn mysql(variable: &str) -> Fixture<sqlx::MySql> {
    on_server(variable, &variable.trim_end_matches("_URL").to_lowercase()).await
}

#[cfg(any(feature = "mysql", feature = "postgres"))]
async fn on_server<DB: Database>(variable: &str, set: &str) -> Fixture<DB> {
    let remedy = format!("start the server with: eval \"$(scripts/services start {set})\"");
    let url = std::env::var(variable).expect(&remedy);
    let mut fixture = Fixture::new(Pool::connect(&url).await.expect(&remedy));
    fixture
        .tables
        .set_schema(&format!("store_{}", Uuid::new_v4().simple()))
        .unwrap();
    fixture
}

pub async fn sqlite() -> (Fixture<sqlx::Sqlite>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/store.db?mode=rwc", folder.path().display());
    (Fixture::new(Pool::connect(&url).await.unwrap()), folder)
}

impl<DB: Database> Fixture<DB> {
    fn new(pool: Pool<DB>) -> Self {
        let tables = TableNames::named(DB::SYNTAX, "events").unwrap();
        Self { pool, tables }
    }

    #[cfg(any(feature = "mysql", feature = "postgres"))]
    pub async fn drop_schema(&self) {
        let schema = self.tables.schema().unwrap().as_str();
        let cascade = if DB::NAME == "MySQL" { "" } else { "CASCADE" };
        self.run(&format!("DROP SCHEMA IF EXISTS {schema} {cascade}"))
            .await
            .unwrap();
    }

    pub fn connections(&self) -> Connections<DB> {
        Connections::new(self.pool.clone())
    }

    pub async fn migrate(&self, components: &[Component]) -> Result<(), Error> {
        migrate::migrate(&self.connections(), &self.tables, components).await
    }

    pub async fn run(&self, template: &str) -> sqlx::Result<()> {
        let script = AssertSqlSafe(self.tables.render(template)).into_sql_str();
        DB::run_script(&mut *self.pool.acquire().await?, script).await
    }

    /// Writes the events in a transaction of their own.
    pub async fn append(&self, events: &[NewEvent]) -> AppendOutcome {
        let mut tx = DB::begin(&self.pool).await.unwrap();
        let outcome = DB::append(&mut tx, &self.tables, events).await.unwrap();
        tx.commit().await.unwrap();
        outcome
    }
}

pub const PLACED: EventInfo = info("order.order.placed", "Placed", &[], 1, "order", true);
pub const PAID: EventInfo = info("order.order.paid", "Paid", &[], 2, "order", true);
pub const VIEWED: EventInfo = info("order.order.viewed", "Viewed", &[], 1, "order", false);

pub fn new_event(info: &'static EventInfo, order: &str) -> NewEvent {
    NewEvent {
        id: Uuid::now_v7(),
        is_twin: false,
        id_given: false,
        info,
        aggregate_id: order.to_owned(),
        partition_key: order.to_owned(),
        payload: r#"{"b": 1,"a":"é"}"#.to_owned(),
        occurred_at: None,
        actor_id: None,
        traceparent: None,
        tracestate: None,
        headers: None,
        extra: None,
        expected: None,
    }
}

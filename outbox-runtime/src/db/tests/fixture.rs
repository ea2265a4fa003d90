//! An empty place for tables, in each database.

use std::sync::Arc;

use sha2::{Digest as _, Sha256};
use sqlx::Pool;
use uuid::Uuid;

use crate::db::database::Database;
use crate::db::dialect::Dialect;
use crate::db::migrate::Line;
use crate::db::names::TableNames;
use crate::db::row::Answer;
use crate::db::statement::script;
use crate::db::store::Store;

/// Makes a test of each function, for each database.
macro_rules! on_each_database {
    ($($test:ident),* $(,)?) => {
        #[cfg(feature = "postgres")]
        on_each_database!(postgres: $($test),*);
        #[cfg(feature = "mysql")]
        on_each_database!(mysql: $($test),*);
        #[cfg(feature = "mysql")]
        on_each_database!(mariadb: $($test),*);
        on_each_database!(sqlite: $($test),*);
    };
    ($database:ident: $($test:ident),*) => {
        mod $database {
            $(#[tokio::test]
            async fn $test() {
                let fixture = crate::db::tests::fixture::$database().await;
                super::$test(&fixture).await;
                fixture.drop_schema().await;
            })*
        }
    };
}
pub(crate) use on_each_database;

pub struct Fixture {
    pub store: Store,
    _folder: Option<tempfile::TempDir>,
}

#[cfg(feature = "postgres")]
pub async fn postgres() -> Fixture {
    on_server::<sqlx::Postgres>("DATABASE_URL", "main").await
}

#[cfg(feature = "mysql")]
pub async fn mysql() -> Fixture {
    on_server::<sqlx::MySql>("MYSQL_URL", "mysql").await
}

#[cfg(feature = "mysql")]
pub async fn mariadb() -> Fixture {
    on_server::<sqlx::MySql>("MARIADB_URL", "mariadb").await
}

#[cfg(any(feature = "mysql", feature = "postgres"))]
async fn on_server<DB: Database>(variable: &str, set: &str) -> Fixture {
    let remedy = format!("start the server with: eval \"$(scripts/services start {set})\"");
    let url = std::env::var(variable).expect(&remedy);
    let pool = Pool::<DB>::connect(&url).await.expect(&remedy);
    let mut tables = TableNames::named(DB::DIALECT, "events").unwrap();
    tables
        .set_schema(&format!("store_{}", Uuid::new_v4().simple()))
        .unwrap();
    Fixture {
        store: Store::new(Arc::new(pool), &tables),
        _folder: None,
    }
}

pub async fn sqlite() -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/store.db?mode=rwc", folder.path().display());
    let pool = sqlx::SqlitePool::connect(&url).await.unwrap();
    let tables = TableNames::named(Dialect::Sqlite, "events").unwrap();
    Fixture {
        store: Store::new(Arc::new(pool), &tables),
        _folder: Some(folder),
    }
}

impl Fixture {
    pub async fn drop_schema(&self) {
        if let Some(schema) = self.store.tables.schema() {
            let cascade = if self.store.dialect() == Dialect::MySql {
                ""
            } else {
                "CASCADE"
            };
            let drop = format!("DROP SCHEMA IF EXISTS {} {cascade}", schema.as_str());
            self.run(&drop).await.unwrap();
        }
    }

    pub async fn run(&self, template: &str) -> sqlx::Result<Answer> {
        self.store
            .acquire()
            .await?
            .run(script(template.to_owned()))
            .await
    }
}

/// The SHA-256 of what `--print` gives for the line's steps, on each database.
pub fn digests_of_released_steps(line: impl Fn(Dialect) -> Line) -> [String; 3] {
    [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite].map(|dialect| {
        let steps = line(dialect).migrations(&TableNames::named(dialect, "t").unwrap());
        let printed = steps
            .iter()
            .map(|step| format!("-- {}\n{}\n", step.name, step.sql));
        hex::encode(Sha256::digest(String::from_iter(printed)))
    })
}

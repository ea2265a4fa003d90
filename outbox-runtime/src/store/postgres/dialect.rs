//! PostgreSQL's names, errors and transactions.

use sqlx::error::DatabaseError;
use sqlx::postgres::PgDatabaseError;
use sqlx::{PgPool, Postgres, Transaction};

use crate::names::Syntax;
use crate::store::traits::database::Database;
use crate::store::traits::dialect::{Dialect, ErrorClass};

impl Database for Postgres {}

impl Dialect for Postgres {
    const SYNTAX: Syntax = Syntax {
        database: "PostgreSQL",
        has_schemas: true,
        quote: '"',
    };

    fn classify(error: &(dyn DatabaseError + 'static)) -> Option<ErrorClass> {
        Some(match error.try_downcast_ref::<PgDatabaseError>()?.code() {
            "40001" | "40P01" | "55P03" => ErrorClass::Contention,
            "53300" => ErrorClass::Unavailable,
            code if code.starts_with("08") || code.starts_with("57P") => ErrorClass::Unavailable,
            "25006" => ErrorClass::ReadOnly,
            "53100" | "58030" => ErrorClass::Disk,
            _ => ErrorClass::Other,
        })
    }

    async fn begin(pool: &PgPool) -> sqlx::Result<Transaction<'static, Self>> {
        pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")
            .await
    }
}

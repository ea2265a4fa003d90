//! PostgreSQL's names, errors and transactions.

use sqlx::error::DatabaseError;
use sqlx::postgres::PgDatabaseError;
use sqlx::{PgPool, Postgres, Transaction};

use crate::names::Syntax;
use crate::store::dialect::{Dialect, ErrorClass};

impl Dialect for Postgres {
    const SYNTAX: Syntax = Syntax {
        database: "PostgreSQL",
        has_schemas: true,
        quote: '"',
    };

    const EMBEDDED: bool = false;

    fn classify(error: &(dyn DatabaseError + 'static)) -> Option<ErrorClass> {
        let error = error.try_downcast_ref::<PgDatabaseError>()?;
        Some(match error.code() {
            "40001" | "40P01" | "55P03" => ErrorClass::Contention,
            "53300" | "25P03" => ErrorClass::Unavailable,
            code if code.starts_with("08") || code.starts_with("57P") => ErrorClass::Unavailable,
            "25006" | "26000" | "42P05" => ErrorClass::BadSession,
            // "Cached plan must not change result type", after a table was altered.
            "0A000" if error.routine() == Some("RevalidateCachedQuery") => ErrorClass::BadSession,
            "53100" | "53200" | "58030" => ErrorClass::Disk,
            _ => ErrorClass::Other,
        })
    }

    async fn begin(pool: &PgPool) -> sqlx::Result<Transaction<'static, Self>> {
        pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")
            .await
    }
}

/// A value is not valid in the database's encoding, or has no equivalent in UTF-8.
pub fn is_bad_text(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(DatabaseError::code);
    code.is_some_and(|code| matches!(&*code, "22021" | "22P05"))
}

//! SQLite's names, errors and transactions.

use sqlx::error::DatabaseError;
use sqlx::sqlite::SqliteError;
use sqlx::{Sqlite, SqlitePool, Transaction};

use crate::names::Syntax;
use crate::store::dialect::{Dialect, ErrorClass};

impl Dialect for Sqlite {
    const SYNTAX: Syntax = Syntax {
        database: "SQLite",
        has_schemas: false,
        quote: '"',
    };

    const EMBEDDED: bool = true;

    fn classify(error: &(dyn DatabaseError + 'static)) -> Option<ErrorClass> {
        let code: u32 = error
            .try_downcast_ref::<SqliteError>()?
            .code()?
            .parse()
            .ok()?;
        // The low byte is the primary result code: BUSY, LOCKED, READONLY, IOERR and FULL here.
        Some(match code & 0xff {
            5 | 6 => ErrorClass::Contention,
            8 => ErrorClass::BadSession,
            10 | 13 => ErrorClass::Disk,
            _ => ErrorClass::Other,
        })
    }

    async fn begin(pool: &SqlitePool) -> sqlx::Result<Transaction<'static, Self>> {
        // A deferred transaction that reads and then writes ignores the busy timeout.
        pool.begin_with("BEGIN IMMEDIATE").await
    }
}

use sea_orm::{ConnectionTrait as _, DatabaseTransaction, DbBackend, DbErr, Statement};

use super::driver::{Answer, Driver, Sealed};
use crate::error::Error;
use crate::statement::Call;

/// SeaORM. A writer takes `&DatabaseTransaction`, so a plain connection does not compile.
#[derive(Clone, Copy, Debug)]
pub enum SeaOrm {}

impl Sealed for SeaOrm {}

impl Driver for SeaOrm {
    type Error = DbErr;
    type Transaction<'a> = &'a DatabaseTransaction;

    fn query(tx: Self::Transaction<'_>, call: Call) -> Answer<'_, Self::Error> {
        Box::pin(async move {
            if tx.get_database_backend() != DbBackend::Postgres {
                return Err(Error::Config("this writer needs PostgreSQL; on another database, use `outbox_runtime::Outbox`".to_owned()));
            }
            let statement = Statement::from_sql_and_values(
                DbBackend::Postgres,
                call.sql,
                call.parameters.into_iter().map(Into::into),
            );
            let row = tx.query_one_raw(statement).await?;
            Ok(row
                .map(|row| row.try_get_by_index(0))
                .transpose()?
                .unwrap_or_default())
        })
    }
}

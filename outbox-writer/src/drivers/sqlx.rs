use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use super::driver::{Answer, Driver, Sealed};
use crate::error::Error;
use crate::statement::Call;

/// sqlx. A writer takes `&mut tx`, and refuses a connection that is outside a transaction.
#[derive(Clone, Copy, Debug)]
pub enum Sqlx {}

impl Sealed for Sqlx {}

impl Driver for Sqlx {
    type Error = sqlx::Error;
    type Transaction<'a> = &'a mut PgConnection;

    fn query(tx: Self::Transaction<'_>, call: Call) -> Answer<'_, Self::Error> {
        Box::pin(async move {
            if !tx.is_in_transaction() {
                return Err(Error::NoTransaction);
            }
            let query = sqlx::query_scalar(AssertSqlSafe(call.sql));
            let query = call
                .parameters
                .into_iter()
                .fold(query, |query, text| query.bind(text));
            Ok(query.fetch_one(tx).await?)
        })
    }
}

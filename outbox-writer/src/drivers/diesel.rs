use diesel::QueryableByName;
use diesel::sql_types::Text;
use diesel_async::{
    AnsiTransactionManager, AsyncPgConnection, RunQueryDsl as _, TransactionManager as _,
};

use super::driver::{Answer, Driver, Sealed};
use crate::error::Error;

/// diesel-async. A writer takes the `&mut AsyncPgConnection` that `transaction` gives, and refuses one
/// that is outside a transaction.
#[derive(Clone, Copy, Debug)]
pub enum DieselAsync {}

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = Text)]
    answer: String,
}

impl Sealed for DieselAsync {}

impl Driver for DieselAsync {
    type Error = diesel::result::Error;
    type Transaction<'a> = &'a mut AsyncPgConnection;

    fn query(tx: Self::Transaction<'_>, sql: String, parameter: String) -> Answer<'_, Self::Error> {
        Box::pin(async move {
            let status = AnsiTransactionManager::transaction_manager_status_mut(tx);
            if status.transaction_depth()?.is_none() {
                return Err(Error::NoTransaction);
            }
            let query = diesel::sql_query(sql).bind::<Text, _>(parameter);
            Ok(query.get_result::<Row>(tx).await?.answer)
        })
    }
}

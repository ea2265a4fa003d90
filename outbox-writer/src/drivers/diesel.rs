use diesel::QueryResult;
use diesel::pg::Pg;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use diesel::sql_types::Text;
use diesel_async::{
    AnsiTransactionManager, AsyncPgConnection, RunQueryDsl as _, TransactionManager as _,
};

use super::driver::{Answer, Driver, Sealed};
use crate::error::Error;
use crate::statement::Call;

/// diesel-async. A writer takes the `&mut AsyncPgConnection` that `transaction` gives, and refuses one
/// that is outside a transaction.
#[derive(Clone, Copy, Debug)]
pub enum DieselAsync {}

/// Unlike diesel's `sql_query`, it stays prepared.
struct Prepared(Call);

impl Query for Prepared {
    type SqlType = Text;
}

impl RunQueryDslSupport for Prepared {}

impl QueryId for Prepared {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl QueryFragment<Pg> for Prepared {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        pass.push_sql(&self.0.sql);
        self.0
            .parameters
            .iter()
            .try_for_each(|text| pass.push_bind_param_value_only::<Text, _>(text))
    }
}

impl Sealed for DieselAsync {}

impl Driver for DieselAsync {
    type Error = diesel::result::Error;
    type Transaction<'a> = &'a mut AsyncPgConnection;

    fn query(tx: Self::Transaction<'_>, call: Call) -> Answer<'_, Self::Error> {
        Box::pin(async move {
            let status = AnsiTransactionManager::transaction_manager_status_mut(tx);
            if status.transaction_depth()?.is_none() {
                return Err(Error::NoTransaction);
            }
            Ok(Prepared(call).get_result(tx).await?)
        })
    }
}

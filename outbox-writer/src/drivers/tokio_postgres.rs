use tokio_postgres::Transaction;
use tokio_postgres::types::Type;

use super::driver::{Answer, Driver, Sealed};
use crate::statement::Call;

/// tokio-postgres. A writer takes `&Transaction`, so a plain client does not compile.
#[derive(Clone, Copy, Debug)]
pub enum TokioPostgres {}

impl Sealed for TokioPostgres {}

impl Driver for TokioPostgres {
    type Error = tokio_postgres::Error;
    type Transaction<'a> = &'a Transaction<'a>;

    fn query(tx: Self::Transaction<'_>, call: Call) -> Answer<'_, Self::Error> {
        Box::pin(async move {
            let parameters =
                Vec::from_iter(call.parameters.iter().map(|text| (text as _, Type::TEXT)));
            let rows = tx.query_typed(&call.sql, &parameters).await?;
            Ok(rows
                .first()
                .map(|row| row.try_get(0))
                .transpose()?
                .unwrap_or_default())
        })
    }
}

//! What is asked of a table that another program writes, beyond what a relay asks of any.
//!
//! Its columns have the user's names and types, so statements are put together. A `condition` is
//! SQL over the table as `e`.

use async_trait::async_trait;

use super::relay::RelayStore;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::{IdKind, ListedRow, RowGroup};
use crate::model::existing::spec::TableSpec;
use crate::model::relay::Position;
use crate::model::time::Time;

/// The conditions that each database writes in its own way.
pub trait Conditions: Send + Sync {
    fn id_kind(&self) -> IdKind;

    fn has_id(&self, row: &Position) -> String;

    /// Exactly, whatever the collation.
    fn equals(&self, column: Column, text: &str) -> String;

    fn is_before(&self, column: Column, time: Time) -> String;

    /// The row has a block, or is behind one.
    fn is_blocked(&self) -> String;
}

#[async_trait]
pub trait ExistingStore: RelayStore {
    fn spec(&self) -> &TableSpec;

    async fn conditions(&self) -> sqlx::Result<&dyn Conditions>;

    /// Makes the tables that go beside it.
    async fn migrate(&self) -> Result<(), Error>;

    /// Fails unless every row can be seen, and the first pending one can be marked. It changes
    /// nothing, and says whether there was a row to try.
    async fn try_marking(&self) -> Result<bool, Error>;

    /// In the order of sending.
    async fn rows(
        &self,
        condition: &str,
        limit: i64,
        each: &mut (dyn FnMut(ListedRow) + Send),
    ) -> sqlx::Result<()>;

    /// Up to [`MAX_GROUPS`].
    async fn groups(&self, condition: &str) -> sqlx::Result<Vec<RowGroup>>;

    /// Makes the assignments in those of the rows that meet the condition, and says how many did.
    async fn update(&self, rows: &[Position], set: &str, condition: &str) -> sqlx::Result<u64>;

    async fn count(&self, condition: &str) -> sqlx::Result<u64>;

    async fn delete(&self, condition: &str, limit: u32) -> sqlx::Result<u64>;
}

/// Far more than any service has event types.
pub const MAX_GROUPS: u32 = 100_000;

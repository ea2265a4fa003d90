//! What each database writes in its own way, once it has looked at the table's columns.

use async_trait::async_trait;

use crate::admin::views::Check;
use crate::db::row::Row;
use crate::db::store::Store;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::row::IdKind;
use crate::existing::spec::TableSpec;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::time::Time;
use crate::wire::outgoing::Position;

#[async_trait]
pub trait Shape: Send + Sync {
    fn id_kind(&self) -> IdKind;

    /// A column as text.
    fn text(&self, column: Column) -> String;

    /// The same, in a form that can be read whatever bytes the column holds.
    fn valid_text(&self, column: Column) -> String;

    /// In bytes.
    fn payload_size(&self) -> String;

    /// A row's number, id, aggregate type and id, event type, event id, key and payload.
    fn selection(&self) -> String;

    /// The bytes of one of those columns that is text or the payload.
    fn bytes(&self, row: &Row, index: usize) -> sqlx::Result<Option<Vec<u8>>>;

    /// Orders the rows of one number, for a [`Position`].
    fn next_rank(&self) -> u64 {
        0
    }

    /// The order of sending.
    fn order(&self) -> String;

    /// A time since 1970, on the column's own clock.
    fn microseconds(&self, column: Column) -> String;

    /// The moment that [`Self::microseconds`] stands for.
    fn time(&self, column: Column, microseconds: Option<i64>) -> Option<Time>;

    /// This moment as the writers would put it in `published_at`.
    fn now(&self) -> String;

    /// The age of the oldest row, in microseconds.
    fn greatest_age(&self) -> String;

    /// What to select from, and the condition, to get these rows and lock no other.
    fn among(&self, rows: &[Position]) -> (String, String);

    fn has_id(&self, row: &Position) -> String;

    /// Exactly, whatever the collation.
    fn equals(&self, column: Column, text: &str) -> String;

    fn is_before(&self, column: Column, time: Time) -> String;

    /// The row is kept from the relay by a block. It cannot be flagged, so each is looked up. A
    /// block's own event counts as `own` says.
    fn held(&self, own: &str) -> String;

    /// The next rows to send.
    async fn read(
        &self,
        rows: Rows<'_>,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch>;

    /// A block has given way, so rows before the last read may be sendable.
    fn start_over(&self) {}

    /// Fails where the role may not see every row.
    async fn refuse_hidden_rows(&self, _: Rows<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// The first pending row, if there is one. Fails where it could not be marked on trial, or be
    /// sent faithfully.
    async fn row_to_try(&self, rows: Rows<'_>) -> Result<Option<Position>, Error>;

    /// What `doctor` finds that only this database has.
    async fn checks(&self, rows: Rows<'_>) -> sqlx::Result<Vec<Check>>;
}

/// The table, with its shape.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub store: &'a Store,
    pub spec: &'a TableSpec,
    pub shape: &'a dyn Shape,
}

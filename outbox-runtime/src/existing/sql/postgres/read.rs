//! Finds the next rows to send, in a table whose indexes are not of our choosing.

use parking_lot::Mutex;

use crate::db::errors::is_bad_text;
use crate::db::statement::Statement;
use crate::existing::sql::shape::Rows;
use crate::relay::lease::Lease;
use crate::relay::rows::ReadBatch;

const SPAN_ROWS: usize = 50_000;

/// The first and last id of the rows that were next to be sent, in a table with a serial id.
///
/// Its index of pending rows is not in id order. So a read either sorts the whole backlog, or walks
/// the primary key past all of history; with a span it does the first once for many batches. A row
/// that commits late below the span waits for the next, and its successors are above this one.
pub type Spans = Mutex<Option<(i64, i64)>>;

/// Its `sendable` is the `FROM` and `WHERE` of the rows that may go.
pub struct Read<'a> {
    pub rows: Rows<'a>,
    pub term: i64,
    pub limit: usize,
    /// The selection of only what names a row and its aggregate.
    pub without_contents: String,
}

impl Read<'_> {
    pub async fn fetch_in_spans(
        &self,
        spans: &Spans,
        id: &str,
        sendable: &str,
    ) -> sqlx::Result<ReadBatch> {
        let mut span = spans.lock().take();
        loop {
            let is_fresh = span.is_none();
            if is_fresh {
                span = self.find_span(id, sendable).await?;
            }
            let Some((first, last)) = span.take() else {
                return Ok(ReadBatch::default());
            };
            let mut batch = self
                .fetch(&format!("{sendable} AND {id} BETWEEN {first} AND {last}"))
                .await?;
            if is_fresh || !batch.records.is_empty() {
                *spans.lock() = batch.truncated.then_some((first, last));
                // More may lie beyond an old span.
                batch.truncated |= !is_fresh;
                return Ok(batch);
            }
        }
    }

    async fn find_span(&self, id: &str, sendable: &str) -> sqlx::Result<Option<(i64, i64)>> {
        // `+ 0` and the setting keep the planner on the index of pending rows, even while its
        // statistics tell of a backlog that has gone.
        let span = self.query(format!(
            "SET LOCAL enable_seqscan = off;
             SELECT min(id), max(id) FROM (SELECT {id}::bigint + 0 AS id {sendable} ORDER BY 1 LIMIT {SPAN_ROWS}) next"
        ));
        let span = self.rows.store.read(span).await?;
        Ok(Option::zip(span.value()?, span.first()?.at(1)?))
    }

    pub async fn fetch(&self, sendable: &str) -> sqlx::Result<ReadBatch> {
        let Self { rows, limit, .. } = *self;
        let first = |columns: &str, limit: usize| {
            self.query(format!(
                "SELECT {columns} {sendable} ORDER BY {} LIMIT {limit}",
                rows.shape.order()
            ))
        };
        let mut batch = ReadBatch::default();
        let read = rows
            .fill(&mut batch, first(&rows.shape.selection(), limit), limit)
            .await;
        if !read.as_ref().is_err_and(is_bad_text) {
            return read.map(|()| batch);
        }
        // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
        if batch.records.is_empty() {
            for row in rows
                .store
                .read(first(&self.without_contents, 1))
                .await?
                .rows
            {
                batch.push(limit, || {
                    Ok(rows.spec.record_of_bad_text(rows.row(&row)?.0))
                })?;
            }
        }
        batch.truncated = true;
        Ok(batch)
    }

    #[track_caller]
    fn query(&self, text: String) -> Statement<'static> {
        Lease(self.rows.store).in_term(self.term, self.rows.query(text))
    }
}

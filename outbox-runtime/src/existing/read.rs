//! Finds the next rows to send, in a table whose indexes are not of our choosing.

use std::collections::{HashMap, VecDeque};

use super::record::refuse;
use super::sql::rows::BAD_TEXT;
use super::sql::shape::Shape;
use crate::db::dialect::Dialect;
use crate::db::errors::is_bad_text;
use crate::db::row::Row;
use crate::relay::lease::{Lease, server};
use crate::relay::rows::{MAX_READ_BYTES, ReadBatch, ReadRequest};
use crate::wire::outgoing::Position;

/// Finding them may take a sort of the whole backlog, so that is done once for many reads.
pub const WINDOW_ROWS: usize = 200_000;

/// The rows that were next to be sent, in one snapshot. A row that commits late waits for the next
/// window, and so do its successors.
#[derive(Default)]
pub struct Window {
    rows: VecDeque<Position>,
    /// The table may have rows that this lacks.
    is_partial: bool,
}

impl Window {
    pub async fn read(
        &mut self,
        shape: &Shape,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch> {
        let sendable = format!("{} AND NOT {}", shape.pending(), shape.held("NOT b.trying"));
        if self.rows.is_empty() {
            shape.ids.keep_only(&request.taken);
            let (rows, is_partial) = shape
                .sorted(&sendable, WINDOW_ROWS, &request.taken, true)
                .await?;
            *self = Self {
                rows: rows.into(),
                is_partial,
            };
        }
        let (mut count, mut has_contents) = (request.limit.min(self.rows.len()), true);
        let mut batch = ReadBatch::default();
        while count > 0 {
            match fetch(
                shape,
                term,
                &self.rows.make_contiguous()[..count],
                &sendable,
                has_contents,
            )
            .await
            {
                Ok(Some(fetched)) => {
                    batch = fetched;
                    break;
                }
                // The server stops at a row that it cannot convert to UTF-8.
                Err(error) if !is_bad_text(&error) || !has_contents => return Err(error),
                _ if count == 1 => has_contents = false,
                _ => count = count.div_ceil(8),
            }
        }
        self.rows.drain(..count);
        self.is_partial |= !self.rows.is_empty();
        batch.truncated = self.is_partial;
        Ok(batch)
    }
}

/// Gives `None` if the rows are too large together.
async fn fetch(
    shape: &Shape,
    term: i64,
    rows: &[Position],
    sendable: &str,
    has_contents: bool,
) -> sqlx::Result<Option<ReadBatch>> {
    let select = shape.select_some(
        &shape.selection(has_contents),
        &shape.ids_of(rows),
        sendable,
    );
    let select = match shape.dialect() {
        // The term is asked for within the read, so that both see one snapshot.
        Dialect::MySql => shape.query(format!(
            "SET @outbox_server = {}; SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
             {select} AND (SELECT term = {term} AND server = @outbox_server FROM {{table_relay}} WHERE id = 1)",
            server(Dialect::MySql)
        )),
        _ => Lease(&shape.store).in_term(term, shape.query(select + " AND {leads}")),
    };
    let (mut batch, places) = (
        ReadBatch::default(),
        HashMap::<_, _>::from_iter(rows.iter().map(|row| (row.tie, *row))),
    );
    let keep = |row: Row| {
        if batch.bytes <= MAX_READ_BYTES {
            let mut record = shape.record(&row)?;
            if !has_contents {
                record.invalid = None;
                refuse(&mut record, BAD_TEXT);
            }
            // A collation may find a row by another's id.
            if let Some(place) = places.get(&record.position.tie) {
                (record.position, batch.bytes) = (*place, batch.bytes + record.size());
                batch.records.push(record);
            }
        }
        Ok(())
    };
    shape.store.acquire().await?.for_each(select, keep).await?;
    batch.records.sort_by_cached_key(|record| record.position);
    Ok((batch.bytes <= MAX_READ_BYTES || rows.len() == 1).then_some(batch))
}

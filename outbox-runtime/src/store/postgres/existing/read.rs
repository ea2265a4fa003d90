//! Finds the next rows to send, in a table whose indexes are not of our choosing.

use std::sync::PoisonError;

use sqlx::Row as _;

use super::fragments::Fragments;
use super::table::{ExistingStore, Span};
use crate::model::existing::Layout;
use crate::model::relay::{OutgoingRecord, ReadBatch, ReadRequest};
use crate::store::postgres::dialect::is_bad_text;

const SPAN_ROWS: usize = 50_000;

impl ExistingStore {
    pub(super) async fn read_next(
        &self,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch> {
        let Fragments { id, pending, .. } = &self.sql;
        let (taken, held) = (self.ids(&request.taken), self.sql.held());
        let sendable = format!(
            "FROM {{table}} e WHERE {pending} AND {id} <> ALL ({taken}) AND NOT {held}
               AND EXISTS (SELECT FROM {{table_relay}} WHERE term = {term} AND server = pg_postmaster_start_time())"
        );
        if self.table.layout != Layout::V1 {
            return self.fetch(&sendable, request.limit).await;
        }
        let within =
            |(first, last): Span| format!("{sendable} AND {id} BETWEEN {first} AND {last}");
        let mut span = self.replace_span(None);
        loop {
            let is_fresh = span.is_none();
            if is_fresh {
                span = self.find_span(&sendable).await?;
            }
            let Some(current) = span.take() else {
                return Ok(ReadBatch::default());
            };
            let mut batch = self.fetch(&within(current), request.limit).await?;
            if is_fresh || !batch.records.is_empty() {
                self.replace_span(batch.truncated.then_some(current));
                // More may lie beyond an old span.
                batch.truncated |= !is_fresh;
                return Ok(batch);
            }
        }
    }

    /// Forget the span whenever a block gives way, since rows below it may then be sendable.
    pub(super) fn replace_span(&self, span: Option<Span>) -> Option<Span> {
        let mut kept = self.span.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut kept, span)
    }

    async fn find_span(&self, sendable: &str) -> sqlx::Result<Option<Span>> {
        // `+ 0` and the settings keep the planner on the index of pending rows, even while its
        // statistics tell of a backlog that has gone.
        let sql = format!(
            "SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
             SELECT min(id), max(id) FROM (SELECT {}::bigint + 0 AS id {sendable} ORDER BY 1 LIMIT {SPAN_ROWS}) next",
            self.sql.id
        );
        let rows = self.connections.fetch_all(self.statement(&sql)).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        Ok(Option::zip(row.try_get(0)?, row.try_get(1)?))
    }

    async fn fetch(&self, from: &str, limit: usize) -> sqlx::Result<ReadBatch> {
        let Fragments { columns, order, .. } = &self.sql;
        let sql = format!("SELECT {columns} {from} ORDER BY {order} LIMIT {limit}");
        let mut batch = ReadBatch::default();
        let read = self
            .connections
            .for_each(self.statement(&sql), |row| {
                Ok(batch.push(self.record(&row)?, limit))
            })
            .await;
        if !read.as_ref().is_err_and(is_bad_text) {
            return read.map(|()| batch);
        }
        // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
        if batch.records.is_empty() {
            let sql = format!(
                "SELECT {} {from} ORDER BY {order} LIMIT 1",
                self.sql.columns_of_bad_text
            );
            for row in self.connections.fetch_all(self.statement(&sql)).await? {
                let invalid = Some(
                    "the row holds text that is not UTF-8; correct it, or discard the event"
                        .to_owned(),
                );
                batch.push(
                    OutgoingRecord {
                        invalid,
                        ..self.record(&row)?
                    },
                    limit,
                );
            }
        }
        batch.truncated = true;
        Ok(batch)
    }
}

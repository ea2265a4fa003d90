//! Finds the next rows to send, in a table whose indexes are not of our choosing.

use std::sync::PoisonError;

use sqlx::Row as _;

use super::shape::Shape;
use super::table::{Span, Table};
use crate::model::existing::layout::Column;
use crate::model::existing::row::IdKind;
use crate::model::relay::{ReadBatch, ReadRequest};
use crate::store::existing::states;
use crate::store::postgres::array::planned;
use crate::store::postgres::dialect::is_bad_text;
use crate::store::traits::existing::Conditions as _;

const SPAN_ROWS: usize = 50_000;

impl Table {
    pub(super) async fn read_next(
        &self,
        term: i64,
        request: &ReadRequest,
    ) -> sqlx::Result<ReadBatch> {
        let shape = self.shape().await?;
        let id = shape.column(Column::Id);
        let sendable = format!(
            "FROM {} WHERE {} AND {id} <> ALL ({}) AND NOT {} AND {}",
            self.from(),
            states::pending(&self.spec),
            shape.ids(&request.taken),
            shape.held("NOT b.trying"),
            self.in_term(term)
        );
        if shape.id_kind() == IdKind::Uuid || self.spec.deletes_sent_rows() {
            return self.fetch(shape, &sendable, request.limit).await;
        }
        let within =
            |(first, last): Span| format!("{sendable} AND {id} BETWEEN {first} AND {last}");
        let mut span = self.replace_span(None);
        loop {
            let is_fresh = span.is_none();
            if is_fresh {
                span = self.find_span(&id, &sendable).await?;
            }
            let Some(current) = span.take() else {
                return Ok(ReadBatch::default());
            };
            let mut batch = self.fetch(shape, &within(current), request.limit).await?;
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

    async fn find_span(&self, id: &str, sendable: &str) -> sqlx::Result<Option<Span>> {
        // `+ 0` and the settings keep the planner on the index of pending rows, even while its
        // statistics tell of a backlog that has gone.
        let sql = format!(
            "SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
             SELECT min(id), max(id) FROM (SELECT {id}::bigint + 0 AS id {sendable} ORDER BY 1 LIMIT {SPAN_ROWS}) next"
        );
        let row = self.connections.fetch_one(planned(sql)).await?;
        Ok(Option::zip(row.try_get(0)?, row.try_get(1)?))
    }

    async fn fetch(&self, shape: &Shape, from: &str, limit: usize) -> sqlx::Result<ReadBatch> {
        let first = |contents, limit: usize| {
            let (columns, order) = (shape.selection(contents), shape.order());
            planned(format!(
                "SET LOCAL jit = off; SELECT {columns} {from} ORDER BY {order} LIMIT {limit}"
            ))
        };
        let mut batch = ReadBatch::default();
        let read = self
            .connections
            .for_each(first(true, limit), |row| {
                Ok(batch.push(self.spec.record(self.row(shape, &row)?), limit))
            })
            .await;
        if !read.as_ref().is_err_and(is_bad_text) {
            return read.map(|()| batch);
        }
        // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
        if batch.records.is_empty() {
            for row in self.connections.fetch_all(first(false, 1)).await? {
                let shown = self.row(shape, &row)?;
                batch.push(self.spec.record_of_bad_text(shown), limit);
            }
        }
        batch.truncated = true;
        Ok(batch)
    }
}

//! Reads and changes the rows, in the same way on each database.

use std::string::FromUtf8Error;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::shape::Rows;
use super::states;
use crate::admin::views::EventState;
use crate::db::dialect::Dialect;
use crate::db::row::{Answer, Row};
use crate::db::statement::{Statement, script};
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::row::{ExistingRow, ListedRow, RowGroup};
use crate::relay::rows::ReadBatch;
use crate::time::Time;
use crate::wire::outgoing::{AggregateKey, Position};

/// Far more than any service has event types.
const MAX_GROUPS: u32 = 100_000;

impl Rows<'_> {
    /// The table as `e`.
    pub fn from(self) -> String {
        format!("{} e", self.store.tables.qualified(""))
    }

    /// The row has a block, or is behind one.
    pub fn is_blocked(self) -> String {
        self.shape.held("true")
    }

    /// The row was sent, or given up, longer ago than `period`.
    pub fn expired(self, period: Duration) -> String {
        let period = TimeDelta::from_std(period).ok();
        let cutoff = period.and_then(|period| Utc::now().checked_sub_signed(period));
        let is_old = self
            .shape
            .is_before(Column::PublishedAt, cutoff.unwrap_or(Time::MIN_UTC));
        format!("{} AND {is_old}", states::not_pending(self.spec))
    }

    /// A query whose values are written in, so that it is planned each time.
    #[track_caller]
    pub fn query(self, text: String) -> Statement<'static> {
        match self.store.dialect() {
            // Compiling its long conditions would take longer than running them.
            Dialect::Postgres => script(text).after("SET LOCAL jit = off;"),
            _ => script(text),
        }
    }

    pub async fn select(self, columns: &str, condition: &str) -> sqlx::Result<Answer> {
        self.store
            .read(self.query(format!(
                "SELECT {columns} FROM {} WHERE {condition}",
                self.from()
            )))
            .await
    }

    /// The statement that takes those of the rows which meet the condition out of the pending ones.
    pub fn finish(self, rows: &[Position], state: EventState, condition: &str) -> String {
        let set = (!self.spec.deletes_sent_rows())
            .then(|| states::assignments(self.spec, state, &self.shape.now()));
        self.change(
            rows,
            set.as_deref(),
            &format!("{} AND ({condition})", states::pending(self.spec)),
        )
    }

    /// The statement that updates, or without `set` deletes, those of the rows that meet the condition.
    pub fn change(self, rows: &[Position], set: Option<&str>, condition: &str) -> String {
        let (from, among) = self.shape.among(rows);
        let change = match (set, self.store.dialect()) {
            (Some(set), _) => format!("UPDATE {from} SET {set}"),
            (None, Dialect::MySql) => format!("DELETE e FROM {from}"),
            (None, _) => format!("DELETE FROM {from}"),
        };
        format!("{change} WHERE {among} AND {condition}")
    }

    /// The statement that selects the ids of those of the rows that are pending.
    pub fn pending_among(self, rows: &[Position]) -> String {
        let ((from, among), id) = (self.shape.among(rows), self.shape.text(Column::Id));
        format!(
            "SELECT {id} FROM {from} WHERE {among} AND {}",
            states::pending(self.spec)
        )
    }

    /// Runs a query whose first column is an id.
    pub async fn positions(self, query: Statement<'_>) -> sqlx::Result<Vec<Position>> {
        self.store
            .read(query)
            .await?
            .map(|row| self.position(row.at(0)?))
    }

    /// Fails on an id by which its row could not be found again, and so would be sent again and again.
    fn position(self, id: &str) -> sqlx::Result<Position> {
        let id_kind = self.shape.id_kind();
        let is_exact = |position: &Position| {
            let known = id_kind.text(position);
            id == known || id == known.to_uppercase()
        };
        id_kind.parse(id).filter(is_exact).ok_or_else(|| {
            as_database_error(self.spec.refusal(&format!(
                "has the id {id:?}, which is neither a whole number nor a UUID with hyphens in one case; correct that row, or add a serial column and name it with --column id=THAT --column event_id=id"
            )))
        })
    }

    /// Reads [`Shape::selection`](super::shape::Shape::selection), and says whether all that must be text is.
    pub fn row(self, row: &Row) -> sqlx::Result<(ExistingRow, bool)> {
        let mut is_text = true;
        let mut text = |index| {
            let text = self.shape.bytes(row, index)?.map(String::from_utf8);
            is_text &= text.iter().all(Result::is_ok);
            let lossy =
                |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
            Ok::<_, sqlx::Error>(text.map(|text| text.unwrap_or_else(lossy)))
        };
        let id = text(1)?.unwrap_or_default();
        let row = ExistingRow {
            position: Position {
                number: row.at(0)?,
                rank: self.shape.next_rank(),
                ..self.position(&id)?
            },
            id,
            aggregate: AggregateKey::new(row.at(2)?, row.at(3)?),
            event_type: text(4)?.unwrap_or_default(),
            event_id: text(5)?,
            key: text(6)?,
            payload: self.shape.bytes(row, 7)?,
        };
        Ok((row, is_text))
    }

    /// Adds the rows that a query of the selection gives.
    pub async fn fill(
        self,
        batch: &mut ReadBatch,
        query: Statement<'_>,
        limit: usize,
    ) -> sqlx::Result<()> {
        let record = |row: &Row| {
            Ok(match self.row(row)? {
                (row, true) => self.spec.record(row),
                (row, false) => self.spec.record_of_bad_text(row),
            })
        };
        self.store
            .acquire()
            .await?
            .for_each(query, |row| batch.push(limit, || record(&row)))
            .await
    }

    /// Rows in any state, in the order of sending.
    pub async fn list(
        self,
        condition: &str,
        limit: i64,
        mut each: impl FnMut(ListedRow),
    ) -> sqlx::Result<()> {
        let (shape, is_blocked) = (self.shape, self.is_blocked());
        let is_in = |state| states::is_in(self.spec, state, &is_blocked);
        let list = self.query(format!(
            "SELECT {}, {} AS outbox_created, {} AS outbox_published,
                 CASE WHEN {} THEN 1 WHEN {} THEN 2 WHEN {} THEN 3 ELSE 4 END AS outbox_state
             FROM {} WHERE {condition} ORDER BY {} LIMIT {limit}",
            shape.selection(),
            shape.microseconds(Column::CreatedAt),
            shape.microseconds(Column::PublishedAt),
            is_in(EventState::Blocked),
            states::pending(self.spec),
            is_in(EventState::Published),
            self.from(),
            shape.order()
        ));
        let keep = |row: Row| {
            each(ListedRow {
                row: self.row(&row)?.0,
                created_at: shape.time(Column::CreatedAt, row.get("outbox_created")?),
                published_at: shape.time(Column::PublishedAt, row.get("outbox_published")?),
                state: match row.get::<i32>("outbox_state")? {
                    1 => EventState::Blocked,
                    2 => EventState::Pending,
                    3 => EventState::Published,
                    _ => EventState::Discarded,
                },
            });
            Ok(())
        };
        self.store.acquire().await?.for_each(list, keep).await
    }

    /// Up to [`MAX_GROUPS`].
    pub async fn groups(self, condition: &str) -> sqlx::Result<Vec<RowGroup>> {
        let columns = format!(
            "{} AS outbox_type, {} AS outbox_kind, {} AS outbox_status, {} AS outbox_dated,
             COUNT(*) AS outbox_rows, COALESCE(MAX(CASE WHEN {} THEN {} END), 0) AS outbox_bytes",
            self.shape.valid_text(Column::EventType),
            self.shape.valid_text(Column::AggregateType),
            states::status(self.spec),
            states::has_published_at(self.spec),
            states::pending(self.spec),
            self.shape.payload_size()
        );
        self.select(
            &columns,
            &format!("{condition} GROUP BY 1, 2, 3, 4 LIMIT {MAX_GROUPS}"),
        )
        .await?
        .map(group)
    }
}

fn group(row: &Row) -> sqlx::Result<RowGroup> {
    Ok(RowGroup {
        event_type: row.get("outbox_type")?,
        aggregate_type: row.get("outbox_kind")?,
        status: row.get("outbox_status")?,
        has_published_at: row.get("outbox_dated")?,
        rows: row.get("outbox_rows")?,
        largest: row.get("outbox_bytes")?,
    })
}

pub fn as_database_error(error: Error) -> sqlx::Error {
    match error {
        Error::Database(error) => error,
        other => sqlx::Error::InvalidArgument(other.to_string()),
    }
}

/// The reverse of [`as_database_error`].
pub fn as_refusal(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::InvalidArgument(problem) => Error::Schema(problem),
        error => error.into(),
    }
}

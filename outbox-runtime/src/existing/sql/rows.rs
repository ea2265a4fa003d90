//! Reads and changes the rows. A read first sorts their ids, and then fetches those, so that no payload is sorted.

use std::collections::HashMap;

use super::order::{Evidence, Order};
use super::shape::Shape;
use crate::admin::views::EventState;
use crate::db::dialect::Dialect::{MySql, Postgres};
use crate::db::row::{Answer, Row};
use crate::db::statement::{Statement, script, sql};
use crate::error::Error;
use crate::existing::ids::position;
use crate::existing::layout::Column::{
    self, AggregateId, AggregateType, CreatedAt, EventId, EventType, Headers, Id, Listener,
    PartitionKey, Payload, PublishedAt, Topic,
};
use crate::existing::record::refuse;
use crate::time::Time;
use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

/// Far more than any service has event types.
const MAX_GROUPS: u32 = 100_000;

/// What a record is made of, after the row's id, its aggregate and its type.
const CONTENTS: [Column; 6] = [EventId, PartitionKey, AggregateId, Topic, Headers, Payload];

/// A row in any state.
pub struct ListedRow {
    pub record: OutgoingRecord,
    pub state: EventState,
    pub created_at: Option<Time>,
    pub published_at: Option<Time>,
}

/// Rows that are alike in all that routes and states go by.
pub struct RowGroup {
    pub event_type: String,
    pub aggregate_type: String,
    pub topic: String,
    pub listener: String,
    pub status: String,
    pub has_published_at: bool,
    pub rows: u64,
    /// The size of the largest payload, among pending rows.
    pub largest: u64,
}

/// A condition on the rows.
pub struct Condition {
    sql: String,
    /// The id of the one aggregate that it picks. As a part of payloads, it stays out of the text.
    aggregate_id: Option<String>,
}

impl<S: Into<String>> From<S> for Condition {
    fn from(sql: S) -> Self {
        Self {
            sql: sql.into(),
            aggregate_id: None,
        }
    }
}

impl Shape {
    /// Those of the rows that meet the condition which have this aggregate's id.
    pub fn of_aggregate(&self, id: &str, condition: &str) -> Condition {
        let wanted = match self.dialect() {
            Postgres => "($1 COLLATE \"default\")",
            _ => "$1",
        };
        let stored = self.text(self.aggregate()[1]);
        Condition {
            sql: format!("{condition} AND COALESCE({stored}, '') = {wanted}"),
            aggregate_id: Some(id.replace('\0', "\u{fffd}")),
        }
    }

    /// A query whose text has the condition. On PostgreSQL the `settings` go before it, unless it takes a value.
    #[track_caller]
    fn query_on(&self, text: String, condition: Condition, settings: &str) -> Statement<'static> {
        match (condition.aggregate_id, self.dialect()) {
            (Some(id), _) => sql(text).bind(id).planned_each_time(),
            (None, Postgres) => self.query(text).after(settings),
            (None, _) => self.query(text),
        }
    }

    /// A query whose values are written in, so that it is planned each time.
    #[track_caller]
    pub fn query(&self, text: String) -> Statement<'static> {
        match self.dialect() {
            // Compiling its long conditions would take longer than running them.
            Postgres => script(text).after("SET LOCAL jit = off;"),
            _ => script(text),
        }
    }

    #[track_caller]
    pub fn select(
        &self,
        columns: &str,
        condition: &str,
    ) -> impl Future<Output = sqlx::Result<Answer>> + use<'_> {
        self.store.read(self.query(format!(
            "SELECT {columns} FROM {} WHERE {condition}",
            self.table()
        )))
    }

    /// The row is kept from the relay by a block. A block's own event counts as `own` says.
    pub fn held(&self, own: &str) -> String {
        let [kind, aggregate] = self.aggregate().map(|part| self.valid_text(part));
        let blocks = format!(
            "FROM {{table_blocked}} b WHERE b.aggregate_type = {kind} AND b.aggregate_id = {aggregate}
                 AND CASE WHEN {} = b.event_id THEN {own} ELSE {} >= b.position END",
            self.text(Id),
            self.number()
        );
        match self.dialect() {
            Postgres => format!("EXISTS (SELECT {blocks})"),
            _ => format!(
                "((SELECT COUNT(*) > 0 FROM {{table_blocked}}) AND (SELECT COUNT(*) > 0 {blocks}))"
            ),
        }
    }

    /// `FROM` and `WHERE` for those of the rows that meet the condition, which no index is to serve.
    fn some(&self, ids: &[String], condition: &str) -> (String, String) {
        let (from, among) = self.among(ids);
        (from, format!("{among} AND COALESCE({condition}, false)"))
    }

    /// The statement that selects from those of the rows that meet the condition.
    pub fn select_some(&self, columns: &str, ids: &[String], condition: &str) -> String {
        let (from, condition) = self.some(ids, condition);
        format!("SELECT {columns} FROM {from} WHERE {condition}")
    }

    pub async fn read_some(
        &self,
        columns: &str,
        ids: &[String],
        condition: &str,
    ) -> sqlx::Result<Answer> {
        self.store
            .read(self.query(self.select_some(columns, ids, condition)))
            .await
    }

    /// Some row meets the condition.
    pub async fn has_row(&self, condition: &str) -> sqlx::Result<bool> {
        Ok(!self
            .select("1", &format!("{condition} LIMIT 1"))
            .await?
            .rows
            .is_empty())
    }

    /// The statement that updates, or with no assignments deletes, those of the rows that meet the condition.
    pub fn change(&self, ids: &[String], assignments: &str, condition: &str) -> String {
        let (from, condition) = self.some(ids, condition);
        match (assignments, self.dialect()) {
            ("", MySql) => format!("DELETE e FROM {from} WHERE {condition}"),
            ("", _) => format!("DELETE FROM {from} WHERE {condition}"),
            _ => format!("UPDATE {from} SET {assignments} WHERE {condition}"),
        }
    }

    /// The statement that takes those of the rows which meet the condition out of the pending ones.
    pub fn finish(&self, ids: &[String], state: EventState, condition: &str) -> String {
        self.change(
            ids,
            &self.assignments(state),
            &format!("{} AND ({condition})", self.pending()),
        )
    }

    /// The first rows that meet the condition and are not `taken`, in order, and whether there may be more.
    /// With `is_checked`, it fails if they show that the table gives no order.
    pub async fn sorted(
        &self,
        condition: impl Into<Condition>,
        limit: usize,
        taken: &[Position],
        is_checked: bool,
    ) -> sqlx::Result<(Vec<Position>, bool)> {
        let condition = condition.into();
        let is_checked = is_checked && self.needs_evidence();
        let [kind, aggregate] = self.aggregate().map(|part| self.valid_text(part));
        let evidence = format!(
            ", {kind} AS outbox_kind, {aggregate} AS outbox_aggregate, {} AS outbox_time",
            self.microseconds(CreatedAt)
        );
        // A plan that follows the serial column's index would pass over all of history at each poll.
        let order = match self.order() {
            Order::Time(time) => time.sql(),
            Order::Serial(serial) if self.spec.mark().is_none() && !serial.is_nullable => {
                serial.sql()
            }
            _ => self.number() + " + 0",
        };
        let limit = limit.saturating_add(taken.len()).min(i64::MAX as usize);
        let first = format!(
            "SELECT {} AS outbox_number, {} AS outbox_id{} FROM {} WHERE {} ORDER BY {order} LIMIT {limit}",
            self.number(),
            self.text(Id),
            if is_checked { &evidence } else { "" },
            self.table(),
            condition.sql,
        );
        // Its statistics may tell of a backlog that has gone.
        let first = self.query_on(first, condition, "SET LOCAL enable_seqscan = off;");
        let (mut rows, mut count, mut evidence) = (Vec::new(), 0, Evidence::default());
        let keep = |row: Row| {
            let position = position(row.at(0)?, row.at(1)?);
            count += 1;
            if taken.binary_search(&position).is_err() {
                rows.push(self.ids.remember(position, row.at(1)?));
                if is_checked {
                    let aggregate = AggregateKey::new(row.at(2)?, row.at(3)?);
                    self.weigh(&mut evidence, aggregate, row.at(4)?)
                        .map_err(as_database_error)?;
                }
            }
            Ok(())
        };
        self.store.acquire().await?.for_each(first, keep).await?;
        rows.sort();
        // A row of the last time may have its twin just beyond the limit.
        let whole =
            rows.partition_point(|row| Some(row.number) < rows.last().map(|last| last.number));
        if is_checked && count == limit && whole > 0 {
            rows.truncate(whole);
        }
        Ok((rows, count == limit))
    }

    /// The columns that [`Self::record`] reads. Without `contents`, only what names a row and its aggregate.
    pub fn selection(&self, contents: bool) -> String {
        let [kind, aggregate] = self.aggregate();
        let names = [kind, aggregate, EventType].map(|part| self.valid_text(part));
        let contents = CONTENTS.map(|part| {
            if contents {
                self.content(part)
            } else {
                "NULL".to_owned()
            }
        });
        let all = [self.text(Id)]
            .into_iter()
            .chain(names)
            .chain(contents)
            .enumerate();
        Vec::from_iter(all.map(|(index, column)| format!("{column} AS outbox_{index}"))).join(", ")
    }

    /// Its position lacks a number.
    pub fn record(&self, row: &Row) -> sqlx::Result<OutgoingRecord> {
        let mut contents = [const { None }; CONTENTS.len()];
        for (index, part) in CONTENTS.into_iter().enumerate() {
            contents[index] = match self.dialect() == MySql || self.is_bytea(part) {
                true => row.at(4 + index)?,
                false => row.at::<Option<String>>(4 + index)?.map(String::into_bytes),
            };
        }
        let [texts @ .., value] = contents;
        let mut is_text = true;
        let [event_id, key, aggregate_id, topic, headers] = texts.map(|bytes| {
            let text = bytes.map(String::from_utf8)?;
            is_text &= text.is_ok();
            text.ok()
        });
        let mut record = OutgoingRecord {
            position: position(0, row.at(0)?),
            id: row.at(0)?,
            aggregate: AggregateKey::new(row.at(1)?, row.at(2)?),
            event_type: row.at::<&str>(3)?.into(),
            event_id,
            key: key.or(aggregate_id).map(Into::into),
            topic: topic.unwrap_or_default().into(),
            value,
            ..OutgoingRecord::default()
        };
        if !is_text {
            refuse(&mut record, BAD_TEXT);
        }
        self.spec.complete(&mut record, headers.as_deref());
        Ok(record)
    }

    /// Rows in any state, in the order of sending.
    pub async fn list(
        &self,
        condition: Condition,
        limit: usize,
        mut each: impl FnMut(ListedRow),
    ) -> sqlx::Result<()> {
        let is_in = |state| self.is_in(state, &self.held("true"));
        let columns = format!(
            "{}, {} AS outbox_created, {} AS outbox_published, CASE WHEN {} THEN 1 WHEN {} THEN 2 WHEN {} THEN 3 ELSE 4 END AS outbox_state",
            self.selection(true),
            self.microseconds(CreatedAt),
            self.microseconds(PublishedAt),
            is_in(EventState::Blocked),
            self.pending(),
            is_in(EventState::Published),
        );
        let listed = |row: &Row| {
            let listed = ListedRow {
                record: self.record(row)?,
                created_at: self.time(CreatedAt, row.get("outbox_created")?),
                published_at: self.time(PublishedAt, row.get("outbox_published")?),
                state: match row.get::<i32>("outbox_state")? {
                    1 => EventState::Blocked,
                    2 => EventState::Pending,
                    3 => EventState::Published,
                    _ => EventState::Discarded,
                },
            };
            Ok((listed.record.position.tie, listed))
        };
        for rows in self
            .sorted(condition, limit, &[], false)
            .await?
            .0
            .chunks(250)
        {
            let found = self.read_some(&columns, &self.ids_of(rows), "true").await?;
            let mut found: HashMap<_, _> = found.map(listed)?;
            rows.iter()
                .filter_map(|row| found.remove(&row.tie))
                .for_each(&mut each);
        }
        Ok(())
    }

    pub fn ids_of(&self, rows: &[Position]) -> Vec<String> {
        self.ids.texts(rows.iter().map(|row| row.tie))
    }

    /// Up to [`MAX_GROUPS`].
    pub async fn groups(&self, condition: impl Into<Condition>) -> sqlx::Result<Vec<RowGroup>> {
        let condition = condition.into();
        let names = [EventType, AggregateType, Topic, Listener].map(|part| self.valid_text(part));
        let size = if condition.sql == self.pending() {
            self.content(Payload)
        } else {
            "''".to_owned()
        };
        let columns = format!(
            "{}, {}, {}, COUNT(*), COALESCE(MAX(octet_length({size})), 0)",
            names.join(", "),
            self.status(),
            self.has_published_at()
        );
        let group = |row: &Row| {
            Ok(RowGroup {
                event_type: row.at(0)?,
                aggregate_type: row.at(1)?,
                topic: row.at(2)?,
                listener: row.at(3)?,
                status: row.at(4)?,
                has_published_at: row.at(5)?,
                rows: row.at(6)?,
                largest: row.at(7)?,
            })
        };
        let groups = format!(
            "SELECT {columns} FROM {} WHERE {} GROUP BY 1, 2, 3, 4, 5, 6 LIMIT {MAX_GROUPS}",
            self.table(),
            condition.sql
        );
        self.store
            .read(self.query_on(groups, condition, ""))
            .await?
            .map(group)
    }
}

pub const BAD_TEXT: &str = "the row holds text that is not UTF-8";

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

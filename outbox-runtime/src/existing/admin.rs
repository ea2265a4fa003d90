//! The table as an operator sees it.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use uuid::Uuid;

use super::checks;
use super::layout::Column::{AggregateType, CreatedAt, EventId};
use super::source::{Table, line};
use super::sql::rows::{Condition, ListedRow, as_database_error};
use super::sql::shape::Shape;
use crate::admin::table::{AdminTable, Discard, ExistingIdentity, PublishedRow};
use crate::admin::views::{Check, EventState, Filter, StoredEvent};
use crate::db::statement::script;
use crate::error::Error;
use crate::relay::lease::IS_HELD;
use crate::wire::twins::Twins;

#[async_trait]
impl AdminTable for Table {
    async fn check(&self) -> Result<(), Error> {
        self.checked_shape().await?;
        let remedy = "run `outbox migrate` with the same table and layout, or start the relay";
        line().check(&self.store, remedy).await
    }

    async fn list(&self, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        let shape = self.shape().await?;
        events(shape, matching(shape, filter, "true")?, filter.listed()).await
    }

    /// By the row's id, by the UUID that stands for it, or else by the id that consumers see.
    async fn find(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        let (shape, mut ids) = (self.shape().await?, vec![id.to_owned()]);
        if let Ok(uuid) = id.parse() {
            ids.extend(
                shape
                    .ids
                    .texts([uuid])
                    .into_iter()
                    .chain([id.to_uppercase()]),
            );
        }
        let by_row = ids
            .iter()
            .filter(|id| shape.id.can_hold(id))
            .map(|id| shape.has_id(id));
        let by_event = self.spec.has(EventId).then(|| shape.equals(EventId, id));
        for condition in Vec::from_iter(by_row.chain(by_event)) {
            if let Some(event) = events(shape, condition.into(), 1).await?.pop() {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let shape = self.shape().await?;
        let keep = |row: ListedRow| {
            let record = row.record;
            if record.goes_nowhere {
                return;
            }
            let digest = ExistingIdentity::digest(
                record.key.as_ref().map(|key| key.as_bytes()),
                record.value.as_deref(),
            );
            each(PublishedRow {
                id: record.position.tie,
                twins: Twins::default(),
                topic: record.topic.into(),
                key: record.key.unwrap_or_default().into(),
                aggregate_type: record.aggregate.kind.into(),
                aggregate_id: record.aggregate.id.into(),
                sequence: None,
                published_at: row.published_at.or(row.created_at).unwrap_or_else(Utc::now),
                discarded: row.state == EventState::Discarded,
                existing: Some(Box::new(ExistingIdentity {
                    event_id: record.event_id.unwrap_or_else(|| record.id.clone()),
                    row_id: record.id,
                    event_type: record.event_type.into(),
                    digest,
                })),
            });
        };
        let sent = matching(shape, filter, &shape.done())?;
        shape.list(sent, usize::MAX, keep).await
    }

    async fn unpublish(&self, rows: &[Uuid]) -> sqlx::Result<u64> {
        let shape = self.shape().await?;
        let replay = shape.change(
            &shape.ids.texts(rows.iter().copied()),
            &shape.assignments(EventState::Pending),
            &shape.done(),
        );
        Ok(self.store.change(script(replay)).await?.affected)
    }

    /// Its events have no sequence of ours, so nobody waits for a placeholder.
    async fn discard(&self, id: &str, _: bool) -> sqlx::Result<Discard> {
        let (shape, row) = (self.shape().await?, [id.to_owned()]);
        let out_of_reach = format!(
            "{} OR NOT EXISTS (SELECT 1 FROM {{table_relay}} WHERE {IS_HELD})",
            shape.held("NOT b.trying")
        );
        let discard = shape.finish(&row, EventState::Discarded, &out_of_reach);
        let changed = self.store.change(script(discard)).await?.affected;
        let pending = shape.read_some("1", &row, &shape.pending()).await?;
        Ok(Discard::of(changed > 0, !pending.rows.is_empty()))
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        self.shape()
            .await?
            .select("COUNT(*)", &self.expired(period).await?)
            .await?
            .value()
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let shape = self.shape().await?;
        let routed = shape
            .groups(shape.pending())
            .await?
            .into_iter()
            .filter_map(|group| {
                let topic = self
                    .spec
                    .topic(&group.event_type, &group.aggregate_type, &group.topic);
                Some((topic.ok()??, group.largest))
            });
        Ok(self
            .spec
            .routes
            .fixed_topics()
            .map(|topic| (topic.clone(), 0))
            .chain(routed)
            .collect())
    }

    async fn aggregate_types(&self, id: &str) -> sqlx::Result<Vec<String>> {
        let shape = self.shape().await?;
        let groups = shape.groups(shape.of_aggregate(id, "true")).await?;
        Ok(Vec::from_iter(BTreeSet::from_iter(
            groups.into_iter().map(|group| group.aggregate_type),
        )))
    }

    async fn checks(&self) -> sqlx::Result<Vec<Check>> {
        checks::run(self.shape().await?).await
    }
}

fn matching(shape: &Shape, filter: &Filter, among: &str) -> sqlx::Result<Condition> {
    if filter.since.or(filter.until).is_some() && !shape.spec.has(CreatedAt) {
        let problem = "does not say when its rows were written; name a column with --column created_at=…, or pick them otherwise";
        return Err(as_database_error(shape.spec.refusal(problem)));
    }
    let is_before = |time| shape.is_before(CreatedAt, time);
    let mut all = vec![among.to_owned(), shape.is_for_us()];
    all.extend(
        filter
            .state
            .map(|state| shape.is_in(state, &shape.held("true"))),
    );
    all.extend(
        filter
            .since
            .map(|since| format!("NOT ({})", is_before(since))),
    );
    all.extend(filter.until.map(is_before));
    let Some((kind, id)) = &filter.aggregate else {
        return Ok(all.join(" AND ").into());
    };
    all.extend(
        shape
            .spec
            .has(AggregateType)
            .then(|| shape.equals(AggregateType, kind)),
    );
    Ok(shape.of_aggregate(id, &all.join(" AND ")))
}

async fn events(shape: &Shape, condition: Condition, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
    let mut events = Vec::new();
    shape
        .list(condition, limit as usize, |row| events.push(event(row)))
        .await?;
    Ok(events)
}

fn event(row: ListedRow) -> StoredEvent {
    let record = row.record;
    StoredEvent {
        id: record.position.tie,
        event_id: record.event_id.or_else(|| Some(record.id.clone())),
        row_id: Some(record.id),
        state: row.state,
        schedule_key: None,
        due_at: None,
        topic: record.topic.into(),
        partition_key: record.key.unwrap_or_default().into(),
        aggregate_type: record.aggregate.kind.into(),
        aggregate_id: record.aggregate.id.into(),
        sequence: None,
        event_type: record.event_type.into(),
        event_version: 1,
        created_at: row.created_at.unwrap_or_default(),
        published_at: row.published_at,
        source: None,
        origin: None,
        previous: None,
        actor_id: None,
        traceparent: None,
        headers: None,
        extra: None,
        payload: String::from_utf8_lossy(&record.value.unwrap_or_default()).into_owned(),
    }
}

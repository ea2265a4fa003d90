//! The table as an operator sees it.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use uuid::Uuid;

use super::checks;
use super::layout::Column;
use super::row::{IdKind, ListedRow};
use super::source::{Table, line};
use super::spec::TableSpec;
use super::sql::shape::Rows;
use super::sql::states;
use crate::admin::table::{AdminTable, Discard, ExistingIdentity, PublishedRow};
use crate::admin::views::{Check, EventState, Filter, StoredEvent};
use crate::db::statement::script;
use crate::error::Error;
use crate::relay::lease::IS_HELD;
use crate::wire::twins::Twins;

#[async_trait]
impl AdminTable for Table {
    async fn check(&self) -> Result<(), Error> {
        self.checked_rows().await?;
        let remedy = "run `outbox migrate` with the same table and layout, or start the relay";
        line().check(&self.store, remedy).await
    }

    async fn list(&self, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        let rows = self.rows().await?;
        events(rows, &matching(rows, filter)?, filter.listed()).await
    }

    /// By the row's id, by the UUID that stands for it, or else by the id that consumers see.
    async fn find(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        let rows = self.rows().await?;
        let id_kind = rows.shape.id_kind();
        let uuid = Uuid::parse_str(id)
            .ok()
            .filter(|id| id_kind.uuid(&id_kind.position(*id)) == *id);
        let position = id_kind.parse(id).or(uuid.map(|id| id_kind.position(id)));
        let by_row = position.map(|row| rows.shape.has_id(&row));
        let is_mapped = self.spec.renamed.contains_key(&Column::EventId);
        let by_event = is_mapped.then(|| rows.shape.equals(Column::EventId, id));
        for condition in by_row.into_iter().chain(by_event) {
            if let Some(event) = events(rows, &condition, 1).await?.pop() {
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
        let (spec, rows) = (&self.spec, self.rows().await?);
        let condition = format!(
            "{} AND {}",
            states::not_pending(spec),
            matching(rows, filter)?
        );
        let keep = |listed: ListedRow| {
            let ListedRow {
                row,
                state,
                created_at,
                published_at,
            } = listed;
            let topic = match spec.topic(&row.event_type, &row.aggregate.kind) {
                Ok(None) => return,
                topic => topic.ok().flatten(),
            };
            let digest = ExistingIdentity::digest(
                row.key.as_ref().map(String::as_bytes),
                row.payload.as_deref(),
            );
            each(PublishedRow {
                id: rows.shape.id_kind().uuid(&row.position),
                twins: Twins::default(),
                topic: topic.unwrap_or_default(),
                key: row.key.unwrap_or_default(),
                aggregate_type: row.aggregate.kind.into(),
                aggregate_id: row.aggregate.id.into(),
                sequence: None,
                published_at: published_at.or(created_at).unwrap_or_else(Utc::now),
                discarded: state == EventState::Discarded,
                existing: Some(Box::new(ExistingIdentity {
                    event_id: row.event_id.unwrap_or_else(|| row.id.clone()),
                    row_id: row.id,
                    event_type: row.event_type,
                    digest,
                })),
            });
        };
        rows.list(&condition, i64::MAX, keep).await
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let rows = self.rows().await?;
        let positions = Vec::from_iter(ids.iter().map(|id| rows.shape.id_kind().position(*id)));
        let set = states::assignments(&self.spec, EventState::Pending, "NULL");
        let replay = rows.change(&positions, Some(&set), &states::not_pending(&self.spec));
        Ok(self.store.change(script(replay)).await?.affected)
    }

    /// Its events have no sequence of ours, so nobody waits for a placeholder.
    async fn discard(&self, id: &str, _: bool) -> sqlx::Result<Discard> {
        let rows = self.rows().await?;
        let row = rows.shape.id_kind().parse(id);
        let out_of_reach = rows.shape.held("NOT b.trying")
            + " OR NOT EXISTS (SELECT 1 FROM {table_relay} WHERE "
            + IS_HELD
            + ")";
        let discard = script(rows.finish(row.as_slice(), EventState::Discarded, &out_of_reach));
        let changed = self.store.change(discard).await?.affected;
        let pending = rows
            .positions(rows.query(rows.pending_among(row.as_slice())))
            .await?;
        Ok(Discard::of(changed > 0, !pending.is_empty()))
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let rows = self.rows().await?;
        rows.select("COUNT(*)", &rows.expired(period))
            .await?
            .value()
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let pending = self
            .rows()
            .await?
            .groups(&states::pending(&self.spec))
            .await?;
        Ok(self.spec.topics(&pending))
    }

    async fn aggregate_types(&self, id: &str) -> sqlx::Result<Vec<String>> {
        let rows = self.rows().await?;
        let groups = rows
            .groups(&rows.shape.equals(Column::AggregateId, id))
            .await?;
        Ok(Vec::from_iter(BTreeSet::from_iter(
            groups.into_iter().map(|group| group.aggregate_type),
        )))
    }

    async fn checks(&self) -> sqlx::Result<Vec<Check>> {
        checks::run(self.rows().await?).await
    }
}

fn matching(rows: Rows<'_>, filter: &Filter) -> sqlx::Result<String> {
    let Rows { spec, shape, .. } = rows;
    if filter.since.or(filter.until).is_some() && !spec.has(Column::CreatedAt) {
        return Err(sqlx::Error::InvalidArgument(format!(
            "table `{}` does not say when its rows were written; name a column with --column created_at=…, or pick them otherwise",
            spec.tables
        )));
    }
    let is_before = |time| shape.is_before(Column::CreatedAt, time);
    let mut all = vec!["true".to_owned()];
    all.extend(
        filter
            .state
            .map(|state| states::is_in(spec, state, &rows.is_blocked())),
    );
    all.extend(
        filter
            .since
            .map(|since| format!("NOT ({})", is_before(since))),
    );
    all.extend(filter.until.map(is_before));
    if let Some((kind, id)) = &filter.aggregate {
        all.push(shape.equals(Column::AggregateType, kind));
        all.push(shape.equals(Column::AggregateId, id));
    }
    Ok(all.join(" AND "))
}

async fn events(rows: Rows<'_>, condition: &str, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
    let mut events = Vec::new();
    let keep = |row| events.push(event(rows.spec, rows.shape.id_kind(), row));
    rows.list(condition, limit.into(), keep).await?;
    Ok(events)
}

fn event(spec: &TableSpec, id_kind: IdKind, listed: ListedRow) -> StoredEvent {
    let row = listed.row;
    let topic = spec.topic(&row.event_type, &row.aggregate.kind);
    StoredEvent {
        id: id_kind.uuid(&row.position),
        event_id: row.event_id.or_else(|| Some(row.id.clone())),
        row_id: Some(row.id),
        state: listed.state,
        topic: topic.ok().flatten().unwrap_or_default(),
        partition_key: row.key.unwrap_or_default(),
        aggregate_type: row.aggregate.kind.into(),
        aggregate_id: row.aggregate.id.into(),
        sequence: None,
        event_type: row.event_type,
        event_version: 1,
        created_at: listed.created_at.unwrap_or_default(),
        published_at: listed.published_at,
        source: None,
        origin: None,
        previous: None,
        actor_id: None,
        traceparent: None,
        headers: None,
        extra: None,
        payload: String::from_utf8_lossy(&row.payload.unwrap_or_default()).into_owned(),
    }
}

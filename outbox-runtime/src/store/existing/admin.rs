//! An operator's calls on such a table.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use super::states;
use crate::model::event::{ExistingIdentity, PublishedRow};
use crate::model::existing::layout::Column;
use crate::model::existing::row::{IdKind, ListedRow};
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::{EventState, Filter, StoredEvent};
use crate::model::time::Time;
use crate::model::twins::Twins;
use crate::store::traits::existing::{Conditions, ExistingStore};
use crate::store::traits::relay::{AdminStore, PURGE_BATCH};

#[async_trait]
impl<S: ExistingStore> AdminStore for S {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>> {
        let condition = matching(self.spec(), self.conditions().await?, filter)?;
        events(self, &condition, limit).await
    }

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>> {
        let id_kind = self.conditions().await?.id_kind();
        let row = id_kind.position(id);
        match id_kind.uuid(&row) == id {
            true => self.find_by_id(&id_kind.text(&row)).await,
            false => self.find_by_id(&id.to_string()).await,
        }
    }

    /// By the row's id, or else by the id that consumers see.
    async fn find_by_id(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        let conditions = self.conditions().await?;
        let by_row = conditions
            .id_kind()
            .parse(id)
            .map(|row| conditions.has_id(&row));
        let is_mapped = self.spec().renamed.contains_key(&Column::EventId);
        let by_event = is_mapped.then(|| conditions.equals(Column::EventId, id));
        for condition in by_row.into_iter().chain(by_event) {
            if let Some(event) = events(self, &condition, 1).await?.pop() {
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
        let (spec, conditions) = (self.spec(), self.conditions().await?);
        let condition = format!(
            "{} AND {}",
            states::not_pending(spec),
            matching(spec, conditions, filter)?
        );
        let mut keep = |listed: ListedRow| {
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
                id: conditions.id_kind().uuid(&row.position),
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
        self.rows(&condition, i64::MAX, &mut keep).await
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let (spec, id_kind) = (self.spec(), self.conditions().await?.id_kind());
        let rows: Vec<_> = ids.iter().map(|id| id_kind.position(*id)).collect();
        let set = states::assignments(spec, EventState::Pending, "NULL");
        self.update(&rows, &set, &states::not_pending(spec)).await
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        self.count(&expired(self, period).await?).await
    }

    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64> {
        self.delete(&expired(self, period).await?, PURGE_BATCH)
            .await
    }
}

async fn expired(store: &impl ExistingStore, period: Duration) -> sqlx::Result<String> {
    let period = TimeDelta::from_std(period).ok();
    let cutoff = period.and_then(|period| Utc::now().checked_sub_signed(period));
    let cutoff = cutoff.unwrap_or(Time::MIN_UTC);
    let is_old = store
        .conditions()
        .await?
        .is_before(Column::PublishedAt, cutoff);
    Ok(format!(
        "{} AND {is_old}",
        states::not_pending(store.spec())
    ))
}

fn matching(
    spec: &TableSpec,
    conditions: &dyn Conditions,
    filter: &Filter,
) -> sqlx::Result<String> {
    if filter.since.or(filter.until).is_some() && !spec.has(Column::CreatedAt) {
        return Err(sqlx::Error::InvalidArgument(format!(
            "table `{}` does not say when its rows were written; name a column with --column created_at=…, or pick them otherwise",
            spec.tables
        )));
    }
    let is_before = |time| conditions.is_before(Column::CreatedAt, time);
    let mut all = vec!["true".to_owned()];
    all.extend(
        filter
            .state
            .map(|state| states::is_in(spec, state, &conditions.is_blocked())),
    );
    all.extend(
        filter
            .since
            .map(|since| format!("NOT ({})", is_before(since))),
    );
    all.extend(filter.until.map(is_before));
    if let Some((kind, id)) = &filter.aggregate {
        all.push(conditions.equals(Column::AggregateType, kind));
        all.push(conditions.equals(Column::AggregateId, id));
    }
    Ok(all.join(" AND "))
}

async fn events(
    store: &impl ExistingStore,
    condition: &str,
    limit: u32,
) -> sqlx::Result<Vec<StoredEvent>> {
    let (id_kind, mut events) = (store.conditions().await?.id_kind(), Vec::new());
    let mut keep = |row| events.push(event(store.spec(), id_kind, row));
    store.rows(condition, limit.into(), &mut keep).await?;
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
        actor_id: None,
        traceparent: None,
        headers: None,
        extra: None,
        payload: String::from_utf8_lossy(&row.payload.unwrap_or_default()).into_owned(),
    }
}

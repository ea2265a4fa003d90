use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Filter, StoredEvent};

/// Small enough that no writer notices.
pub const PURGE_BATCH: u32 = 1000;

/// A row that is marked as published.
pub struct PublishedRow {
    pub id: Uuid,
    pub topic: String,
    pub key: String,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequenced: bool,
    pub published_at: DateTime<Utc>,
    pub discarded: bool,
}

/// What an operator can ask of our own table, and of no other.
#[async_trait]
pub trait AdminStore: Send + Sync {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>>;

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>>;

    /// In order of position.
    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()>;

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64>;

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64>;

    /// Deletes up to [`PURGE_BATCH`] rows that were published longer ago than `period`.
    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64>;
}

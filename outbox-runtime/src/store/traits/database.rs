use super::inbox::{GuardStore, InboxStore};
use super::inbox_admin::InboxAdminStore;
use super::offsets::OffsetStore;
use super::outbox::OutboxStore;
use super::schema::SchemaStore;

/// A database that can hold an outbox or an inbox: `sqlx::Postgres`, `sqlx::MySql` or
/// `sqlx::Sqlite`, each behind the feature of its name. It cannot be implemented elsewhere.
pub trait Database:
    SchemaStore + OutboxStore + InboxStore + InboxAdminStore + OffsetStore + GuardStore
{
}

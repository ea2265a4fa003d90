//! Our own table, as the relay sees it. Rows are changed by id alone, since a change by range would
//! wait for the rows of open writers.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::MySql;
use uuid::Uuid;

use super::admin::{AdminTable, IDS_AT_ONCE, rows_by_id};
use super::lease::Lease;
use super::literal::Literal as _;
use super::script::KEYS_AT_ONCE;
use super::{checks, reader};
use crate::error::Error;
use crate::model::outbox_views::Check;
use crate::model::relay::{
    Backlog, BlockChanges, Discard, DueBlock, Horizon, Position, ReadBatch, ReadRequest,
    StoredBlock,
};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::kept::KeptConnection;
use crate::store::rows::column::get;
use crate::store::rows::outbox::{backlog_view, topic_size};
use crate::store::traits::relay::{AdminStore, Encoder, LeaseStore, RelayStore};
use crate::store::{migrate, schema};

/// A poll costs this server about as much as a writer's whole transaction.
const QUICKEST_POLL: Duration = Duration::from_millis(50);

pub struct OutboxTable {
    connections: Connections<MySql>,
    tables: TableNames,
    lease: Lease,
    admin: AdminTable,
    reader: KeptConnection<MySql>,
}

impl OutboxTable {
    pub fn new(connections: Connections<MySql>, tables: TableNames) -> Self {
        Self {
            admin: AdminTable {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            lease: Lease {
                connections: connections.clone(),
                tables: tables.clone(),
            },
            reader: KeptConnection::default(),
            connections,
            tables,
        }
    }

    /// The statements that hold the pending rows or let them through, for [`Lease::in_term`].
    fn set_held(&self, ids: &[Uuid], held: bool) -> Vec<String> {
        let update = |ids: &[Uuid]| {
            let rows = rows_by_id(&self.tables, ids.iter().copied());
            format!("UPDATE {rows} SET held = {held} WHERE published_at IS NULL AND @outbox_leads")
        };
        ids.chunks(IDS_AT_ONCE).map(update).collect()
    }

    /// Only the leader holds rows, so they are the same when it comes to release them.
    async fn held_ids(&self, condition: &str) -> sqlx::Result<Vec<Uuid>> {
        let sql = format!(
            "SELECT id FROM {} e FORCE INDEX (by_state) WHERE published_at IS NULL AND held = 1 AND {condition}
             ORDER BY position",
            self.tables.qualified("")
        );
        let answer = self.connections.select(sql).await?;
        answer.map(|row| get(row, "id"))
    }
}

#[async_trait]
impl RelayStore for OutboxTable {
    fn tables(&self) -> &TableNames {
        &self.tables
    }

    fn quickest_poll(&self) -> Duration {
        QUICKEST_POLL
    }

    fn set_deadline(&self, limit: Duration) {
        self.connections.set_deadline(limit);
    }

    fn lease_store(&self) -> &dyn LeaseStore {
        &self.lease
    }

    fn admin_store(&self) -> &dyn AdminStore {
        &self.admin
    }

    async fn check(&self) -> Result<(), Error> {
        let components = schema::outbox_tables::<MySql>();
        let remedy = "run `outbox migrate`, or call `Outbox::migrate`";
        migrate::check(&self.connections, &self.tables, &components, remedy).await
    }

    async fn prepare(&self) -> Result<(), Error> {
        self.check().await?;
        checks::refuse_unsafe(&self.connections, &self.tables).await
    }

    /// The list of running transactions needs a grant on the whole server.
    async fn horizon(&self) -> sqlx::Result<Option<Horizon>> {
        Ok(None)
    }

    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        // Releases the rows whose block was deleted by hand.
        let orphaned = self.tables.render(
            "NOT EXISTS (SELECT 1 FROM {table_blocked} b
                 WHERE b.aggregate_type = e.aggregate_type AND b.aggregate_id = e.aggregate_id)",
        );
        let release = self.set_held(&self.held_ids(&orphaned).await?, false);
        self.lease.in_term(term, release).await?;
        self.lease.adopt_blocks(term).await
    }

    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let (connections, tables) = (&self.connections, &self.tables);
        reader::read(&self.reader, connections, tables, term, &request, encode).await
    }

    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        let (leads, relay) = (self.lease.check_term(term), self.tables.qualified("_relay"));
        for positions in positions.chunks(IDS_AT_ONCE) {
            let rows = rows_by_id(&self.tables, positions.iter().map(|each| each.tie));
            let pending = "published_at IS NULL AND held = 0 AND @outbox_leads";
            if delete {
                // History may have been turned on since this relay started.
                let delete = format!(
                    "{leads} AND NOT (SELECT keeps_history FROM {relay}); DELETE e FROM {rows} WHERE {pending}"
                );
                if self.connections.transact(&delete).await?.affected > 0 {
                    continue;
                }
            }
            let mark = format!(
                "{leads}; UPDATE {rows} SET published_at = UTC_TIMESTAMP(6) WHERE {pending}"
            );
            self.connections.transact(&mark).await?;
        }
        Ok(())
    }

    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let held: Vec<Uuid> = changes.held.iter().map(|each| each.tie).collect();
        let hold = [self.lease.add_blocks(changes), self.set_held(&held, true)];
        self.lease.in_term(term, hold.concat()).await?;

        let key = |kind: &str, id: &str| format!("({}, {})", kind.sql(), id.sql());
        let released: Vec<_> = (changes.released.iter())
            .map(|each| key(&each.kind, &each.id))
            .collect();
        for keys in released.chunks(KEYS_AT_ONCE) {
            let among = format!("(aggregate_type, aggregate_id) IN ({})", keys.join(", "));
            let release = self.set_held(&self.held_ids(&among).await?, false);
            self.lease.in_term(term, release).await?;
        }
        let remove = self.lease.remove_blocks(changes);
        self.lease.in_term(term, remove).await.map(drop)
    }

    async fn due(
        &self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<DueBlock>> {
        let blocks = self.lease.take_due(term, adopted_only, limit).await?;
        let ids: Vec<Uuid> = blocks.iter().map(|block| block.position.tie).collect();
        let mut let_through = self.set_held(&ids, false);
        let_through.extend(ids.chunks(IDS_AT_ONCE).map(|ids| {
            let rows = rows_by_id(&self.tables, ids.iter().copied());
            format!("SELECT id FROM {rows} WHERE published_at IS NULL AND @outbox_leads")
        }));
        let answer = self.lease.in_term(term, let_through).await?;
        let pending: HashSet<Uuid> = answer.map(|row| get(row, "id"))?;
        let due = |block: StoredBlock| DueBlock {
            pending: pending.contains(&block.position.tie),
            block,
        };
        Ok(blocks.into_iter().map(due).collect())
    }

    async fn backlog(&self) -> sqlx::Result<Backlog> {
        // The first in order is the oldest, near enough, and the count then needs only the index.
        let of = |held: u8, count: &str| {
            let table = self.tables.qualified("");
            let rows = format!(
                "FROM {table} FORCE INDEX (by_state) WHERE published_at IS NULL AND held = {held}"
            );
            format!(
                "(SELECT COUNT(*) {rows}) AS {count},
                 (SELECT MIN(created_at) FROM (SELECT created_at {rows} ORDER BY position LIMIT 100) head) AS oldest_{count}"
            )
        };
        let (sendable, held) = (of(0, "sendable"), of(1, "held"));
        let sql = format!("SELECT {sendable}, {held}, UTC_TIMESTAMP(6) AS now");
        backlog_view(self.connections.select(sql).await?.first()?)
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(Discard::Absent);
        };
        let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
        let unpublished = format!("id = {} AND published_at IS NULL", id.sql());
        let script = format!(
            "UPDATE {table} SET discarded = true, held = held AND {placeholder},
                 published_at = IF({placeholder}, NULL, UTC_TIMESTAMP(6))
             WHERE {unpublished} AND (held OR NOT EXISTS (
                 SELECT 1 FROM {relay} WHERE holder IS NOT NULL AND expires_at >= UTC_TIMESTAMP(6)));
             SELECT 1 FROM {table} WHERE {unpublished}"
        );
        let answer = self.connections.transact(&script).await?;
        Ok(match (answer.affected, answer.rows.len()) {
            (0, 0) => Discard::Absent,
            (0, _) => Discard::InFlight,
            _ => Discard::Done,
        })
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let sql = "SELECT topic, MAX(bytes) AS bytes FROM (
                       SELECT topic, LENGTH(payload) AS bytes FROM {table} WHERE published_at IS NULL AND NOT discarded
                       UNION ALL (SELECT topic, 0 FROM {table} FORCE INDEX (by_state)
                           WHERE published_at IS NOT NULL AND NOT discarded ORDER BY published_at DESC LIMIT 10000)
                   ) events GROUP BY topic ORDER BY topic";
        let answer = self.connections.select(self.tables.render(sql)).await?;
        answer.map(topic_size)
    }

    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
        let mut found = checks::run(&self.connections, &self.tables, long_transaction).await?;
        found.push(checks::own_index(&self.connections, &self.tables).await?);
        Ok(found)
    }
}

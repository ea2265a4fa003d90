//! Our own table, as an operator sees it.

use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::rows::{published_row, stored_event};
use super::table::{EXPIRED, OutboxTable};
use crate::admin::table::{AdminTable, Discard, EVENTS, PublishedRow};
use crate::admin::views::{Check, EventState, Filter, StoredEvent};
use crate::db::catalog::mysql_indexes;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{Statement, sql};
use crate::db::value::row;
use crate::error::Error;
use crate::outbox::steps::lacks_procedures;
use crate::relay::lease::IS_HELD;

impl OutboxTable {
    /// In the order of an index on MySQL, where sorting rows with large payloads runs out of memory.
    #[track_caller]
    fn matching<'f>(&self, columns: &str, filter: &'f Filter, rest: &str) -> Statement<'f> {
        let (index, state) = match filter.state {
            None => ("by_position", "true"),
            Some(EventState::Pending) => ("by_state", "{pending}"),
            Some(EventState::Blocked) => ("by_state", "{held}"),
            Some(EventState::Published) => {
                ("by_position", "published_at IS NOT NULL AND NOT discarded")
            }
            Some(EventState::Discarded) => {
                ("by_position", "published_at IS NOT NULL AND discarded")
            }
        };
        let (kind, id) = filter.aggregate.clone().unzip();
        let matching = sql(format!(
            "SELECT {columns} FROM {{table}} {{index {index}}}
             WHERE {state} AND ($1 IS NULL OR aggregate_type = $1 AND aggregate_id = $2)
               AND ($3 IS NULL OR created_at >= $3) AND ($4 IS NULL OR created_at < $4) {rest}"
        ));
        self.states(matching)
            .bind(kind)
            .bind(id)
            .bind(filter.since)
            .bind(filter.until)
    }
}

#[async_trait]
impl AdminTable for OutboxTable {
    async fn check(&self) -> Result<(), Error> {
        self.check_tables().await
    }

    async fn list(&self, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        let first = self
            .matching("*", filter, "ORDER BY position LIMIT $5")
            .bind(filter.listed());
        self.store
            .read(first.planned_each_time())
            .await?
            .map(stored_event)
    }

    async fn find(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(None);
        };
        let one = sql("SELECT * FROM {table} WHERE id = $1").bind(id);
        self.store.read(one).await?.optional(stored_event)
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let columns = "id, topic, partition_key, aggregate_type, aggregate_id, sequence, published_at, discarded, headers";
        let all = self.matching(
            columns,
            filter,
            "AND published_at IS NOT NULL ORDER BY position",
        );
        let mut session = self.store.acquire().await?;
        session
            .for_each(all, |row| published_row(&row).map(&mut *each))
            .await
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let replay = EVENTS
            .update(
                "published_at = NULL, held = false",
                "(published_at IS NULL) IS FALSE",
            )
            .rows(ids.iter().map(|id| row! { id: *id }));
        Ok(self.store.change(replay).await?.affected)
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(Discard::Absent);
        };
        let discard = sql("UPDATE {table} SET discarded = true, held = held AND $2,
                 published_at = CASE WHEN NOT $2 THEN {now} END
             WHERE id = $1 AND published_at IS NULL AND (held OR NOT EXISTS (
                 SELECT 1 FROM {table_relay} WHERE {is_held}))")
        .with("{is_held}", IS_HELD);
        let changed = self
            .store
            .change(discard.bind(id).bind(placeholder))
            .await?
            .affected;
        let pending =
            sql("SELECT count(*) > 0 FROM {table} WHERE id = $1 AND published_at IS NULL");
        Ok(Discard::of(
            changed > 0,
            self.store.read(pending.bind(id)).await?.value()?,
        ))
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        let count = sql(format!("SELECT count(*) {EXPIRED}")).bind(period);
        self.store.read(count).await?.value()
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let topics = sql("SELECT topic, max(bytes) FROM (
                 SELECT topic, octet_length(payload) AS bytes FROM {table} WHERE {pending} AND NOT discarded
                 UNION ALL SELECT topic, octet_length(payload) FROM {table} WHERE {held} AND NOT discarded
                 UNION ALL SELECT * FROM (
                     SELECT topic, 0 FROM {table} {index by_state} WHERE published_at IS NOT NULL AND NOT discarded
                     ORDER BY published_at DESC LIMIT 10000) recent
             ) events GROUP BY topic ORDER BY topic");
        self.store
            .read(self.states(topics))
            .await?
            .map(|row| Ok((row.at(0)?, row.at(1)?)))
    }

    async fn aggregate_types(&self, id: &str) -> sqlx::Result<Vec<String>> {
        let types = sql(
            "SELECT DISTINCT aggregate_type FROM {table} WHERE aggregate_id = $1 ORDER BY 1 LIMIT 20",
        );
        self.store.read(types.bind(id)).await?.map(|row| row.at(0))
    }

    async fn write_problem(&self) -> sqlx::Result<Option<String>> {
        let problem = "the outbox's procedures are missing, as after a dump without --routines, or this user lacks EXECUTE, so publishing fails; run `outbox migrate`";
        Ok(lacks_procedures(&self.store)
            .await?
            .then(|| problem.to_owned()))
    }

    async fn checks(&self) -> sqlx::Result<Vec<Check>> {
        match self.store.dialect() {
            Postgres => super::postgres::checks::run(&self.store).await,
            Sqlite => super::sqlite::checks::run(&self.store).await,
            MySql => {
                let missing = !mysql_indexes(&self.store).await?.contains_key("by_state");
                let problem = "it is missing, so the relay cannot read; run: CREATE INDEX by_state ON {table} (published_at, held, position)";
                Ok(vec![Check::new(
                    "pending index",
                    missing.then(|| self.store.tables.render(problem)),
                )])
            }
        }
    }
}

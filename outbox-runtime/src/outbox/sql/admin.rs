//! Our own table, as an operator sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::by_position::{ROWS, parts};
use super::listing::Listing;
use super::progress::{
    make_pending, open_positions, select_cursor, standings, stored_cursor, unsent_positions,
    write_checkpoint,
};
use super::rows::published_row;
use super::table::OutboxTable;
use super::{erase, purge, schedule, search};
use crate::admin::table::{AdminTable, Discard, EVENTS, PublishedRow};
use crate::admin::views::{Check, Erased, EventState, Filter, Recent, StoredEvent};
use crate::db::catalog::mysql_indexes;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{script, sql};
use crate::db::value::row;
use crate::error::Error;
use crate::outbox::cursor::{Cursor, between};
use crate::outbox::steps::lacks_procedures;
use crate::relay::lease::IS_HELD;
use crate::time::Time;

const PAGE: usize = 5000;

impl OutboxTable {
    /// Text that is no id finds nothing.
    async fn position_of(&self, id: &str) -> sqlx::Result<Option<(Uuid, i64)>> {
        let Ok(id) = Uuid::parse_str(id) else {
            return Ok(None);
        };
        self.store
            .read(sql("SELECT position FROM {table} WHERE id = $1").bind(id))
            .await?
            .optional(|row| Ok((id, row.at(0)?)))
    }
}

#[async_trait]
impl AdminTable for OutboxTable {
    async fn check(&self) -> Result<(), Error> {
        self.check_tables().await
    }

    async fn aggregate_types(&self, id: &str) -> sqlx::Result<Vec<String>> {
        let types = sql(
            "SELECT DISTINCT aggregate_type FROM {table} WHERE aggregate_id = $1 ORDER BY 1 LIMIT 20",
        );
        self.store.read(types.bind(id)).await?.map(|row| row.at(0))
    }

    async fn list(&self, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        let (mut listing, mut events, limit) = (
            Listing::new(&self.store, filter).await?,
            Vec::new(),
            filter.listed() as usize,
        );
        while events.len() < limit && !listing.left.is_empty() {
            let more = listing.next_events(limit.clamp(100, PAGE)).await?;
            events.extend(more.into_iter().filter(|event| filter.correlates(event)));
        }
        if events.len() < limit
            && matches!(
                filter.state,
                None | Some(EventState::Scheduled | EventState::Overdue)
            )
        {
            let scheduled = schedule::list(&self.store, filter, None).await?;
            events.extend(
                scheduled
                    .into_iter()
                    .filter(|event| filter.correlates(event)),
            );
        }
        events.truncate(limit);
        Ok(events)
    }

    async fn recent(&self, rows: u64) -> sqlx::Result<Option<(Recent, Time)>> {
        search::recent(&self.store, rows).await
    }

    async fn search(&self, text: &str, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        search::search(&self.store, text, filter).await
    }

    async fn sent_within(&self, period: Duration) -> sqlx::Result<Option<u64>> {
        let sent = sql(
            "SELECT CAST(coalesce((SELECT sum(row_count) FROM {table_checkpoints} {index by_time} WHERE sent_at > {now + -$1}), 0) AS {integer})
                 + (SELECT count(*) FROM {table_exceptions} {index by_state} WHERE sent_at > {now + -$1})
             FROM {table_relay} WHERE keep_seconds IS NULL OR keep_seconds >= $1",
        );
        let integer = if self.store.dialect() == MySql {
            "SIGNED"
        } else {
            "bigint"
        };
        let sent = sent
            .with("{integer}", integer)
            .bind(period)
            .planned_each_time();
        self.store.read(sent).await?.optional(|row| row.at(0))
    }

    async fn erase(&self, aggregate: (&str, &str), is_real: bool) -> Result<Erased, Error> {
        Ok(erase::erase(&self.store, aggregate, is_real).await?)
    }

    async fn cancel(&self, key: &str, id: Option<Uuid>) -> sqlx::Result<bool> {
        let cancel =
            sql("DELETE FROM {table_scheduled} WHERE schedule_key = $1 AND ($2 OR id = $3)");
        let cancel = cancel
            .bind(key)
            .bind(id.is_none())
            .bind(id.unwrap_or_default());
        Ok(self.store.change(cancel).await?.affected > 0)
    }

    async fn find(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        let (Some((_, position)), all) = (self.position_of(id).await?, Filter::default()) else {
            let scheduled = schedule::list(
                &self.store,
                &Filter::default(),
                Some(id.parse().unwrap_or_default()),
            )
            .await?;
            return Ok(scheduled.into_iter().next());
        };
        let mut listing = Listing::new(&self.store, &all).await?;
        listing.left = between(position, position);
        Ok(listing.next_events(1).await?.pop())
    }

    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()> {
        let columns = "position, id, topic, partition_key, aggregate_type, aggregate_id, sequence, discarded, erased, headers";
        let mut listing = Listing::new(&self.store, filter).await?;
        while !listing.left.is_empty() {
            for (row, _, sent_at) in listing.next(columns, PAGE).await? {
                sent_at
                    .map(|time| published_row(&row, time).map(&mut *each))
                    .transpose()?;
            }
        }
        Ok(())
    }

    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64> {
        let (store, open) = (&self.store, stored_cursor(&self.store).await?);
        let positions = EVENTS
            .select("position", "")
            .rows(ids.iter().map(|id| row! { id: *id }));
        let mut positions: Vec<i64> = store.read(positions).await?.map(|row| row.at(0))?;
        let mut standings = standings(store, &open, &positions).await?.into_iter();
        positions.retain(|_| {
            standings
                .next()
                .is_some_and(|standing| standing.sent_at().is_some())
        });
        make_pending(store, &positions.iter().collect(), true).await?;
        Ok(positions.len() as u64)
    }

    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard> {
        let Some((id, position)) = self.position_of(id).await? else {
            return Ok(Discard::Absent);
        };
        let (store, open) = (&self.store, stored_cursor(&self.store).await?);
        if standings(store, &open, &[position])
            .await?
            .iter()
            .any(|standing| standing.sent_at().is_some())
        {
            return Ok(Discard::Absent);
        }
        // Either lock keeps a relay from the row. The second also ends the term of one whose lease has run out.
        let mut tx = store.begin().await?;
        let is_held = tx
            .run(
                sql("UPDATE {table_exceptions} SET held = $2 WHERE position = $1 AND held")
                    .bind(position)
                    .bind(placeholder),
            )
            .await?
            .affected
            > 0;
        let depose = sql("UPDATE {table_relay} SET term = term + sign(term) WHERE NOT {is_held}")
            .with("{is_held}", IS_HELD);
        if !is_held && tx.run(depose).await?.affected == 0 {
            return tx.rollback().await.map(|()| Discard::InFlight);
        }
        tx.execute(sql("UPDATE {table} SET discarded = true WHERE id = $1").bind(id))
            .await?;
        if !placeholder {
            let stored = tx.run(select_cursor()).await?;
            let checkpoint = Cursor::new(open_positions(&stored)?).checkpoint(&[position], &[]);
            let created: Time = tx
                .run(sql("SELECT created_at FROM {table} WHERE id = $1").bind(id))
                .await?
                .value()?;
            let newest = stored
                .rows
                .last()
                .map_or(Ok(0), |row| row.at::<i64>(2))?
                .max(created.timestamp_micros());
            tx.execute(
                write_checkpoint(store.dialect(), &checkpoint, &[], false, newest)
                    .with("{leads}", "true"),
            )
            .await?;
        }
        tx.commit().await.map(|()| Discard::Done)
    }

    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64> {
        purge::count_expired(&self.store, period).await
    }

    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>> {
        let store = &self.store;
        let unsent = stored_cursor(store).await?
            | unsent_positions(store, false, None).await?
            | unsent_positions(store, true, None).await?;
        let unsent = parts(&unsent).map(|part| {
            ROWS.select(
                store.dialect(),
                "topic, octet_length(payload) AS bytes",
                &part,
                "AND NOT discarded",
                None,
            )
        });
        let recent = "SELECT topic, 0 AS bytes FROM {table} {index by_position} WHERE NOT discarded ORDER BY position DESC LIMIT 10000";
        let mut topics = BTreeMap::new();
        for rows in unsent.chain([recent.to_owned()]) {
            for row in store
                .read(script(format!(
                    "SELECT topic, max(bytes) FROM ({rows}) found GROUP BY topic"
                )))
                .await?
                .rows
            {
                let largest = topics.entry(row.at(0)?).or_insert(0);
                *largest = row.at::<u64>(1)?.max(*largest);
            }
        }
        Ok(topics.into_iter().collect())
    }

    async fn write_problem(&self) -> sqlx::Result<Option<String>> {
        if self.store.dialect() == Postgres {
            return super::postgres::checks::positions_problem(&self.store).await;
        }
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
                let missing = !mysql_indexes(&self.store)
                    .await?
                    .contains_key("by_position");
                let problem = "it is missing, so the relay cannot read; run: CREATE UNIQUE INDEX by_position ON {table} (position)";
                Ok(vec![Check::new(
                    "position index",
                    missing.then(|| self.store.tables.render(problem)),
                )])
            }
        }
    }
}

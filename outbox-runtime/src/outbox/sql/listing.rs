//! Goes through the rows that an operator asks for, each with its state.

use super::by_position::{RANGES_AT_ONCE, ROWS};
use super::progress::{standings, stored_cursor, unsent_positions};
use super::rows::stored_event;
use crate::admin::views::{EventState, Filter, StoredEvent};
use crate::db::dialect::Dialect::MySql;
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::outbox::cursor::{Positions, between};
use crate::time::Time;

pub struct Listing<'a> {
    store: &'a Store,
    filter: &'a Filter,
    open: Positions,
    /// Where further rows may lie.
    pub left: Positions,
}

impl<'a> Listing<'a> {
    pub async fn new(store: &'a Store, filter: &'a Filter) -> sqlx::Result<Self> {
        let open = stored_cursor(store).await?;
        let mut left = match filter.state {
            None => !Positions::new(),
            Some(EventState::Pending) => unsent_positions(store, false, None).await? | &open,
            Some(EventState::Blocked) => unsent_positions(store, true, None).await?,
            Some(EventState::Published | EventState::Discarded | EventState::Erased) => !&open,
            Some(EventState::Scheduled | EventState::Overdue) => Positions::new(),
        };
        let after = filter.recent.map(|recent| recent.after);
        left = left
            & between(
                after.map_or(i64::MIN, |after| after.saturating_add(1)),
                i64::MAX,
            );
        if let Some((kind, id)) = &filter.aggregate {
            // The history's index has those with a sequence, and another has the rest.
            let own = sql(
                "SELECT position FROM {table} WHERE aggregate_type = $1 AND aggregate_id = $2 {recent} AND sequence IS NOT NULL
                 UNION ALL SELECT position FROM {table} WHERE aggregate_type = $1 AND aggregate_id = $2 {recent} AND sequence IS NULL",
            );
            let own = own.on(
                MySql,
                "SELECT position FROM {table} WHERE aggregate_type = $1 AND aggregate_id = $2 {recent}",
            );
            // SQLite takes no range from a condition with `OR`.
            let recent = after.map(|after| format!("AND position > {after}"));
            let own = own.with("{recent}", recent.unwrap_or_default());
            left = left
                & store
                    .read(own.bind(kind).bind(id).planned_each_time())
                    .await?
                    .map::<_, Positions>(|row| row.at::<i64>(0))?;
        }
        Ok(Self {
            store,
            filter,
            open,
            left,
        })
    }

    /// As [`Self::next`], for whole events.
    pub async fn next_events(&mut self, limit: usize) -> sqlx::Result<Vec<StoredEvent>> {
        let columns = match self.filter.omits_payloads {
            true => "position, id, topic, partition_key, aggregate_type, aggregate_id, sequence, event_type, event_version,
                created_at, previous, actor_id, traceparent, headers, extra, discarded, erased, '' AS payload",
            false => "e.*",
        };
        let rows = self.next(columns, limit).await?;
        rows.iter()
            .map(|(row, state, sent_at)| stored_event(row, *state, *sent_at))
            .collect()
    }

    /// Looks at up to so many rows more, and gives those that match, in order, each with the time when it was
    /// sent. The columns include `position`, `discarded` and `erased`.
    pub async fn next(
        &mut self,
        columns: &str,
        limit: usize,
    ) -> sqlx::Result<Vec<(Row, EventState, Option<Time>)>> {
        let (store, filter) = (self.store, self.filter);
        let part = Positions::from_iter(self.left.ranges().take(RANGES_AT_ONCE));
        let condition = "AND ($1 IS NULL OR created_at >= $1) AND ($2 IS NULL OR created_at < $2) AND (discarded OR NOT $3)
            AND ($5 IS NULL OR id = $4 OR {find}(headers, $5) > 0)";
        let select = sql(ROWS.select(store.dialect(), columns, &part, condition, Some(limit)));
        let (root, correlated) = filter.correlation().unzip();
        let select = select
            .bind(filter.since)
            .bind(filter.until)
            .bind(matches!(
                filter.state,
                Some(EventState::Discarded | EventState::Erased)
            ))
            .bind(root.unwrap_or_default())
            .bind(correlated);
        let rows = store.read(select.planned_each_time()).await?;
        let positions: Vec<i64> = rows.map(|row| row.get("position"))?;
        let end = positions.get(limit - 1).copied().or(part.last());
        self.left = end
            .and_then(|end| end.checked_add(1))
            .map(|next| self.left.split_off(next))
            .unwrap_or_default();

        let mut found = Vec::new();
        for (row, standing) in rows
            .rows
            .into_iter()
            .zip(standings(store, &self.open, &positions).await?)
        {
            let state = match standing.sent_at() {
                None if standing.is_held() => EventState::Blocked,
                None => EventState::Pending,
                Some(_) if row.get("erased")? => EventState::Erased,
                Some(_) if row.get("discarded")? => EventState::Discarded,
                Some(_) => EventState::Published,
            };
            found.extend(
                filter
                    .state
                    .is_none_or(|wanted| {
                        wanted == state
                            || (wanted, state) == (EventState::Published, EventState::Erased)
                    })
                    .then(|| (row, state, standing.sent_at())),
            );
        }
        Ok(found)
    }
}

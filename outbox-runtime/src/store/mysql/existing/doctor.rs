//! What is looked at before anything is sent, and by `doctor`.

use sqlx::MySql;

use super::table::Table;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::IdKind;
use crate::model::outbox_views::{Check, EventState};
use crate::store::existing::checks::judge_trial;
use crate::store::existing::rows::position;
use crate::store::existing::states;
use crate::store::mysql::checks;
use crate::store::rows::column::get;
use crate::store::traits::existing::Conditions as _;

impl Table {
    pub(super) async fn mark_on_trial(&self) -> Result<bool, Error> {
        let (shape, pending) = (self.checked_shape().await?, states::pending(&self.spec));
        // Another engine than InnoDB would not take the mark back.
        checks::refuse_unsafe(&self.connections, &self.spec.tables).await?;
        let any = format!(
            "SELECT {} AS id FROM {} WHERE {pending} LIMIT 1",
            shape.text(Column::Id),
            self.from()
        );
        let ids: Vec<String> = self
            .connections
            .select(any)
            .await?
            .map(|row| get(row, "id"))?;
        let rows = ids
            .iter()
            .map(|id| position(&self.spec, shape.id_kind(), id));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let trial = format!(
            "SAVEPOINT trial; {}; SELECT 1 FROM {} WHERE {pending}; ROLLBACK TO trial",
            shape.finish(&rows, EventState::Published, "true"),
            shape.rows(&rows)
        );
        let left = self.connections.transact(&trial).await;
        judge_trial::<MySql>(&self.spec, left.map(|left| !left.rows.is_empty()))?;
        Ok(!rows.is_empty())
    }

    pub(super) async fn check_index(&self) -> sqlx::Result<Check> {
        let (shape, tables) = (self.shape().await?, &self.spec.tables);
        // A table that keeps no sent rows has none to pass over.
        let Some(state) = states::state_column(&self.spec).map(|state| shape.column(state)) else {
            return Ok(Check::new("pending index", None));
        };
        let indexes = checks::indexes(&self.connections, tables).await?;
        let indexed =
            (indexes.values()).any(|parts| parts.first() == Some(&state.name.to_lowercase()));
        let parts = std::iter::once(state).chain(shape.order());
        let problem = format!(
            "there is none, so each poll reads the whole table; run: CREATE INDEX pending ON {} ({})",
            tables.qualified(""),
            Vec::from_iter(parts.map(|column| tables.quote(&column.name))).join(", ")
        );
        Ok(Check::new("pending index", (!indexed).then_some(problem)))
    }

    pub(super) async fn check_times(&self) -> sqlx::Result<Check> {
        let shape = self.shape().await?;
        let Some(created_at) = shape.created_at() else {
            return Ok(Check::new("times", None));
        };
        let name = &created_at.name;
        let future = format!(
            "SELECT 1 FROM {} WHERE {} AND {} > {} + INTERVAL 10 MINUTE LIMIT 1",
            self.from(),
            states::pending(&self.spec),
            created_at.sql(),
            shape.now(created_at)
        );
        let problem = if shape.id_kind() == IdKind::Uuid && created_at.digits == Some(0) {
            Some(format!(
                "`{name}` holds whole seconds, so an aggregate's events of one second go in the order of their ids; give it six digits, as in DATETIME(6)"
            ))
        } else if !self.connections.select(future).await?.rows.is_empty() {
            Some(format!(
                "`{name}` of a pending event lies in the future, so ages and marks are wrong; name the writers' zone with --time-zone"
            ))
        } else {
            None
        };
        Ok(Check::new("times", problem))
    }
}

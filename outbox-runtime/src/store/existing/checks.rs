//! What is checked before anything is sent, and by `doctor`.

use std::sync::atomic::{AtomicBool, Ordering};

use super::states;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::existing::row::IdKind;
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::{Check, EventState};
use crate::model::relay::ReadBatch;
use crate::store::dialect::{Dialect, ErrorClass};
use crate::store::traits::existing::ExistingStore;
use crate::store::traits::relay::TableKind;

pub const MIGRATE: &str = "run `outbox migrate` with the same table and layout, or start the relay";

pub fn kind(spec: &TableSpec) -> TableKind {
    TableKind::Existing {
        keeps_sent_rows: !spec.deletes_sent_rows(),
    }
}

/// Sees to it that a row has been marked on trial before any is sent.
#[derive(Default)]
pub struct Trial {
    passed: AtomicBool,
}

impl Trial {
    pub async fn at_start(&self, store: &impl ExistingStore) -> Result<(), Error> {
        store.migrate().await?;
        self.passed
            .store(store.try_marking().await?, Ordering::Relaxed);
        if let Some(problem) = order(store).await?.problem {
            tracing::warn!("{problem}");
        }
        Ok(())
    }

    /// For a table that had no pending row at the start.
    pub async fn before_sending(
        &self,
        store: &impl ExistingStore,
        batch: &ReadBatch,
    ) -> sqlx::Result<()> {
        if !batch.records.is_empty() && !self.passed.load(Ordering::Relaxed) {
            store.try_marking().await.map_err(as_database_error)?;
            self.passed.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

pub fn as_database_error(error: Error) -> sqlx::Error {
    match error {
        Error::Database(error) => error,
        other => sqlx::Error::InvalidArgument(other.to_string()),
    }
}

/// What a mark on trial has shown, given whether the row was still pending after it.
pub fn judge_trial<DB: Dialect>(
    spec: &TableSpec,
    is_still_pending: sqlx::Result<bool>,
) -> Result<(), Error> {
    let remedy = match spec.has(Column::Status) {
        true => format!(
            "if a sent row's status is not {:?} there, name it with --published-status, and otherwise check the role's grants",
            spec.statuses.get(EventState::Published)
        ),
        false => "check its constraints, and the role's grants".to_owned(),
    };
    match is_still_pending {
        Ok(false) => Ok(()),
        Ok(true) => Err(spec.refusal(STAYS_PENDING)),
        Err(sqlx::Error::Database(error)) if DB::classify(&*error) == Some(ErrorClass::Other) => {
            Err(spec.refusal(&format!(
                "does not let a row be marked as sent, so none is sent: {}; {remedy}",
                error.message()
            )))
        }
        Err(error) => Err(error.into()),
    }
}

pub const STAYS_PENDING: &str =
    "has rows that stay pending when they are marked; check its triggers and row policies";

async fn order(store: &impl ExistingStore) -> sqlx::Result<Check> {
    let has_order = store.conditions().await?.id_kind() == IdKind::Serial
        || store.spec().has(Column::CreatedAt);
    let problem = format!(
        "no column of `{}` says in what order its rows were written, so an aggregate's events can be reordered; add a serial column with a unique index, and name it with --column id=THAT --column event_id=id",
        store.tables()
    );
    Ok(Check::new("order", (!has_order).then_some(problem)))
}

/// A wrong `--pending-status` would otherwise look just like an empty table.
async fn statuses(store: &impl ExistingStore) -> sqlx::Result<Check> {
    let spec = store.spec();
    let [published, discarded] =
        [EventState::Published, EventState::Discarded].map(|state| spec.statuses.get(state));
    let unknown = format!(
        "{} AND NOT ({}) AND {} NOT IN ('{published}', '{discarded}')",
        states::not_pending(spec),
        states::has_published_at(spec),
        states::status(spec)
    );
    let groups = store.groups(&unknown).await?;
    let problem = groups.first().map(|first| {
        format!(
            "{} rows were not sent and never will be, as those with the status {:?}; make them pending, or say what that means with --pending-status or --discarded-status",
            groups.iter().map(|group| group.rows).sum::<u64>(),
            first.status
        )
    });
    Ok(Check::new("statuses", problem))
}

pub async fn run(store: &impl ExistingStore) -> sqlx::Result<[Check; 4]> {
    let marks = match store.try_marking().await {
        Ok(_) => None,
        Err(problem) => Some(problem.to_string()),
    };
    let pending = store.groups(&states::pending(store.spec())).await?;
    Ok([
        Check::new("seeing and marking rows", marks),
        order(store).await?,
        statuses(store).await?,
        store.spec().check_routes(&pending),
    ])
}

pub async fn topics(store: &impl ExistingStore) -> sqlx::Result<Vec<(String, u64)>> {
    let pending = store.groups(&states::pending(store.spec())).await?;
    Ok(store.spec().topics(&pending))
}

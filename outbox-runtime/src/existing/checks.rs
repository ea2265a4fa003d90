//! What is checked before anything is sent, and by `doctor`.

use super::layout::Column;
use super::row::IdKind;
use super::sql::shape::Rows;
use super::sql::states;
use crate::admin::views::{Check, EventState};
use crate::db::dialect::Dialect;
use crate::db::errors::classify;
use crate::db::statement::script;
use crate::error::Error;

/// Fails unless every row can be seen, and the first pending one can be marked. It changes nothing,
/// and says whether there was a row to try.
pub async fn try_marking(rows: Rows<'_>) -> Result<bool, Error> {
    rows.shape.refuse_hidden_rows(rows).await?;
    let (spec, row) = (rows.spec, rows.shape.row_to_try(rows).await?);
    let trial = script("{begin}; {mark}; {pending}; ROLLBACK")
        .on(
            Dialect::Postgres,
            "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; {mark}; {pending}; ROLLBACK",
        )
        .with("{begin}", rows.store.dialect().begin())
        .with(
            "{mark}",
            rows.finish(row.as_slice(), EventState::Published, "true"),
        )
        .with("{pending}", rows.pending_among(row.as_slice()));
    let remedy = match spec.has(Column::Status) {
        true => format!(
            "if a sent row's status is not {:?} there, name it with --published-status, and otherwise check the role's grants",
            spec.statuses.get(EventState::Published)
        ),
        false => "check its constraints, and the role's grants".to_owned(),
    };
    match rows.store.read(trial).await {
        Ok(pending) if pending.rows.is_empty() => Ok(row.is_some()),
        Ok(_) => Err(spec.refusal(STAYS_PENDING)),
        Err(error) => Err(match error.as_database_error() {
            Some(refusal) if !classify(&error).is_transient() => spec.refusal(&format!(
                "does not let a row be marked as sent, so none is sent: {}; {remedy}",
                refusal.message()
            )),
            _ => error.into(),
        }),
    }
}

pub const STAYS_PENDING: &str =
    "has rows that stay pending when they are marked; check its triggers and row policies";

pub fn order(rows: Rows<'_>) -> Check {
    let has_order = rows.shape.id_kind() == IdKind::Serial || rows.spec.has(Column::CreatedAt);
    let problem = format!(
        "no column of `{}` says in what order its rows were written, so an aggregate's events can be reordered; add a serial column with a unique index, and name it with --column id=THAT --column event_id=id",
        rows.spec.tables
    );
    Check::new("order", (!has_order).then_some(problem))
}

/// A wrong `--pending-status` would otherwise look just like an empty table.
async fn statuses(rows: Rows<'_>) -> sqlx::Result<Check> {
    let spec = rows.spec;
    let [published, discarded] =
        [EventState::Published, EventState::Discarded].map(|state| spec.statuses.get(state));
    let unknown = format!(
        "{} AND NOT ({}) AND {} NOT IN ('{published}', '{discarded}')",
        states::not_pending(spec),
        states::has_published_at(spec),
        states::status(spec)
    );
    let groups = rows.groups(&unknown).await?;
    let problem = groups.first().map(|first| {
        format!(
            "{} rows were not sent and never will be, as those with the status {:?}; make them pending, or say what that means with --pending-status or --discarded-status",
            groups.iter().map(|group| group.rows).sum::<u64>(),
            first.status
        )
    });
    Ok(Check::new("statuses", problem))
}

pub async fn run(rows: Rows<'_>) -> sqlx::Result<Vec<Check>> {
    let marks = try_marking(rows)
        .await
        .err()
        .map(|problem| problem.to_string());
    let pending = rows.groups(&states::pending(rows.spec)).await?;
    let mut checks = vec![
        Check::new("seeing and marking rows", marks),
        order(rows),
        statuses(rows).await?,
        rows.spec.check_routes(&pending),
    ];
    checks.extend(rows.shape.checks(rows).await?);
    Ok(checks)
}

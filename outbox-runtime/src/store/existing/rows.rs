//! Columns that every database selects in the same way, and reads back.

use std::collections::HashSet;

use super::states;
use crate::error::Error;
use crate::model::existing::row::{IdKind, RowGroup};
use crate::model::existing::spec::TableSpec;
use crate::model::outbox_views::EventState;
use crate::model::relay::{DueBlock, Position, StoredBlock};
use crate::store::rows::column::{Columns, get, unsigned};
use crate::store::traits::existing::MAX_GROUPS;

/// The column that [`state`] reads.
pub fn select_state(spec: &TableSpec, is_blocked: &str) -> String {
    let is_in = |state| states::is_in(spec, state, is_blocked);
    format!(
        "CASE WHEN {} THEN 1 WHEN {} THEN 2 WHEN {} THEN 3 ELSE 4 END AS outbox_state",
        is_in(EventState::Blocked),
        states::pending(spec),
        is_in(EventState::Published)
    )
}

pub fn state(row: &impl Columns) -> sqlx::Result<EventState> {
    Ok(match get::<i32>(row, "outbox_state")? {
        1 => EventState::Blocked,
        2 => EventState::Pending,
        3 => EventState::Published,
        _ => EventState::Discarded,
    })
}

/// The statement whose rows [`group`] reads, from the SQL for a row's types and its payload's size.
pub fn select_groups(
    spec: &TableSpec,
    [event_type, aggregate_type, size]: [&str; 3],
    condition: &str,
) -> String {
    format!(
        "SELECT {event_type} AS outbox_type, {aggregate_type} AS outbox_kind, {} AS outbox_status, {} AS outbox_dated,
             COUNT(*) AS outbox_rows, COALESCE(MAX(CASE WHEN {} THEN {size} END), 0) AS outbox_bytes
         FROM {} e WHERE {condition} GROUP BY 1, 2, 3, 4 LIMIT {MAX_GROUPS}",
        states::status(spec),
        states::has_published_at(spec),
        states::pending(spec),
        spec.tables.qualified("")
    )
}

pub fn group(row: &impl Columns) -> sqlx::Result<RowGroup> {
    Ok(RowGroup {
        event_type: get(row, "outbox_type")?,
        aggregate_type: get(row, "outbox_kind")?,
        status: get(row, "outbox_status")?,
        has_published_at: get(row, "outbox_dated")?,
        rows: unsigned(row, "outbox_rows")?,
        largest: unsigned(row, "outbox_bytes")?,
    })
}

/// Fails on an id by which its row could not be found again, and so would be sent again and again.
pub fn position(spec: &TableSpec, id_kind: IdKind, id: &str) -> Result<Position, Error> {
    let is_exact = |position: &Position| {
        let known = id_kind.text(position);
        id == known || id == known.to_uppercase()
    };
    id_kind.parse(id).filter(is_exact).ok_or_else(|| {
        spec.refusal(&format!(
            "has the id {id:?}, which is neither a whole number nor a UUID with hyphens in one case; correct that row, or add a serial column and name it with --column id=THAT --column event_id=id"
        ))
    })
}

/// `pending` has the ids of those of the blocks' rows that are still to be sent.
pub fn due(id_kind: IdKind, blocks: Vec<StoredBlock>, pending: Vec<String>) -> Vec<DueBlock> {
    let pending: HashSet<String> = pending.iter().map(|id| id.to_lowercase()).collect();
    let due = |block: StoredBlock| DueBlock {
        pending: pending.contains(&id_kind.text(&block.position)),
        block,
    };
    blocks.into_iter().map(due).collect()
}

//! Writes what a transaction has decided, with one statement for each kind of change.

use std::collections::BTreeSet;

use super::cursors::{CURSORS, stream_rows};
use super::held::HELD;
use super::rows::{headers_json, source_to_store};
use super::seen::add_seen;
use crate::db::by_key::insert_new;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row, to_json};
use crate::inbox::entry::{Entry, EntryStatus, StreamId};
use crate::inbox::ordering::write_set::{Skipped, WriteSet};
use crate::time::Time;

#[derive(Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    /// So many of the events to hold were in the table already.
    Written { already_held: usize },
    /// Another transaction has just handled one of the events, under another key. Roll back.
    Raced,
}

/// A dead letter falls due when its event dies, and is not due again while it stays dead. That comes
/// first, since on MySQL an assignment may see those before it.
const SET_STATUS: &str = "letter_at = CASE WHEN state = 'dead' AND given_state = 'dead' THEN letter_at ELSE given_letter_at END,
    position = given_position, state = given_state, aside = given_aside, attempts = given_attempts,
    reason = given_reason, waits_for = given_waits_for, retry_at = given_retry_at, failed_at = given_failed_at,
    early_turn = given_early_turn, excuse = given_excuse, unclaimed_at = given_unclaimed_at";

pub async fn write_changes(
    tx: &mut Session,
    changes: &WriteSet,
    now: Time,
) -> sqlx::Result<WriteOutcome> {
    let cursors = changes.cursors.iter().map(|row| {
        row! {
            stream: row.stream.as_str(),
            progress: to_json(&row.cursor),
            version: changes.version,
            holds: row.holds,
            wake_at: row.wake_at,
        }
    });
    let woken = BTreeSet::from_iter(&changes.woken).into_iter();
    let woken = woken
        .map(|stream| row! { stream: stream.as_str(), progress: "{}", holds: true, wake_at: now });
    let updated = changes
        .updated
        .iter()
        .map(|entry| [row! { id: entry.row }, status_row(&entry.status)].concat());
    let statements = [
        // The rows exist. An upsert finds them through the index whatever the statistics say.
        sql("INSERT INTO {table_cursors} {values} {upsert stream}
             progress = {new progress}, version = {new version}, holds = {new holds}, wake_at = {new wake_at}").rows(cursors),
        CURSORS.delete("true").rows(stream_rows(&changes.idle_keys)),
        sql("INSERT INTO {table_cursors} {values} {upsert stream} holds = true, wake_at = {new wake_at}").rows(woken),
        HELD.delete("true").rows(changes.deleted.iter().map(|id| row! { id: *id })),
        HELD.update(SET_STATUS, "true").rows(updated),
        sql("INSERT INTO {table_skips} {values}").rows(changes.skips.iter().map(|skip| skip_row(skip, now))),
    ];
    tx.run_all(&statements).await?;
    let hold = insert_new("{table}").rows(
        changes
            .inserted
            .iter()
            .map(|(stream, entry)| held_row(stream, entry)),
    );
    let newly_held = tx.run(hold.prepared()).await?.affected;
    Ok(match add_seen(tx, &changes.seen.added, now).await? {
        true => WriteOutcome::Written {
            already_held: changes.inserted.len() - newly_held as usize,
        },
        false => WriteOutcome::Raced,
    })
}

fn status_row(status: &EntryStatus) -> GivenRow<'_> {
    row! {
        position: status.position,
        state: status.state.as_str(),
        aside: status.passed,
        attempts: status.attempts,
        reason: &status.reason,
        waits_for: status.waits_for.map(<&str>::from),
        retry_at: status.retry_at,
        failed_at: status.failed_at,
        early_turn: status.early_turn,
        excuse: status.gap_skip.map(|reason| reason.to_string()),
        unclaimed_at: status.unclaimed_at,
        letter_at: status.dead_letter_due(),
    }
}

fn held_row<'e>(stream: &'e StreamId, entry: &'e Entry) -> GivenRow<'e> {
    let Entry { meta, record, .. } = entry;
    let mut row = row! {
        stream: stream.as_str(),
        received_at: entry.received_at,
        topic: &meta.topic,
        event_id: &meta.event_id,
        source: source_to_store(&meta.source),
        event_type: &meta.event_type,
        aggregate_id: &meta.aggregate_id,
        sequence: meta.sequence,
        previous: meta.previous.as_ref().map(to_json),
        occurred_ms: meta.occurred_ms,
        record_partition: record.partition,
        record_offset: record.offset,
        record_key: record.key(),
        record_value: record.value(),
        record_headers: headers_json(record),
    };
    row.extend(status_row(&entry.status));
    row
}

fn skip_row(skip: &Skipped, now: Time) -> GivenRow<'_> {
    row! {
        skipped_at: now,
        gap: skip.gap,
        decided_by: skip.by.to_string(),
        stream: skip.stream.as_str(),
        topic: &skip.meta.topic,
        event_id: &skip.meta.event_id,
        sequence: skip.meta.sequence,
        detail: &skip.detail,
    }
}

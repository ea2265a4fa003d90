//! The rows that say how far an inbox has read, and what it has missed.

use super::column::{Columns, get, json, unreadable, unsigned};
use crate::model::inbox_views::{UnhandledType, Unread, UnreadCause};
use crate::model::offsets::{StoredOffset, TopicPartition};
use crate::model::workers::OtherWorker;

pub fn stored_offset(row: &impl Columns) -> sqlx::Result<(TopicPartition, StoredOffset)> {
    let partition = TopicPartition {
        topic: get(row, "topic")?,
        partition: get(row, "partition_id")?,
    };
    let stored = StoredOffset {
        next: get(row, "next_offset")?,
        first: get(row, "first_offset")?,
        generation: get(row, "generation")?,
        sought: get(row, "sought")?,
        fingerprints: json(row, "fingerprints")?,
        stored_at: get(row, "stored_at")?,
    };
    Ok((partition, stored))
}

pub fn other_worker(row: &impl Columns) -> sqlx::Result<OtherWorker> {
    Ok(OtherWorker {
        instance: get(row, "instance")?,
        silent_for: get(row, "silent_for")?,
        running: json(row, "running")?,
    })
}

pub fn unread_view(row: &impl Columns) -> sqlx::Result<Unread> {
    let name: String = get(row, "cause")?;
    let cause = UnreadCause::ALL
        .into_iter()
        .find(|cause| cause.as_str() == name);
    Ok(Unread {
        topic: get(row, "topic")?,
        partition: get(row, "partition_id")?,
        cause: cause.ok_or_else(|| unreadable("cause", format!("{name:?} is no cause")))?,
        first_offset: get(row, "first_offset")?,
        end_offset: get(row, "end_offset")?,
        noticed_at: get(row, "noticed_at")?,
    })
}

pub fn unhandled_view(row: &impl Columns) -> sqlx::Result<UnhandledType> {
    Ok(UnhandledType {
        topic: get(row, "topic")?,
        event_type: get(row, "event_type")?,
        count: unsigned(row, "unhandled")?,
        never_matched: get(row, "never_matched")?,
    })
}

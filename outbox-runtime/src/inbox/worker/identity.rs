//! Keeps apart two unsequenced events that have one id and different sources.

use std::collections::HashMap;

use crate::inbox::shared::Engine;
use crate::model::entry::{Entry, EventMeta, StreamId};
use crate::model::write_set::{SeenIds, WriteSet};
use crate::store::traits::database::Database;
use crate::store::transaction::OwnTransaction;

/// Finds out which of the events have been passed before.
pub async fn learn_seen<DB: Database>(
    engine: &Engine<DB>,
    tx: &mut OwnTransaction<'_, DB>,
    entries: Vec<&Entry>,
    seen: &mut SeenIds,
) -> sqlx::Result<()> {
    let mut ids = Vec::new();
    for Entry { meta, .. } in entries
        .into_iter()
        .filter(|entry| entry.meta.sequence.is_none())
    {
        ids.extend(meta.seen_ids());
    }
    if !ids.is_empty() {
        seen.learn(
            tx.run(|on| DB::seen_among(on, &engine.inbox.tables, &ids))
                .await?,
        );
    }
    Ok(())
}

/// The table takes a second event with the same stream, topic and id for a repeat. So one from
/// another source is held under its id with that source.
pub async fn rename_namesakes<DB: Database>(
    engine: &Engine<DB>,
    tx: &mut OwnTransaction<'_, DB>,
    changes: &mut WriteSet,
) -> sqlx::Result<()> {
    let unsequenced = changes
        .inserted
        .iter()
        .filter(|(_, entry)| entry.meta.source.is_some());
    let events: Vec<_> = unsequenced
        .map(|(stream, entry)| (stream, &entry.meta))
        .collect();
    if events.is_empty() {
        return Ok(());
    }
    let key = |stream: &StreamId, meta: &EventMeta| {
        (stream.clone(), meta.topic.clone(), meta.event_id.clone())
    };
    let mut sources = HashMap::new();
    for (stream, mut held) in tx
        .run(|on| DB::held_namesakes(on, &engine.inbox.tables, &events))
        .await?
    {
        if held.row.is_some_and(|row| !changes.deleted.contains(&row)) {
            engine.inbox.decoder.complete(&mut held);
            sources.insert(key(&stream, &held.meta), held.meta.source);
        }
    }
    for (stream, Entry { meta, .. }) in &mut changes.inserted {
        let first = sources
            .entry(key(stream, meta))
            .or_insert_with(|| meta.source.clone());
        if first.is_some()
            && *first != meta.source
            && let Some(id) = meta.id_with_source()
        {
            meta.event_id = id;
        }
    }
    Ok(())
}

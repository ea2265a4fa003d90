use std::sync::Arc;

use crate::db::store::Session;
use crate::db::tests::fixture::{Fixture, on_each_database};
use crate::inbox::entry::{
    Digest, Entry, EntryStatus, EventMeta, SkipReason, State, StreamId, WaitsFor,
};
use crate::inbox::filter::Filter;
use crate::inbox::ordering::cursor::Cursor;
use crate::inbox::ordering::write_set::{CursorRow, SeenIds, Skipped, WriteSet};
use crate::inbox::sql::admin::{count_held, list_held, list_skips};
use crate::inbox::sql::cursors::{
    StoredCursor, due_streams, joined_at, lock_free_streams, lock_streams,
};
use crate::inbox::sql::held::{
    claim_dead_letters, held_after, held_entries, holding_streams, mark_dead_letter_sent,
};
use crate::inbox::sql::rows::Values;
use crate::inbox::sql::seen::{archive_seen, learn_seen};
use crate::inbox::sql::steps::line;
use crate::inbox::sql::write::{WriteOutcome, write_changes};
use crate::inbox::views::HeldCount;
use crate::time::Time;
use crate::wire::lineage::Lineage;
use crate::wire::record::Record;

on_each_database!(
    held_events_read_back_whole_and_in_order,
    cursors_are_kept_and_fall_due,
    an_id_is_seen_once,
    a_dead_letter_is_owed_once_for_each_death,
);

fn at(seconds: i64) -> Time {
    Time::from_timestamp(1_800_000_000 + seconds, 0).unwrap()
}

fn arrival(sequence: i64) -> Entry {
    let meta = EventMeta {
        twins: crate::wire::twins::Twins::default(),
        topic: "t".to_owned(),
        event_id: format!("e{sequence}"),
        source: None,
        event_type: Some("Paid".to_owned()),
        aggregate_id: Some("7".to_owned()),
        sequence: Some(sequence),
        previous: Some([("t".into(), sequence - 1)].into()),
        occurred_ms: Some(5),
        lineage: Lineage::default(),
        key: Digest::default(),
    };
    let headers = vec![
        ("a".to_owned(), Some(vec![0xff])),
        ("a".to_owned(), None),
        ("b".to_owned(), Some(b"text".to_vec())),
    ];
    let record = Record {
        topic: "t".to_owned(),
        partition: 2,
        offset: 9,
        key: Some(vec![0]),
        headers,
        ..Record::default()
    };
    Entry::arrived(meta, Arc::new(record), at(0))
}

struct Worker {
    tx: Session,
    stream: StreamId,
}

async fn begin(db: &Fixture) -> Worker {
    line().migrate(&db.store).await.unwrap();
    let tx = db.store.begin().await.unwrap();
    Worker {
        tx,
        stream: StreamId::aggregate("shop", "order", "7"),
    }
}

impl Worker {
    async fn write(&mut self, fill: impl FnOnce(&mut WriteSet, StreamId)) -> WriteOutcome {
        let mut changes = WriteSet::default();
        fill(&mut changes, self.stream.clone());
        write_changes(&mut self.tx, &changes, at(0)).await.unwrap()
    }

    async fn held(&mut self, after: (i64, i64), limit: usize) -> Vec<Entry> {
        let held = held_after(&mut self.tx, &[(&self.stream, after)], limit, Values::Small).await;
        held.unwrap().into_iter().map(|(_, entry)| entry).collect()
    }

    async fn claim(&mut self, now: i64) -> usize {
        claim_dead_letters(&mut self.tx, at(now), at(now + 10), &["other", "tt"], 9)
            .await
            .unwrap()
            .len()
    }
}

async fn held_events_read_back_whole_and_in_order(db: &Fixture) {
    let mut worker = begin(db).await;
    let mut entries = [4, 2, 3, 2].map(arrival);
    entries[1].status = EntryStatus {
        state: State::Retrying,
        attempts: 2,
        reason: Some("it's".to_owned()),
        waits_for: Some(WaitsFor::Twin),
        retry_at: Some(at(1)),
        failed_at: Some(at(2)),
        early_turn: 3,
        gap_skip: Some(SkipReason::Join),
        unclaimed_at: Some(at(4)),
        ..entries[1].status.clone()
    };
    let written = worker
        .write(|changes, stream| {
            changes.inserted = entries
                .iter()
                .map(|entry| (stream.clone(), entry.clone()))
                .collect()
        })
        .await;
    assert_eq!(written, WriteOutcome::Written { already_held: 1 });

    let page = worker.held((-1, 0), 2).await;
    for (read, given) in page.iter().zip(&entries[1..3]) {
        assert_eq!(
            (&read.meta, &read.status, &read.record, read.received_at),
            (&given.meta, &given.status, &given.record, given.received_at)
        );
    }
    let (first, mut second) = (page[0].row.unwrap(), page[1].clone());
    assert_eq!(
        worker.held((3, second.row.unwrap()), 9).await[0].meta,
        entries[0].meta
    );

    (second.status.state, second.status.passed) = (State::Late, true);
    let skip = |stream| Skipped {
        stream,
        meta: second.meta.clone(),
        gap: true,
        by: SkipReason::Window,
        detail: "why".to_owned(),
    };
    worker
        .write(|changes, stream| {
            (changes.deleted, changes.updated, changes.skips) =
                (vec![first], vec![second.clone()], vec![skip(stream)])
        })
        .await;
    assert_eq!(worker.held((-1, 0), 9).await.len(), 1);
    let Worker { tx, stream } = &mut worker;
    assert_eq!(
        HeldCount::by_state(&count_held(tx).await.unwrap()),
        [(State::Late, 1), (State::Parked, 1)]
    );
    let late = list_held(tx, &Filter::default().state(State::Late).aggregate("7"))
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(late.iter().map(|held| held.sequence)),
        [Some(3)]
    );
    assert!(
        held_entries(tx, &[first], Values::All)
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(
        holding_streams(tx, &StreamId::stored(""), 9).await.unwrap(),
        std::slice::from_ref(stream)
    );
    let skips = list_skips(tx, None, 9).await.unwrap();
    assert_eq!(
        (skips[0].reason, skips[0].sequence, skips[0].skipped_at),
        (SkipReason::Window, Some(3), at(0))
    );
}

async fn cursors_are_kept_and_fall_due(db: &Fixture) {
    let mut worker = begin(db).await;
    let (own, other) = (worker.stream.clone(), StreamId::key(b"k"));
    let cursor = Cursor {
        arrivals: 4,
        ..Cursor::default()
    };
    let new = lock_streams(&mut worker.tx, &[&own]).await.unwrap();
    assert_eq!(new[&own], StoredCursor::default());
    worker
        .write(|changes, stream| {
            (changes.cursors, changes.woken) = (
                vec![CursorRow {
                    stream,
                    cursor: cursor.clone(),
                    holds: true,
                    wake_at: Some(at(5)),
                }],
                vec![other.clone(); 2],
            )
        })
        .await;
    let due = due_streams(&mut worker.tx, at(5), 9).await.unwrap();
    assert_eq!(due, [(other.clone(), at(0)), (own.clone(), at(5))]);
    worker
        .write(|changes, _| changes.idle_keys.push(other.clone()))
        .await;
    assert!(
        due_streams(&mut worker.tx, at(4), 9)
            .await
            .unwrap()
            .is_empty()
    );
    let free = lock_free_streams(&mut worker.tx, &[&other, &own])
        .await
        .unwrap();
    assert_eq!(
        (&free[&own].cursor, &free[&other].cursor),
        (&cursor, &Cursor::default())
    );
    for now in [1, 2] {
        assert_eq!(joined_at(&mut worker.tx, at(now)).await.unwrap(), at(1));
    }
}

async fn an_id_is_seen_once(db: &Fixture) {
    let mut worker = begin(db).await;
    let from = |source: Option<&str>, number| EventMeta {
        sequence: None,
        source: source.map(String::from),
        ..(*arrival(number).meta).clone()
    };
    let written = WriteOutcome::Written { already_held: 0 };
    for (meta, is_new) in [
        (from(Some("a"), 1), true),
        (from(Some("a"), 1), false),
        (from(Some(""), 1), true),
        (from(None, 2), true),
    ] {
        let outcome = worker.write(|changes, _| changes.seen.add(&meta)).await;
        assert_eq!(
            &outcome,
            if is_new {
                &written
            } else {
                &WriteOutcome::Raced
            }
        );
    }
    for (before, archived) in [(0, 0), (1, 3)] {
        assert_eq!(
            archive_seen(&mut worker.tx, at(before), 9).await.unwrap(),
            archived
        );
        for (meta, is_seen) in [
            (from(Some("a"), 1), true),
            (from(Some(""), 1), true),
            (from(Some("b"), 1), true),
            (from(Some("b"), 2), true),
            (from(Some("a"), 3), false),
        ] {
            let mut seen = SeenIds::default();
            learn_seen(&mut worker.tx, vec![&meta], &mut seen)
                .await
                .unwrap();
            assert_eq!(seen.contains(&meta), is_seen, "{meta:?}");
        }
    }
}

async fn a_dead_letter_is_owed_once_for_each_death(db: &Fixture) {
    let mut worker = begin(db).await;
    let mut entry = arrival(1);
    entry.mark_dead("bad".to_owned(), at(0));
    worker
        .write(|changes, stream| changes.inserted.push((stream, entry)))
        .await;
    let mut entry = worker.held((-1, 0), 1).await.remove(0);
    let row = entry.row.unwrap();
    let left_out = claim_dead_letters(&mut worker.tx, at(0), at(10), &["s", "t"], 9).await;
    assert!(left_out.unwrap().is_empty());
    assert_eq!(
        [
            worker.claim(0).await,
            worker.claim(9).await,
            worker.claim(10).await
        ],
        [1, 0, 1]
    );
    mark_dead_letter_sent(&mut worker.tx, row, at(10))
        .await
        .unwrap();
    assert_eq!(worker.claim(20).await, 1, "an outdated claim marks nothing");
    mark_dead_letter_sent(&mut worker.tx, row, at(30))
        .await
        .unwrap();
    worker
        .write(|changes, _| changes.updated.push(entry.clone()))
        .await;
    assert_eq!(worker.claim(99).await, 0);

    entry.reset_attempts();
    worker
        .write(|changes, _| changes.updated.push(entry.clone()))
        .await;
    entry.mark_dead("bad again".to_owned(), at(1));
    worker.write(|changes, _| changes.updated.push(entry)).await;
    assert_eq!(worker.claim(1).await, 1);
}

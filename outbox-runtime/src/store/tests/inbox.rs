use std::sync::Arc;
use std::time::Duration;

use sqlx::Transaction;

use super::fixture::Fixture;
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EntryStatus, EventMeta, SkipReason, State, StreamId};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::HeldCount;
use crate::model::record::Record;
use crate::model::time::Time;
use crate::model::write_set::{SeenId, Skipped, WriteSet};
use crate::names::TableNames;
use crate::store::schema;
use crate::store::traits::database::Database;
use crate::store::traits::inbox::WriteOutcome;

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
        twins: crate::model::twins::Twins::default(),
        topic: "t".to_owned(),
        event_id: format!("e{sequence}"),
        source: None,
        event_type: Some("Paid".to_owned()),
        aggregate_id: Some("7".to_owned()),
        sequence: Some(sequence),
        previous: Some([("t".to_owned(), sequence - 1)].into()),
        occurred_ms: Some(5),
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

struct Worker<'a, DB: Database> {
    tx: Transaction<'static, DB>,
    tables: &'a TableNames,
    stream: StreamId,
}

async fn begin<DB: Database>(db: &Fixture<DB>) -> Worker<'_, DB> {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    let mut tx = DB::begin_inbox(&db.pool, Duration::from_secs(30), Duration::from_secs(30))
        .await
        .unwrap();
    DB::check_open(&mut tx).await.unwrap();
    Worker {
        tx,
        tables: &db.tables,
        stream: StreamId::aggregate("shop", "order", "7"),
    }
}

impl<DB: Database> Worker<'_, DB> {
    async fn write(&mut self, fill: impl FnOnce(&mut WriteSet, StreamId)) -> WriteOutcome {
        let mut changes = WriteSet::default();
        fill(&mut changes, self.stream.clone());
        DB::write_changes(&mut self.tx, self.tables, &changes, at(0))
            .await
            .unwrap()
    }

    async fn held(&mut self, after: (i64, i64), limit: usize) -> Vec<Entry> {
        let held = DB::held_after(&mut self.tx, self.tables, &[(&self.stream, after)], limit).await;
        held.unwrap().into_iter().map(|(_, entry)| entry).collect()
    }

    async fn claim(&mut self, now: i64) -> usize {
        DB::claim_dead_letters(&mut self.tx, self.tables, at(now), at(now + 10), 9)
            .await
            .unwrap()
            .len()
    }
}

async fn held_events_read_back_whole_and_in_order<DB: Database>(db: &Fixture<DB>) {
    let mut worker = begin(db).await;
    let mut entries = [4, 2, 3, 2].map(arrival);
    entries[1].status = EntryStatus {
        state: State::Retrying,
        attempts: 2,
        reason: Some("it's".to_owned()),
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
    let Worker { tx, tables, stream } = &mut worker;
    assert_eq!(
        HeldCount::by_state(&DB::count_held(tx, tables).await.unwrap()),
        [(State::Late, 1), (State::Parked, 1)]
    );
    let late = DB::list_held(
        tx,
        tables,
        &Filter::default().state(State::Late).aggregate("7"),
    )
    .await
    .unwrap();
    assert_eq!(
        Vec::from_iter(late.iter().map(|held| held.sequence)),
        [Some(3)]
    );
    assert!(
        DB::held_entries(tx, tables, &[first])
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(
        DB::holding_streams(tx, tables, &StreamId::stored(""), 9)
            .await
            .unwrap(),
        std::slice::from_ref(stream)
    );
    let skips = DB::list_skips(tx, tables, None, 9).await.unwrap();
    assert_eq!(
        (skips[0].reason(), skips[0].sequence, skips[0].skipped_at),
        (Some(SkipReason::Window), Some(3), at(0))
    );
}

async fn cursors_are_kept_and_fall_due<DB: Database>(db: &Fixture<DB>) {
    let mut worker = begin(db).await;
    let (own, other) = (worker.stream.clone(), StreamId::key(b"k"));
    let cursor = Cursor {
        arrivals: 4,
        ..Cursor::default()
    };
    let new = DB::lock_streams(&mut worker.tx, &db.tables, &[&own])
        .await
        .unwrap();
    assert_eq!(new[&own], Cursor::default());
    worker
        .write(|changes, stream| {
            (changes.cursors, changes.woken) = (
                vec![(stream, cursor.clone(), Some(at(5)))],
                vec![other.clone(); 2],
            )
        })
        .await;
    let due = DB::due_streams(&mut worker.tx, &db.tables, at(5), 9)
        .await
        .unwrap();
    assert_eq!(due, [(other.clone(), at(0)), (own.clone(), at(5))]);
    worker
        .write(|changes, _| changes.idle_keys.push(other.clone()))
        .await;
    assert!(
        DB::due_streams(&mut worker.tx, &db.tables, at(4), 9)
            .await
            .unwrap()
            .is_empty()
    );
    let free = DB::lock_free_streams(&mut worker.tx, &db.tables, &[&other, &own])
        .await
        .unwrap();
    assert_eq!((&free[&own], &free[&other]), (&cursor, &Cursor::default()));
    for now in [1, 2] {
        assert_eq!(
            DB::joined_at(&mut worker.tx, &db.tables, at(now))
                .await
                .unwrap(),
            at(1)
        );
    }
}

async fn an_id_is_seen_once<DB: Database>(db: &Fixture<DB>) {
    let mut worker = begin(db).await;
    let (one, two) = (arrival(1), arrival(2));
    for expected in [
        WriteOutcome::Written { already_held: 0 },
        WriteOutcome::Raced,
    ] {
        assert_eq!(
            worker.write(|changes, _| changes.seen.add(&one.meta)).await,
            expected
        );
    }
    let ids = [one, two].map(|entry| ("t", entry.meta.event_id));
    let seen = DB::seen_among(&mut worker.tx, &db.tables, &ids)
        .await
        .unwrap();
    assert_eq!(
        seen,
        [SeenId {
            topic: "t".to_owned(),
            event_id: "e1".to_owned(),
            source: None
        }]
    );
    for (before, pruned) in [(0, 0), (1, 1)] {
        assert_eq!(
            DB::prune_seen(&mut worker.tx, &db.tables, at(before), 9)
                .await
                .unwrap(),
            pruned
        );
    }
}

async fn a_dead_letter_is_owed_once_for_each_death<DB: Database>(db: &Fixture<DB>) {
    let mut worker = begin(db).await;
    let mut entry = arrival(1);
    entry.mark_dead("bad".to_owned(), at(0));
    worker
        .write(|changes, stream| changes.inserted.push((stream, entry)))
        .await;
    let mut entry = worker.held((-1, 0), 1).await.remove(0);
    let row = entry.row.unwrap();
    assert_eq!(
        [
            worker.claim(0).await,
            worker.claim(9).await,
            worker.claim(10).await
        ],
        [1, 0, 1]
    );
    DB::mark_dead_letter_sent(&mut worker.tx, &db.tables, row, at(10))
        .await
        .unwrap();
    assert_eq!(worker.claim(20).await, 1, "an outdated claim marks nothing");
    DB::mark_dead_letter_sent(&mut worker.tx, &db.tables, row, at(30))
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

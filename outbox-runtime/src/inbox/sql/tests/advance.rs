use std::time::{Duration, Instant};

use crate::db::tests::fixture::{Fixture, on_each_database};
use crate::inbox::entry::StreamId;
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::sql::advance::{Move, Surprise, advance};
use crate::inbox::sql::cursors::read_cursor;
use crate::inbox::sql::steps::line;
use crate::inbox::sql::transaction::{SessionDefaults, WorkerSession};
use crate::inbox::sql::workers::WorkerId;
use crate::inbox::sql::write::write_changes;
use crate::time::Time;

on_each_database!(a_cursor_moves_only_from_the_expected_version_and_with_nothing_held);

async fn a_cursor_moves_only_from_the_expected_version_and_with_nothing_held(db: &Fixture) {
    line().migrate(&db.store).await.unwrap();
    let (defaults, limit) = (
        SessionDefaults::read(&db.store).await.unwrap(),
        Duration::from_secs(30),
    );
    let mut tx = WorkerSession::open(&db.store, &defaults, limit, limit)
        .await
        .unwrap();
    let streams = ["a", "b", "c", "d", "e"].map(StreamId::stored);
    let worker = WorkerId {
        instance: "i",
        worker: 1,
    };
    let moves = |from: &[Option<i64>], to: &'static str| {
        Vec::from_iter(
            streams
                .iter()
                .zip(from)
                .map(|(stream, &from)| Move { stream, from, to }),
        )
    };
    let first = advance(&mut tx, worker, &moves(&[None; 4], r#"{"turns":1}"#), 7)
        .await
        .unwrap();
    assert_eq!((first.counter, first.surprises.len()), (1, 0));
    let parked = WriteSet {
        woken: vec![streams[3].clone()],
        ..WriteSet::default()
    };
    write_changes(&mut tx.session, &parked, Time::UNIX_EPOCH)
        .await
        .unwrap();
    tx.commit(true).await.unwrap();

    tx.begin(limit, Instant::now()).await.unwrap();
    let from = [Some(7), Some(6), None, Some(7), Some(7)];
    let second = advance(&mut tx, worker, &moves(&from, r#"{"turns":2}"#), 8)
        .await
        .unwrap();
    let found = streams
        .each_ref()
        .map(|stream| match second.surprises.get(stream) {
            None => "moved".to_owned(),
            Some(Surprise::NoRow) => "no row".to_owned(),
            Some(Surprise::Stored(row)) => {
                format!("{} {} {}", row.cursor.turns, row.version, row.holds)
            }
        });
    assert_eq!(
        found,
        ["moved", "1 7 false", "1 7 false", "1 7 true", "no row"]
    );
    let stands = read_cursor(&mut tx.session, &streams[0])
        .await
        .unwrap()
        .unwrap();
    assert_eq!((stands.turns, second.counter), (2, 2));
    tx.close().await.unwrap();

    let mut tx = WorkerSession::open(&db.store, &defaults, limit, limit)
        .await
        .unwrap();
    let again = advance(&mut tx, worker, &moves(&[Some(7)], "{}"), 9)
        .await
        .unwrap();
    assert_eq!(
        (again.counter, again.surprises.len()),
        (2, 0),
        "the second was rolled back"
    );
    tx.close().await.unwrap();
}

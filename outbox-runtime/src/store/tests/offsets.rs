use std::time::Duration;

use super::fixture::Fixture;
use crate::model::inbox_views::{Unread, UnreadCause};
use crate::model::offsets::{Fingerprint, Fingerprints, OffsetWrite, StoredOffset, TopicPartition};
use crate::model::time::Time;
use crate::model::workers::{InFlightEvents, WorkerId};
use crate::model::write_set::TypeCount;
use crate::store::schema;
use crate::store::traits::database::Database;

on_each_database!(
    an_offset_moves_back_only_with_a_new_generation,
    workers_show_their_counters_and_what_they_run,
    a_topic_has_never_matched_until_a_type_is_handled_or_acknowledged,
);

async fn an_offset_moves_back_only_with_a_new_generation<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    let (mut on, partition) = (
        db.pool.acquire().await.unwrap(),
        TopicPartition {
            topic: "t".to_owned(),
            partition: 3,
        },
    );
    let latest = Some(Fingerprint {
        offset: 1,
        timestamp_ms: Some(2),
        hash: u32::MAX,
    });
    let row = |next, generation| StoredOffset {
        next,
        first: 1,
        generation,
        sought: true,
        fingerprints: Fingerprints {
            verified: None,
            latest,
        },
        stored_at: Time::UNIX_EPOCH,
    };
    for (read_generation, written, kept) in [
        (0, row(5, 0), row(5, 0)),
        (0, row(7, 0), row(7, 0)),
        (0, row(6, 0), row(7, 0)),
        (0, row(2, 1), row(2, 1)),
        (0, row(9, 0), row(2, 1)),
        (0, row(9, 1), row(2, 1)),
    ] {
        let write = OffsetWrite {
            partition: partition.clone(),
            read_generation,
            row: written,
        };
        DB::write_offsets(&mut on, &db.tables, "g", &[write])
            .await
            .unwrap();
        assert_eq!(
            DB::stored_offsets(&mut on, &db.tables, "g").await.unwrap()[&partition],
            kept
        );
    }
    assert!(
        DB::stored_offsets(&mut on, &db.tables, "other")
            .await
            .unwrap()
            .is_empty()
    );
    assert_eq!(DB::groups(&mut on, &db.tables).await.unwrap(), ["g"]);

    let unread = |end_offset| Unread {
        topic: "t".to_owned(),
        partition: 3,
        cause: UnreadCause::Expired,
        first_offset: 2,
        end_offset,
        noticed_at: Time::UNIX_EPOCH,
    };
    for end in [4, 9, 6] {
        DB::add_unread(&mut on, &db.tables, &unread(end))
            .await
            .unwrap();
    }
    for (end, left) in [(4, vec![unread(9)]), (9, vec![])] {
        DB::remove_unread(&mut on, &db.tables, &unread(end))
            .await
            .unwrap();
        assert_eq!(DB::list_unread(&mut on, &db.tables).await.unwrap(), left);
    }
}

async fn workers_show_their_counters_and_what_they_run<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    let worker = |worker| WorkerId {
        instance: "a",
        worker,
    };
    let mut tx = DB::begin_inbox(&db.pool, Duration::from_secs(30), Duration::from_secs(30))
        .await
        .unwrap();
    for (counter, before) in [(5, vec![]), (8, vec![(1, 5)])] {
        assert_eq!(
            DB::advance_counter(&mut tx, &db.tables, worker(1), counter)
                .await
                .unwrap()
                .0,
            before
        );
    }
    let running = InFlightEvents {
        keys: vec![1, 2],
        alone: Some(3),
    };
    DB::set_running(&mut tx, &db.tables, worker(1), Some(&running))
        .await
        .unwrap();
    let others = DB::other_workers(&mut tx, &db.tables, "b").await.unwrap();
    assert_eq!(
        (&*others[0].instance, &others[0].running),
        ("a", &Some(running))
    );
    assert!((0..600).contains(&others[0].silent_for));
    assert!(
        DB::other_workers(&mut tx, &db.tables, "a")
            .await
            .unwrap()
            .is_empty()
    );

    assert_eq!(
        DB::advance_counter(&mut tx, &db.tables, worker(1), 9)
            .await
            .unwrap()
            .0,
        [(1, 8)]
    );
    assert_eq!(
        DB::other_workers(&mut tx, &db.tables, "b").await.unwrap()[0].running,
        None
    );
    for (instance, left) in [("b", 1), ("a", 0)] {
        DB::remove_workers(&mut tx, &db.tables, instance)
            .await
            .unwrap();
        assert_eq!(
            DB::other_workers(&mut tx, &db.tables, "b")
                .await
                .unwrap()
                .len(),
            left
        );
    }
}

async fn a_topic_has_never_matched_until_a_type_is_handled_or_acknowledged<DB: Database>(
    db: &Fixture<DB>,
) {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    let mut on = db.pool.acquire().await.unwrap();
    for (topic, event_type, topic_has_handlers, unhandled) in [
        ("wrong", "A", true, 5),
        ("wrong", "A", true, 4),
        ("mixed", "A", true, 3),
        ("mixed", "B", true, 0),
        ("subscribed", "A", false, 2),
        ("known", "A", true, 1),
    ] {
        let count = TypeCount {
            topic: topic.to_owned(),
            event_type: event_type.to_owned(),
            topic_has_handlers,
            handled: unhandled == 0,
            unhandled,
        };
        DB::count_type(&mut on, &db.tables, &count).await.unwrap();
    }
    DB::acknowledge_types(&mut on, &db.tables, "known")
        .await
        .unwrap();
    let types = DB::unhandled_types(&mut on, &db.tables).await.unwrap();
    let types: Vec<_> = types
        .iter()
        .map(|each| (&*each.topic, each.count, each.never_matched))
        .collect();
    assert_eq!(
        types,
        [
            ("wrong", 9, true),
            ("mixed", 3, false),
            ("subscribed", 2, false),
            ("known", 1, false)
        ]
    );
}

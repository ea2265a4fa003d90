use std::time::{Duration, Instant};

use crate::db::tests::fixture::{Fixture, on_each_database};
use crate::inbox::sql::advance::advance_counter;
use crate::inbox::sql::offsets::{
    Fingerprints, OffsetWrite, StoredOffset, groups, stored_offsets, write_offsets,
};
use crate::inbox::sql::reports::{
    TypeCount, acknowledge_types, add_unread, count_types, list_unread, remove_unread,
    unhandled_types,
};
use crate::inbox::sql::steps::line;
use crate::inbox::sql::transaction::{SessionDefaults, WorkerSession};
use crate::inbox::sql::workers::{
    InFlightEvents, WorkerId, other_workers, read_counters, remove_workers, set_running,
};
use crate::inbox::views::{Unread, UnreadCause};
use crate::kafka::log::{Fingerprint, TopicPartition};
use crate::time::Time;

on_each_database!(
    an_offset_moves_back_only_with_a_new_generation,
    workers_show_their_counters_and_what_they_run,
    a_topic_has_never_matched_until_a_type_is_handled_or_acknowledged,
);

async fn an_offset_moves_back_only_with_a_new_generation(db: &Fixture) {
    line().migrate(&db.store).await.unwrap();
    let (mut on, partition) = (
        db.store.acquire().await.unwrap(),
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
            topic_id: None,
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
        write_offsets(&mut on, "g", &[write]).await.unwrap();
        assert_eq!(
            stored_offsets(&mut on, "g").await.unwrap()[&partition],
            kept
        );
    }
    assert!(stored_offsets(&mut on, "other").await.unwrap().is_empty());
    assert_eq!(groups(&mut on).await.unwrap(), ["g"]);

    let unread = |end_offset| Unread {
        topic: "t".to_owned(),
        partition: 3,
        cause: UnreadCause::Expired,
        first_offset: 2,
        end_offset,
        noticed_at: Time::UNIX_EPOCH,
    };
    for end in [4, 9, 6] {
        add_unread(&mut on, &unread(end)).await.unwrap();
    }
    for (end, left) in [(4, vec![unread(9)]), (9, vec![])] {
        remove_unread(&mut on, &unread(end)).await.unwrap();
        assert_eq!(list_unread(&mut on).await.unwrap(), left);
    }
}

async fn workers_show_their_counters_and_what_they_run(db: &Fixture) {
    line().migrate(&db.store).await.unwrap();
    let worker = |worker| WorkerId {
        instance: "a",
        worker,
    };
    let (defaults, limit) = (
        SessionDefaults::read(&db.store).await.unwrap(),
        Duration::from_secs(30),
    );
    let mut own = WorkerSession::open(&db.store, &defaults, limit, limit)
        .await
        .unwrap();
    for counter in [1, 2] {
        assert_eq!(
            advance_counter(&mut own, worker(1)).await.unwrap().counter,
            counter
        );
    }
    let running = InFlightEvents {
        keys: vec![1, 2],
        alone: Some(3),
    };
    own.commit(false).await.unwrap();
    set_running(&mut own.session, worker(1), Some(&running))
        .await
        .unwrap();
    own.begin(limit, Instant::now()).await.unwrap();
    let others = other_workers(&mut own.session, "b").await.unwrap();
    assert_eq!(
        (&*others[0].instance, &others[0].running),
        ("a", &Some(running))
    );
    assert!((0..600).contains(&others[0].silent_for));
    assert!(
        other_workers(&mut own.session, "a")
            .await
            .unwrap()
            .is_empty()
    );

    advance_counter(&mut own, worker(1)).await.unwrap();
    assert_eq!(
        read_counters(&mut own.session, "a").await.unwrap(),
        [(1, 3)].into()
    );
    assert_eq!(
        other_workers(&mut own.session, "b").await.unwrap()[0].running,
        None
    );
    for (instance, left) in [("b", 1), ("a", 0)] {
        remove_workers(&mut own.session, instance).await.unwrap();
        assert_eq!(
            other_workers(&mut own.session, "b").await.unwrap().len(),
            left
        );
    }
    own.close().await.unwrap();
}

async fn a_topic_has_never_matched_until_a_type_is_handled_or_acknowledged(db: &Fixture) {
    line().migrate(&db.store).await.unwrap();
    let mut on = db.store.acquire().await.unwrap();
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
        count_types(&mut on, &[count]).await.unwrap();
    }
    acknowledge_types(&mut on, "known").await.unwrap();
    let types = unhandled_types(&mut on).await.unwrap();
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

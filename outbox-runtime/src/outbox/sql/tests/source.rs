use std::time::Duration;

use uuid::Uuid;

use super::events::{PAID, PLACED, migrate, new_event, write};
use crate::admin::table::{AdminTable as _, Discard};
use crate::admin::views::{EventState, Filter};

use crate::db::tests::fixture::{Fixture, on_each_database};
use crate::outbox::sql::table::OutboxTable;
use crate::relay::rows::{BlockChanges, NewBlock, ReadRequest};
use crate::relay::source::Source as _;
use crate::time::Time;
use crate::wire::outgoing::{AggregateKey, Position};
use crate::wire::writing::{Wire, WireFormat};

on_each_database!(
    one_holder_has_the_lease_at_a_time,
    rows_are_read_until_a_checkpoint_has_them,
    an_ended_term_changes_nothing,
    a_block_holds_its_rows_until_it_is_released,
    only_what_no_relay_is_sending_is_discarded,
    published_rows_are_replayed_and_purged,
);

const LEASE: Duration = Duration::from_secs(600);

struct Leading {
    store: OutboxTable,
    term: i64,
    /// Of the rows at positions 1 to 4.
    ids: Vec<Uuid>,
}

/// A first term, over two events of order 7 and then two of order 8.
async fn lead(db: &Fixture) -> Leading {
    migrate(db, false).await;
    let events = [(&PLACED, "7"), (&PAID, "7"), (&PLACED, "8"), (&PAID, "8")]
        .map(|(info, order)| new_event(info, order));
    write(db, &events).await.unwrap();
    let store = OutboxTable::new(db.store.clone());
    store.check().await.unwrap();
    let term = store.lease().acquire("one", LEASE).await.unwrap().unwrap();
    store.begin(term).await.unwrap();
    Leading {
        store,
        term,
        ids: events.iter().map(|event| event.id).collect(),
    }
}

impl Leading {
    async fn read(&self, taken: &[i64], limit: usize) -> Vec<i64> {
        let mut answers = Vec::new();
        // A database may read a backlog in another way.
        for backlog in [false, true] {
            let request = ReadRequest {
                taken: self.positions(taken),
                limit,
                backlog,
                from_head: false,
            };
            let wire = Wire {
                format: WireFormat::default(),
                source: "shop".to_owned(),
                former_sources: Vec::new(),
            };
            let batch = self.store.read(self.term, request, &wire).await.unwrap();
            for record in &batch.records {
                assert_eq!(
                    record.position.tie,
                    self.ids[record.position.number as usize - 1]
                );
            }

            answers.push(Vec::from_iter(
                batch.records.iter().map(|record| record.position.number),
            ));
        }
        assert_eq!(answers[0], answers[1]);
        answers.remove(0)
    }

    fn positions(&self, numbers: &[i64]) -> Vec<Position> {
        let position = |&number: &i64| Position {
            number,
            tie: self.ids[number as usize - 1],
        };
        numbers.iter().map(position).collect()
    }

    async fn mark(&self, numbers: &[i64], delete: bool) {
        self.store
            .mark(self.term, &self.positions(numbers), delete)
            .await
            .unwrap();
    }

    async fn block_order_7(&self) {
        let block = NewBlock {
            position: self.positions(&[1])[0],
            event_id: self.ids[0].to_string(),
            event_type: "Placed".to_owned(),
            topic: String::new(),
            error: "it's {table}".to_owned(),
            attempts: 3,
            retry_in: Duration::from_secs(60),
        };
        let changes = BlockChanges {
            blocked: [(AggregateKey::new("order", "7"), block)].into(),
            held: self.positions(&[1, 2]),
            ..BlockChanges::default()
        };
        self.store.write_blocks(self.term, &changes).await.unwrap();
    }

    /// How many rows are unpublished, and how many of them are held.
    async fn backlog(&self) -> (u64, u64) {
        let backlog = self.store.backlog().await.unwrap();
        assert_eq!(backlog.oldest.is_some(), backlog.pending > 0);
        (backlog.pending, backlog.held)
    }
}

async fn one_holder_has_the_lease_at_a_time(db: &Fixture) {
    let Leading { store, term, .. } = lead(db).await;
    let lease = store.lease();
    assert_eq!(lease.acquire("two", LEASE).await.unwrap(), None);
    assert!(lease.renew(term, LEASE).await.unwrap());
    lease.resign("two").await.unwrap();
    assert_eq!(lease.leader().await.unwrap().as_deref(), Some("one"));
    lease.resign("one").await.unwrap();
    assert_eq!(lease.leader().await.unwrap(), None);
    assert_eq!(lease.acquire("two", LEASE).await.unwrap(), Some(term + 1));
    assert!(!lease.renew(term, LEASE).await.unwrap());
    for (given, stored) in [(None, None), (Some(9), Some(9)), (None, Some(9))] {
        assert_eq!(lease.remember_retention(given).await.unwrap(), stored);
    }
}

async fn rows_are_read_until_a_checkpoint_has_them(db: &Fixture) {
    let leader = lead(db).await;
    assert_eq!(leader.read(&[], 3).await, [1, 2, 3]);
    assert_eq!(leader.read(&[2], 9).await, [1, 3, 4]);
    leader.mark(&[1, 3], false).await;
    assert_eq!(leader.read(&[], 9).await, [2, 4]);
    leader.mark(&[4], true).await;
    assert_eq!(leader.backlog().await, (1, 0));
    let admin = &leader.store;
    assert!(
        admin
            .find(&leader.ids[3].to_string())
            .await
            .unwrap()
            .is_none()
    );
    assert_eq!(
        admin
            .find(&leader.ids[2].to_string())
            .await
            .unwrap()
            .unwrap()
            .state,
        EventState::Published
    );
    let size = new_event(&PAID, "").payload.len() as u64;
    let topics = [
        ("order.order.paid".to_owned(), size),
        ("order.order.placed".to_owned(), 0),
    ];
    assert_eq!(leader.store.topics().await.unwrap(), topics);
}

async fn an_ended_term_changes_nothing(db: &Fixture) {
    let old = lead(db).await;
    old.store.lease().acquire("one", LEASE).await.unwrap();
    assert!(old.read(&[], 9).await.is_empty());
    old.mark(&[1], false).await;
    old.mark(&[2], true).await;
    old.block_order_7().await;
    assert_eq!(old.backlog().await, (4, 0));
    assert_eq!(old.store.lease().blocked(9).await.unwrap().0, 0);
}

async fn a_block_holds_its_rows_until_it_is_released(db: &Fixture) {
    let leader = lead(db).await;
    let Leading { store, term, .. } = &leader;
    leader.block_order_7().await;
    assert_eq!(
        (leader.backlog().await, leader.read(&[], 9).await),
        ((4, 2), vec![3, 4])
    );
    let (total, blocked) = store.lease().blocked(9).await.unwrap();
    assert_eq!(
        (
            total,
            &*blocked[0].error,
            blocked[0].attempts,
            &blocked[0].topic
        ),
        (1, "it's {table}", 3, &None)
    );
    assert!(store.due(*term, false, 9).await.unwrap().is_empty());

    assert_eq!(
        store
            .lease()
            .retry(Some(&blocked[0].event_id))
            .await
            .unwrap(),
        1
    );
    assert!(store.due(*term, true, 9).await.unwrap().is_empty());
    assert!(store.due(*term, false, 9).await.unwrap()[0].pending);
    assert_eq!(leader.read(&[], 9).await, [1, 3, 4]);
    leader.mark(&[1], false).await;
    assert_eq!(
        store.begin(*term).await.unwrap()[0].position,
        leader.positions(&[1])[0]
    );
    assert!(!store.due(*term, true, 9).await.unwrap()[0].pending);

    let release = BlockChanges {
        released: [AggregateKey::new("order", "7")].into(),
        ..BlockChanges::default()
    };
    store.write_blocks(*term, &release).await.unwrap();
    assert_eq!(
        (
            leader.backlog().await,
            store.lease().blocked(9).await.unwrap().0
        ),
        ((3, 0), 0)
    );

    leader.block_order_7().await;
    db.run("DELETE FROM {table_blocked}").await.unwrap();
    assert!(store.begin(*term).await.unwrap().is_empty());
    assert_eq!(leader.backlog().await, (3, 0));
}

async fn only_what_no_relay_is_sending_is_discarded(db: &Fixture) {
    let leader = lead(db).await;
    leader.block_order_7().await;
    let discard = async |index: usize, placeholder| {
        leader
            .store
            .discard(&leader.ids[index].to_string(), placeholder)
            .await
            .unwrap()
    };
    assert_eq!(discard(2, true).await, Discard::InFlight);
    assert_eq!(
        (discard(0, true).await, leader.backlog().await),
        (Discard::Done, (4, 2))
    );
    assert_eq!(
        (discard(1, false).await, leader.backlog().await),
        (Discard::Done, (3, 1))
    );
    assert_eq!(discard(1, false).await, Discard::Absent);
    leader.store.lease().resign("one").await.unwrap();
    assert_eq!(discard(2, false).await, Discard::Done);
    assert_eq!(
        leader.store.discard("no id", true).await.unwrap(),
        Discard::Absent
    );
}

async fn published_rows_are_replayed_and_purged(db: &Fixture) {
    let leader = lead(db).await;
    let admin = &leader.store;
    leader.mark(&[1, 2, 3], false).await;
    let (order_8, mut found) = (Filter::default().aggregate("order", "8"), Vec::new());
    admin
        .published(&order_8, &mut |row| found.push(row.id))
        .await
        .unwrap();
    assert_eq!(found, [leader.ids[2]]);
    assert_eq!(admin.unpublish(&leader.ids[2..]).await.unwrap(), 1);
    let pending = admin
        .list(&order_8.state(EventState::Pending))
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(pending.iter().map(|event| event.id)),
        leader.ids[2..]
    );
    assert!(
        admin
            .list(&Filter::default().until(Time::UNIX_EPOCH))
            .await
            .unwrap()
            .is_empty()
    );

    assert_eq!(admin.purge_some(LEASE).await.unwrap(), 0);
    db.run("UPDATE {table_checkpoints} SET sent_at = '2001-01-01 00:00:00'")
        .await
        .unwrap();
    assert_eq!(admin.count_expired(Duration::MAX).await.unwrap(), 0);
    assert_eq!(admin.count_expired(LEASE).await.unwrap(), 2);
    db.run("UPDATE {table_relay} SET keeps_history = true")
        .await
        .unwrap();
    assert_eq!(admin.purge_some(LEASE).await.unwrap(), 0);
    db.run("UPDATE {table_relay} SET keeps_history = false")
        .await
        .unwrap();
    assert_eq!(admin.purge_some(LEASE).await.unwrap(), 2);
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_commit_after_a_quiet_spell_wakes_the_relay() {
    use futures_util::FutureExt as _;

    use crate::relay::wake::{Cause, Wake};

    let db = crate::db::tests::fixture::postgres().await;
    let store = lead(&db).await.store;
    let (wake, (quiet_at, mut listen_at)) = (Wake::default(), tokio::sync::watch::channel(0));
    let writing = async {
        // Nothing tells from outside when the relay has asked, so it is asked again for each event.
        let mut last_position = 4;
        loop {
            quiet_at.send_replace(last_position);
            write(&db, &[new_event(&PLACED, "7")]).await.unwrap();
            last_position += 1;
            // Between two writes, since one that was cut off could deadlock with dropping the schema.
            if let Some(cause) = wake.wait().now_or_never() {
                break cause;
            }
        }
    };
    tokio::select! {
        cause = tokio::time::timeout(Duration::from_secs(60), writing) => assert_eq!(cause, Ok(Cause::Notified)),
        ended = store.listen(&mut listen_at, &wake) => panic!("{ended:?}"),
    }
    db.drop_schema().await;
}

/// One that is too high would have the relay stop waiting for positions that are yet to be drawn.
#[cfg(feature = "postgres")]
#[tokio::test]
async fn the_last_position_is_never_ahead_of_the_writers() {
    let db = crate::db::tests::fixture::postgres().await;
    lead(&db).await;
    let draw = async {
        loop {
            let some = "SELECT count(nextval('{table_position}')) FROM generate_series(1, 200000)";
            db.run(some).await.unwrap();
        }
    };
    // On the server, since the writer would pass such a value during a round trip.
    let watch = format!(
        "DO $$ DECLARE v_before bigint; v_now bigint; v_changes integer := 0; BEGIN
             WHILE v_changes < 20000 AND clock_timestamp() < now() + interval '10 s' LOOP
                 SELECT {} INTO v_now FROM {{table_position}};
                 ASSERT v_now >= v_before IS NOT FALSE, 'it went back';
                 v_changes := v_changes + (v_now IS DISTINCT FROM v_before)::integer;
                 v_before := v_now;
             END LOOP;
             ASSERT v_changes >= 100, 'it hardly moved, so this has shown nothing';
         END $$",
        crate::outbox::sql::postgres::read::LAST_POSITION
    );
    tokio::select! {
        watched = db.run(&watch) => drop(watched.unwrap()),
        () = draw => {}
    }
    db.drop_schema().await;
}

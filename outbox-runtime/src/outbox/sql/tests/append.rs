use outbox_writer::__private::{NewEvent, Refusal};

use super::events::{PAID, PLACED, VIEWED, migrate, new_event, write};
use crate::db::tests::fixture::{Fixture, on_each_database};
use crate::outbox::sql::history::{all_events, counter, events_after};

on_each_database!(
    events_are_numbered_within_their_aggregate,
    a_refused_batch_writes_nothing,
);

async fn events_are_numbered_within_their_aggregate(db: &Fixture) {
    migrate(db, true).await;
    let batch = [(&PLACED, "7"), (&PLACED, "8"), (&VIEWED, "7"), (&PAID, "7")]
        .map(|(info, order)| new_event(info, order));
    assert_eq!(
        write(db, &batch).await,
        Ok(vec![Some(1), Some(1), None, Some(2)])
    );
    assert_eq!(write(db, &[new_event(&PAID, "7")]).await, Ok(vec![Some(3)]));

    let (mut session, order) = (db.store.acquire().await.unwrap(), ("order", "7"));
    let mut connection = session.link().unwrap().connection();
    let counter = counter(&mut connection, &db.store.tables, order)
        .await
        .unwrap()
        .unwrap();
    let latest = serde_json::json!(crate::wire::lineage::Previous(&counter.latest).by_topic());
    assert_eq!(
        (counter.sequence, latest),
        (
            3,
            serde_json::json!({"order.order.placed": 1, "order.order.paid": 3})
        )
    );
    let page = events_after(&mut connection, &db.store.tables, order, 1, 1)
        .await
        .unwrap();
    let page: Vec<_> = page
        .iter()
        .map(|row| (row.sequence, row.event_version, &row.payload))
        .collect();
    assert_eq!(page, [(2, 2, &batch[3].payload)]);
    let all = all_events(connection, &db.store.tables).await.unwrap();
    assert_eq!((all.len(), &all[2].event_id), (5, &batch[2].id.to_string()));
    assert_eq!(all[4].previous.as_ref().unwrap()["order.order.paid"], 2);
}

async fn a_refused_batch_writes_nothing(db: &Fixture) {
    migrate(db, false).await;
    let first = new_event(&PLACED, "7");
    let again = || NewEvent {
        id: first.id,
        id_given: true,
        ..new_event(&PLACED, "7")
    };
    let stale = || NewEvent {
        expected: Some(0),
        ..new_event(&PAID, "7")
    };
    write(db, &[again()]).await.unwrap();
    let conflict = Refusal::Conflict { actual: 1 };
    assert_eq!(write(db, &[again()]).await, Err((0, Refusal::Duplicate)));
    assert_eq!(write(db, &[stale()]).await, Err((0, conflict)));
    assert_eq!(
        write(db, &[new_event(&PLACED, "8"), again()]).await,
        Err((1, Refusal::Duplicate))
    );
    assert_eq!(
        write(db, &[new_event(&PLACED, "8"), stale()]).await,
        Err((1, conflict))
    );
    assert_eq!(
        write(db, &[new_event(&PAID, "7"), new_event(&PLACED, "8")]).await,
        Ok(vec![Some(2), Some(1)])
    );
}

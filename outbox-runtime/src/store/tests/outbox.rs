use outbox_writer::__private::{NewEvent, Refusal};

use super::fixture::{Fixture, PAID, PLACED, VIEWED, new_event};
use crate::error::Error;
use crate::model::entry::StreamId;
use crate::store::classify::classify;
use crate::store::dialect::ErrorClass;
use crate::store::schema;
use crate::store::traits::database::Database;

on_each_database!(
    events_are_numbered_within_their_aggregate,
    a_refused_batch_writes_nothing,
    errors_are_classified,
);

async fn events_are_numbered_within_their_aggregate<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::outbox::<DB>(true)).await.unwrap();
    let batch = [(&PLACED, "7"), (&PLACED, "8"), (&VIEWED, "7"), (&PAID, "7")]
        .map(|(info, order)| new_event(info, order));
    assert_eq!(
        db.append(&batch).await,
        Ok(vec![Some(1), Some(1), None, Some(2)])
    );
    assert_eq!(db.append(&[new_event(&PAID, "7")]).await, Ok(vec![Some(3)]));

    let (mut connection, order) = (db.pool.acquire().await.unwrap(), ("order", "7"));
    let counter = DB::counter(&mut connection, &db.tables, order)
        .await
        .unwrap()
        .unwrap();
    let latest: serde_json::Value = counter.latest.parse().unwrap();
    assert_eq!(
        (counter.sequence, latest),
        (
            3,
            serde_json::json!({"order.order.placed": 1, "order.order.paid": 3})
        )
    );
    let page = DB::events_after(&mut connection, &db.tables, order, 1, 1)
        .await
        .unwrap();
    let page: Vec<_> = page
        .iter()
        .map(|row| (row.sequence, row.event_version, &row.payload))
        .collect();
    assert_eq!(page, [(2, 2, &batch[3].payload)]);
    let all = DB::all_events(&mut connection, &db.tables).await.unwrap();
    assert_eq!((all.len(), &all[2].event_id), (5, &batch[2].id.to_string()));
    assert_eq!(all[4].previous.as_ref().unwrap()["order.order.paid"], 2);
}

async fn a_refused_batch_writes_nothing<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::outbox::<DB>(false)).await.unwrap();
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
    db.append(&[again()]).await.unwrap();
    let conflict = Refusal::Conflict { actual: 1 };
    assert_eq!(db.append(&[again()]).await, Err((0, Refusal::Duplicate)));
    assert_eq!(db.append(&[stale()]).await, Err((0, conflict)));
    assert_eq!(
        db.append(&[new_event(&PLACED, "8"), again()]).await,
        Err((1, Refusal::Duplicate))
    );
    assert_eq!(
        db.append(&[new_event(&PLACED, "8"), stale()]).await,
        Err((1, conflict))
    );
    assert_eq!(
        db.append(&[new_event(&PAID, "7"), new_event(&PLACED, "8")])
            .await,
        Ok(vec![Some(2), Some(1)])
    );
}

async fn errors_are_classified<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    let missing = db.run("SELECT * FROM {table_missing}").await.unwrap_err();
    assert_eq!(classify(&missing), ErrorClass::Other);

    let mut holder = DB::begin(&db.pool).await.unwrap();
    DB::lock_streams(&mut holder, &db.tables, &[&StreamId::stored("a")])
        .await
        .unwrap();
    let impatient = match DB::SYNTAX.database {
        "PostgreSQL" => "SET lock_timeout = 1",
        "MySQL" => "SET innodb_lock_wait_timeout = 1",
        _ => "PRAGMA busy_timeout = 1",
    };
    let locked = db
        .run(&format!(
            "{impatient}; INSERT INTO {{table_cursors}} (stream, progress) VALUES ('a', '{{}}')"
        ))
        .await
        .unwrap_err();
    assert_eq!(classify(&locked), ErrorClass::Contention);
    assert!(Error::from(locked).is_retryable());
}

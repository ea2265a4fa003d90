use outbox_contracts::__private::info;
use outbox_contracts::EventInfo;
use outbox_writer::__private::{AppendOutcome, NewEvent};
use uuid::Uuid;

use crate::db::tests::fixture::Fixture;
use crate::outbox::sql::append::append;
use crate::outbox::steps;

pub async fn migrate(db: &Fixture, keeps_history: bool) {
    steps::line(db.store.dialect(), keeps_history)
        .migrate(&db.store)
        .await
        .unwrap();
}

/// Writes the events in a transaction of their own.
pub async fn write(db: &Fixture, events: &[NewEvent]) -> AppendOutcome {
    let mut tx = db.store.begin().await.unwrap();
    let outcome = append(tx.link().unwrap().connection(), &db.store.tables, events)
        .await
        .unwrap();
    tx.commit().await.unwrap();
    outcome
}

pub const PLACED: EventInfo = info("order.order.placed", "Placed", &[], 1, "order", true);

pub const PAID: EventInfo = info("order.order.paid", "Paid", &[], 2, "order", true);

pub const VIEWED: EventInfo = info("order.order.viewed", "Viewed", &[], 1, "order", false);

pub fn new_event(info: &'static EventInfo, order: &str) -> NewEvent {
    NewEvent {
        id: Uuid::now_v7(),
        is_sequenced: info.is_sequenced(),
        topic: info.topic().as_str().into(),
        event_type: info.event_type().into(),
        event_version: info.version(),
        aggregate_type: info.aggregate_type().into(),
        aggregate_id: order.to_owned(),
        partition_key: order.to_owned(),
        payload: r#"{"b": 1,"a":"é"}"#.to_owned(),
        ..NewEvent::default()
    }
}

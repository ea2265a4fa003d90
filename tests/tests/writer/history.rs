use outbox_runtime::history::{Aggregate, LoadError, Loaded};
use outbox_runtime::{Draft, Error, Outbox};
use outbox_tests::{Backend, TestDb, on_each_database};

use crate::writer::events::{Order, Paid, Placed, Shipped};

on_each_database!(
    an_aggregate_is_the_fold_of_its_events_and_is_appended_to_at_its_sequence,
    a_gap_a_rejection_and_an_unknown_event_are_typed_errors,
    loading_needs_the_history_to_be_kept,
);

#[derive(Debug, PartialEq)]
enum Progress {
    Placed,
    Paid { times: u32 },
    Shipped,
}

impl Aggregate for Progress {
    type Event = Order;
    type Rejection = &'static str;

    fn apply(state: Option<Self>, event: Order) -> Result<Self, &'static str> {
        match (state, event) {
            (None, Order::Placed(_)) => Ok(Self::Placed),
            (Some(Self::Placed), Order::Paid(_)) => Ok(Self::Paid { times: 1 }),
            (Some(Self::Paid { times }), Order::Paid(_)) => Ok(Self::Paid { times: times + 1 }),
            (Some(Self::Paid { .. }), Order::Shipped(_)) => Ok(Self::Shipped),
            _ => Err("out of turn"),
        }
    }
}

struct Store<DB: Backend> {
    db: TestDb<DB>,
    outbox: Outbox<DB>,
}

impl<DB: Backend> Store<DB> {
    async fn new() -> Self {
        let db = TestDb::new().await;
        let outbox = db.outbox("order").await.keep_history();
        outbox.migrate().await.unwrap();
        Self { db, outbox }
    }

    async fn append(&self, events: impl IntoIterator<Item = Draft>) -> Result<(), Error> {
        let mut tx = self.db.begin().await;
        self.outbox.publish_all(&mut tx, events).await?;
        self.outbox.commit(tx).await
    }

    async fn load(&self, order: u32) -> Result<Loaded<Progress>, LoadError<&'static str>> {
        self.outbox.load(&mut *self.db.begin().await, order).await
    }
}

async fn an_aggregate_is_the_fold_of_its_events_and_is_appended_to_at_its_sequence<DB: Backend>() {
    let store = Store::<DB>::new().await;
    let nothing = store.load(7).await.unwrap();
    assert_eq!((nothing.state, nothing.sequence), (None, 0));

    store
        .append([
            Draft::new(&Placed { order: 7 }),
            Draft::new(&Placed { order: 8 }),
        ])
        .await
        .unwrap();
    store
        .append((0..600).map(|_| Draft::new(&Paid { order: 7 })))
        .await
        .unwrap();
    let paid = store.load(7).await.unwrap();
    assert_eq!(
        (paid.state, paid.sequence),
        (Some(Progress::Paid { times: 600 }), 601)
    );

    store
        .db
        .execute("UPDATE order_outbox_counters SET sequence = sequence + 1000")
        .await;
    let ship = |sequence| [Draft::new(&Shipped { order: 7 }).expected_sequence(sequence)];
    assert!(matches!(
        store.append(ship(601)).await,
        Err(Error::Conflict { .. })
    ));
    store
        .append(ship(store.load(7).await.unwrap().sequence))
        .await
        .unwrap();
    assert_eq!(
        store.load(7).await.unwrap().state,
        Some(Progress::Shipped),
        "a jump is no gap"
    );
}

async fn a_gap_a_rejection_and_an_unknown_event_are_typed_errors<DB: Backend>() {
    let store = Store::<DB>::new().await;
    for order in 1..=5 {
        let events = [
            Draft::new(&Placed { order }),
            Draft::new(&Paid { order }),
            Draft::new(&Shipped { order }),
        ];
        store.append(events).await.unwrap();
    }
    store
        .append([
            Draft::new(&Placed { order: 6 }),
            Draft::new(&Shipped { order: 6 }),
        ])
        .await
        .unwrap();
    let damage = "DELETE FROM order_outbox WHERE aggregate_id = sequence || '';
        UPDATE order_outbox SET event_type = 'Lost' WHERE aggregate_id = '4' AND sequence = 2;
        UPDATE order_outbox SET payload = '[]' WHERE aggregate_id = '5' AND sequence = 2";
    store.db.execute(damage).await;

    for order in 1..=3 {
        let error = store.load(order).await.unwrap_err();
        assert!(
            matches!(error, LoadError::Gap { missing, .. } if missing == u64::from(order)),
            "{error}"
        );
    }
    for order in 4..=5 {
        assert!(matches!(
            store.load(order).await,
            Err(LoadError::Unreadable { sequence: 2, .. })
        ));
    }
    let error = store.load(6).await.unwrap_err();
    assert!(matches!(
        error,
        LoadError::Rejected {
            sequence: 2,
            rejection: "out of turn",
            ..
        }
    ));
}

async fn loading_needs_the_history_to_be_kept<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await;
    let error = Store { db, outbox }.load(7).await.unwrap_err();
    assert!(error.to_string().contains("call `keep_history`"), "{error}");
}

#[tokio::test]
async fn loading_goes_through_an_index() {
    let store = Store::<sqlx::Postgres>::new().await;
    store
        .append((0..5000).map(|order| Draft::new(&Placed { order })))
        .await
        .unwrap();
    store.db.execute("ANALYZE order_outbox").await;
    let mut tx = store.db.begin().await;
    store.outbox.load::<Progress>(&mut tx, 7).await.unwrap();
    let scans = "SELECT pg_stat_get_xact_numscans('order_outbox_history'::regclass)";
    let scans: i64 = sqlx::query_scalar(scans).fetch_one(&mut *tx).await.unwrap();
    assert!(scans > 0);
}

#[tokio::test]
async fn loading_from_mysql_reads_no_other_aggregates_rows() {
    let store = Store::<sqlx::MySql>::new().await;
    let events = (0..2000).map(|order| Draft::new(&Placed { order }));
    store.append(events).await.unwrap();
    let mut tx = store.db.begin().await;
    let rows_read = async |on: &mut sqlx::MySqlConnection| -> u64 {
        let counters = sqlx::query_as("SHOW SESSION STATUS LIKE 'Handler_read%'");
        let counters: Vec<(String, String)> = counters.fetch_all(on).await.unwrap();
        counters
            .iter()
            .map(|(_, count)| count.parse::<u64>().unwrap())
            .sum()
    };
    let before = rows_read(&mut tx).await;
    store.outbox.load::<Progress>(&mut tx, 7).await.unwrap();
    let read = rows_read(&mut tx).await - before;
    assert!(read < 1000, "{read} rows were read");
}

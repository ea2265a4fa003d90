//! A database in which handlers leave their effects, empty topics, and running inboxes.

use crate::inbox::events::{Event, Order, TOPICS};
use outbox_runtime::inbox::{Filter, Held, Retry, State};
use outbox_runtime::{Decode, Draft, Error, HandlerError, Inbox, Kafka, Published, Received};
use outbox_tests::{
    Backend, Broker, DEADLINE, Output, TestDb, Topics, eventually, outbox, run, unique, until,
    within_deadline,
};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use sqlx::{Pool, Transaction};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

pub type Outcome = Result<(), HandlerError>;

/// Tests queue for the topics that their events name, so they are spread over both brokers.
pub fn usual_broker<DB: Backend>() -> Broker {
    match DB::NAME {
        "MySQL" => Broker::private(),
        _ => Broker::main(),
    }
}

/// A database with the tables of the consumer `billing`, and one for its handlers' effects.
pub struct Billing<DB: Backend> {
    pub db: TestDb<DB>,
    pub group: String,
    pub broker: Broker,
}

impl<DB: Backend> Billing<DB> {
    pub async fn new() -> Self {
        Self::on(usual_broker::<DB>()).await
    }

    pub async fn on(broker: Broker) -> Self {
        let billing = Self {
            broker,
            db: TestDb::new().await,
            group: unique("group"),
        };
        let serial = DB::SERIAL;
        let effects =
            format!("CREATE TABLE effects (id {serial} PRIMARY KEY, event text NOT NULL)");
        billing.db.execute(&effects).await;
        billing.bare().migrate().await.unwrap();
        billing
    }

    /// No handlers yet. It retries after 10 ms, 20 ms and so on.
    pub fn bare(&self) -> Inbox<DB> {
        self.bare_on(self.db.pool.clone())
    }

    pub fn bare_on(&self, pool: Pool<DB>) -> Inbox<DB> {
        let retry = Retry::default().first(Duration::from_millis(10));
        Inbox::new("billing", pool)
            .unwrap()
            .group(&self.group)
            .retry(retry)
    }

    /// Records every event.
    pub fn inbox(&self) -> Inbox<DB> {
        self.bare().on(record::<DB, Order>)
    }

    /// Records every event, and then ends as `outcome` says for its id and attempt.
    pub fn failing(
        &self,
        outcome: impl Fn(&str, u32) -> Outcome + Send + Sync + 'static,
    ) -> Inbox<DB> {
        let outcome = Arc::new(outcome);
        self.bare().on(async move |tx, event: Received<Order>| {
            let (id, attempt) = (id(&event), event.attempt());
            record(tx, event).await?;
            outcome(&id, attempt)
        })
    }

    /// The ids of the events whose effects are committed, in order.
    pub async fn effects(&self) -> Vec<String> {
        self.db.texts("SELECT event FROM effects ORDER BY id").await
    }

    /// Waits for so many effects, and compares them: in order within each order, which is an
    /// id's first letter.
    pub async fn expect(&self, expected: &[&str]) {
        let mut effects = self.wait_for_effects(expected.len()).await;
        effects.sort_by_key(|id| id.chars().next());
        assert_eq!(effects, expected);
    }

    pub async fn wait_for_effects(&self, count: usize) -> Vec<String> {
        let enough = async || self.db.count("effects").await >= count;
        self.wait_or_report(&format!("{count} effects"), enough)
            .await;
        self.effects().await
    }

    /// As [`eventually`], and a failure says what the inbox holds.
    pub async fn wait_or_report(&self, what: &str, holds: impl AsyncFnMut() -> bool) {
        if tokio::time::timeout(DEADLINE, until(holds)).await.is_err() {
            let (effects, held) = (self.effects().await.len(), self.held().await);
            let status = self.bare().admin().status().await;
            panic!(
                "gave up waiting for {what}, at {effects} effects: {status:?}
{held:?}"
            );
        }
    }

    /// `outbox inbox`, with spaces between the arguments.
    pub async fn command(&self, arguments: &str) -> Output {
        self.outbox(&format!("inbox {arguments} --consumer billing"))
            .await
    }

    pub async fn outbox(&self, arguments: &str) -> Output {
        run(outbox(&self.db.url)
            .args(arguments.split_whitespace())
            .env("KAFKA_BROKERS", &self.broker.address)
            .env("OUTBOX_TOPIC_PREFIX", &self.broker.prefix))
        .await
    }

    pub async fn held(&self) -> Vec<Held> {
        self.bare()
            .admin()
            .list(&Filter::default().limit(u32::MAX))
            .await
            .unwrap()
    }

    /// Waits until this event is held in this state.
    pub async fn wait_until(&self, id: &str, state: State) -> Held {
        let mut found = None;
        eventually(&format!("{id} to be {state}"), async || {
            found = self
                .held()
                .await
                .into_iter()
                .find(|held| held.event_id == id && held.state == state);
            found.is_some()
        })
        .await;
        found.unwrap()
    }
}

pub fn id<T>(event: &Received<T>) -> String {
    event.envelope().event_id.clone()
}

pub fn states(held: &[Held]) -> Vec<(&str, State)> {
    held.iter()
        .map(|held| (&*held.event_id, held.state))
        .collect()
}

/// The usual handler.
pub async fn record<DB: Backend, T: Decode>(
    tx: &mut Transaction<'static, DB>,
    event: Received<T>,
) -> Outcome {
    let id: String = id(&event).escape_debug().take(50).collect();
    Ok(DB::run(tx, &format!("INSERT INTO effects (event) VALUES ('{id}')")).await?)
}

/// That database, and the topics.
pub struct Rig<DB: Backend> {
    billing: Billing<DB>,
    partitions: i32,
    _topics: Topics,
}

impl<DB: Backend> Deref for Rig<DB> {
    type Target = Billing<DB>;

    fn deref(&self) -> &Billing<DB> {
        &self.billing
    }
}

impl<DB: Backend> Rig<DB> {
    /// With topics of its own, under a prefix.
    pub async fn new() -> Self {
        Self::on(Broker::main().apart(), 1).await
    }

    pub async fn on(broker: Broker, partitions: i32) -> Self {
        let billing = Billing::on(broker).await;
        let topics = billing.broker.reserve(&TOPICS, partitions).await;
        Self {
            billing,
            partitions,
            _topics: topics,
        }
    }

    /// In order within each topic.
    pub async fn send<'a>(&self, events: impl IntoIterator<Item = &'a Event>) {
        let events: Vec<&Event> = events.into_iter().collect();
        for topic in TOPICS
            .into_iter()
            .filter(|topic| events.iter().any(|event| event.topic == *topic))
        {
            let own = events.iter().filter(|event| event.topic == topic);
            self.broker
                .send(topic, own.map(|event| event.record.clone()))
                .await;
        }
    }

    /// Publishes through the outbox of the service `order`, and has a relay send all that is pending.
    pub async fn publish(
        &self,
        events: impl IntoIterator<Item = impl Into<Draft>>,
    ) -> Vec<Published> {
        let outbox = self.db.outbox("order").await;
        let mut tx = self.db.begin().await;
        let published = outbox
            .publish_all(&mut tx, events.into_iter().map(Into::into))
            .await
            .unwrap();
        outbox.commit(tx).await.unwrap();
        self.relay().await;
        published
    }

    pub async fn relay(&self) {
        let relay = self.db.outbox("order").await.relay(self.broker.kafka());
        relay
            .until_empty()
            .run(std::future::pending::<()>())
            .await
            .unwrap();
    }

    pub fn start(&self, inbox: Inbox<DB>) -> Running {
        Running::start(inbox, self.broker.kafka())
    }

    /// The sum of the group's committed offsets.
    pub async fn committed(&self) -> i64 {
        let mut config = self.broker.config();
        config.set("group.id", &self.group);
        let mut partitions = TopicPartitionList::new();
        for topic in TOPICS {
            let topic = self.broker.full_name(topic);
            partitions.add_partition_range(&topic, 0, self.partitions - 1);
        }
        let ask = move || {
            config
                .create::<BaseConsumer>()?
                .committed_offsets(partitions, DEADLINE)
        };
        let offsets = tokio::task::spawn_blocking(ask).await.unwrap().unwrap();
        let offset = |offset| {
            if let Offset::Offset(offset) = offset {
                offset
            } else {
                0
            }
        };
        offsets
            .elements()
            .iter()
            .map(|partition| offset(partition.offset()))
            .sum()
    }

    /// Waits until the group has dealt with so many records.
    pub async fn wait_for_offsets(&self, count: i64) {
        eventually(&format!("{count} committed offsets"), async || {
            self.committed().await >= count
        })
        .await;
    }
}

/// An inbox in a task. Dropping this stops it.
pub struct Running {
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<(), Error>>,
}

impl Running {
    pub fn start<DB: Backend>(inbox: Inbox<DB>, kafka: Kafka) -> Self {
        // Members learn of a rebalance from their heartbeats.
        let kafka = kafka.set("heartbeat.interval.ms", "100").unwrap();
        let kafka = kafka.set("fetch.wait.max.ms", "50").unwrap();
        let (stop, stopped) = oneshot::channel();
        Self {
            stop,
            task: tokio::spawn(inbox.run(kafka, stopped)),
        }
    }

    /// Gives the signal at once; the future waits for the end.
    pub fn stop(self) -> impl Future<Output = ()> {
        drop(self.stop);
        async {
            within_deadline("the inbox to stop", self.task)
                .await
                .unwrap()
                .unwrap()
        }
    }

    /// Ends it wherever it is.
    pub async fn kill(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }
}

/// Holds handlers until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<(usize, bool)>);

impl Gate {
    pub async fn pass(&self) {
        self.0.send_modify(|(arrived, _)| *arrived += 1);
        self.0
            .subscribe()
            .wait_for(|&(_, open)| open)
            .await
            .unwrap();
    }

    pub fn arrived(&self) -> usize {
        self.0.borrow().0
    }

    pub async fn wait_for(&self, handlers: usize) {
        eventually(&format!("{handlers} handlers at the gate"), async || {
            self.arrived() >= handlers
        })
        .await;
    }

    pub fn open(&self) {
        self.0.send_modify(|(_, open)| *open = true);
    }

    /// Records every event; those that `holds` picks by their id then wait here.
    pub fn before_commit<DB: Backend>(
        &self,
        inbox: Inbox<DB>,
        holds: fn(&str) -> bool,
    ) -> Inbox<DB> {
        let gate = self.clone();
        inbox.on(async move |tx, event: Received<Order>| {
            let held = holds(&id(&event));
            record(tx, event).await?;
            if held {
                gate.pass().await;
            }
            Ok(())
        })
    }
}

/// A service that handlers call. It is down at first.
#[derive(Clone, Default)]
pub struct Dependency(watch::Sender<(usize, bool)>);

impl Dependency {
    pub fn call(&self) -> Result<(), &'static str> {
        let failed = self.0.send_if_modified(|(failures, is_up)| {
            *failures += usize::from(!*is_up);
            !*is_up
        });
        if failed {
            Err("connection refused")
        } else {
            Ok(())
        }
    }

    pub fn failures(&self) -> usize {
        self.0.borrow().0
    }

    pub async fn wait_for_more_failures(&self, count: usize) {
        let goal = self.failures() + count;
        eventually("more failed calls", async || self.failures() >= goal).await;
    }

    pub fn restore(&self) {
        self.0.send_modify(|(_, is_up)| *is_up = true);
    }
}

/// The usual batch handler. It goes backwards, so two events of one order in a call would be out of order.
pub async fn record_all<DB: Backend, T: Decode>(
    tx: &mut Transaction<'static, DB>,
    events: Vec<Received<T>>,
) -> Outcome {
    let rows = Vec::from_iter(
        events
            .iter()
            .rev()
            .map(|event| format!("('{}')", id(event))),
    );
    Ok(DB::run(
        tx,
        &format!("INSERT INTO effects (event) VALUES {}", rows.join(", ")),
    )
    .await?)
}

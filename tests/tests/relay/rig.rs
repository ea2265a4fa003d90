//! An outbox, a topic of the test's own, and short ways to write to the one and read the other.

use std::collections::{BTreeMap, HashSet};
use std::process::Stdio;
use std::time::Duration;

use outbox_runtime::admin::{Blocked, Status};
use outbox_runtime::{Draft, Inbox, Kafka, Outbox, OutboxEvent, Received, Relay};
use outbox_tests::{
    Backend, Broker, Output, Record, TestDb, eventually, outbox, run, unique, within_deadline,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::Transaction;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use uuid::Uuid;

#[derive(Serialize, Deserialize, JsonSchema, OutboxEvent)]
#[topic = "relay.order.noted"]
pub struct Noted {
    #[partition_key]
    pub key: String,
    pub text: String,
}

pub fn noted(key: &str, text: &str) -> Draft {
    let (key, text) = (key.to_owned(), text.to_owned());
    Draft::new(&Noted { key, text })
}

/// Text that compression does not shrink.
pub fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(bytes)
        .collect()
}

pub struct Rig<DB: Backend> {
    pub db: TestDb<DB>,
    pub outbox: Outbox<DB>,
    pub broker: Broker,
    pub topic: String,
}

impl<DB: Backend> Rig<DB> {
    pub async fn new() -> Self {
        Self::on(Broker::main(), 3, &[]).await
    }

    pub async fn on(broker: Broker, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let db = TestDb::new().await;
        let (outbox, topic) = tokio::join!(db.outbox("order"), broker.topic(partitions, settings));
        Self {
            db,
            outbox,
            broker,
            topic,
        }
    }

    /// Publishes without committing. A type's topic is fixed, so the rows are pointed at `topic`.
    pub async fn stage(
        &self,
        tx: &mut Transaction<'_, DB>,
        topic: &str,
        events: Vec<Draft>,
    ) -> Vec<Uuid> {
        let published = self.outbox.publish_all(tx, events).await.unwrap();
        let ids = Vec::from_iter(published.iter().map(|each| each.id));
        let point = DB::update_events("order_outbox", &format!("topic = '{topic}'"), &ids);
        DB::run(tx, &point).await.unwrap();
        ids
    }

    pub async fn write_to(&self, topic: &str, events: Vec<Draft>) -> Vec<Uuid> {
        let mut tx = self.db.begin().await;
        let ids = self.stage(&mut tx, topic, events).await;
        self.outbox.commit(tx).await.unwrap();
        ids
    }

    /// One small event for each of the keys, which have spaces between them.
    pub async fn write(&self, keys: &str) -> Vec<Uuid> {
        self.write_to(
            &self.topic,
            keys.split(' ').map(|key| noted(key, "")).collect(),
        )
        .await
    }

    /// So many events, in turn over the keys `k0`, `k1` and so on.
    pub async fn write_many(&self, events: usize, keys: usize) {
        let event = |n| noted(&format!("k{}", n % keys), "");
        self.write_to(&self.topic, (0..events).map(event).collect())
            .await;
    }

    pub fn relay(&self) -> Relay {
        self.outbox.relay(self.broker.kafka())
    }

    pub fn relay_through(&self, address: &str) -> Relay {
        let relay = self.outbox.relay(Kafka::new(address));
        relay.shutdown_timeout(Duration::from_millis(200))
    }

    pub async fn status(&self) -> Status {
        self.outbox.admin().status().await.unwrap()
    }

    pub async fn all_published(&self) {
        eventually("nothing pending or blocked", async || {
            let status = self.status().await;
            (status.pending, status.blocked_count) == (0, 0)
        })
        .await;
    }

    /// Waits until only `held` events are left, all behind the one block that it returns.
    pub async fn blocked_with(&self, held: u64) -> Blocked {
        eventually(&format!("{held} events behind one block"), async || {
            let status = self.status().await;
            (status.pending, status.held, status.blocked_count) == (held, held, 1)
        })
        .await;
        self.status().await.blocked.remove(0)
    }

    /// The topic's records as `key` and `sequence`, with spaces between.
    pub async fn sent(&self) -> String {
        let records = self.broker.read(&self.topic).await;
        let name = |record: &Record| format!("{}{}", record.key_text(), record.json()["sequence"]);
        records.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    /// Checks that so many events are in the topic, each key's first appearing as 1, 2, 3 and so
    /// on. Returns the number of repeats.
    pub async fn assert_in_order(&self, events: usize) -> usize {
        let records = self.broker.read(&self.topic).await;
        let (mut seen, mut last) = (HashSet::new(), BTreeMap::new());
        for record in records
            .iter()
            .filter(|record| seen.insert(&record.headers["eventId"]))
        {
            let expected = last.entry(record.key_text()).or_insert(0);
            *expected += 1;
            assert_eq!(
                record.json()["sequence"],
                *expected,
                "under key {}",
                record.key_text()
            );
        }
        assert_eq!(seen.len(), events);
        records.len() - events
    }

    /// The binary on this outbox. The arguments have spaces between them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = outbox(&self.db.url);
        command
            .args(arguments.split(' '))
            .args(["--service", "order"]);
        command.env("KAFKA_BROKERS", &self.broker.address);
        command
    }

    pub async fn run(&self, arguments: &str) -> Output {
        run(&mut self.command(arguments)).await
    }
}

/// Returns how many events it published.
pub async fn drain(relay: Relay) -> u64 {
    let run = relay.until_empty().run(std::future::pending::<()>());
    within_deadline("the relay to end", run)
        .await
        .unwrap()
        .published
}

/// To a process that the test started.
pub async fn signal(child: &Child, name: &str) {
    let id = child.id().unwrap().to_string();
    run(Command::new("sh").args(["-c", "kill -s $0 $1", name, &id]))
        .await
        .exits(0);
}

/// Starts a relay that has `--listen`, and gives its address.
pub async fn listening(command: &mut Command) -> (Child, String) {
    let mut relay = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(relay.stderr.take().unwrap()).lines();
    let address = async {
        loop {
            let line = log.next_line().await.unwrap().expect("the relay listens");
            if let Some((_, address)) = line.split_once("listening on http://") {
                break address.split('"').next().unwrap().to_owned();
            }
        }
    };
    let address = within_deadline("the address", address).await;
    tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
    (relay, address)
}

/// The whole answer, from its status line.
pub async fn get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream
        .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
        .await
        .unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

pub fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// Runs an inbox of `Noted` on the database until it has handled so many events, and gives their keys.
pub async fn consume<DB: Backend>(db: &TestDb<DB>, kafka: Kafka, events: usize) -> String {
    let (handled, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let inbox = Inbox::new("billing", db.pool.clone())
        .unwrap()
        .group(unique("billing"));
    let inbox =
        inbox.on(async move |_, event: Received<Noted>| Ok(handled.send(event.key.clone())?));
    inbox.migrate().await.unwrap();
    let mut keys = Vec::new();
    let enough = async {
        while keys.len() < events {
            keys.extend(seen.recv().await);
        }
    };
    within_deadline("the handlers", inbox.run(kafka, enough))
        .await
        .unwrap();
    keys.join(" ")
}

//! A database that was loaded from a dump, with topics of its own.

use std::fs::{self, File};
use std::path::PathBuf;

use futures_util::future::join_all;
use outbox_runtime::{Encode, Kafka, Outbox};
use outbox_tests::{Backend, Broker, Output, Record, TestDb, outbox, run, unique};
use serde_json::Value;
use sqlx::{MySql, Postgres, Sqlite};

/// A database of which there are dumps.
pub trait Dumped: Backend {
    /// The stem of its files.
    const FILE: &str;

    async fn load(db: &TestDb<Self>, dump: PathBuf);
}

impl Dumped for Postgres {
    const FILE: &str = "postgres";

    async fn load(db: &TestDb<Self>, dump: PathBuf) {
        // pg_dump empties the session's search path.
        let script = fs::read_to_string(dump).unwrap() + "RESET ALL";
        db.execute(&script).await;
    }
}

impl Dumped for MySql {
    const FILE: &str = "mysql";

    /// Only the client understands `DELIMITER`.
    async fn load(db: &TestDb<Self>, dump: PathBuf) {
        let script = File::open(dump).unwrap();
        run(db.client("mysql").stdin(script)).await.exits(0);
    }
}

impl Dumped for Sqlite {
    const FILE: &str = "sqlite";

    async fn load(db: &TestDb<Self>, dump: PathBuf) {
        db.execute(&fs::read_to_string(dump).unwrap()).await;
    }
}

/// The file of this format and database with this ending.
pub fn file<DB: Dumped>(format: u8, ending: &str) -> PathBuf {
    let package = env!("CARGO_MANIFEST_DIR");
    format!("{package}/formats/{format}/{}.{ending}", DB::FILE).into()
}

pub struct Dump<DB: Dumped> {
    pub db: TestDb<DB>,
    pub broker: Broker,
    /// The topics' names are in the dump, so this keeps the tests apart.
    prefix: String,
}

impl<DB: Dumped> Dump<DB> {
    /// Loads the dump, and creates these topics empty.
    pub async fn open(format: u8, topics: &[&str]) -> Self {
        let dump = Self {
            db: TestDb::new().await,
            broker: Broker::main(),
            prefix: format!("{}.", unique("stored")),
        };
        let create = async |topic: &&str| {
            // Records that are put back keep their old times.
            let settings = [("retention.ms", "-1")];
            dump.broker.create(&dump.topic(topic), 1, &settings).await;
        };
        let load = DB::load(&dump.db, file::<DB>(format, "sql"));
        tokio::join!(load, join_all(topics.iter().map(create)));
        dump
    }

    /// The topic's name in Kafka.
    pub fn topic(&self, topic: &str) -> String {
        format!("{}{topic}", self.prefix)
    }

    pub fn kafka(&self) -> Kafka {
        self.broker.kafka().topic_prefix(&self.prefix).unwrap()
    }

    pub async fn read(&self, topic: &str) -> Vec<Record> {
        self.broker.read(&self.topic(topic)).await
    }

    /// The topic's events, each as its key and its sequence, as by [`by_order`].
    pub async fn sent(&self, topic: &str) -> Vec<String> {
        let name =
            |record: &Record| record.key_text().to_owned() + &text(&record.json()["sequence"]);
        by_order(self.read(topic).await.iter().map(name).collect())
    }

    /// The first record with this key.
    pub async fn first(&self, topic: &str, key: &str) -> Record {
        let mut records = self.read(topic).await.into_iter();
        records.find(|record| record.key_text() == key).expect(key)
    }

    /// Runs the `outbox` command.
    pub async fn run(&self, arguments: &str) -> Output {
        run(outbox(&self.db.url)
            .args(arguments.split(' '))
            .env("KAFKA_BROKERS", &self.broker.address)
            .env("OUTBOX_TOPIC_PREFIX", &self.prefix))
        .await
    }

    /// Runs a command on the outbox `order`.
    pub async fn order(&self, arguments: &str) -> Output {
        self.run(&format!("{arguments} --service order")).await
    }

    /// Runs a command on the inbox `billing`.
    pub async fn billing(&self, arguments: &str) -> Output {
        let arguments = format!("inbox {arguments} --consumer billing");
        self.run(&arguments).await
    }

    /// Publishes an event, and gives its sequence.
    pub async fn publish(&self, outbox: &Outbox<DB>, event: &impl Encode) -> u64 {
        let mut tx = self.db.begin().await;
        let published = outbox.publish(&mut tx, event).await.unwrap();
        outbox.commit(tx).await.unwrap();
        published.sequence.unwrap()
    }

    /// The inbox's held events, sorted.
    pub async fn held(&self) -> Vec<Held> {
        let list = self.billing("list --format json").await.exits(0).json();
        let mut held = Vec::from_iter(list.as_array().unwrap().iter().map(Held::of));
        held.sort();
        held
    }

    /// Runs a command such as `retry` on the held event with this name.
    pub async fn remedy(&self, command: &str, held: &[Held], name: &str) {
        let event = held.iter().find(|event| event.name == name).expect(name);
        let arguments = format!("{command} {}", event.id);
        self.billing(&arguments).await.exits(0);
    }

    /// What handlers have done, before the dump and since, as by [`by_order`].
    pub async fn effects(&self) -> Vec<String> {
        by_order(self.db.texts("SELECT event FROM effects ORDER BY id").await)
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    /// Its order, and its sequence if it has one.
    pub name: String,
    pub state: String,
    id: u64,
}

impl Held {
    fn of(event: &Value) -> Self {
        let order = event["aggregate_id"].as_str().unwrap_or("unreadable");
        Self {
            name: format!("{order}{}", text(&event["sequence"])),
            state: text(&event["state"]),
            id: event["id"].as_u64().unwrap(),
        }
    }
}

/// Each as its name and its state.
pub fn states(held: &[Held]) -> Vec<String> {
    let state = |event: &Held| format!("{} {}", event.name, event.state);
    held.iter().map(state).collect()
}

/// A string without its quotes, and nothing for null.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Sorts names such as `a2` by their letters alone, so that the events of one order keep their turns.
pub fn by_order(mut names: Vec<String>) -> Vec<String> {
    let letters = |name: &String| String::from_iter(name.chars().take_while(|c| c.is_alphabetic()));
    names.sort_by_key(letters);
    names
}

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

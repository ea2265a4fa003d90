//! A table of any shape on either server, and the commands on it.

use outbox_tests::{Broker, Output, Record, Server, TestDb, outbox, run};
use tokio::process::Command;

use crate::relay::rig::file;

pub struct AnyTable<DB: Server> {
    pub db: TestDb<DB>,
    pub broker: Broker,
    pub topic: String,
}

pub fn is_mysql<DB: Server>() -> bool {
    <DB as sqlx::Database>::NAME == "MySQL"
}

/// They fall as `n` rises, so they give no order.
pub fn uuid(n: usize) -> String {
    format!("{:08x}-1bcd-4ef0-8123-456789abcdef", 0xfeed_0000 - n)
}

pub fn time(n: usize) -> String {
    format!("'2026-01-01 00:00:00.{n:06}'")
}

impl<DB: Server> AnyTable<DB> {
    pub async fn new(statements: &str) -> Self {
        let (db, broker) = (TestDb::new().await, Broker::main());
        let topic = broker.topic(1, &[]).await;
        let table = Self { db, broker, topic };
        table.execute(statements).await;
        table
    }

    /// The statements quote names as MySQL does, and have words for the types that differ.
    pub async fn execute(&self, statements: &str) {
        self.db.execute(&self.sql(statements)).await;
    }

    pub async fn count(&self, from: &str) -> usize {
        self.db.count(&self.sql(from)).await
    }

    fn sql(&self, text: &str) -> String {
        let words = [
            ("$serial", "bigserial", "bigint AUTO_INCREMENT"),
            ("$time", "timestamp", "datetime(6)"),
            ("$seconds", "timestamp(0)", "datetime"),
            ("$uuid", "uuid", "char(36)"),
            ("$bytes", "bytea", "longblob"),
            ("$flag", "boolean", "bit(1)"),
            ("$topic", &*self.topic, &*self.topic),
            ("`", "\"", "`"),
        ];
        let fill = |text: String, (word, postgres, mysql)| {
            text.replace(word, if is_mysql::<DB>() { mysql } else { postgres })
        };
        words.into_iter().fold(text.to_owned(), fill)
    }

    pub async fn insert(&self, into: &str, rows: impl IntoIterator<Item = String>) {
        self.execute(&format!(
            "INSERT INTO {into} VALUES ({})",
            Vec::from_iter(rows).join("), (")
        ))
        .await;
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = outbox(&self.db.url);
        command.args(arguments.replace("$topic", &self.topic).split(' '));
        command.env("KAFKA_BROKERS", &self.broker.address);
        command
    }

    pub async fn run(&self, arguments: &str) -> Output {
        run(&mut self.command(arguments)).await
    }

    /// What `init` writes, with every open route filled in.
    pub async fn settings(&self, arguments: &str) -> String {
        let settings = self
            .run(&format!("init --table {arguments}"))
            .await
            .exits(0)
            .stdout;
        let fill = |line: &str| match line.starts_with('#') {
            true => line.to_owned(),
            false => line.replace("= \"\"", &format!("= {:?}", self.topic)),
        };
        Vec::from_iter(settings.lines().map(fill)).join("\n")
    }

    pub async fn run_with(&self, settings: &str, arguments: &str) -> Output {
        let file = file(settings);
        self.run(&format!("{arguments} --config {}", file.path().display()))
            .await
    }

    pub async fn records(&self) -> Vec<Record> {
        self.broker.read(&self.topic).await
    }

    pub async fn sent(&self) -> String {
        Vec::from_iter(self.records().await.iter().map(Record::text)).join(" ")
    }

    /// Goes from `init` to a drained backlog, and gives the settings.
    pub async fn drain(&self, arguments: &str) -> String {
        let settings = self.settings(arguments).await;
        let said = self.run_with(&settings, "relay --until-empty").await;
        assert_eq!(said.code, 0, "{settings}\n{said:?}");
        settings
    }
}

//! A table of each layout, and the command on it.

use outbox_runtime::existing::Layout;
use outbox_tests::{Broker, Output, TestDb, outbox, run};
use sqlx::Postgres;
use tokio::process::Command;

pub const V1: &str = "CREATE TABLE order_outbox (id BIGSERIAL PRIMARY KEY, aggregate_type VARCHAR(100),
    aggregate_id VARCHAR(255), event_type VARCHAR(100), payload TEXT, created_at TIMESTAMP DEFAULT NOW(),
    published_at TIMESTAMP, status VARCHAR(20) DEFAULT 'PENDING');
    CREATE INDEX ON order_outbox (status, created_at)";
pub const V2: &str = "CREATE TABLE order_outbox (id UUID PRIMARY KEY, aggregate_type VARCHAR(60), aggregate_id UUID,
    event_type VARCHAR(60), event_version VARCHAR(10), payload JSONB, partition_key VARCHAR(60) NULL,
    created_at TIMESTAMP, published_at TIMESTAMP);
    CREATE INDEX ON order_outbox (created_at) WHERE published_at IS NULL";
pub const DEBEZIUM: &str =
    "CREATE TABLE order_outbox (id UUID PRIMARY KEY, aggregatetype VARCHAR(255) NOT NULL,
    aggregateid VARCHAR(255) NOT NULL, type VARCHAR(255) NOT NULL, payload JSONB)";

pub struct Theirs {
    pub db: TestDb<Postgres>,
    pub broker: Broker,
    pub topic: String,
    pub layout: Layout,
}

impl Theirs {
    pub async fn new(layout: Layout, settings: &[(&str, &str)]) -> Self {
        let (db, broker) = (TestDb::new().await, Broker::private());
        db.execute(match layout {
            Layout::V1 => V1,
            Layout::V2 => V2,
            _ => DEBEZIUM,
        })
        .await;
        let topic = broker.topic(1, settings).await;
        Self {
            db,
            broker,
            topic,
            layout,
        }
    }

    /// Rows whose payloads count up through `numbers`, of the aggregate that `n` gives in SQL.
    pub async fn insert(&self, numbers: &str, aggregate: &str, event_type: &str) {
        let (columns, values) = match self.layout {
            // Their clock runs backwards, which must not matter.
            Layout::V1 => ("created_at", "now() - n * interval '1s'"),
            _ => (
                "id, created_at",
                "gen_random_uuid(), timestamp '2026-01-01' + n * interval '1us'",
            ),
        };
        let sql = format!(
            "INSERT INTO order_outbox (aggregate_type, aggregate_id, event_type, payload, {columns})
             SELECT 'order', md5(({aggregate})::text)::uuid, '{event_type}', to_jsonb(n), {values}
             FROM generate_series({numbers}) n ORDER BY n"
        );
        self.db.execute(&sql).await;
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = outbox(&self.db.url);
        command
            .args(arguments.split(' '))
            .env("KAFKA_BROKERS", &self.broker.address);
        command.args([
            "--table",
            "order_outbox",
            "--layout",
            &self.layout.to_string(),
        ]);
        command.args(["--route", &format!("Placed={}", self.topic)]);
        command
    }

    pub async fn run(&self, arguments: &str) -> Output {
        run(&mut self.command(arguments)).await
    }

    /// The relay stops before it has sent or marked anything, and `doctor` has the same to say.
    pub async fn assert_refused(&self, cause: &str) {
        let said = self.run("relay --until-empty").await.exits(2).stderr;
        assert!(said.contains(cause), "{said}");
        let said = self.run("doctor").await.exits(1).stdout;
        assert!(said.contains(cause), "{said}");
        assert_eq!(
            (
                self.sent().await.len(),
                self.db
                    .count("order_outbox WHERE published_at IS NOT NULL")
                    .await
            ),
            (0, 0)
        );
    }

    pub async fn sent(&self) -> Vec<String> {
        self.broker
            .read(&self.topic)
            .await
            .iter()
            .map(|record| record.text().to_owned())
            .collect()
    }

    pub async fn shape(&self) -> Vec<String> {
        let sql = "SELECT attname::text FROM pg_attribute WHERE attrelid = 'order_outbox'::regclass
            UNION ALL SELECT indexdef FROM pg_indexes WHERE tablename = 'order_outbox'
            UNION ALL SELECT concat(reloptions, relhastriggers) FROM pg_class WHERE relname = 'order_outbox' ORDER BY 1";
        self.db.texts(sql).await
    }
}

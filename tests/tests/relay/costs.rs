//! What the relay and the commands cost a database, in rows and index entries, which a clock would only hint at.

use outbox_runtime::admin::Filter;
use outbox_runtime::{Kafka, Outbox};
use outbox_tests::{Broker, eventually, unique};
use sqlx::{MySql, PgPool, Postgres, Sqlite};

use crate::relay::rig::{Rig, drain, noted};

async fn fill(rig: &Rig<Postgres>, topic: &str, events: usize) {
    let write = format!(
        "SELECT count(order_outbox_publish('{topic}', 'order', n::text, 'T', '1')) FROM generate_series(1, {events}) n"
    );
    rig.db.execute(&write).await;
}

/// How many rows and index entries the work reads in the tables whose names are like `tables`.
async fn reads_of(
    rig: &Rig<Postgres>,
    tables: &str,
    work: impl AsyncFnOnce(Outbox<Postgres>, PgPool),
) -> u64 {
    let total = async || {
        let total = format!(
            "SELECT ((SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname LIKE '{tables}')
                 + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname LIKE '{tables}'))::text"
        );
        rig.db.texts(&total).await[0].parse::<u64>().unwrap()
    };
    // The earlier sessions report what they have read as they end, and the last one is told to. Only a staged writer stays.
    eventually("the earlier sessions to end", async || {
        while let Some(connection) = rig.db.pool.try_acquire() {
            drop(connection.detach());
        }
        rig.db
            .count(
                "pg_stat_activity, pg_stat_force_next_flush() WHERE datname = current_database() AND query NOT LIKE 'UPDATE order_outbox SET topic%'",
            )
            .await
            == 1
    })
    .await;
    let (before, name) = (total().await, unique("measured"));
    let options = (*rig.db.pool.connect_options())
        .clone()
        .application_name(&name);

    let pool = PgPool::connect_with(options).await.unwrap();
    work(Outbox::new("order", pool.clone()).unwrap(), pool.clone()).await;
    pool.close().await;
    let sessions = format!("pg_stat_activity WHERE application_name = '{name}'");
    eventually("its sessions to end", async || {
        rig.db.count(&sessions).await == 0
    })
    .await;
    total().await - before
}

#[tokio::test]
async fn polls_do_not_walk_past_what_was_sent_while_a_writer_is_open() {
    let rig = Rig::<Postgres>::new().await;
    let mut open = rig.db.begin().await;
    rig.stage(&mut open, &rig.topic, vec![noted("open", "")])
        .await;
    fill(&rig, &rig.topic, 10_000).await;
    let read = reads_of(&rig, "%", async |outbox, _| {
        assert_eq!(
            drain(outbox.relay(rig.broker.kafka()).batch_size(50)).await,
            10_000
        )
    })
    .await;
    // From the hole, 200 reads would pass 1,000,000 entries.
    assert!((10_000..150_000).contains(&read), "{read}");
}

#[tokio::test]
async fn blocks_are_lifted_at_a_cost_in_step_with_their_number() {
    // While a writer is open in any database of the server, dead index entries are read again and again.
    eventually(
        "ten times the blocks to cost under twenty times as much",
        async || {
            let costs = costs_of_lifting_blocks().await;
            costs[1] < costs[0] * 20
        },
    )
    .await;
}

async fn costs_of_lifting_blocks() -> Vec<u64> {
    let mut costs = Vec::new();
    for aggregates in [600, 6000] {
        let (rig, missing) = (Rig::<Postgres>::new().await, unique("missing"));
        let kafka = || {
            Kafka::new(&rig.broker.address)
                .set("allow.auto.create.topics", "false")
                .unwrap()
        };
        fill(&rig, &missing, aggregates).await;
        drain(rig.outbox.relay(kafka())).await;
        rig.broker.create(&missing, 1, &[]).await;
        costs.push(
            reads_of(&rig, "%", async |outbox, _| {
                assert_eq!(
                    drain(outbox.relay(kafka()).batch_size(400)).await,
                    aggregates as u64
                )
            })
            .await,
        );
    }
    costs
}

#[tokio::test]
async fn neither_an_aggregates_history_nor_the_pending_rows_take_a_scan() {
    let rig = Rig::<Postgres>::new().await;
    rig.run("migrate --keep-history").await.exits(0);
    fill(&rig, &rig.topic, 10_000).await;
    drain(rig.relay()).await;
    rig.db
        .execute("SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', '1', sequenced => false)")
        .await;
    for upkeep in ["SELECT", "ANALYZE"] {
        rig.db.execute(upkeep).await;
        let read = reads_of(&rig, "order_outbox", async |outbox, pool| {
            let order = Filter::default().aggregate("order", "7");
            assert_eq!(outbox.admin().list(&order).await.unwrap().len(), 2);
            assert_eq!(outbox.admin().replay(&order).await.unwrap().count(), 1);
            let pending =
                sqlx::query("SELECT payload FROM order_outbox_events WHERE published_at IS NULL");
            assert_eq!(pending.fetch_all(&pool).await.unwrap().len(), 1);
        });
        let read = read.await;
        assert!((1..100).contains(&read), "{upkeep}: {read}");
        // With the sent rows in the plan, their cost would depend on the order of its joins.
        let plan = "EXPLAIN SELECT payload FROM order_outbox_events WHERE published_at IS NULL";
        let plan = rig.db.texts(plan).await.join("\n");
        assert!(!plan.contains("order_outbox_checkpoints"), "{plan}");
    }
}

#[tokio::test]
async fn the_view_finds_the_pending_rows_without_a_scan_on_mysql() {
    let rig = Rig::<MySql>::new().await;
    rig.write_many(3000, 7).await;
    drain(rig.relay()).await;
    rig.write("a").await;
    let mut connection = rig.db.pool.acquire().await.unwrap();
    let mut reads = Vec::new();
    for _ in 0..2 {
        let status: Vec<(String, String)> =
            sqlx::query_as("SHOW SESSION STATUS LIKE 'Handler_read%'")
                .fetch_all(&mut *connection)
                .await
                .unwrap();
        reads.push(
            status
                .iter()
                .map(|(_, count)| count.parse::<u64>().unwrap())
                .sum::<u64>(),
        );
        let pending =
            sqlx::query("SELECT payload FROM order_outbox_events WHERE published_at IS NULL");
        assert_eq!(pending.fetch_all(&mut *connection).await.unwrap().len(), 1);
    }
    assert!(reads[1] - reads[0] < 1000, "{reads:?}");
}

#[tokio::test]
async fn the_view_finds_the_pending_rows_without_a_scan_on_sqlite() {
    let rig = Rig::<Sqlite>::new().await;
    let explain = sqlx::query_as(
        "EXPLAIN QUERY PLAN SELECT payload FROM order_outbox_events WHERE published_at IS NULL",
    );
    let plan: Vec<(i64, i64, i64, String)> = explain.fetch_all(&rig.db.pool).await.unwrap();
    let of_rows = Vec::from_iter(
        plan.iter()
            .filter(|step| step.3.split(' ').nth(1) == Some("e")),
    );
    assert!(
        of_rows.len() >= 2 && of_rows.iter().all(|step| step.3.starts_with("SEARCH")),
        "{plan:?}"
    );
}

#[tokio::test]
async fn retry_and_a_relay_do_not_deadlock_on_mysql() {
    let rig = Rig::<MySql>::on(Broker::main(), 1, &[]).await;
    rig.write_to(
        "not a topic",
        (0..3000).map(|n| noted(&n.to_string(), "")).collect(),
    )
    .await;
    let relay = rig.relay().spawn();
    eventually("the blocks", async || {
        rig.status().await.blocked_count == 3000
    })
    .await;
    for _ in 0..30 {
        assert_eq!(rig.outbox.admin().retry(None).await.unwrap(), 3000);
        assert_eq!(relay.health().problem(), None);
    }
}

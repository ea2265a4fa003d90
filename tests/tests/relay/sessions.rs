//! What writers set in their sessions does not lead the relay astray.

use std::sync::atomic::Ordering;

use outbox_runtime::Outbox;
use outbox_tests::{Backend, Broker, Server, TestDb, eventually, on_each_server};
use sqlx::Postgres;
use sqlx::pool::PoolOptions;

use crate::relay::rig::{Rig, drain, noted};

on_each_server!(
    read_only_sessions_are_dropped,
    a_relay_keeps_to_its_table_and_its_times_on_connections_that_writers_have_changed,
);

#[tokio::test]
async fn a_tenants_copy_of_the_outbox_is_reported_until_it_has_a_relay() {
    let rig = Rig::<Postgres>::new().await;
    let tenant = Outbox::new("order", rig.db.pool.clone())
        .unwrap()
        .schema("tenant")
        .unwrap();
    tenant.migrate().await.unwrap();
    let _relay = rig.relay().spawn();
    rig.run("doctor").await.exits(0);

    let mut tx = rig.db.begin().await;
    Postgres::run(&mut tx, "SET LOCAL search_path = tenant, public")
        .await
        .unwrap();
    rig.stage(&mut tx, &rig.topic, vec![noted("a", "")]).await;
    tx.commit().await.unwrap();
    for doctor in ["doctor", "doctor --schema tenant"] {
        assert!(
            rig.run(doctor)
                .await
                .exits(1)
                .stdout
                .contains("no relay: tenant.order_outbox")
        );
    }
    assert_eq!(drain(tenant.relay(rig.broker.kafka())).await, 1);
    rig.run("doctor").await.exits(0);
}

async fn a_relay_keeps_to_its_table_and_its_times_on_connections_that_writers_have_changed<
    DB: Server,
>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    // On MySQL a schema is a database, which this removes.
    let other = TestDb::<DB>::new().await;
    let tenant = other.name();
    Outbox::new("order", rig.db.pool.clone())
        .unwrap()
        .schema(&tenant)
        .unwrap()
        .migrate()
        .await
        .unwrap();
    let change = match DB::NAME {
        "MySQL" => {
            format!("USE {tenant}; SET time_zone = '-00:44', sql_mode = 'ANSI', NAMES latin1")
        }
        _ => format!(
            "SET search_path = {tenant}; SET DateStyle = German; SET TIME ZONE 'Africa/Monrovia'"
        ),
    };
    let pool = PoolOptions::<DB>::new().after_release(move |connection, _| {
        let change = change.clone();
        Box::pin(async move { DB::run(connection, &change).await.map(|()| true) })
    });
    let pool = pool.connect_lazy(&rig.db.url).unwrap();
    let _relay = Outbox::new("order", pool)
        .unwrap()
        .relay(rig.broker.kafka())
        .spawn();
    let time = "1960-01-02T03:04:05.678Z";
    let event = noted("a", "").occurred_at(time.parse::<chrono::DateTime<chrono::Utc>>().unwrap());
    rig.write_to(&rig.topic, vec![event]).await;
    assert_eq!(
        rig.broker.wait_for(&rig.topic, 1).await[0].json()["occurredAt"],
        time
    );
    rig.all_published().await;
}

async fn read_only_sessions_are_dropped<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let (pool, demoted) = rig.db.demotable_pool().await;
    let relay = Outbox::new("order", pool)
        .unwrap()
        .relay(rig.broker.kafka())
        .spawn();
    rig.write("a").await;
    rig.all_published().await;
    demoted.store(true, Ordering::SeqCst);
    eventually("the cause", async || {
        relay.health().problem().is_some_and(|problem| {
            problem
                .to_lowercase()
                .replace(' ', "-")
                .contains("read-only")
        })
    })
    .await;
    demoted.store(false, Ordering::SeqCst);
    rig.write("a").await;
    rig.all_published().await;
    rig.assert_in_order(2).await;
}

#[tokio::test]
async fn doctor_names_read_only_sessions() {
    let rig = Rig::<Postgres>::new().await;
    let name = rig.db.name();
    let alter = format!("ALTER DATABASE {name} SET default_transaction_read_only = on");
    rig.db.execute(&alter).await;
    assert!(
        rig.run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("sessions are read-only")
    );
}

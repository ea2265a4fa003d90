//! What writers set in their sessions does not lead the relay astray.

use outbox_runtime::Outbox;
use outbox_tests::{Backend, Broker, eventually};
use sqlx::postgres::PgPoolOptions;
use sqlx::{Executor, Postgres};

use crate::rig::{Rig, drain, noted};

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

#[tokio::test]
async fn a_relay_keeps_to_its_table_and_its_times_on_connections_that_writers_have_changed() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, &[]).await;
    Outbox::new("order", rig.db.pool.clone())
        .unwrap()
        .schema("tenant")
        .unwrap()
        .migrate()
        .await
        .unwrap();
    let pool = PgPoolOptions::new().after_release(|connection, _| {
        Box::pin(async { connection.execute("SET search_path = tenant; SET DateStyle = German; SET TIME ZONE 'Africa/Monrovia'").await.map(|_| true) })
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

#[tokio::test]
async fn read_only_sessions_are_dropped_and_doctor_names_them() {
    let rig = Rig::<Postgres>::new().await;
    let pool = sqlx::PgPool::connect(&format!("{}?application_name=victim", rig.db.url))
        .await
        .unwrap();
    let relay = Outbox::new("order", pool)
        .unwrap()
        .relay(rig.broker.kafka())
        .spawn();
    rig.write("a").await;
    rig.all_published().await;
    rig.db.set_read_only(true).await;
    eventually("the cause", async || {
        relay
            .health()
            .problem()
            .is_some_and(|problem| problem.contains("read-only"))
    })
    .await;
    assert!(
        rig.run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("sessions are read-only")
    );
    rig.db.set_read_only(false).await;
    rig.db
        .execute(&format!(
            "BEGIN READ WRITE; SELECT order_outbox_publish('{}', 'order', 'a', 'T', '1'); COMMIT",
            rig.topic
        ))
        .await;
    rig.all_published().await;
    rig.assert_in_order(2).await;
}

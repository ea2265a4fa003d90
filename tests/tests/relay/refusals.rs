use std::sync::mpsc;

use outbox_tests::{Backend, Broker, Server, eventually, on_each_database, on_each_server, unique};
use sqlx::Postgres;

use crate::relay::rig::{Rig, drain, noise, noted};

on_each_database!(
    a_record_too_large_in_a_new_producers_first_batch_blocks_only_its_aggregate,
    a_missing_topic_blocks_only_its_aggregates_and_heals_by_itself,
    a_damaged_row_blocks_only_its_aggregate,
);

on_each_server!(
    after_a_fatal_error_mid_batch_a_new_producer_resends_what_was_unconfirmed,
    a_record_that_the_producer_itself_refuses_is_not_overtaken,
    rows_behind_a_block_are_set_aside_and_starve_nobody,
    a_blocked_aggregate_holds_up_no_other_that_shares_its_key,
);

const SMALL_TOPIC: &[(&str, &str)] = &[("max.message.bytes", "2048")];

async fn a_record_too_large_in_a_new_producers_first_batch_blocks_only_its_aggregate<
    DB: Backend,
>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, SMALL_TOPIC).await;
    let large = rig
        .write_to(&rig.topic, vec![noted("a", &noise(10_000))])
        .await[0];
    rig.write("a b a b").await;
    // Each record is a batch of its own, so only the relay can keep the later ones back.
    let kafka = rig.broker.kafka().set("batch.num.messages", "1").unwrap();
    let (failed, failures) = mpsc::channel();
    let relay = rig.outbox.relay(kafka).on_failure(move |failure| {
        let (kind, id) = (failure.aggregate_type, failure.aggregate_id);
        let _ = failed.send(format!(
            "{} {kind} {id} {} {}",
            failure.event_type, failure.blocked, failure.error
        ));
        panic!("a hook's panic does no harm");
    });
    let _relay = relay.spawn();

    let blocked = rig.blocked_with(3).await;
    assert_eq!(
        (blocked.aggregate_id.as_str(), blocked.event_id),
        ("a", large.to_string())
    );
    assert!(
        blocked.attempts > 0 && blocked.error.contains("max.message.bytes"),
        "{}",
        blocked.error
    );
    assert_eq!(
        failures.try_recv().unwrap(),
        format!("Noted order a true {}", blocked.error)
    );
    rig.write("a b").await;
    rig.blocked_with(4).await;
    assert_eq!(rig.sent().await, "b1 b2 b3");

    rig.broker
        .configure(&rig.topic, "max.message.bytes", "100000")
        .await;
    rig.outbox.admin().retry(None).await.unwrap();
    rig.all_published().await;
    assert_eq!(rig.sent().await, "b1 b2 b3 a1 a2 a3 a4");
}

/// With the gapless guarantee, each refusal is a fatal error of the idempotent producer.
async fn after_a_fatal_error_mid_batch_a_new_producer_resends_what_was_unconfirmed<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 2, &[("max.message.bytes", "20000")]).await;
    for bad in ["x", "y", "z"] {
        rig.write_many(600, 6).await;
        rig.write_to(&rig.topic, vec![noted(bad, &noise(40_000)), noted(bad, "")])
            .await;
    }
    rig.write_many(600, 6).await;
    let kafka = rig.broker.kafka().set("batch.num.messages", "20").unwrap();
    assert_eq!(drain(rig.outbox.relay(kafka)).await, 2400);
    rig.assert_in_order(2400).await;
    let status = rig.status().await;
    let blocked = status
        .blocked
        .iter()
        .map(|each| (each.aggregate_id.as_str(), each.attempts));
    let mut blocked: Vec<_> = blocked.collect();
    blocked.sort_unstable();
    assert_eq!(
        blocked,
        [("x", 1), ("y", 1), ("z", 1)],
        "only a record refused alone is blamed"
    );
}

#[tokio::test]
async fn small_records_whose_batch_is_too_large_block_nothing() {
    let rig = Rig::<Postgres>::on(Broker::main(), 1, SMALL_TOPIC).await;
    rig.write_to(
        &rig.topic,
        (0..600)
            .map(|n| noted(&format!("k{}", n % 5), &noise(200)))
            .collect(),
    )
    .await;
    assert_eq!(drain(rig.relay()).await, 600);
    rig.assert_in_order(600).await;
}

async fn a_record_that_the_producer_itself_refuses_is_not_overtaken<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    let events = [("a", 0), ("a", 0), ("a", 5000), ("a", 0), ("b", 0)];
    rig.write_to(
        &rig.topic,
        events.map(|(key, bytes)| noted(key, &noise(bytes))).into(),
    )
    .await;
    let kafka = rig.broker.kafka().set("message.max.bytes", "2000").unwrap();
    drain(rig.outbox.relay(kafka)).await;
    assert_eq!(rig.blocked_with(2).await.attempts, 1);
    assert_eq!(rig.sent().await, "a1 a2 b1");
    assert_eq!(
        drain(rig.relay()).await,
        2,
        "a relay with a higher limit tries at once"
    );
    assert_eq!(rig.sent().await, "a1 a2 b1 a3 a4");
}

async fn a_blocked_aggregate_holds_up_no_other_that_shares_its_key<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, SMALL_TOPIC).await;
    for (aggregate, bytes) in [("1", 10_000), ("1", 0), ("2", 0)] {
        let (topic, text) = (&rig.topic, noise(bytes));
        let arguments = format!("'{topic}', 'order', '{aggregate}', 'T', '\"{text}\"'");
        let publish = DB::publish_statement("order_outbox", &arguments, "'c'");
        rig.db.execute(&publish).await;
    }
    assert_eq!(drain(rig.relay()).await, 1);
    assert_eq!(
        rig.broker.read(&rig.topic).await[0].json()["aggregateId"],
        "2"
    );
}

async fn a_missing_topic_blocks_only_its_aggregates_and_heals_by_itself<DB: Backend>() {
    let (rig, missing) = (
        Rig::<DB>::on(Broker::private(), 1, &[]).await,
        unique("missing"),
    );
    rig.write("a").await;
    rig.write_to(&missing, vec![noted("a", "")]).await;
    rig.write("a b").await;
    let _relay = rig.relay().spawn();

    let blocked = rig.blocked_with(2).await;
    assert_eq!(
        blocked.error,
        format!("topic `{missing}` does not exist; create it")
    );
    assert_eq!(blocked.attempts, 0);
    assert_eq!(rig.sent().await, "a1 b1");
    assert!(rig.run("status").await.exits(1).stdout.contains(&missing));

    rig.broker.create(&missing, 1, &[]).await;
    rig.all_published().await;
    assert_eq!(rig.sent().await, "a1 b1 a3");
    assert_eq!(rig.broker.read(&missing).await.len(), 1);
}

#[tokio::test]
async fn a_topic_deleted_under_a_running_relay_blocks_until_it_is_back() {
    let rig = Rig::<Postgres>::on(Broker::private(), 3, &[]).await;
    let _relay = rig.relay().spawn();
    rig.write("old").await;
    rig.all_published().await;
    rig.broker.delete(&rig.topic).await;
    let gone = async || rig.broker.read(&rig.topic).await.is_empty();
    eventually("the topic to go", gone).await;
    rig.write("a a").await;
    assert_eq!(rig.blocked_with(2).await.attempts, 0);
    rig.broker.create(&rig.topic, 1, &[]).await;
    rig.all_published().await;
    assert_eq!(rig.sent().await, "a1 a2");
}

async fn rows_behind_a_block_are_set_aside_and_starve_nobody<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, SMALL_TOPIC).await;
    rig.write_to(&rig.topic, vec![noted("k0", &noise(10_000))])
        .await;
    rig.write_many(2100, 1).await;
    rig.write("b").await;
    assert_eq!(drain(rig.relay().batch_size(100)).await, 1);
    assert_eq!(
        rig.db.count("order_outbox_exceptions WHERE held").await,
        2101
    );

    // An operator may well remove the culprit with SQL.
    rig.db
        .execute("DELETE FROM order_outbox WHERE position = 1")
        .await;
    assert_eq!(drain(rig.relay()).await, 2100);
    rig.all_published().await;
}

async fn a_damaged_row_blocks_only_its_aggregate<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write("a b c d a").await;
    let (lax, never) = match DB::NAME {
        "MySQL" => ("IGNORE", "0000-00-00"),
        _ => ("", "infinity"),
    };
    let damage = format!(
        "UPDATE {lax} order_outbox SET occurred_at = '{never}' WHERE position = 1;
        UPDATE order_outbox SET headers = 'x' WHERE position = 2;
        UPDATE order_outbox SET topic = 'no spaces' WHERE position = 3"
    );
    rig.db.execute(&damage).await;
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "d1");
    let mut blocked = rig.status().await.blocked;
    blocked.sort_by(|one, other| one.aggregate_id.cmp(&other.aggregate_id));
    assert_eq!(blocked.len(), 3);
    for (blocked, cause) in blocked
        .iter()
        .zip(["`occurred_at`", "`headers`", "no spaces"])
    {
        assert!(blocked.error.contains(cause), "{}", blocked.error);
    }
}

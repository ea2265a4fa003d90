use outbox_tests::{Backend, Broker, on_each_database};
use serde_json::{Value, json};

use crate::relay::rig::Rig;

on_each_database!(audit_passes_a_clean_run_and_catches_a_loss_a_reordering_and_a_repeat);

async fn audit_passes_a_clean_run_and_catches_a_loss_a_reordering_and_a_repeat<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(1500, 7).await;
    rig.run("relay --until-empty").await.exits(0);
    rig.write("pending").await;
    let clean = rig.run("audit").await.exits(0).stdout;
    assert!(
        clean.starts_with("1500 events checked: 0 missing, 0 out of order, 0 repeated"),
        "{clean}"
    );

    let findings = async |picks: &str, code| -> Value {
        let audit = rig
            .run(&format!("audit --format json {picks}"))
            .await
            .exits(code)
            .json();
        let findings = audit["findings"].as_array().unwrap().iter();
        findings
            .map(|found| json!([found["fault"], found["event_id"]]))
            .collect()
    };
    let mark = async |id| {
        rig.db
            .pretend_sent(&format!("id = {}", DB::id_literal(id)), chrono::Utc::now())
            .await
    };

    let repeated = rig.write("repeated").await[0];
    let lost = rig.write("lost lost").await[0];
    let swapped = rig.write("swapped swapped").await;
    mark(lost).await;
    mark(swapped[0]).await;
    rig.run("relay --until-empty").await.exits(0);
    let again = [swapped[0], repeated].map(DB::id_literal).join(", ");
    rig.db.execute(&format!("UPDATE order_outbox_exceptions SET sent_at = NULL WHERE position IN (SELECT position FROM order_outbox WHERE id IN ({again}))")).await;
    rig.run("relay --until-empty").await.exits(0);

    let all = json!([
        ["repeated", repeated],
        ["missing", lost],
        ["out_of_order", swapped[1]]
    ]);
    assert_eq!(findings("--since 1h", 1).await, all);
    assert_eq!(
        findings("--aggregate order repeated", 0).await,
        json!([all[0]])
    );
    assert_eq!(
        findings("--aggregate order swapped", 1).await,
        json!([all[2]])
    );
}

#[tokio::test]
async fn an_event_past_the_topics_retention_is_not_called_missing() {
    let rig = Rig::<sqlx::Postgres>::on(Broker::main(), 1, &[("retention.ms", "3600000")]).await;
    rig.write("old").await;
    rig.db
        .pretend_sent("true", chrono::Utc::now() - chrono::TimeDelta::hours(2))
        .await;
    let audit = rig.run("audit --format json").await.exits(0).json();
    assert_eq!(
        audit,
        json!({"checked": 1, "expired": 1, "repeated": 0, "findings": []})
    );
    rig.broker.delete(&rig.topic).await;
    outbox_tests::eventually("the loss to show", async || {
        rig.run("audit").await.code == 1
    })
    .await;
}

#[tokio::test]
async fn repeats_are_counted_and_only_the_first_are_listed() {
    let rig = Rig::<sqlx::Sqlite>::new().await;
    rig.write_many(300, 7).await;
    for command in [
        "relay --until-empty",
        "replay --since 1h --yes",
        "relay --until-empty",
    ] {
        rig.run(command).await.exits(0);
    }
    let audit = rig.run("audit --format json").await.exits(0).json();
    assert_eq!(
        (
            &audit["repeated"],
            audit["findings"].as_array().unwrap().len()
        ),
        (&json!(300), 100)
    );
}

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
    let mark = async |id, time: &str| {
        let change = format!("published_at = {time}");
        rig.db
            .execute(&DB::update_events("order_outbox", &change, &[id]))
            .await;
    };

    let repeated = rig.write("repeated").await[0];
    let lost = rig.write("lost lost").await[0];
    let swapped = rig.write("swapped swapped").await;
    mark(lost, "created_at").await;
    mark(swapped[0], "created_at").await;
    rig.run("relay --until-empty").await.exits(0);
    mark(swapped[0], "NULL").await;
    mark(repeated, "NULL").await;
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
        .execute("UPDATE order_outbox SET published_at = now() - interval '2 hours'")
        .await;
    let audit = rig.run("audit --format json").await.exits(0).json();
    assert_eq!(audit, json!({"checked": 1, "expired": 1, "findings": []}));
    rig.broker.delete(&rig.topic).await;
    outbox_tests::eventually("the loss to show", async || {
        rig.run("audit").await.code == 1
    })
    .await;
}

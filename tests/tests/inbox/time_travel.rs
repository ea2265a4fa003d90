//! The consumer's database goes back in time.

use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::record;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, eventually, on_each_database};
use std::time::Duration;

on_each_database!(
    a_database_that_is_restored_gets_its_events_again_once,
    what_an_earlier_format_may_have_forgotten_waits_for_an_operator,
    seek_moves_a_running_consumer_either_way,
);

async fn a_database_that_is_restored_gets_its_events_again_once<DB: Backend>() {
    noted_on!("restore.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let inbox = rig.bare().on(record::<DB, Noted>);
    let before_the_first_run = rig.db.back_up().await;
    let running = rig.start(inbox.clone());
    rig.send(0..40).await;
    rig.expect_events(0..40).await;
    let backup = rig.db.back_up().await;
    rig.send(40..140).await;
    rig.expect_events(0..140).await;

    // Under the running inbox: first with nothing new to show it, and then with new events.
    DB::restore(&rig.db, backup.path()).await;
    rig.expect_events(0..140).await;
    tokio::join!(DB::restore(&rig.db, backup.path()), rig.send(140..180));
    rig.expect_events(0..180).await;
    running.stop().await;

    for backup in [backup, before_the_first_run] {
        DB::restore(&rig.db, backup.path()).await;
        let running = rig.start(inbox.clone());
        rig.expect_events(0..180).await;
        running.stop().await;
    }
    rig.expect_events(0..180).await;
    rig.command("status").await.exits(0);
}

async fn what_an_earlier_format_may_have_forgotten_waits_for_an_operator<DB: Backend>() {
    noted_on!("rollback.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let inbox = rig
        .bare()
        .on(record::<DB, Noted>)
        .remember_ids(Duration::ZERO);
    let running = rig.start(inbox.clone());
    rig.send(0..4).await;
    rig.expect_events(0..4).await;
    running.stop().await;

    // As the migration leaves it, if the earlier release ran until after these were sent.
    rig.send(2..6).await;
    let now = DB::time_literal(chrono::Utc::now() + Duration::from_millis(1));
    rig.db
        .execute(&format!(
            "UPDATE billing_inbox_topics SET forgot_at = {now}"
        ))
        .await;
    let _running = rig.start(inbox.clone());
    eventually("the report", async || {
        inbox.admin().counts().await.unwrap() == [(State::Late, 1)]
    })
    .await;
    let status = rig.command("status").await.exits(1).stdout;
    assert!(status.contains("it may have been handled"), "{status}");

    rig.command("retry --state late --yes").await.exits(0);
    rig.expect_events(0..6).await;
    rig.send(6..7).await;
    rig.expect_events(0..7).await;
}

async fn seek_moves_a_running_consumer_either_way<DB: Backend>() {
    noted_on!("seek.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let seek = async |to: &str| {
        rig.command(&format!(
            "seek --topic {} --group {} --to {to}",
            rig.topic, rig.group
        ))
        .await
    };
    rig.send(0..10).await;
    assert!(
        seek("11 --yes")
            .await
            .exits(1)
            .stderr
            .contains("give 0 to 10")
    );
    assert!(
        seek("0 --partition 1")
            .await
            .exits(1)
            .stderr
            .contains("no partition 1")
    );
    assert!(seek("latest").await.exits(0).stdout.contains("add --yes"));
    seek("6 --yes").await.exits(0);
    let inbox = rig.bare().on(record::<DB, Noted>);
    let running = rig.start(inbox.clone());
    rig.expect_events(6..10).await;
    seek("3 --yes").await.exits(0);
    rig.expect_events(3..10).await;
    let is_read = async || {
        rig.db
            .count("billing_inbox_offsets WHERE next_offset = 10")
            .await
            == 1
    };
    eventually("the repeats to be read too", is_read).await;
    running.stop().await;

    rig.send(10..20).await;
    seek("latest --yes").await.exits(0);
    assert!(
        rig.command("skips")
            .await
            .stdout
            .contains("offsets 10 to 19")
    );
    let unnamed = rig
        .command(&format!("seek --topic {} --to 0", rig.topic))
        .await;
    assert!(unnamed.exits(1).stderr.contains(&rig.group));
    let _running = rig.start(inbox);
    rig.send(20..21).await;
    rig.expect_events((3..10).chain([20])).await;
}

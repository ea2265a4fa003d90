//! The producer's database goes back in time, or an operator takes back what was given up.

use outbox_runtime::Retention;
use outbox_runtime::admin::{Fault, Filter};
use outbox_tests::{Backend, Broker, on_each_database};
use std::time::Duration;

use crate::relay::rig::{Rig, drain};

on_each_database!(
    audit_reports_events_that_the_database_has_lost_and_numbers_used_twice,
    audit_takes_no_purged_event_and_none_of_another_service_for_lost,
    a_replay_leaves_discarded_events_alone,
);

async fn audit_reports_events_that_the_database_has_lost_and_numbers_used_twice<DB: Backend>() {
    for retention in [Retention::Forever, Retention::DeleteOnAck] {
        let rig = Rig::<DB>::new().await;
        let relay = || rig.relay().retention(retention).source("shop");
        rig.write("a b").await;
        drain(relay()).await;
        let backup = rig.db.back_up().await;
        let lost = rig.write("a c").await;
        drain(relay()).await;
        DB::restore(&rig.db, backup.path()).await;
        let again = rig.write("a").await;
        drain(rig.relay().retention(Retention::Forever).source("shop")).await;

        let audit = rig
            .outbox
            .admin()
            .audit(&rig.broker.kafka(), &Filter::default(), |_| {})
            .await
            .unwrap();
        let found = |fault, id| {
            audit
                .findings
                .iter()
                .any(|found| (found.fault, found.event_id) == (fault, id))
        };
        assert!(
            found(Fault::SequenceReused, again[0]) && found(Fault::NotInDatabase, lost[1]),
            "{audit:?}"
        );
        // With rows deleted at once, only the counters tell of a loss.
        let keeps_rows = retention == Retention::Forever;
        assert_eq!(
            (found(Fault::NotInDatabase, lost[0]), audit.findings.len()),
            (keeps_rows, 2 + usize::from(keeps_rows))
        );
        assert!(
            rig.run("audit")
                .await
                .exits(1)
                .stdout
                .contains("1 sequences that were used twice")
        );
    }
}

async fn audit_takes_no_purged_event_and_none_of_another_service_for_lost<DB: Backend>() {
    let (rig, other) = (Rig::<DB>::new().await, Rig::<DB>::new().await);
    rig.write("a b").await;
    drain(rig.relay()).await;
    let then = DB::time_literal("2001-01-01T00:00:00Z".parse().unwrap());
    rig.db
        .execute(&format!(
            "UPDATE order_outbox_checkpoints SET sent_at = {then}"
        ))
        .await;
    let purge = rig
        .outbox
        .admin()
        .purge(Duration::from_secs(60))
        .await
        .unwrap();
    assert_eq!(purge.run(|_| {}).await.unwrap(), 2);
    rig.write("a").await;
    drain(rig.relay()).await;
    other
        .write_to(
            &rig.topic,
            vec![
                crate::relay::rig::noted("a", ""),
                crate::relay::rig::noted("z", ""),
            ],
        )
        .await;
    drain(other.relay().source("other")).await;
    rig.run("audit").await.exits(0);
}

async fn a_replay_leaves_discarded_events_alone<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    let ids = rig.write("a b").await;
    let admin = rig.outbox.admin();
    admin
        .discard_without_placeholder(&ids[0].to_string())
        .await
        .unwrap();
    drain(rig.relay()).await;
    assert_eq!(
        admin
            .replay(&Filter::default())
            .await
            .unwrap()
            .run(|_| {})
            .await
            .unwrap(),
        1
    );
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "b1 b1");
}

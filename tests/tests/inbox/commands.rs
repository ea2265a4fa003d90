//! `outbox inbox`, through the binary.

use crate::inbox::events::{feed, order, placed};
use crate::inbox::rig::{Rig, states};
use outbox_runtime::HandlerError;
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, Output, TestDb, eventually, on_each_database, outbox, run};
use serde_json::json;
use std::time::Duration;

on_each_database!(
    an_operator_sees_what_is_held_and_fixes_it,
    migrate_makes_or_prints_the_tables_and_other_commands_ask_for_them,
);

async fn inbox(url: &str, arguments: &str) -> Output {
    run(outbox(url)
        .arg("inbox")
        .args(arguments.split(' '))
        .args(["--consumer", "billing"]))
    .await
}

async fn an_operator_sees_what_is_held_and_fixes_it<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let inbox = async |arguments: &str| inbox(&rig.db.url, arguments).await;
    assert!(inbox("status").await.exits(0).stdout.contains("stalled"));
    let refusing = rig.failing(|_, _| Err(HandlerError::permanent("no \u{1b}[31mcredit")));
    let [a, b, c] = ["a", "b", "c"].map(order);
    let events = [&a[0], &a[1], &b[0].clone().header("lane", "7"), &c[1]];
    feed(events)
        .deliver(&refusing.gap_window(Duration::ZERO))
        .await
        .unwrap();

    let counts = inbox("status --format json").await.exits(1).json();
    assert_eq!(
        json!([
            counts["dead"],
            counts["parked"],
            counts["stalled"],
            counts["late"]
        ]),
        json!([2, 1, 1, 0])
    );
    let list = inbox("list").await.exits(0).stdout;
    assert!(
        list.contains("waits for sequence 1 on inbox.order.placed"),
        "{list}"
    );
    assert!(
        list.contains("credit") && !list.contains('\u{1b}'),
        "{list}"
    );
    let ids = async |filter: &str| {
        let list = inbox(&format!("list --format json {filter}"))
            .await
            .exits(0)
            .json();
        list.as_array()
            .unwrap()
            .iter()
            .map(|held| held["id"].to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids("--state dead").await, ["1", "3"]);
    assert_eq!(ids("--aggregate a").await, ["1", "2"]);
    assert_eq!(ids("--after 2 --limit 1").await, ["3"]);
    let shown = inbox("show 3 --format json").await.exits(0).json();
    assert_eq!(
        json!([shown["value"], shown["headers"]]),
        json!([b[0].record.text(), [["lane", "7"]]])
    );
    assert!(
        inbox("show 3")
            .await
            .exits(0)
            .stdout
            .contains(b[0].record.text())
    );

    for (refused, why) in [
        ("show 99", "no event is held"),
        ("retry 2", "waits for an earlier"),
        ("skip-gap 2 --yes", "no missing event"),
    ] {
        assert!(
            inbox(refused).await.exits(1).stderr.contains(why),
            "{refused}"
        );
    }
    let before = rig.held().await;
    for plan in ["skip 1", "skip-gap 4"] {
        assert!(inbox(plan).await.exits(0).stdout.contains("add --yes"));
    }
    assert_eq!(states(&rig.held().await), states(&before));

    let _running = rig.start(rig.inbox());
    for fix in ["skip 1 --yes", "retry 3", "skip-gap 4 --yes"] {
        inbox(fix).await.exits(0);
    }
    rig.expect(&["a2", "b1", "c2"]).await;
    inbox("status").await.exits(0);
    let skips = inbox("skips").await.exits(0).stdout;
    assert!(
        skips.contains("event a1") && skips.contains("the gap before c2"),
        "{skips}"
    );

    // What was skipped is a repeat when it comes again; what was missing is late, and can be skipped.
    rig.send(&[placed("a"), placed("c")]).await;
    let late = rig.wait_until("c1", State::Late).await;
    inbox(&format!("skip {} --yes", late.id)).await.exits(0);
    eventually("nothing to be held", async || rig.held().await.is_empty()).await;
    assert_eq!(
        inbox("skips --format json").await.exits(0).json()[0]["event_id"],
        "c1"
    );
    assert_eq!(rig.effects().await.len(), 3);
}

async fn migrate_makes_or_prints_the_tables_and_other_commands_ask_for_them<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    assert!(
        inbox(&db.url, "list")
            .await
            .exits(2)
            .stderr
            .contains("outbox inbox migrate")
    );
    inbox(&db.url, "migrate").await.exits(0);
    inbox(&db.url, "list").await.exits(0);

    db.execute(
        &inbox(&db.url, "migrate --print --table other")
            .await
            .exits(0)
            .stdout,
    )
    .await;
    inbox(&db.url, "status --table other").await.exits(0);
    let unnamed = run(outbox(&db.url).args(["inbox", "status"])).await;
    assert!(unnamed.exits(2).stderr.contains("--consumer"));
}

//! Many held events at once, and the settings for dead letters.

use crate::inbox::events::{Event, PAID, PLACED, feed, history, order, placed};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Billing, Rig, record, states};
use outbox_runtime::inbox::{Filter, State};
use outbox_runtime::{HandlerError, Received};
use outbox_tests::{Backend, Server, eventually, on_each_database, on_each_server};
use serde_json::{Value, json};
use sqlx::Sqlite;
use std::time::Duration;

on_each_database!(
    each_filter_picks_its_events_and_nothing_changes_until_yes,
    dead_events_that_were_passed_are_retried_in_sequence,
    a_rebuild_is_refused_while_an_instance_runs_and_warns_of_expired_records,
);

on_each_server!(more_events_than_a_page_are_retried_with_progress);

async fn each_filter_picks_its_events_and_nothing_changes_until_yes<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let refusing = billing.failing(|id, _| match &id[..1] {
        "a" | "b" => Err(HandlerError::permanent(format!(
            "HTTP 404 for {id} at 100%"
        ))),
        _ => Err(HandlerError::permanent("no credit")),
    });
    let paid = history("c", [PAID]).remove(0);
    feed([&placed("a"), &placed("b"), &paid, &order("a")[1]])
        .deliver(&refusing)
        .await
        .unwrap();
    let json = async |arguments: &str| {
        billing
            .command(&format!("{arguments} --format json"))
            .await
            .exits(0)
            .json()
    };

    let groups = json("list --group-by error").await;
    let groups: Vec<Value> = groups
        .as_array()
        .unwrap()
        .iter()
        .map(|group| json!([group["events"], group["state"], group["error"]]))
        .collect();
    assert_eq!(
        groups,
        [
            json!([2, "dead", "HTTP 404 for * at 100%"]),
            json!([1, "dead", "no credit"]),
            json!([1, "parked", null])
        ]
    );
    assert!(
        billing
            .command("list --group-by error")
            .await
            .exits(0)
            .stdout
            .contains("HTTP 404 for *")
    );

    let before = billing.held().await;
    for (filter, to_retry, to_skip) in [
        ("--state dead", 3, 3),
        ("--state parked", 0, 1),
        ("--topic inbox.order.paid", 1, 2),
        ("--type Placed", 2, 2),
        ("--aggregate a", 1, 2),
        ("--since 1h", 3, 4),
        ("--since 2999-01-01", 0, 0),
        ("--until 1h", 0, 0),
        ("--error credit", 1, 1),
        ("--error %", 2, 2),
        ("--error 404 --aggregate b", 1, 1),
    ] {
        let counts = (
            json(&format!("retry {filter}")).await,
            json(&format!("skip {filter}")).await,
        );
        assert_eq!(
            json!([
                counts.0["matched"],
                counts.1["matched"],
                counts.1["changed"]
            ]),
            json!([to_retry, to_skip, 0]),
            "{filter}"
        );
    }
    let plan = billing.command("retry --state dead").await.exits(0).stdout;
    assert!(plan.contains("would retry 3 events; add --yes"), "{plan}");
    for unclear in ["skip --yes", "retry --yes", "retry 1 --state dead"] {
        billing.command(unclear).await.exits(2);
    }
    assert_eq!(states(&billing.held().await), states(&before));

    assert_eq!(json("skip --error credit --yes").await["changed"], 1);
    assert_eq!(json("retry --state dead --yes").await["changed"], 2);
    assert_eq!(
        states(&billing.held().await),
        [
            ("a1", State::Parked),
            ("b1", State::Parked),
            ("c1", State::Skipped),
            ("a2", State::Parked)
        ]
    );
    assert_eq!(json("skips").await[0]["event_id"], "c1");
}

async fn dead_events_that_were_passed_are_retried_in_sequence<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let lives = ["a", "b", "c", "d"].map(|order| history(order, [PLACED, PAID, PLACED, PAID]));
    let backwards: Vec<&Event> = lives.iter().flatten().rev().collect();
    let refusing = rig
        .failing(|_, _| Err(HandlerError::permanent("a bug")))
        .go_on_after_dead();
    let dead = feed(backwards).deliver(&refusing).await.unwrap();
    assert!(dead.len() == 16 && dead.iter().all(|held| held.passed));

    // The first of each fails once more, and the others must not overtake it.
    let flaky = rig.failing(|id, attempt| match id.ends_with('1') && attempt == 1 {
        true => Err(HandlerError::retry_after(
            Duration::from_millis(300),
            "busy",
        )),
        false => Ok(()),
    });
    let _running = rig.start(flaky.go_on_after_dead());
    for held in dead.iter().filter(|held| *held.event_id < *"c") {
        rig.bare().admin().retry(held.id).await.unwrap();
    }
    rig.command("retry --state dead --yes").await.exits(0);
    let expected: Vec<String> = "abcd"
        .chars()
        .flat_map(|order| (1..=4).map(move |n| format!("{order}{n}")))
        .collect();
    rig.expect(&Vec::from_iter(expected.iter().map(String::as_str)))
        .await;
}

async fn more_events_than_a_page_are_retried_with_progress<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let refusing = billing.failing(|_, _| Err(HandlerError::permanent("a bug")));
    feed([&placed("a")]).deliver(&refusing).await.unwrap();
    let columns = "position, aside, attempts, early_turn, received_at, topic, event_id,
        record_partition, record_offset, record_value, record_headers";
    // Of 10,500 events, the first 300 and the last 300 are dead. A page has 10,000.
    let copy = format!(
        "INSERT INTO billing_inbox (stream, state, {columns})
         WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 104)
         SELECT 's/t/' || high.n || '-' || low.n, CASE WHEN high.n BETWEEN 3 AND 101 THEN 'parked' ELSE 'dead' END,
             {columns}
         FROM billing_inbox, numbers AS high, numbers AS low
         WHERE low.n < 100 AND high.n + low.n > 0 ORDER BY high.n"
    );
    billing.db.execute(&copy).await;
    let (admin, mut progress) = (billing.bare().admin(), Vec::new());
    let repair = admin.retry_all(&Filter::default()).await.unwrap();
    admin.skip(7).await.unwrap();
    assert_eq!(
        (
            repair.count(),
            repair.run(|done| progress.push(done)).await.unwrap()
        ),
        (600, 599)
    );
    assert!(progress.len() > 2 && progress.is_sorted());
    assert_eq!(
        admin.counts().await.unwrap(),
        [(State::Parked, 10_499), (State::Skipped, 1)]
    );
}

async fn a_rebuild_is_refused_while_an_instance_runs_and_warns_of_expired_records<DB: Backend>() {
    noted_on!("rebuild.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let rebuild = async |flags: &str| {
        rig.command(&format!("rebuild --group {}{flags}", rig.group))
            .await
    };
    assert!(rebuild("").await.exits(1).stderr.contains("run it once"));
    rig.send(0..10).await;
    let inbox = rig.bare().on(record::<DB, Noted>);
    let running = rig.start(inbox.clone());
    rig.expect_events(0..10).await;
    assert!(
        rebuild(" --yes")
            .await
            .exits(1)
            .stderr
            .contains("is running")
    );
    running.stop().await;

    // An instance that starts after the plan was made stops it too.
    let plan = inbox.admin().rebuild(&rig.broker.kafka()).await.unwrap();
    let running = rig.start(inbox.clone());
    rig.send(10..12).await;
    rig.expect_events(0..12).await;
    assert!(
        plan.run()
            .await
            .unwrap_err()
            .to_string()
            .contains("is running")
    );
    running.stop().await;

    rig.broker.expire(rig.topic, 4).await;
    assert!(
        rig.command("rebuild")
            .await
            .exits(1)
            .stderr
            .contains(&rig.group)
    );
    let plan = rebuild(" --format json").await.exits(0);
    assert!(plan.stderr.contains("deleted the first 4 records"));
    assert_eq!(
        plan.json(),
        json!({"done": false, "topics": [{"topic": rig.topic, "records": 8, "expired": 4}]})
    );
    assert_eq!(rig.db.count("billing_inbox_seen").await, 6);
    rebuild(" --yes").await.exits(0);
    rig.db.execute("DELETE FROM effects").await;
    let _running = rig.start(inbox);
    rig.expect_events(4..12).await;
    rig.command("status").await.exits(0);
}

#[tokio::test]
async fn dead_letters_can_go_to_another_topic_or_nowhere() {
    noted_on!("letters.order.noted");
    let rig = OneTopic::<Sqlite>::of::<Noted>().await;
    let names = ["letters.order.noted.DLT", "letters.order.noted.dlq"];
    let _topics = rig.broker.reserve(&names, 1).await;
    let inbox = rig
        .bare()
        .on(async |_, _: Received<Noted>| Err(HandlerError::permanent("a bug")));
    for pattern in ["{topic}", "{topics}.DLT", ""] {
        let refusal = inbox
            .clone()
            .dead_letter_topic(pattern)
            .validate()
            .unwrap_err();
        assert!(
            refusal.to_string().contains("cannot send dead letters"),
            "{refusal}"
        );
    }
    for (n, inbox) in [
        inbox.clone().no_dead_letters(),
        inbox.dead_letter_topic("{topic}.DLT"),
    ]
    .into_iter()
    .enumerate()
    {
        rig.send(n..n + 1).await;
        let running = rig.start(inbox);
        rig.wait_until(&format!("e000{n}"), State::Dead).await;
        eventually("no letter to be due", async || {
            rig.held()
                .await
                .iter()
                .all(|held| !held.dead_letter_pending)
        })
        .await;
        running.stop().await;
    }
    let letters = rig.broker.read(names[0]).await;
    assert_eq!(
        Vec::from_iter(letters.iter().map(|letter| letter.key_text())),
        ["e0001"]
    );
    assert!(rig.broker.read(names[1]).await.is_empty());
}

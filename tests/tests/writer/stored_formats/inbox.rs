//! The inbox `billing` of format 2.

use outbox_tests::{Record, eventually, on_each_database, unique};
use serde_json::Value;

use super::dump::{Dump, Dumped, by_order, states, text, words};
use super::events::{PAID, PLACED, TOPICS, VIEWED, billing, cloud_event, paid};
use super::log::log;

on_each_database!(
    format_2_shows_what_it_holds_and_what_it_gave_up,
    format_2_reads_on_and_handles_each_held_event_once(flavor = "multi_thread"),
    format_2_knows_each_repeat_and_takes_nothing_else_for_one(flavor = "multi_thread"),
);

const HELD: [&str; 20] = [
    "dead1 dead",
    "dead2 parked",
    "dropped2 late",
    "early early",
    "excused2 parked",
    "halved1 parked",
    "late1 late",
    "outlived dead",
    "parked2 parked",
    "passed2 dead",
    "queued parked",
    "queued parked",
    "retrying1 retrying",
    "retrying2 parked",
    "reused1 late",
    "second dead",
    "stalled2 stalled",
    "unavailable1 retrying",
    "unreadable dead",
    "unwanted2 skipped",
];

/// The effects in the dump.
const HANDLED: &str = "applied1 bare@ counted1 counted3 discarded2 dropped1 forked1 forked1 joined2
    jumped1 jumped3 late2 lengthy@/eu lengthy@/us mixed@/eu mixed@ outlived@/eu passed1 passed3
    restored1 restored1000002 reused1 second@/eu shared@/eu shared@/us skipped2 twins1v2 viewed@orderv2";

/// These need no operator: two held events that are due, and a record beyond the stored offset.
const DUE: &str = "excused2 unavailable1 unread1";

/// Those in the dump, and then these.
fn effects(since: &[&str]) -> Vec<String> {
    by_order(words(&format!("{HANDLED} {}", since.join(" "))))
}

async fn until_due_is_handled<DB: Dumped>(dump: &Dump<DB>) {
    eventually("what is due to be handled", async || {
        let effects = dump.effects().await;
        words(DUE).iter().all(|due| effects.contains(due))
    })
    .await;
}

async fn until_held<DB: Dumped>(dump: &Dump<DB>, only: &[&str]) {
    let what = format!("only {only:?} to be held");
    eventually(&what, async || states(&dump.held().await) == only).await;
}

async fn format_2_shows_what_it_holds_and_what_it_gave_up<DB: Dumped>() {
    let dump = Dump::<DB>::open(2, &[]).await;
    dump.billing("migrate").await.exits(0);
    assert_eq!(states(&dump.held().await), HELD);
    let refused = "list --error unknown --format json";
    let refused = dump.billing(refused).await.exits(0).json();
    assert_eq!(refused.as_array().unwrap().len(), 4, "{refused}");

    let status = dump.billing("status --format json").await.exits(1).json();
    let unread = rows(
        &status["unread"],
        &["topic", "cause", "first_offset", "end_offset"],
    );
    assert_eq!(unread, ["stored.order.viewed expired 1 2"]);
    let unhandled = rows(&status["unhandled"], &["topic", "event_type", "count"]);
    assert_eq!(unhandled, ["stored.order.viewed Amended 1"]);

    let skips = dump.billing("skips --format json").await.exits(0).json();
    let skips = skips.as_array().unwrap();
    for (said, by, gap) in [
        ("counted", "window", true),
        ("joined", "join", true),
        ("jumped", "operator", true),
        ("late", "operator", true),
        ("skipped", "operator", false),
        ("sourceless", "operator", false),
        ("unwanted", "operator", false),
        ("a seek over offsets 1 to 1", "operator", true),
    ] {
        let is_it = |skip: &&Value| {
            text(&skip["stream"]).ends_with(said) || text(&skip["detail"]).starts_with(said)
        };
        let skip = skips.iter().find(is_it).expect(said);
        assert!(skip["by"] == by && skip["gap"] == gap, "{skip}");
    }
    assert_eq!(skips.len(), 8);
}

/// These fields of each object in a list, sorted.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |object: &Value| Vec::from_iter(fields.iter().map(|field| text(&object[field])));
    let rows = list.as_array().unwrap().iter().map(row);
    let mut rows = Vec::from_iter(rows.map(|row| row.join(" ")));
    rows.sort();
    rows
}

async fn format_2_reads_on_and_handles_each_held_event_once<DB: Dumped>() {
    let letters = [PLACED, PAID].map(|topic| format!("{topic}.dlq"));
    let topics = [&TOPICS[..], &[&letters[0], &letters[1]]].concat();
    let (dump, mut log) = (Dump::<DB>::open(2, &topics).await, log::<DB>(2));
    dump.put_back(&log).await;
    let outbox = dump.db.outbox("order").await;
    // The stored offsets are this group's. Without them, `expired` and `sought` would be handled.
    let group = format!("stored-{}", DB::FILE);
    let inbox = billing(&dump.db).await.group(&group);
    let work = async {
        until_due_is_handled(&dump).await;
        let letter = dump.broker.wait_for(&dump.topic(&letters[1]), 1).await;
        assert_eq!(letter[0].key_text(), "passed");
        assert!(dump.read(&letters[0]).await.is_empty());
        assert_eq!(dump.effects().await, effects(&[DUE]));

        let held = dump.held().await;
        for name in words("dead1 dropped2 early late1 outlived passed2 retrying1 reused1 second") {
            dump.remedy("retry", &held, &name).await;
        }
        dump.remedy("skip --yes", &held, "unreadable").await;
        dump.remedy("skip-gap --yes", &held, "stalled2").await;

        // The producer sends what is missing, what is pending, and something new.
        for order in ["halved", "jumped", "parked", "unwanted"] {
            let replay = format!("replay --aggregate order {order} --yes");
            dump.order(&replay).await.exits(0);
        }
        dump.publish(&outbox, &paid("restored")).await;
        dump.order("retry").await.exits(0);
        dump.order("relay --until-empty").await.exits(0);

        // Its cursor has kept the number that it jumped over.
        until_held(&dump, &["jumped2 late"]).await;
        dump.remedy("retry", &dump.held().await, "jumped2").await;
        until_held(&dump, &[]).await;

        // What was held is now a repeat too. An unreadable record is known only by its offset.
        log.retain(|record| !["expired", "sought"].contains(&&*record.key));
        log.retain(|record| record.value != "not an event");
        dump.put_back(&log).await;
        dump.until_all_is_read(&group).await;
        until_held(&dump, &[]).await;
    };
    inbox.run(dump.kafka(), work).await.unwrap();

    let remedied = "dead1 dead2 dropped2 early@/eu halved1v2 jumped2 late1 outlived@/us
        parked1 parked2 passed2 queued@/eu queued@/us retrying1 retrying2 reused1 second@/us
        stalled2 unwanted1";
    let relayed = "abandoned2 applied2 blocked1 blocked2 glanced@orderv2 pending1v2 pending2
        pending3 restored1000003 twins2";
    assert_eq!(dump.effects().await, effects(&[DUE, remedied, relayed]));
    // It has known the log again, and so reports no more than before.
    let status = dump.billing("status --format json").await.exits(1).json();
    assert_eq!(rows(&status["unread"], &["cause"]), ["expired"]);
    dump.billing("acknowledge --yes").await.exits(0);
    dump.billing("status").await.exits(0);
}

async fn format_2_knows_each_repeat_and_takes_nothing_else_for_one<DB: Dumped>() {
    let dump = Dump::<DB>::open(2, &TOPICS).await;
    dump.put_back(&log::<DB>(2)).await;
    // An id that was stored with no source matches any. The others are new from a third source.
    let third = ["sourceless", "shared", "queued", "outlived", "second"];
    let third = third.map(|name| cloud_event(name, "/jp"));
    dump.broker.send(&dump.topic(VIEWED), third).await;
    dump.broker.send(&dump.topic(PAID), [counted_2()]).await;

    // A new group reads every record.
    let group = unique("stored");
    let inbox = billing(&dump.db).await.group(&group).no_dead_letters();
    let read = async {
        dump.until_all_is_read(&group).await;
        until_due_is_handled(&dump).await;
        // What is held behind this has no source in the table, so a copy is known only when its turn comes.
        dump.remedy("skip --yes", &dump.held().await, "unreadable")
            .await;
        let is_queued = async || dump.held().await.iter().any(|event| event.name == "queued");
        eventually("the queue to move", async || !is_queued().await).await;
    };
    inbox.run(dump.kafka(), read).await.unwrap();
    let new = "expired@/eu queued@/eu queued@/us queued@/jp shared@/jp sought@/euv2";
    assert_eq!(dump.effects().await, effects(&[DUE, new]));

    // Names alone, since what was parked has stalled by now.
    let held = Vec::from_iter(dump.held().await.into_iter().map(|event| event.name));
    let expected =
        "counted2 dead1 dead2 dropped2 early halved1 late1 outlived outlived parked2 passed2
        retrying1 retrying2 reused1 second second stalled2 unwanted2";
    assert_eq!(held, words(expected));
}

/// The event that a cursor jumped over, from a producer that sends no `previous`.
fn counted_2() -> Record {
    let mut event = cloud_event("counted", "/eu");
    let headers = [
        ("ce_id", "counted2"),
        ("ce_type", "Paid"),
        ("ce_sequence", "2"),
    ];
    event
        .headers
        .extend(headers.map(|(name, value)| (name.into(), value.into())));
    event
}

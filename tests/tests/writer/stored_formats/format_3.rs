//! Format 3, from its outboxes to its inbox's handlers.

use outbox_tests::{eventually, on_each_database, on_each_server};
use serde_json::Value;

use super::dump::{Dump, Dumped, by_order, states, words};
use super::events::{
    PAID, PLACED, PLACED_V2, TOPICS, VIEWED, billing, cloud_event, paid, with_every_option,
};
use super::existing::unblock_and_drain;
use super::history::{self, CREDITED};
use super::log::log;

on_each_database!(
    sends_what_is_pending_or_due_and_nothing_else,
    keeps_its_history_and_its_source,
    reads_on_and_handles_each_event_once(flavor = "multi_thread"),
);
on_each_server!(goes_on_with_an_existing_table);

/// Each table has stored a topic prefix, and takes the test's own only when told to.
async fn change_prefix<DB: Dumped>(dump: &Dump<DB>, table: &str) {
    let refused = dump.run(&format!("relay --until-empty {table}")).await;
    assert!(
        refused.stderr.contains("topic-prefix \"made."),
        "{refused:?}"
    );
    let configure = format!("configure {table} --topic-prefix {} --yes", dump.topic(""));
    dump.run(&configure).await.exits(0);
}

async fn sends_what_is_pending_or_due_and_nothing_else<DB: Dumped>() {
    let dump = Dump::<DB>::open(3, &TOPICS).await;
    let outbox = dump.db.outbox("order").await;
    change_prefix(&dump, "--service order").await;

    let status = dump.order("status --format json").await.exits(1).json();
    assert_eq!([&status["pending"], &status["held"]], [8, 2]);
    assert_eq!(status["blocked"][0]["aggregate_id"], "blocked");
    assert_eq!(dump.publish(&outbox, &paid("blocked")).await, 3);
    dump.order("retry").await.exits(0);
    dump.order("relay --until-empty").await.exits(0);

    for (topic, events) in [
        (PLACED, "blocked1 due1 overtaken1 pending1 replayed1"),
        (PLACED_V2, "due1 pending1"),
        (PAID, "applied2 blocked2 blocked3 erased2"),
        (VIEWED, ""),
    ] {
        assert_eq!(dump.sent(topic).await, words(events), "{topic}");
    }
    let erased = dump.first(PAID, "erased").await.json();
    assert_eq!(erased["payload"], Value::Null);
    assert_eq!(dump.first(PLACED_V2, "due").await.headers["region"], "eu");
    let with_options = dump.first(PAID, "applied").await;
    assert_eq!(with_options.headers["correlationId"], "basket 9");
    assert_eq!(with_options.json(), with_every_option("applied"));

    let mut tx = dump.db.begin().await;
    assert!(outbox.cancel(&mut tx, "later").await.unwrap());
    assert!(!outbox.cancel(&mut tx, "due").await.unwrap());
}

async fn keeps_its_history_and_its_source<DB: Dumped>() {
    let dump = Dump::<DB>::open(3, &history::TOPICS).await;
    let ledger = dump.db.outbox("ledger").await;
    change_prefix(&dump, "--service ledger").await;

    let lines = history::load(&dump, &ledger, "quiet").await;
    assert_eq!(lines, ["1", "2 EUR", "3"]);
    assert_eq!(history::drain(&dump, "quiet").await, [3]);
    let sent = dump.first(CREDITED, "quiet").await.json();
    assert_eq!(sent["source"], "eu.ledger");
}

async fn goes_on_with_an_existing_table<DB: Dumped>() {
    let dump = Dump::<DB>::open(3, &["uuid_events"]).await;
    let table = "--table uuid_events --layout v2 --route Placed=uuid_events";
    change_prefix(&dump, table).await;
    unblock_and_drain(&dump, "uuid_events", "--layout v2").await;
}

async fn reads_on_and_handles_each_event_once<DB: Dumped>() {
    let (dump, log) = (Dump::<DB>::open(3, &TOPICS).await, log::<DB>(3));
    dump.put_back(&log).await;
    change_prefix(&dump, "--service order").await;
    let group = format!("stored-3-{}", DB::FILE);
    let inbox = billing(&dump.db).await.group(&group).no_dead_letters();

    let held = dump.held().await;
    let expected = "dead1 dead, dead2 parked, forked1 late, parked2 parked, retrying1 retrying, unhandled late";
    assert_eq!(states(&held).join(", "), expected);
    let work = async {
        for name in words("dead1 forked1 retrying1") {
            dump.remedy("retry", &held, &name).await;
        }
        dump.order("replay --aggregate order parked --yes")
            .await
            .exits(0);
        dump.order("retry").await.exits(0);
        dump.order("relay --until-empty").await.exits(0);
        // All of these are repeats, but for the ids from another source.
        dump.put_back(&log).await;
        let namesakes = ["archived", "seen"].map(|name| cloud_event(name, "/us"));
        dump.broker.send(&dump.topic(VIEWED), namesakes).await;
        dump.until_all_is_read(&group).await;
        eventually("only the type with no handler to be held", async || {
            states(&dump.held().await) == ["unhandled late"]
        })
        .await;
    };
    inbox.run(dump.kafka(), work).await.unwrap();

    let before =
        "ahead1 applied1 archived@/eu forked1 replayed1 resent1 seen@/eu twins1v2 viewed@order";
    let since = "applied2 archived@/us blocked1 blocked2 dead1 dead2 due1v2 forked1 overtaken1
        parked1 parked2 pending1v2 retrying1 seen@/us unread@/eu";
    let expected = by_order(words(&format!("{before} {since}")));
    assert_eq!(dump.effects().await, expected);
}

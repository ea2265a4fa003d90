//! Format 1, from its outbox to its inbox's handlers. It had no MySQL.

use outbox_tests::{eventually, on_database, unique};

use super::dump::{Dump, Dumped, states, words};
use super::events::{PAID, PLACED, TOPICS, billing, paid, with_every_option};

on_database!(postgres, Postgres: opens_whole_and_drains);
on_database!(sqlite, Sqlite: opens_whole_and_drains);

async fn opens_whole_and_drains<DB: Dumped>() {
    let dump = Dump::<DB>::open(1, &TOPICS).await;
    let outbox = dump.db.outbox("order").await;
    let inbox = billing(&dump.db).await.group(unique("stored"));

    let status = dump.order("status --format json").await.exits(1).json();
    assert_eq!([&status["pending"], &status["held"]], [4, 2]);
    assert_eq!(status["blocked"][0]["aggregate_id"], "b");
    let held = dump.held().await;
    assert_eq!(states(&held), ["c2 parked", "d1 dead", "d2 parked"]);
    dump.remedy("retry", &held, "d1").await;
    dump.order("retry").await.exits(0);

    // The counter goes on where it was, and the cursor knows a repeat.
    assert_eq!(dump.publish(&outbox, &paid("a")).await, 3);
    let replay = dump.order("replay --aggregate order a --yes").await;
    replay.exits(0);
    let relay = dump.order("relay --until-empty --retention forever").await;
    relay.exits(0);
    assert_eq!(dump.sent(PLACED).await, words("a1 b1 c1"));
    assert_eq!(dump.sent(PAID).await, words("a2 a3 b2"));

    let drained = eventually("the dump to drain", async || {
        dump.effects().await.len() >= 9 && dump.held().await.is_empty()
    });
    inbox.run(dump.kafka(), drained).await.unwrap();
    assert_eq!(dump.effects().await, words("a1 a2 a3 b1 b2 c1 c2 d1 d2"));

    let with_options = dump.first(PAID, "a").await;
    assert_eq!(with_options.headers["region"], "eu");
    assert_eq!(with_options.json(), with_every_option("a"));
}

//! The outbox `order` of format 2.

use outbox_tests::on_each_database;
use serde_json::{Value, json};

use super::dump::{Dump, Dumped, by_order, text, words};
use super::events::{PAID, PLACED, PLACED_V2, TOPICS, VIEWED, VIEWED_V2, paid, with_every_option};

on_each_database!(format_2_sends_what_is_pending_and_nothing_else);

async fn format_2_sends_what_is_pending_and_nothing_else<DB: Dumped>() {
    let dump = Dump::<DB>::open(2, &TOPICS).await;
    let outbox = dump.db.outbox("order").await;

    let status = dump.order("status --format json").await.exits(1).json();
    assert_eq!([&status["pending"], &status["held"]], [12, 4]);
    let mut blocks = status["blocked"].as_array().unwrap().iter();
    let block = blocks.find(|block| block["aggregate_id"] == "blocked");
    assert!(text(&block.unwrap()["error"]).contains("too large"));

    for (order, next) in [("blocked", 3), ("restored", 1_000_003), ("stalled", 3)] {
        assert_eq!(dump.publish(&outbox, &paid(order)).await, next, "{order}");
    }
    dump.order("retry").await.exits(0);
    dump.order("relay --until-empty").await.exits(0);

    let expected = [
        (PLACED, "abandoned1 blocked1 pending1"),
        (PLACED_V2, "pending1"),
        (
            PAID,
            "abandoned2 applied2 blocked2 blocked3 pending2 pending3 restored1000003 stalled3 twins2",
        ),
        (VIEWED, "glanced"),
        (VIEWED_V2, "glanced"),
    ];
    for (topic, events) in expected {
        assert_eq!(dump.sent(topic).await, words(events), "{topic}");
    }
    let status = dump.order("status --format json").await.exits(0).json();
    assert_eq!(status["pending"], 0);
    let list = dump.order("list --state discarded --format json").await;
    let list = list.exits(0).json();
    let name = |event: &Value| text(&event["aggregate_id"]) + &text(&event["sequence"]);
    let discarded = by_order(list.as_array().unwrap().iter().map(name).collect());
    assert_eq!(discarded, words("abandoned1 discarded1 stalled1"));

    let placeholder = dump.first(PLACED, "abandoned").await.json();
    assert_eq!(placeholder["eventType"], "OutboxDiscarded");
    assert_eq!(placeholder["payload"], Value::Null);

    let restored = dump.first(PAID, "restored").await.json();
    assert_eq!(restored["previous"], json!({PLACED: 1, PAID: 1_000_002}));

    for (order, topics) in [
        ("pending", [PLACED, PLACED_V2]),
        ("glanced", [VIEWED, VIEWED_V2]),
    ] {
        let lower = dump.first(topics[0], order).await;
        let higher = dump.first(topics[1], order).await;
        assert_eq!(lower.json()["eventId"], higher.json()["eventId"]);
        assert_eq!(higher.json()["eventVersion"], 2);
        assert_eq!(
            lower.headers["outbox-twins"],
            higher.headers["outbox-twins"]
        );
    }

    let with_options = dump.first(PAID, "applied").await;
    assert_eq!(with_options.headers["region"], "eu");
    assert_eq!(with_options.headers["tracestate"], "shop=7");
    assert_eq!(with_options.json(), with_every_option("applied"));
}

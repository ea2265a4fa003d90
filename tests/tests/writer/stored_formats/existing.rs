//! Another program's tables, with the lease and the blocks that format 2 kept beside them.

use outbox_tests::on_each_server;

use super::dump::{Dump, Dumped, by_order, text, words};

on_each_server!(format_2_goes_on_with_an_existing_table);

const TABLES: [(&str, &str); 2] = [
    ("serial_events", "--layout v1 --discarded-status FAILED"),
    ("uuid_events", "--layout v2"),
];

async fn format_2_goes_on_with_an_existing_table<DB: Dumped>() {
    let dump = Dump::<DB>::open(2, &TABLES.map(|(table, _)| table)).await;
    let [serial, uuid] = TABLES.map(|(table, layout)| unblock_and_drain(&dump, table, layout));
    tokio::join!(serial, uuid);
}

/// Each table is sent to a topic of its own name.
pub async fn unblock_and_drain<DB: Dumped>(dump: &Dump<DB>, table: &str, layout: &str) {
    let run = async |command: &str| {
        let flags = format!("--table {table} {layout} --route Placed={table}");
        dump.run(&format!("{command} {flags}")).await
    };
    run("migrate").await.exits(0);

    let status = run("status --format json").await.exits(1).json();
    assert_eq!([&status["pending"], &status["blocked_count"]], [3, 1]);
    let block = &status["blocked"][0];
    assert_eq!(
        [&block["aggregate_id"], &block["event_type"]],
        ["blocked", "Amended"]
    );

    let retry = format!("retry {}", text(&block["event_id"]));
    run(&retry).await.exits(0);
    let relay = format!("relay --until-empty --route Amended={table}");
    run(&relay).await.exits(0);

    let records = dump.read(table).await.into_iter();
    let sent = records.map(|record| format!("{}{}", record.key_text(), record.text()));
    assert_eq!(by_order(sent.collect()), words("blocked2 blocked3 sent5"));
    let status = run("status --format json").await.exits(0).json();
    assert_eq!(status["pending"], 0);
}

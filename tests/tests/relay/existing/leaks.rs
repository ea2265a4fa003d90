//! The keys of another program's rows stay out of the log too.

use outbox_tests::{Server, assert_unseen, on_each_server, run};

use super::any_table::AnyTable;
use crate::relay::rig::file;

on_each_server!(a_marked_key_is_sent_listed_and_replayed_unseen);

const MARK: &str = "ada@example.org";

async fn a_marked_key_is_sent_listed_and_replayed_unseen<DB: Server>() {
    let table = AnyTable::<DB>::new(
        "CREATE TABLE events (id $serial PRIMARY KEY, aggregate_type varchar(99), aggregate_id varchar(99),
            event_type varchar(99), payload text, published_at $time NULL)",
    )
    .await;
    let rows = [MARK, "other"].map(|key| format!("'order', '{key}', 'Placed', '{key}'"));
    let into = "events (aggregate_type, aggregate_id, event_type, payload)";
    table.insert(into, rows).await;
    let settings = file(table.settings("events").await);

    for arguments in [
        "relay --until-empty",
        "list --aggregate order $mark",
        "list --aggregate customer $mark",
        "replay --aggregate order $mark --yes",
        "relay --until-empty",
    ] {
        let mut command = table.command(&arguments.replace("$mark", MARK));
        command.arg("--config").arg(settings.path());
        let said = run(command.env("RUST_LOG", "trace")).await.exits(0).stderr;
        assert!(said.contains("sqlx::query"), "{said}");
        assert_unseen(MARK, &said);
    }
    assert_eq!(table.sent().await, format!("{MARK} other {MARK}"));
}

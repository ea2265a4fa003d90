//! DDL commits by itself, so a migration can stop after any statement.

use outbox_runtime::{Inbox, Outbox};
use outbox_tests::{Server, eventually, unique};
use sqlx::MySql;

use crate::mysql::rig::{Db, placed, publish_unhindered, sql};

on_both_servers!(
    a_migration_that_stopped_after_any_statement_is_finished_by_the_next,
    writers_go_on_while_the_index_for_history_waits_for_an_open_one,
);

/// A statement starts in the first column, and so does the `END` of a procedure.
fn statements(script: &str) -> Vec<String> {
    let (mut all, mut statement) = (Vec::new(), String::new());
    for line in script.split_inclusive('\n') {
        statement += line;
        let within = statement.contains("\nBEGIN\n") && line != "END;\n";
        if line.ends_with(";\n") && !line.starts_with("--") && !within {
            all.push(std::mem::take(&mut statement));
        }
    }
    all
}

async fn a_migration_that_stopped_after_any_statement_is_finished_by_the_next(db: Db) {
    let both = |name: &str| {
        let outbox = Outbox::new(name, db.pool.clone()).unwrap().keep_history();
        (outbox, Inbox::new(name, db.pool.clone()).unwrap())
    };
    let name = unique("s");
    let (outbox, inbox) = both(&name);
    let steps = [outbox.migrations(), inbox.migrations()];
    let [of_outbox, of_inbox] =
        steps.map(|steps| Vec::from_iter(steps.iter().flat_map(|step| statements(&step.sql))));
    assert!(of_outbox.len() > 30 && of_inbox.len() > 15);
    for (all, is_outbox) in [(of_outbox, true), (of_inbox, false)] {
        for count in 1..all.len() {
            let own = unique("s");
            db.execute(&all[..count].concat().replace(&name, &own))
                .await;
            let (outbox, inbox) = both(&own);
            if is_outbox {
                outbox.migrate().await.expect(&all[count - 1]);
                publish_unhindered(&db, &outbox, placed("7")).await;
                assert_eq!(
                    db.count(&format!("{own}_outbox_relay WHERE keeps_history"))
                        .await,
                    1
                );
            } else {
                inbox.migrate().await.expect(&all[count - 1]);
            }
        }
        // As a tool does that starts a failed file anew.
        db.execute(&all.concat().repeat(2)).await;
    }
    publish_unhindered(&db, &outbox, placed("7")).await;
}

async fn writers_go_on_while_the_index_for_history_waits_for_an_open_one(db: Db) {
    let outbox = db.outbox("order").await;
    let mut open = db.begin().await;
    outbox.publish(&mut open, placed("open")).await.unwrap();
    let with_history = outbox.clone().keep_history();
    let others = async {
        // It sleeps between its attempts.
        eventually("the index to give way", async || {
            db.count(MySql::SLEEPING_SESSIONS).await > 0
        })
        .await;
        let mut tx = db.begin().await;
        sql(&mut tx, "SET lock_wait_timeout = 20").await.unwrap();
        outbox.publish(&mut tx, placed("other")).await.unwrap();
        tx.commit().await.unwrap();
        open.commit().await.unwrap();
    };
    tokio::join!(with_history.migrate(), others).0.unwrap();
    let indexed = "order_outbox FORCE INDEX (by_aggregate)";
    assert_eq!(db.count(indexed).await, 2);
}

#[tokio::test]
async fn the_procedures_that_a_default_dump_leaves_out_are_missed_and_made_again() {
    let (old, new) = (Db::new().await, Db::new().await);
    old.outbox("order").await;
    let dump = std::fs::File::open(old.back_up().await.path()).unwrap();
    outbox_tests::run(new.client("mysql").stdin(dump))
        .await
        .exits(0);
    let command = async |name: &str| {
        let mut command = outbox_tests::outbox(&new.url);
        command.env("KAFKA_BROKERS", outbox_tests::Broker::main().address);
        outbox_tests::run(command.args([name, "--service", "order"])).await
    };
    for name in ["doctor", "status"] {
        assert!(
            command(name)
                .await
                .exits(1)
                .stdout
                .contains("outbox migrate")
        );
    }
    command("migrate").await.exits(0);
    command("doctor").await.exits(0);
    new.execute("START TRANSACTION; CALL order_outbox_publish('a.b.c', 'order', '7', 'T', '1', NULL, @id); COMMIT").await;
    assert_eq!(new.count("order_outbox").await, 1);
}

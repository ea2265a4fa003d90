//! Handlers that fail: retries, dead events and dead letters.

use crate::inbox::events::{Order, PAID, PLACED, Placed, feed, order, placed, plain};
use crate::inbox::rig::{Billing, Outcome, Rig, id, record, states};
use chrono::{DateTime, TimeDelta, Utc};
use outbox_runtime::inbox::{Retry, State};
use outbox_runtime::{HandlerError, Received};
use outbox_tests::{Backend, Broker, Server, eventually, on_each_database, on_each_server};
use serde_json::json;
use sqlx::Postgres;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

on_each_database!(
    an_event_that_keeps_failing_dies_is_copied_and_holds_up_only_its_aggregate,
    the_schedule_survives_a_restart,
    each_kind_of_failure_is_rolled_back_and_recorded,
    a_payload_or_version_that_does_not_fit_is_dead_at_once,
    a_policy_lets_later_events_pass_a_dead_one,
);

on_each_server!(a_query_that_hangs_times_out_and_frees_its_locks);

/// MySQL checks every constraint at once, and goes on after a failed statement.
mod not_on_mysql {
    use super::{
        a_constraint_that_fails_at_commit_is_the_events_failure,
        a_handler_that_ignores_a_failed_statement_has_failed,
    };
    use outbox_tests::on_database;

    on_database!(postgres, Postgres: a_constraint_that_fails_at_commit_is_the_events_failure, a_handler_that_ignores_a_failed_statement_has_failed);
    on_database!(sqlite, Sqlite: a_constraint_that_fails_at_commit_is_the_events_failure, a_handler_that_ignores_a_failed_statement_has_failed);
}

const DLQ: &str = "inbox.order.placed.dlq";

fn refuse_a1(id: &str, _: u32) -> Outcome {
    if id == "a1" {
        Err(HandlerError::permanent("refused"))
    } else {
        Ok(())
    }
}

async fn an_event_that_keeps_failing_dies_is_copied_and_holds_up_only_its_aggregate<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let _letters = rig.broker.reserve(&[DLQ], 1).await;
    let (attempts, fixed) = (
        Arc::new(Mutex::new(Vec::new())),
        Arc::new(AtomicBool::new(false)),
    );
    let (noted, is_fixed) = (attempts.clone(), fixed.clone());
    let inbox = rig.failing(move |id, attempt| {
        if id != "a1" || is_fixed.load(Ordering::SeqCst) {
            return Ok(());
        }
        noted.lock().unwrap().push(attempt);
        Err(anyhow::anyhow!("no such account")
            .context("cannot bill")
            .into())
    });
    let [bad, paid, _] = order("a");
    let bad = bad
        .header("tenant", "t7")
        .header("error_message", "from an earlier death");
    rig.send([&bad, &paid, &placed("b")]).await;
    let _running = rig.start(inbox);

    let dead = rig.wait_until("a1", State::Dead).await;
    assert_eq!(*attempts.lock().unwrap(), [1, 2, 3, 4, 5, 6]);
    rig.wait_for_offsets(3).await;
    rig.expect(&["b1"]).await;
    let letter = rig.broker.wait_for(DLQ, 1).await.remove(0);
    assert_eq!(
        (&letter.key, &letter.value),
        (&bad.record.key, &bad.record.value)
    );
    assert_eq!(letter.headers["tenant"], "t7");
    assert_eq!(
        letter.headers["error_message"],
        "cannot bill: no such account"
    );
    assert_eq!(letter.headers["retry_count"], "5");
    assert_eq!(letter.headers["consumer_group"], rig.group);
    let failed_at: DateTime<Utc> = letter.headers["failed_at"].parse().unwrap();
    assert_eq!(
        failed_at.timestamp_millis(),
        dead.failed_at.unwrap().timestamp_millis()
    );
    let pending = async || {
        rig.bare()
            .admin()
            .find(dead.id)
            .await
            .unwrap()
            .unwrap()
            .dead_letter_pending
    };
    eventually("the letter to be marked", async || !pending().await).await;

    fixed.store(true, Ordering::SeqCst);
    rig.bare().admin().retry(dead.id).await.unwrap();
    rig.expect(&["a1", "a2", "b1"]).await;
}

async fn the_schedule_survives_a_restart<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let retry = Retry::default()
        .first(Duration::from_millis(1500))
        .jitter(false);
    let failing = rig.failing(|_, _| Err("not yet".into())).retry(retry);
    let held = feed([&placed("a")])
        .deliver(&failing)
        .await
        .unwrap()
        .remove(0);
    let due = held.retry_at.unwrap();
    assert_eq!(due - held.failed_at.unwrap(), TimeDelta::milliseconds(1500));

    let calls = Arc::new(Mutex::new(Vec::new()));
    let noted = calls.clone();
    let _running = rig.start(rig.failing(move |_, attempt| {
        noted.lock().unwrap().push((attempt, Utc::now() >= due));
        Ok(())
    }));
    rig.expect(&["a1"]).await;
    assert_eq!(*calls.lock().unwrap(), [(2, true)]);
}

async fn each_kind_of_failure_is_rolled_back_and_recorded<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.bare().handler_timeout(Duration::from_secs(2));
    let inbox = inbox.on(async |tx, event: Received<Placed>| {
        let order = event.order.clone();
        record(tx, event).await?;
        match &*order {
            "panic" => panic!("at the till"),
            "hang" => std::future::pending().await,
            "permanent" => Err(HandlerError::permanent(format!(
                "never\0{}",
                "!".repeat(1 << 20)
            ))),
            "later" => Err(HandlerError::retry_after(
                Duration::from_secs(3600),
                "rate limit",
            )),
            _ => Ok(DB::run(tx, "SELECT * FROM no_such_table").await?),
        }
    });
    let events = ["panic", "hang", "sql", "later", "permanent"].map(placed);
    let held = feed(&events).deliver(&inbox).await.unwrap();
    let reasons = [
        "panicked: at the till",
        "timed out after 2s",
        "no_such_table",
        "rate limit",
        "never",
    ];
    assert_eq!(held.len(), reasons.len());
    for (held, reason) in held.iter().zip(reasons) {
        let state = if reason == "never" {
            State::Dead
        } else {
            State::Retrying
        };
        assert_eq!((held.state, held.attempts), (state, 1), "{reason}");
        assert!(
            held.reason
                .as_ref()
                .is_some_and(|own| own.contains(reason) && own.len() < 3000)
        );
    }
    assert_eq!(
        held[3].retry_at.unwrap() - held[3].failed_at.unwrap(),
        TimeDelta::hours(1)
    );
    assert!(billing.effects().await.is_empty());
}

async fn a_payload_or_version_that_does_not_fit_is_dead_at_once<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let events = [
        placed("a").with(json!({"payload": {}})),
        placed("b").with(json!({"eventVersion": 2})),
    ];
    let held = feed(&events).deliver(&billing.inbox()).await.unwrap();
    assert_eq!(states(&held), [("a1", State::Dead), ("b1", State::Dead)]);
    assert!(
        held[0]
            .reason
            .as_ref()
            .unwrap()
            .contains("missing field `order`")
    );
    assert!(
        held[1]
            .reason
            .as_ref()
            .unwrap()
            .contains("version 2 of Placed")
    );
}

async fn a_policy_lets_later_events_pass_a_dead_one<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing
        .failing(|id, attempt| refuse_a1(&id.replace('b', "a"), attempt))
        .go_on_after_dead();
    let keyed = [plain(PLACED, "b", "b1"), plain(PAID, "b", "b2")];
    let events = [&order("a")[..], &keyed].concat();
    let held = feed(events.iter().chain(&events))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(states(&held), [("a1", State::Dead), ("b1", State::Dead)]);
    billing.expect(&["a2", "a3", "b2"]).await;
}

async fn a_handler_that_ignores_a_failed_statement_has_failed<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let failure = match DB::NAME {
        // Only such a failure takes a SQLite transaction with it.
        "SQLite" => "INSERT OR ROLLBACK INTO effects (event) VALUES (NULL)",
        _ => "INSERT INTO effects (event) VALUES (NULL)",
    };
    let inbox = rig
        .bare()
        .concurrency(1)
        .on(async move |tx, event: Received<Order>| {
            let careless = id(&event) == "c1" && event.attempt() == 1;
            let retried = event.attempt() > 1;
            record(tx, event).await?;
            if careless {
                let _ = DB::run(tx, failure).await;
            } else if retried {
                DB::run(tx, "INSERT INTO effects (event) VALUES ('retried')").await?;
            }
            Ok(())
        });
    rig.send(&["a", "b", "c", "d", "e"].map(placed)).await;
    let _running = rig.start(inbox);
    rig.wait_for_offsets(5).await;
    rig.expect(&["a1", "b1", "c1", "d1", "e1", "retried"]).await;
}

async fn a_constraint_that_fails_at_commit_is_the_events_failure<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    billing.db.execute("CREATE TABLE lines (effect bigint REFERENCES effects (id) DEFERRABLE INITIALLY DEFERRED)").await;
    let inbox = billing.bare().on(async |tx, event: Received<Order>| {
        if id(&event) == "a2" {
            DB::run(tx, "INSERT INTO lines VALUES (-1)").await?;
        }
        record(tx, event).await
    });
    let held = feed(order("a").iter().rev()).deliver(&inbox).await.unwrap();
    assert_eq!(
        states(&held),
        [("a3", State::Parked), ("a2", State::Retrying)]
    );
    assert!(
        held[1]
            .reason
            .as_ref()
            .unwrap()
            .to_lowercase()
            .contains("foreign key")
    );
    billing.expect(&["a1"]).await;
}

#[tokio::test]
async fn a_dead_letter_waits_for_its_topic_and_holds_up_nothing() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1).await;
    rig.broker.delete(DLQ).await;
    rig.send(&[placed("a"), placed("b")]).await;
    let _running = rig.start(rig.failing(refuse_a1));
    rig.wait_for_offsets(2).await;
    assert!(rig.wait_until("a1", State::Dead).await.dead_letter_pending);
    let _letters = rig.broker.reserve(&[DLQ], 1).await;
    assert_eq!(
        rig.broker.wait_for(DLQ, 1).await[0].headers["retry_count"],
        "0"
    );
}

async fn a_query_that_hangs_times_out_and_frees_its_locks<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let inbox = billing.bare().handler_timeout(Duration::from_millis(100));
    let inbox = inbox.on(async |tx, _: Received<Placed>| {
        Ok(DB::run(tx, &format!("SELECT {}(3600)", DB::SLEEP)).await?)
    });
    let held = feed([&placed("a")]).deliver(&inbox).await.unwrap();
    assert_eq!(
        held[0].reason.as_deref(),
        Some("the handler timed out after 100ms")
    );
}

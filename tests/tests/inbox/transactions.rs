//! A handler's effects are its own, and commit with its event's cursor or not at all.

use crate::inbox::events::{Order, PLACED, Placed, feed, history, many, placed};
use crate::inbox::rig::{Billing, Gate, Rig, id, record, states};
use outbox_runtime::Received;
use outbox_runtime::inbox::{Retry, State};
use outbox_tests::{Backend, Proxy, Server, on_each_database, on_each_server};
use sqlx::{MySql, Pool, Postgres};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

on_each_database!(a_handler_cannot_commit_without_its_event);

on_each_server!(
    the_usual_event_takes_four_round_trips_or_five_on_mysql,
    what_a_handler_writes_after_a_deadlock_is_not_committed,
    a_handler_that_ignores_a_failed_publish_has_failed,
);

#[tokio::test]
async fn no_event_of_a_backlog_begins_with_anything_of_anothers() {
    let rig = Rig::<Postgres>::new().await;
    rig.send(&many(200)).await;
    let _running = rig.start(rig.bare().on(async |tx, event: Received<Placed>| {
        let tenant = &event.order;
        let handle = format!(
            "INSERT INTO effects (event) SELECT concat_ws(' ', nullif(current_setting('app.tenant', true), ''),
                 current_setting('role'), current_setting('search_path'), current_setting('lock_timeout'));
             CREATE TEMPORARY TABLE scratch () ON COMMIT DROP;
             SET LOCAL app.tenant = '{tenant}'; SET LOCAL search_path = \"{tenant}\"; SET LOCAL ROLE pg_monitor"
        );
        Ok(Postgres::run(tx, &handle).await?)
    }));
    assert_eq!(
        rig.wait_for_effects(200).await,
        [r#"none "$user", public 0"#; 200]
    );
    assert_eq!(
        rig.db
            .count("(SELECT DISTINCT xmin::text FROM effects) AS each")
            .await,
        200
    );
}

async fn the_usual_event_takes_four_round_trips_or_five_on_mysql<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let proxy = Proxy::postgres(&billing.db.url).await;
    let inbox = billing.bare_on(Pool::<DB>::connect(&proxy.address).await.unwrap());
    let events =
        Vec::from_iter((0..100).flat_map(|order| history(&format!("{order}-"), [PLACED; 5])));
    feed(&events)
        .deliver(&inbox.on(record::<DB, Placed>))
        .await
        .unwrap();
    assert_eq!(billing.effects().await.len(), 500);
    let least = 500 * if DB::NAME == "MySQL" { 5 } else { 4 };
    // The rest are for starting, and for giving the connection back now and then.
    assert!(
        (least..least + 500).contains(&proxy.requests()),
        "{} round trips",
        proxy.requests()
    );
}

async fn a_handler_cannot_commit_without_its_event<DB: Backend>() {
    let statements: &[&str] = match DB::NAME {
        "MySQL" => &[
            "COMMIT",
            "TRUNCATE scratch",
            "CREATE TABLE more (n int)",
            "START TRANSACTION",
            "SET autocommit = 1",
        ],
        "SQLite" => &[
            "COMMIT",
            "INSERT OR ROLLBACK INTO effects (event) VALUES (NULL)",
        ],
        _ => &["COMMIT", "END; BEGIN"],
    };
    let billing = Billing::<DB>::new().await;
    billing.db.execute("CREATE TABLE scratch (n int)").await;
    let inbox = billing.bare().retry(Retry::default().times(0));
    let inbox = inbox.on(async move |tx, event: Received<Placed>| {
        let statement = event
            .order
            .trim_end_matches('-')
            .parse()
            .ok()
            .and_then(|index: usize| statements.get(index));
        record(tx, event).await?;
        Ok(DB::run(tx, statement.unwrap_or(&"SELECT 1")).await?)
    });
    let events = many(statements.len() + 1);
    let held = feed(events.iter().chain(&events))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(held.iter().map(|held| held.state)),
        vec![State::Dead; statements.len()]
    );
    assert_eq!(billing.effects().await, [format!("{}-1", statements.len())]);
}

#[tokio::test]
async fn a_handler_on_mysql_can_use_a_temporary_table_and_leaves_the_session_as_it_was() {
    let billing = Billing::<MySql>::new().await;
    let pool = sqlx::pool::PoolOptions::<MySql>::new()
        .max_connections(1)
        .connect(&billing.db.url)
        .await
        .unwrap();
    let settings = "SELECT concat_ws(' ', @@autocommit, @@wait_timeout, @@innodb_lock_wait_timeout, @outbox_failed)";
    // As the manual says. MariaDB ignores this comment.
    let allow = "SET @allowed = 1 /*!80029 , xa_detach_on_prepare = OFF */";
    MySql::run(&mut pool.acquire().await.unwrap(), allow)
        .await
        .unwrap();
    let before = MySql::texts(&pool, settings).await;
    let inbox = billing.bare_on(pool.clone()).on(async |tx, event: Received<Placed>| {
        MySql::run(tx, "CREATE TEMPORARY TABLE scratch (n int); INSERT INTO scratch VALUES (1); DROP TEMPORARY TABLE scratch").await?;
        record(tx, event).await
    });
    let held = feed(&many(2)).deliver(&inbox).await.unwrap();
    assert_eq!((states(&held), billing.effects().await.len()), (vec![], 2));
    assert_eq!(MySql::texts(&pool, settings).await, before);
}

#[tokio::test]
async fn what_a_handler_writes_after_sqlite_has_rolled_back_is_not_committed() {
    let billing = Billing::<sqlx::Sqlite>::new().await;
    let inbox = billing.bare().on(async |tx, event: Received<Placed>| {
        let _ =
            sqlx::Sqlite::run(tx, "INSERT OR ROLLBACK INTO effects (event) VALUES (NULL)").await;
        let _ = record(tx, event).await;
        Ok(())
    });
    let held = feed([&placed("a")]).deliver(&inbox).await.unwrap();
    assert_eq!(
        (states(&held), billing.effects().await),
        (vec![("a1", State::Retrying)], vec![])
    );
}

async fn what_a_handler_writes_after_a_deadlock_is_not_committed<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    rig.db
        .execute("CREATE TABLE accounts (id int PRIMARY KEY); INSERT INTO accounts VALUES (1), (2)")
        .await;
    let (gate, ignored) = (Gate::default(), Arc::new(AtomicBool::new(false)));
    let (shared, noted) = (gate.clone(), ignored.clone());
    rig.send(&[placed("a"), placed("b")]).await;
    let _running = rig.start(rig.bare().on(async move |tx, event: Received<Placed>| {
        let lock = |id| format!("SELECT id FROM accounts WHERE id = {id} FOR UPDATE");
        let [first, second] = if event.order == "a" { [1, 2] } else { [2, 1] };
        DB::run(tx, &lock(first)).await?;
        shared.pass().await;
        noted.fetch_or(DB::run(tx, &lock(second)).await.is_err(), Ordering::SeqCst);
        let _ = record(tx, event).await;
        Ok(())
    }));
    gate.wait_for(2).await;
    gate.open();
    rig.wait_or_report("both to be handled", async || {
        gate.arrived() == 3 && rig.committed().await == 2 && rig.held().await.is_empty()
    })
    .await;
    assert!(ignored.load(Ordering::SeqCst));
    rig.expect(&["a1", "b1"]).await;
}

async fn a_handler_that_ignores_a_failed_publish_has_failed<DB: Server>() {
    let billing = Billing::<DB>::new().await;
    let outbox = billing.db.outbox("billing").await;
    billing
        .db
        .execute("ALTER TABLE billing_outbox ADD CHECK (aggregate_id <> 'b')")
        .await;
    let from_sql = match DB::NAME {
        "MySQL" => {
            "CALL billing_outbox_publish('inbox.order.placed', 'order', 'c', 'Placed', 'no JSON', NULL, @id)"
        }
        _ => "SELECT billing_outbox_publish('no topic', 'order', 'c', 'Placed', '{}')",
    };
    let inbox = billing.bare().on(async move |tx, event: Received<Order>| {
        let order = id(&event)[..1].to_owned();
        record(tx, event).await?;
        let _ = outbox
            .publish(
                tx,
                &Placed {
                    order: order.clone(),
                },
            )
            .await;
        if order == "c" {
            DB::run(tx, from_sql).await.unwrap_err();
        }
        Ok(())
    });
    let held = feed(&["b", "c", "a"].map(placed))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(
        states(&held),
        [("b1", State::Retrying), ("c1", State::Retrying)]
    );
    assert!(
        held.iter()
            .all(|held| held.reason.as_ref().unwrap().contains("returned Ok")),
        "{held:?}"
    );
    assert_eq!(
        (
            billing.effects().await,
            billing.db.count("billing_outbox").await
        ),
        (vec!["a1".to_owned()], 1)
    );
}

//! A database session is changed by a handler, goes read-only, or goes silent.

use crate::inbox::events::{Order, PAID, PLACED, feed, history, placed};
use crate::inbox::one_topic::OneTopic;
use crate::inbox::rig::{Billing, id, record, states};
use outbox_runtime::Received;
use outbox_runtime::inbox::{Retry, State};
use outbox_tests::{Backend, Proxy, Server, TestDb, eventually, on_each_server};
use sqlx::Postgres;
use sqlx::pool::PoolOptions;
use std::sync::atomic::Ordering;
use std::time::Duration;

on_each_server!(
    read_only_sessions_are_dropped,
    silent_connections_leave_the_pool,
    what_a_handler_sets_does_not_reach_the_inboxs_own_statements,
);

async fn what_a_handler_sets_does_not_reach_the_inboxs_own_statements<DB: Server>() {
    let changes: &[&str] = match DB::NAME {
        "MySQL" => &[
            "USE $tenant",
            "SET time_zone = '+05:30', sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'",
            "SET NAMES latin1",
        ],
        _ => &[
            "SET LOCAL search_path = $tenant, public",
            "SET search_path = $tenant",
            "SET LOCAL ROLE pg_monitor",
            "SET ROLE pg_monitor",
            "SET LOCAL statement_timeout = 1; SET DateStyle = German; SET TIME ZONE 'Asia/Kolkata'",
            "RESET ALL",
        ],
    };
    // On MySQL a schema is a database, which this removes.
    let other = TestDb::<DB>::new().await;
    let tenant = other.name();
    for change in changes.iter().map(|each| each.replace("$tenant", &tenant)) {
        let billing = Billing::<DB>::new().await;
        let copy = billing.bare().schema(&tenant).unwrap();
        copy.migrate().await.unwrap();
        let insert = if DB::NAME == "MySQL" {
            format!("INSERT INTO {}.effects", billing.db.name())
        } else {
            let grant = "GRANT ALL ON effects, effects_id_seq TO pg_monitor";
            billing.db.execute(grant).await;
            "SET LOCAL statement_timeout = 0; INSERT INTO public.effects".to_owned()
        };
        let handle = format!("{insert} (event) VALUES ('$id'); {change}");
        let pool = PoolOptions::<DB>::new().max_connections(1);
        let inbox = billing
            .bare_on(pool.connect(&billing.db.url).await.unwrap())
            .on(async move |tx, event: Received<Order>| {
                Ok(DB::run(tx, &handle.replace("$id", &id(&event))).await?)
            });
        // Enough are parked that the inbox has to load more after the first handlers.
        let events = history("a", [PLACED, PAID, PAID, PAID, PAID]);
        feed(events.iter().rev().chain(&events))
            .deliver(&inbox)
            .await
            .expect(&change);
        assert_eq!(
            billing.effects().await,
            ["a1", "a2", "a3", "a4", "a5"],
            "{change}"
        );
        let strays = format!("{tenant}.billing_inbox_cursors");
        assert_eq!(billing.db.count(&strays).await, 0, "{change}");
    }
}

#[tokio::test]
async fn a_handler_that_makes_its_transaction_read_only_fails_alone() {
    let billing = Billing::<Postgres>::new().await;
    let inbox =
        billing
            .bare()
            .retry(Retry::default().times(0))
            .on(async |tx, event: Received<Order>| match &*id(&event) {
                "a1" => Ok(Postgres::run(tx, "SET TRANSACTION READ ONLY").await?),
                _ => record(tx, event).await,
            });
    let held = feed([&placed("a"), &placed("b")])
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(states(&held), [("a1", State::Dead)]);
    billing.expect(&["b1"]).await;
}

async fn read_only_sessions_are_dropped<DB: Server>() {
    noted_on!("readonly.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let (pool, demoted) = rig.db.demotable_pool().await;
    let inbox = rig
        .bare_on(pool)
        .retry(Retry::default().times(0))
        .on(record::<_, Noted>);
    let _running = rig.start(inbox.clone());
    rig.send(0..10).await;
    rig.expect_events(0..10).await;
    demoted.store(true, Ordering::SeqCst);
    rig.send(10..100).await;
    eventually("the cause", async || {
        inbox.health().problem().is_some_and(|problem| {
            problem
                .to_lowercase()
                .replace(' ', "-")
                .contains("read-only")
        })
    })
    .await;
    demoted.store(false, Ordering::SeqCst);
    rig.expect_events(0..100).await;
    eventually("health", async || inbox.health().problem().is_none()).await;
}

async fn silent_connections_leave_the_pool<DB: Server>() {
    noted_on!("silent.order.noted");
    let rig = OneTopic::<DB>::of::<Noted>().await;
    let proxy = Proxy::postgres(&rig.db.url).await;
    // The proxy looks for a statement's text, which a connection that has cached it does not send.
    let mut url = url::Url::parse(&proxy.address).unwrap();
    url.query_pairs_mut()
        .append_pair("statement-cache-capacity", "0");
    let pool = PoolOptions::<DB>::new()
        .max_connections(3)
        .connect(url.as_str())
        .await
        .unwrap();
    let inbox = rig
        .bare_on(pool)
        .handler_timeout(Duration::from_secs(2))
        .retry(Retry::default().times(0));
    let _running = rig.start(inbox.on(record::<_, Noted>));
    let (begin, commit) = match DB::NAME {
        "MySQL" => ("XA START", "XA COMMIT"),
        _ => ("DECLARE", "CLOSE"),
    };
    let (lock, effect) = ("previous_version", "INSERT INTO effects");
    let statements = [begin, lock, effect, commit, lock, effect];
    for (n, statement) in statements.into_iter().enumerate() {
        proxy.silence_on(statement);
        rig.send(n..n + 1).await;
        eventually(statement, async || proxy.triggered() > n).await;
        rig.expect_events(0..=n).await;
    }
}

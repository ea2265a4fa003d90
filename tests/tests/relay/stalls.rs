//! A relay never waits for ever, and never looks well while it does.

use std::process::Stdio;
use std::time::Duration;

use outbox_runtime::Outbox;
use outbox_tests::{
    Backend, Broker, Proxy, Server, TestDb, eventually, on_each_database, on_each_server, unique,
};
use sqlx::pool::PoolOptions;
use sqlx::{Pool, Postgres};

use crate::relay::rig::{Rig, drain, noted, signal};

on_each_database!(
    a_leader_that_cannot_reach_kafka_gives_way,
    a_row_that_is_not_utf8_blocks_only_its_aggregate
);

on_each_server!(
    connections_that_go_silent_in_turn_leave_the_pool,
    a_leader_whose_reads_keep_failing_gives_way,
);

const LEASE: Duration = Duration::from_secs(1);

async fn connections_that_go_silent_in_turn_leave_the_pool<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let proxy = Proxy::postgres(&rig.db.url).await;
    let pool = PoolOptions::<DB>::new()
        .max_connections(3)
        .connect_lazy(&proxy.address)
        .unwrap();
    let outbox = Outbox::new("order", pool.clone()).unwrap();
    let [columns, release, read] = match DB::NAME {
        "MySQL" => [
            "information_schema.columns",
            "held = 1 AND @outbox_leads AND NOT",
            "IF(discarded",
        ],
        _ => ["pg_attribute", "SET held = false", "r.first AND r.last"],
    };
    // In the order in which a term meets them.
    let statements = [
        columns,
        "term = term + 1",
        "max(keep_seconds)",
        release,
        "trying = false",
        read,
        "SELECT given_0, given_1, given_2",
    ];
    for (n, statement) in statements.into_iter().enumerate() {
        while let Some(connection) = pool.try_acquire() {
            // It would not send the text of a statement that it has prepared.
            drop(connection.detach());
        }
        proxy.silence_on(statement);
        rig.write("a").await;
        let relay = outbox.relay(rig.broker.kafka()).lease(LEASE).spawn();
        eventually(statement, async || proxy.triggered() > n).await;
        rig.all_published().await;
        eventually("health", async || relay.health().problem().is_none()).await;
        relay.shutdown().await.unwrap();
        eventually("every connection to be back or gone", async || {
            pool.size() as usize == pool.num_idle()
        })
        .await;
    }
    rig.assert_in_order(statements.len()).await;
}

async fn a_leader_that_cannot_reach_kafka_gives_way<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let proxy = Proxy::kafka(&rig.broker).await;
    let cut_off = rig.relay_through(&proxy.address).lease(LEASE * 3).spawn();
    rig.write("a").await;
    rig.all_published().await;
    let standby = rig.relay().lease(LEASE * 3).spawn();
    proxy.cut();
    rig.write("a b").await;
    rig.all_published().await;
    assert!(standby.health().is_leader() && !cut_off.health().is_leader());
    rig.assert_in_order(3).await;
}

async fn a_leader_whose_reads_keep_failing_gives_way<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let (user, mut url) = (unique("user"), url::Url::parse(&rig.db.url).unwrap());
    let (create, drop) = match DB::NAME {
        // It sees no column of a table on which it has no right at all.
        "MySQL" => (
            format!(
                "CREATE USER {user} IDENTIFIED BY 'test'; GRANT INSERT ON * TO {user};
                 GRANT ALL ON order_outbox_relay TO {user}; GRANT ALL ON order_outbox_migrations TO {user}"
            ),
            format!("DROP USER {user}"),
        ),
        _ => (
            format!(
                "CREATE USER {user} PASSWORD 'test';
                 GRANT ALL ON order_outbox_relay, order_outbox_migrations, order_outbox_position TO {user}"
            ),
            format!("DROP OWNED BY {user}; DROP USER {user}"),
        ),
    };
    rig.db.execute(&create).await;
    url.set_username(&user).unwrap();
    url.set_password(Some("test")).unwrap();
    let pool = Pool::<DB>::connect(url.as_str()).await.unwrap();
    let failing = Outbox::new("order", pool)
        .unwrap()
        .relay(rig.broker.kafka())
        .spawn();
    eventually("the cause", async || {
        failing
            .health()
            .problem()
            .is_some_and(|problem| problem.contains("denied"))
    })
    .await;
    let _standby = rig.relay().spawn();
    rig.write("a").await;
    rig.all_published().await;
    failing.shutdown().await.unwrap();
    rig.db.execute(&drop).await;
}

async fn a_row_that_is_not_utf8_blocks_only_its_aggregate<DB: Backend>() {
    let mut rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    let mut bad = match DB::NAME {
        "MySQL" => "x'22e922'",
        _ => "CAST(x'22e922' AS text)",
    };
    if let Some(rig) = (&mut rig as &mut dyn std::any::Any).downcast_mut::<Rig<Postgres>>() {
        rig.db = TestDb::with("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0").await;
        rig.outbox = rig.db.outbox("order").await;
        bad = r#"E'"\xe9"'"#;
        let publish = format!("SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', {bad})");
        assert!(
            Postgres::run(&mut rig.db.pool.acquire().await.unwrap(), &publish)
                .await
                .is_err()
        );
    }
    let ids = rig
        .write_to(
            &rig.topic,
            ["a", "b", "b", "c"].map(|key| noted(key, "é")).into(),
        )
        .await;
    let damage = DB::update_events("order_outbox", &format!("payload = {bad}"), &ids[1..2]);
    rig.db.execute(&damage).await;
    drain(rig.relay()).await;
    assert!(rig.blocked_with(2).await.error.contains("damaged"));
    assert!(
        rig.run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("1 aggregate is blocked")
    );
    assert!(
        rig.outbox
            .admin()
            .discard(&ids[1].to_string())
            .await
            .unwrap()
    );
    drain(rig.relay()).await;
    assert_eq!(rig.sent().await, "a1 c1 b1 b2");
}

#[tokio::test]
async fn the_relay_goes_on_when_its_standard_error_is_closed_or_full() {
    let rig = Rig::<Postgres>::new().await;
    let full_disk = std::fs::File::create("/dev/full").unwrap();
    let (reader, closed_pipe) = std::io::pipe().unwrap();
    drop(reader);
    // At this level the log soon fills a pipe that nobody reads.
    for stderr in [full_disk.into(), closed_pipe.into(), Stdio::piped()] {
        let mut relay = rig
            .command("relay --listen 0")
            .env("RUST_LOG", "debug")
            .stderr(stderr)
            .spawn()
            .unwrap();
        for _ in 0..60 {
            rig.write("a").await;
        }
        for _ in 0..20 {
            rig.write("a").await;
            rig.all_published().await;
        }
        signal(&relay, "TERM").await;
        assert_eq!(relay.wait().await.unwrap().code(), Some(0));
    }
}

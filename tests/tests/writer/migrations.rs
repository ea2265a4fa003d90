use futures_util::future::join_all;
use outbox_runtime::{Error, Inbox, Outbox};
use outbox_tests::{Backend, TestDb, on_each_database, outbox, run};
use sqlx::Postgres;
use sqlx::migrate::{Migrate, Migrator};

use crate::writer::events::Placed;

outbox_tests::on_each_server!(
    the_step_to_a_log_keeps_each_time_and_orders_positions_that_were_drawn_twice
);

on_each_database!(
    migrating_several_times_at_once_succeeds,
    the_applications_sqlx_migrations_and_ours_run_in_either_order,
    a_table_of_another_shape_is_refused_untouched,
    a_changed_or_newer_schema_is_refused,
    migrate_goes_on_from_any_step_that_another_tool_has_run,
    the_command_migrates_and_its_printed_sql_does_the_same,
);

async fn can_publish<DB: Backend>(db: &TestDb<DB>, outbox: &Outbox<DB>) {
    let mut tx = db.begin().await;
    outbox.publish(&mut tx, &Placed { order: 1 }).await.unwrap();
    tx.commit().await.unwrap();
}

async fn migrating_several_times_at_once_succeeds<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = Outbox::new("order", db.pool.clone()).unwrap();
    for outcome in join_all((0..6).map(|_| outbox.migrate())).await {
        outcome.unwrap();
    }
    can_publish(&db, &outbox).await;
    assert_eq!(db.count("order_outbox_relay").await, 1);
}

async fn the_applications_sqlx_migrations_and_ours_run_in_either_order<
    DB: Backend<Connection: Migrate>,
>() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("1_orders.sql"),
        "CREATE TABLE orders (id bigint)",
    )
    .unwrap();
    let theirs = Migrator::new(folder.path()).await.unwrap();
    for ours_first in [true, false] {
        let db = TestDb::<DB>::new().await;
        if ours_first {
            db.outbox("order").await;
        }
        theirs.run(&db.pool).await.unwrap();
        can_publish(&db, &db.outbox("order").await).await;
        theirs.run(&db.pool).await.unwrap();
        assert_eq!(
            db.texts("SELECT description FROM _sqlx_migrations").await,
            ["orders"]
        );
    }
}

async fn a_table_of_another_shape_is_refused_untouched<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    db.execute(
        "CREATE TABLE order_outbox (payload text); INSERT INTO order_outbox VALUES ('theirs')",
    )
    .await;
    let ours = Outbox::new("order", db.pool.clone()).unwrap();
    let error = ours.migrate().await.unwrap_err();
    assert!(
        matches!(&error, Error::Schema(text) if text.contains("`order_outbox` exists")),
        "{error}"
    );
    let output = run(outbox(&db.url).args(["migrate", "--service", "order"]))
        .await
        .exits(2);
    assert!(output.stderr.contains("set another table name"));
    assert_eq!(db.texts("SELECT * FROM order_outbox").await, ["theirs"]);
    // Fails if anything of ours was left behind.
    db.execute(
        "CREATE TABLE order_outbox_migrations (x text); CREATE TABLE order_outbox_relay (x text)",
    )
    .await;

    let beside = ours.table("order_events").unwrap();
    beside.migrate().await.unwrap();
    can_publish(&db, &beside).await;
    assert_eq!(db.count("order_events").await, 1);
}

async fn a_changed_or_newer_schema_is_refused<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let outbox = db.outbox("order").await;
    db.execute("ALTER TABLE order_outbox DROP COLUMN actor_id")
        .await;
    assert!(
        outbox
            .migrate()
            .await
            .unwrap_err()
            .to_string()
            .contains("has no column `actor_id`")
    );
    db.execute("INSERT INTO order_outbox_migrations VALUES ('outbox', 99)")
        .await;
    assert!(
        outbox
            .migrate()
            .await
            .unwrap_err()
            .to_string()
            .contains("at version 99")
    );
}

async fn migrate_goes_on_from_any_step_that_another_tool_has_run<DB: Backend>() {
    let db = TestDb::<DB>::new().await;
    let named = |name: &str| {
        let outbox = Outbox::new(name, db.pool.clone()).unwrap();
        (outbox, Inbox::new(name, db.pool.clone()).unwrap())
    };
    for count in 1..named("any").0.migrations().len() {
        let (outbox, inbox) = named(&format!("after{count}"));
        for steps in [outbox.migrations(), inbox.migrations()] {
            for step in steps.iter().take(count) {
                db.execute(&step.sql).await;
            }
        }
        let error = outbox.admin().status().await.unwrap_err().to_string();
        assert!(
            error.contains("out of date; run `outbox migrate`"),
            "{error}"
        );
        outbox.migrate().await.unwrap();
        inbox.migrate().await.unwrap();
        can_publish(&db, &outbox).await;
        assert_eq!(outbox.admin().status().await.unwrap().pending, 1);
        assert!(!inbox.admin().status().await.unwrap().needs_operator());
    }
}

async fn the_command_migrates_and_its_printed_sql_does_the_same<DB: Backend>() {
    for by_hand in [false, true] {
        let db = TestDb::<DB>::new().await;
        let migrate = ["migrate", "--service", "order-desk"];
        if by_hand {
            let printed = run(outbox(&db.url).args(migrate).arg("--print"))
                .await
                .exits(0);
            db.execute(&printed.stdout).await;
        }
        run(outbox(&db.url).args(migrate)).await.exits(0);
        can_publish(&db, &Outbox::new("order-desk", db.pool.clone()).unwrap()).await;
        assert_eq!(db.count("order_desk_outbox").await, 1);
        assert_eq!(
            db.count("order_desk_outbox_migrations WHERE version = 3")
                .await,
            1
        );
    }
}

#[tokio::test]
async fn schema_and_table_can_be_set_and_are_quoted() {
    let db = TestDb::<Postgres>::new().await;
    let in_schema = |service| {
        Outbox::new(service, db.pool.clone())
            .unwrap()
            .schema("Select")
            .unwrap()
    };
    let (ours, other) = (
        in_schema("order").table("user").unwrap(),
        in_schema("other"),
    );
    tokio::try_join!(ours.migrate(), other.migrate()).unwrap();
    can_publish(&db, &ours).await;
    db.execute(r#"SELECT "Select".user_publish('a.b.c', 'order', '1', 'T', '{}')"#)
        .await;
    assert_eq!(db.count(r#""Select"."user""#).await, 2);
}

#[tokio::test]
async fn names_that_are_not_plain_are_refused() {
    let db = TestDb::<sqlx::Sqlite>::new().await;
    let named = |service: &str| Outbox::new(service, db.pool.clone());
    for bad in [
        "",
        "1st",
        "a b",
        "a\"; DROP TABLE t; --",
        "é",
        &"x".repeat(60),
    ] {
        assert!(matches!(named(bad), Err(Error::Config(_))), "{bad}");
        assert!(
            matches!(named("order").unwrap().table(bad), Err(Error::Config(_))),
            "{bad}"
        );
    }
    let error = named("order").unwrap().schema("shop").unwrap_err();
    assert!(error.to_string().starts_with("SQLite has no schemas"));
}

async fn format_2<DB: Backend>(db: &TestDb<DB>) -> (Outbox<DB>, Vec<String>) {
    let outbox = Outbox::new("order", db.pool.clone()).unwrap();
    let mut steps = outbox.migrations();
    let new = steps.split_off(
        steps
            .iter()
            .position(|step| ["positions_3", "outbox_3"].contains(&&*step.name))
            .unwrap(),
    );
    for step in steps {
        db.execute(&step.sql).await;
    }
    (outbox, new.into_iter().map(|step| step.sql).collect())
}

async fn the_step_to_a_log_keeps_each_time_and_orders_positions_that_were_drawn_twice<
    DB: Backend,
>() {
    let db = TestDb::<DB>::new().await;
    let (outbox, _) = format_2(&db).await;
    let day = |day: i64| chrono::DateTime::from_timestamp(1_700_000_000 + day * 86_400, 0).unwrap();
    // The position of each, and the day on which it was sent.
    let rows = [
        (5, Some(20)),
        (6, Some(21)),
        (7, Some(20)),
        (8, None),
        (9, None),
        (8, Some(22)),
        (9, Some(22)),
        (3000, Some(22)),
        (3001, None),
    ];
    for (index, (position, sent)) in (0..).zip(rows) {
        let (id, written) = (
            DB::id_literal(uuid::Uuid::now_v7()),
            DB::time_literal(day(index)),
        );
        let sent = sent.map_or("NULL".to_owned(), |sent| DB::time_literal(day(sent)));
        db.execute(&format!(
            "INSERT INTO order_outbox (position, id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, payload, created_at, occurred_at, published_at)
             VALUES ({position}, {id}, 't', 'order', '7', '7', 'T', 1, '{index}', {written}, {written}, {sent})"
        ))
        .await;
    }
    outbox.migrate().await.unwrap();
    can_publish(&db, &outbox).await;
    let events = outbox.admin().list(&Default::default()).await.unwrap();
    let expected = (0..)
        .zip(rows)
        .map(|(index, (_, sent))| (day(index), sent.map(day)));
    assert_eq!(
        Vec::from_iter(
            events[..9]
                .iter()
                .map(|event| (event.created_at, event.published_at))
        ),
        Vec::from_iter(expected)
    );
    assert_eq!(outbox.admin().status().await.unwrap().pending, 4);
}

#[tokio::test]
async fn the_indexes_of_a_large_outbox_are_never_built_while_writers_wait() {
    let db = TestDb::<Postgres>::new().await;
    let (outbox, steps) = format_2(&db).await;
    db.execute(
        "INSERT INTO order_outbox (id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, payload, published_at)
         SELECT gen_random_uuid(), 't', 'order', '7', '7', 'T', 1, repeat('1', 1800), now() FROM generate_series(1, 33000)",
    )
    .await;
    let refusal = Postgres::run(&mut *db.begin().await, &steps.concat())
        .await
        .unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("CREATE UNIQUE INDEX CONCURRENTLY"),
        "{refusal}"
    );

    // The build waits for an open writer, and others go on meanwhile.
    let publish = "SELECT order_outbox_publish('a.b.c', 'order', '7', 'T', '1')";
    let mut open = db.begin().await;
    Postgres::run(&mut open, publish).await.unwrap();
    let write = async {
        let building = "pg_stat_progress_create_index WHERE datname = current_database()";
        outbox_tests::eventually("the build", async || db.count(building).await > 0).await;
        db.execute(&publish.replace('7', "8")).await;
        open.commit().await.unwrap();
    };
    let (first, second, ()) = tokio::join!(outbox.migrate(), outbox.migrate(), write);
    first.and(second).unwrap();
    assert_eq!(outbox.admin().status().await.unwrap().pending, 2);
}

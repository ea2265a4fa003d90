use outbox_tests::{
    Backend, Broker, Server, on_each_database, on_each_server, outbox, run, unique,
};
use serde_json::{Value, json};
use sqlx::Postgres;

use crate::relay::rig::{Rig, noise, noted};

on_each_database!(
    status_list_and_show_tell_what_is_stuck_and_discard_frees_it,
    replay_shows_its_plan_and_then_sends_again,
    purge_shows_its_plan_and_then_deletes_only_published_rows,
);

on_each_server!(retry_does_not_wait_for_the_backoff_and_discard_can_leave_a_gap);

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

async fn status_list_and_show_tell_what_is_stuck_and_discard_frees_it<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[("max.message.bytes", "2048")]).await;
    assert!(
        rig.run("status")
            .await
            .exits(0)
            .stdout
            .contains("pending events")
    );
    let text = noise(10_000);
    let large = rig
        .write_to(&rig.topic, vec![noted("a", &text).header("h", &text)])
        .await[0]
        .to_string();
    rig.write("a b").await;
    assert!(
        rig.run("relay --until-empty")
            .await
            .exits(1)
            .stdout
            .contains(&large)
    );

    let table = rig.run("status").await.exits(1).stdout;
    assert!(
        table.contains(&large) && table.contains("max.message.bytes"),
        "{table}"
    );
    let status = rig.run("status --format json").await.exits(1).json();
    assert_eq!(
        json!([status["pending"], status["held"], status["blocked_count"]]),
        json!([2, 2, 1])
    );
    assert_eq!(status["blocked"][0]["event_id"], large);
    assert!(status["oldest_pending_seconds"].as_f64().unwrap() > 0.0);

    let listed = async |flags: &str| {
        rig.run(&format!("list --format json {flags}"))
            .await
            .exits(0)
            .json()
    };
    assert_eq!(
        column(&listed("--since 1h").await, "state"),
        json!(["blocked", "blocked", "published"])
    );
    assert_eq!(
        column(&listed("--state blocked --limit 1").await, "id"),
        json!([large])
    );
    assert_eq!(
        column(&listed("--aggregate order a").await, "sequence"),
        json!([1, 2])
    );
    assert_eq!(listed("--until 2020-01-01").await, json!([]));
    assert_eq!(rig.run("list").await.exits(0).stdout.lines().count(), 4);
    assert!(
        rig.run(&format!("show {large}"))
            .await
            .exits(0)
            .stdout
            .contains(&text)
    );
    rig.run(&format!("show {}", uuid::Uuid::nil()))
        .await
        .exits(1);

    rig.run("retry nothing").await.exits(1);
    rig.run("discard nothing --yes").await.exits(1);
    assert!(
        rig.run(&format!("discard {large}"))
            .await
            .exits(0)
            .stdout
            .contains("add --yes")
    );
    rig.run("relay --until-empty").await.exits(1);
    assert_eq!(rig.status().await.blocked[0].attempts, 2);

    let _relay = rig.relay().spawn();
    rig.run(&format!("discard {large} --yes")).await.exits(0);
    rig.all_published().await;
    assert_eq!(rig.sent().await, "b1 a1 a2");
    let placeholder = rig.broker.read(&rig.topic).await[1].json();
    let facts = json!([
        placeholder["eventId"],
        placeholder["eventType"],
        placeholder["payload"]
    ]);
    assert_eq!(facts, json!([large, "OutboxDiscarded", null]));
    let kept = rig
        .run(&format!("show {large} --format json"))
        .await
        .exits(0)
        .json();
    assert!(kept["state"] == "discarded" && kept["payload"].as_str().unwrap().contains(&text));
    rig.run(&format!("discard {large} --yes")).await.exits(1);
}

async fn retry_does_not_wait_for_the_backoff_and_discard_can_leave_a_gap<DB: Server>() {
    let rig = Rig::<DB>::on(Broker::private(), 1, &[]).await;
    let (late, never) = (unique("late"), unique("never"));
    let first = rig.write_to(&late, vec![noted("a", "")]).await[0];
    let second = rig.write_to(&never, vec![noted("a", "")]).await[0];
    rig.write("a").await;
    let _relay = rig.relay().spawn();
    rig.blocked_with(3).await;
    // The relay's own retries are put off, as a long backoff would put them off.
    let put_off = match DB::NAME {
        "MySQL" => "CREATE TRIGGER put_off BEFORE UPDATE ON order_outbox_blocked FOR EACH ROW
            SET NEW.retry_at = IF(NEW.retry_at > now(6), now() + interval 1 day, NEW.retry_at);
        CREATE TRIGGER put_off_new BEFORE INSERT ON order_outbox_blocked FOR EACH ROW
            SET NEW.retry_at = now() + interval 1 day;
        UPDATE order_outbox_blocked SET retry_at = now() + interval 1 day",
        _ => "CREATE FUNCTION put_off() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.retry_at > now() THEN NEW.retry_at = now() + '1 day'; END IF; RETURN NEW; END $$;
        CREATE TRIGGER put_off BEFORE INSERT OR UPDATE ON order_outbox_blocked FOR EACH ROW EXECUTE FUNCTION put_off();
        UPDATE order_outbox_blocked SET retry_at = now() + '1 day'",
    };
    rig.db.execute(put_off).await;
    rig.broker.create(&late, 1, &[]).await;
    outbox_tests::eventually("the retry", async || {
        rig.run(&format!("retry {first}")).await;
        rig.status().await.pending == 2
    })
    .await;

    assert_eq!(rig.blocked_with(2).await.event_id, second.to_string());
    assert!(
        rig.run("retry")
            .await
            .exits(0)
            .stdout
            .contains("try 1 blocked")
    );
    rig.run(&format!("discard {second} --no-placeholder --yes"))
        .await
        .exits(0);
    rig.all_published().await;
    assert_eq!(rig.sent().await, "a3");
}

async fn replay_shows_its_plan_and_then_sends_again<DB: Backend>() {
    let rig = Rig::<DB>::on(Broker::main(), 1, &[]).await;
    rig.write("a b a").await;
    rig.run("relay --until-empty").await.exits(0);
    let then = DB::time_literal("2020-06-01T00:00:00Z".parse().unwrap());
    let age = format!("UPDATE order_outbox SET created_at = {then} WHERE aggregate_id = 'b'");
    rig.db.execute(&age).await;

    assert!(
        rig.run("replay --yes")
            .await
            .exits(2)
            .stderr
            .contains("give --aggregate")
    );
    let plan = rig.run("replay --aggregate order a").await.exits(0).stdout;
    assert!(plan.contains("would send 2 events again"), "{plan}");
    assert_eq!(rig.status().await.pending, 0);
    for picks in [
        "--aggregate order a",
        "--since 2020-01-01 --until 2021-01-01T00:00:00Z",
    ] {
        rig.run(&format!("replay {picks} --yes")).await.exits(0);
        rig.run("relay --until-empty").await.exits(0);
    }
    assert_eq!(rig.sent().await, "a1 b1 a2 a1 a2 b1");
}

async fn purge_shows_its_plan_and_then_deletes_only_published_rows<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    rig.write_many(2100, 3).await;
    rig.run("relay --until-empty").await.exits(0);
    rig.write("pending").await;
    assert!(
        rig.run("purge --older-than 1h --yes")
            .await
            .exits(0)
            .stdout
            .contains("deleted 0")
    );
    assert!(
        rig.run("purge --older-than 0s")
            .await
            .exits(0)
            .stdout
            .contains("would delete 2100")
    );
    assert_eq!(rig.db.count("order_outbox").await, 2101);
    assert!(
        rig.run("purge --older-than 0s --yes")
            .await
            .exits(0)
            .stdout
            .contains("deleted 2100")
    );
    assert_eq!(
        rig.db.texts("SELECT aggregate_id FROM order_outbox").await,
        ["pending"]
    );
}

#[tokio::test]
async fn users_text_cannot_steer_the_terminal() {
    let rig = Rig::<Postgres>::new().await;
    let id = rig.write("\u{1b}[2J\n\u{202e}").await[0];
    for command in ["list".to_owned(), format!("show {id}")] {
        let shown = rig.run(&command).await.exits(0).stdout;
        assert!(
            shown.contains(r"\u{1b}[2J\n\u{202e}") && !shown.contains('\u{1b}'),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn what_cannot_run_exits_2_with_the_remedy() {
    let rig = Rig::<Postgres>::new().await;
    for (arguments, remedy) in [
        ("status --service other", "run `outbox migrate`"),
        (
            "relay --service other --until-empty",
            "run `outbox migrate`",
        ),
        ("status --service Order", "use up to 41 lower-case letters"),
        ("status", "--service"),
        (
            "relay --service order --kafka-brokers=",
            "set KAFKA_BROKERS",
        ),
        ("status --service order --database-url=", "set DATABASE_URL"),
        (
            "status --service order --database-url oracle://db",
            "start it with postgres://",
        ),
        ("list --service order --since yesterday", "write it like"),
    ] {
        let output = run(outbox(&rig.db.url).args(arguments.split(' ')))
            .await
            .exits(2);
        assert!(
            output.stderr.contains(remedy),
            "{arguments}: {}",
            output.stderr
        );
    }
}

//! What the pages say, on each database.

use std::time::Duration;

use outbox_console::Console;
use outbox_runtime::Outbox;
use outbox_runtime::existing::{ExistingTable, Layout};
use outbox_runtime::inbox::State;
use outbox_tests::{Backend, Proxy, TestDb, eventually, on_each_database};
use sqlx::{PgPool, Postgres};

use super::scene::{Client, Scene, TOKEN};
use crate::inbox::events::life;
use crate::relay::rig::{Rig, drain, noted};

on_each_database!(
    every_page_answers_and_bad_input_gets_its_reason,
    a_search_covers_a_stated_part_that_can_be_widened
);

async fn every_page_answers_and_bad_input_gets_its_reason<DB: Backend>() {
    let scene = Scene::<DB, DB>::new(2).await;
    let client = Client::of(scene.console().allow_changes()).await;
    let (held, blocked) = (
        scene.consumer.held().await,
        scene
            .outbox
            .admin()
            .status()
            .await
            .unwrap()
            .blocked
            .remove(0)
            .event_id,
    );
    let [dead, late] = [State::Dead, State::Late]
        .map(|state| held.iter().find(|held| held.state == state).unwrap());
    let later = scene
        .outbox
        .admin()
        .search("later", None, 10)
        .await
        .unwrap()
        .remove(0)
        .id;
    for (path, text) in [
        ("/".to_owned(), "2 of 2 need you"),
        ("/".to_owned(), "/s<"),
        ("/map".to_owned(), "inbox.order.paid: needs a person"),
        ("/held".to_owned(), "no credit for *"),
        (
            "/held?since=1h&until=9999-01-01&aggregate=bad-1".to_owned(),
            "2 events of this kind",
        ),
        (
            format!("/held/event?consumer=billing&id={}&payload=show", late.id),
            "&lt;img",
        ),
        ("/trace?q=+good+".to_owned(), ">handled<"),
        ("/trace?q=order+bulky".to_owned(), "behind <bdi>Bulky"),
        ("/trace?q=flow+7".to_owned(), ">late<"),
        (
            format!("/trace?q={}", dead.event_id.to_uppercase()),
            ">dead<",
        ),
        (format!("/trace?q={later}"), ">scheduled<"),
        ("/trace?q=customer+good".to_owned(), "No event was found"),
        (
            "/trace?q=%25%27%5C%22_%F0%9F%93%A6%FF".to_owned(),
            "No event was found",
        ),
        ("/outbox".to_owned(), "2 events wait"),
        (format!("/outbox/event?outbox=order&id={later}"), "&lt;img"),
        (
            format!("/outbox/event?outbox=order&id={blocked}&payload=show"),
            "The first 65,536 of",
        ),
    ] {
        let page = client.see(&path, text).await;
        assert!(
            !page.contains("<img src=x") && !page.contains("is left out") && page.len() < 100_000,
            "{path}: {page:.3000}"
        );
    }
    assert!(
        !client
            .get(&format!("/outbox/event?outbox=order&id={blocked}"))
            .await
            .body
            .contains("xxxx")
    );

    let long = format!("/trace?q={}", "x".repeat(5000));
    for (path, status, why) in [
        ("/nothing", 404, "no such page"),
        ("/held?consumer=<b>", 404, "no consumer “&lt;b&gt;”"),
        ("/held?state=asleep", 400, "one of parked"),
        ("/held?since=yesterday", 400, "an age such as 2h"),
        ("/held?after=99999999999999999999", 400, "whole number"),
        ("/held?topic=a&topic=b", 400, "given twice"),
        ("/held/event?consumer=billing", 400, "lacks"),
        (
            "/held/event?consumer=billing&id=-9223372036854775808",
            404,
            "No event is held",
        ),
        (
            "/held/change?consumer=billing&action=drop",
            400,
            "retry or skip",
        ),
        (
            "/held/change?consumer=billing&action=retry&state=parked",
            409,
            "earlier event",
        ),
        ("/trace?q=a%00b", 400, "NUL"),
        ("/trace?q=a&reach=7", 400, "500000 or all"),
        (&long, 400, "shorten it"),
        ("/outbox?show=all", 400, "blocked, pending"),
        ("/outbox/event?outbox=order&id=7", 404, "no event"),
        (
            "/outbox/change?outbox=order&action=replay",
            400,
            "No events are picked",
        ),
        (
            "/outbox/change?outbox=order&action=replay&aggregate=7",
            400,
            "give both",
        ),
    ] {
        client.get(path).await.is(status, why);
    }
    client.post("/map").await.is(405, "only be read");
    client
        .post("/held/change?consumer=billing&action=skip")
        .await
        .is(400, "lacks");

    // A button does nothing to what has come since its preview.
    let skip = client
        .button("/held/change?consumer=billing&action=skip&state=dead")
        .await;
    let cancel = client
        .button(&format!(
            "/outbox/change?outbox=order&action=cancel&id={later}"
        ))
        .await;
    let mut tx = scene.producer.begin().await;
    scene
        .outbox
        .publish_all(&mut tx, &life("new"))
        .await
        .unwrap();
    scene
        .outbox
        .schedule(
            &mut tx,
            super::scene::HTML,
            Duration::from_hours(2),
            &life("later")[0],
        )
        .await
        .unwrap();
    scene.outbox.commit(tx).await.unwrap();
    scene.wait_for_held(&[(State::Dead, 4)]).await;
    client
        .press(&skip.replace("events=3", "events=2"), "nothing was changed")
        .await;
    client.press(&skip, "3 events skipped").await;
    client.press(&cancel, "replaced meanwhile").await;
    scene.wait_for_held(&[(State::Dead, 1)]).await;
    assert_eq!(scene.outbox.admin().status().await.unwrap().scheduled, 1);
}

async fn a_search_covers_a_stated_part_that_can_be_widened<DB: Backend>() {
    let rig = Rig::<DB>::new().await;
    let old = rig.write("old both").await[0];
    drain(rig.relay()).await;
    // As if 30,000 events had been written and purged in between.
    let gap = "UPDATE order_outbox SET position = position + 30000 WHERE id = ";
    let new = rig.write_to(&rig.topic, vec![noted("both", "")]).await[0];
    rig.db
        .execute(&format!("{gap}{}", DB::id_literal(new)))
        .await;
    let client = Client::of(
        Console::new()
            .token(TOKEN)
            .allow_changes()
            .outbox("order", rig.outbox.admin()),
    )
    .await;

    let found = async |query: &str| {
        let page = client.get(&format!("/trace?{query}")).await.body;
        (
            page.matches(">written<").count(),
            page.contains("Search further back"),
        )
    };
    assert_eq!(found("q=old").await, (0, true));
    assert_eq!(found("q=both").await, (1, true));
    assert_eq!(found(&format!("q={old}")).await, (1, true));
    assert_eq!(found("q=both&reach=500000").await, (2, false));
    assert_eq!(found("q=old&reach=all").await, (1, false));
    let replay = "/outbox/change?outbox=order&action=replay&type=order&aggregate=old";
    let narrow = client.get(replay).await;
    narrow.is(200, "No published event matches");
    narrow.is(200, "Look further back");
    client
        .confirm(&format!("{replay}&reach=all"), "1 event will be sent again")
        .await;
    client.see("/outbox?show=pending", "order old").await;
}

#[tokio::test]
async fn a_database_that_is_down_or_lacks_its_table_keeps_no_other_from_being_shown() {
    let rig = Rig::<Postgres>::new().await;
    rig.write("7").await;
    let theirs = "CREATE TABLE legacy (id serial PRIMARY KEY, aggregate_type text, aggregate_id text, event_type text, payload text,
            created_at timestamp, published_at timestamp, status text);
        INSERT INTO legacy (aggregate_type, aggregate_id, event_type, payload, status) VALUES ('order', '7', 'LegacyPaid', '{}', 'PENDING')";
    rig.db.execute(theirs).await;
    let legacy = ExistingTable::new("legacy", Layout::V1, rig.db.pool.clone())
        .unwrap()
        .route("*", &rig.topic)
        .unwrap();
    legacy.migrate().await.unwrap();
    let proxy = Proxy::postgres(&rig.db.url).await;
    proxy.silence_all();
    let admin = |service, pool| Outbox::new(service, pool).unwrap().admin();
    let console = Console::new()
        .token(TOKEN)
        .outbox("order", rig.outbox.admin())
        .outbox("legacy", legacy.admin());
    let console = console
        .outbox("missing", admin("missing", rig.db.pool.clone()))
        .outbox(
            "silent",
            admin("order", PgPool::connect_lazy(&proxy.address).unwrap()),
        );
    let client = Client::of(console).await;

    let overview = client.see("/", "are missing").await;
    assert!(
        overview.find(">missing<") < overview.find(">order<"),
        "{overview}"
    );
    let trace = client.see("/trace?q=order+7", "LegacyPaid").await;
    assert!(
        trace.contains("Noted")
            && trace.contains("gave no answer")
            && trace.contains("are missing"),
        "{trace}"
    );
    rig.db.outbox("missing").await;
    eventually("the table to be found", async || {
        !client.get("/").await.body.contains("are missing")
    })
    .await;
}

#[tokio::test]
async fn many_open_overviews_ask_no_more_than_one() {
    let db = TestDb::<Postgres>::new().await;
    db.outbox("order").await;
    let proxy = Proxy::postgres(&db.url).await;
    let outbox = Outbox::new("order", PgPool::connect(&proxy.address).await.unwrap()).unwrap();
    let client = Client::of(Console::new().token(TOKEN).outbox("order", outbox.admin())).await;
    let (before, began) = (proxy.requests(), std::time::Instant::now());
    client.see("/", "Nothing needs you").await;
    let one_sample = proxy.requests() - before;
    for _ in 0..100 {
        client.get("/").await.is(200, "Nothing needs you");
    }
    // One more for the end of the first, which may come after its answer.
    let samples = 2 + began.elapsed().as_secs() as usize / 10;
    assert!(
        one_sample > 0 && proxy.requests() - before <= samples * one_sample,
        "{} of {one_sample}",
        proxy.requests()
    );
}

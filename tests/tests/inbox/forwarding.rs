//! `outbox forward`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, Uri};
use outbox_runtime::inbox::State;
use outbox_tests::{
    Backend, Broker, Record, TestDb, eventually, on_each_database, outbox, run, unique,
};
use serde_json::json;
use sqlx::Sqlite;
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::inbox::events::{Event, PAID, PLACED, TOPICS, order, placed, plain, raw};
use crate::relay::rig::{file, get, listening, signal};

on_each_database!(each_answer_has_its_meaning_and_the_inbox_commands_work);

const SECRET: &str = "Bearer 5ecret-t0ken";

struct Post {
    at: Instant,
    path: String,
    headers: HeaderMap,
    body: String,
}

/// A database with no tables, the three topics, and an endpoint.
struct Forwarding<DB: Backend> {
    db: TestDb<DB>,
    broker: Broker,
    url: String,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl<DB: Backend> Forwarding<DB> {
    /// `answer` is given the event's id and how often that has come, and gives a status and a header. 0 is no answer.
    async fn new(answer: fn(&str, usize) -> (u16, [&'static str; 2])) -> Self {
        let (broker, listener) = (
            Broker::main().apart(),
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
        );
        for topic in TOPICS {
            broker.create(topic, 1, &[]).await;
        }
        let (url, posts) = (
            format!(
                "http://{}/events?key=5ecret",
                listener.local_addr().unwrap()
            ),
            Arc::new(Mutex::new(Vec::<Post>::new())),
        );
        let noted = posts.clone();
        let endpoint = axum::Router::new().fallback(
            async move |uri: Uri, headers: HeaderMap, body: String| {
                let (id, quoted) = (
                    headers["ce-id"].clone(),
                    format!("refused {:?}", headers.get("authorization")),
                );
                noted.lock().unwrap().push(Post {
                    at: Instant::now(),
                    path: uri.path().into(),
                    headers,
                    body,
                });
                let times = noted
                    .lock()
                    .unwrap()
                    .iter()
                    .filter(|post| post.headers["ce-id"] == id)
                    .count();
                match answer(id.to_str().unwrap(), times) {
                    (0, _) => std::future::pending().await,
                    (status, [name, value]) => (
                        StatusCode::from_u16(status).unwrap(),
                        [(name, value)],
                        quoted,
                    ),
                }
            },
        );
        tokio::spawn(axum::serve(listener, endpoint).into_future());
        Self {
            db: TestDb::new().await,
            broker,
            url,
            posts,
        }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = outbox(&self.db.url);
        command
            .args(arguments.split(' '))
            .env("KAFKA_BROKERS", &self.broker.address)
            .env("OUTBOX_TOPIC_PREFIX", &self.broker.prefix);
        command.env(
            "OUTBOX_FORWARD_HEADER",
            format!("Authorization: {SECRET}\n"),
        );
        command
    }

    fn forward(&self, arguments: &str) -> Command {
        self.command(&format!(
            "forward --consumer billing --group {} --to {} --topic {} {arguments}",
            unique("group"),
            self.url,
            TOPICS.join(" ")
        ))
    }

    async fn send(&self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.broker.send(event.topic, [event.record]).await;
        }
    }

    fn ids(&self, order: &str) -> String {
        let posts = self.posts.lock().unwrap();
        Vec::from_iter(
            posts
                .iter()
                .map(|post| post.headers["ce-id"].to_str().unwrap())
                .filter(|id| id.starts_with(order)),
        )
        .join(" ")
    }
}

const OK: (u16, [&str; 2]) = (204, ["x", "x"]);

async fn each_answer_has_its_meaning_and_the_inbox_commands_work<DB: Backend>() {
    let rig = Forwarding::<DB>::new(|id, times| match (id, times) {
        ("b1", 1) => (502, OK.1),
        ("b1", 2) => (0, OK.1),
        ("c1", 1) => (400, OK.1),
        ("d1", _) => (307, ["location", "/elsewhere"]),
        _ => OK,
    })
    .await;
    rig.send(["a", "b", "c", "d"].into_iter().flat_map(order).rev())
        .await;
    let settings = file(format!(
        "consumer = 'billing'\ngroup = '{}'\nto = '{}'\ntopic = {TOPICS:?}\nretries = 0\ntimeout = '3s'",
        unique("group"),
        rig.url
    ));
    let with_file = |arguments: &str| {
        rig.command(&format!(
            "{arguments} --config {}",
            settings.path().display()
        ))
    };
    let (mut forward, address) = listening(&mut with_file("forward --listen 0")).await;
    let inbox = outbox_runtime::Inbox::new("billing", rig.db.pool.clone())
        .unwrap()
        .admin();
    eventually("two orders done, and two dead", async || {
        rig.ids("b").ends_with("b3")
            && inbox.counts().await.unwrap() == [(State::Dead, 2), (State::Parked, 4)]
    })
    .await;
    // With no retry allowed, an outage has used no attempt.
    assert_eq!(
        ["a", "b", "c", "d"].map(|order| rig.ids(order)),
        ["a1 a2 a3", "b1 b1 b1 b2 b3", "c1", "d1"]
    );
    assert!(
        rig.posts
            .lock()
            .unwrap()
            .iter()
            .all(|post| post.path == "/events" && post.headers["authorization"] == SECRET)
    );
    assert!(
        get(&address, "/ready").await.ends_with("forwarding\n")
            && get(&address, "/metrics")
                .await
                .contains("consumer=\"billing\"")
    );

    run(&mut with_file("inbox status")).await.exits(1);
    let dead = run(&mut with_file("inbox list --state dead --format json"))
        .await
        .exits(0)
        .stdout;
    assert!(
        dead.contains("400 Bad Request: refused")
            && dead.contains("no redirect is followed")
            && !dead.contains("5ecret"),
        "{dead}"
    );
    run(&mut with_file("inbox retry --aggregate c --yes"))
        .await
        .exits(0);
    run(&mut with_file(
        "inbox skip --state dead --aggregate d --yes",
    ))
    .await
    .exits(0);
    eventually("the others to go on", async || {
        inbox.counts().await.unwrap().is_empty()
    })
    .await;
    assert_eq!(
        ["c", "d"].map(|order| rig.ids(order)),
        ["c1 c1 c2 c3", "d1 d2 d3"]
    );
    signal(&forward, "TERM").await;
    assert!(forward.wait().await.unwrap().success());
    assert!(
        run(&mut with_file("inbox rebuild"))
            .await
            .exits(0)
            .stdout
            .contains(PAID)
    );
}

#[tokio::test]
async fn retry_after_pauses_every_aggregate_and_no_log_has_the_secret() {
    let rig = Forwarding::<Sqlite>::new(|id, times| {
        if (id, times) == ("a1", 1) {
            (429, ["retry-after", "3"])
        } else {
            OK
        }
    })
    .await;
    rig.broker
        .send(PLACED, ["a", "b", "c"].map(|order| placed(order).record))
        .await;
    let log = file("");
    let mut forward = rig
        .forward("--retries 0")
        .env("RUST_LOG", "trace")
        .stderr(log.reopen().unwrap())
        .spawn()
        .unwrap();
    eventually("four posts", async || rig.posts.lock().unwrap().len() == 4).await;
    signal(&forward, "TERM").await;
    forward.wait().await.unwrap();
    let posts = rig.posts.lock().unwrap();
    let refused = posts
        .iter()
        .position(|post| post.headers["ce-id"] == "a1")
        .unwrap();
    assert!(posts[refused + 1].at - posts[refused].at >= Duration::from_secs(3));
    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(log.contains("TRACE") && !log.contains("5ecret"));
}

#[tokio::test]
async fn any_record_becomes_a_valid_cloud_event_whose_attributes_no_field_can_forge() {
    let rig = Forwarding::<Sqlite>::new(|_, _| OK).await;
    let fields = json!({"source": "my shop", "tenantId": "é \"7\"\r\nx: y", "id": "forged", "Time": 1, "tags": [1], "日本": true});
    let odd = placed("a")
        .with(fields)
        .header("causationId", "c1")
        .header("type", "forged")
        .header("Tenant-Id", "other")
        .header("traceparent", "00-a-b-01");
    let bare = Event {
        record: Record::new("k", "[1, 2]"),
        ..raw(PAID, "", "")
    }
    .header("id", "bare");
    rig.send([odd, plain(PLACED, "b", "plain"), bare]).await;
    let _forward = rig.forward(&format!("--one-type {PAID}")).spawn().unwrap();
    eventually("three posts", async || rig.posts.lock().unwrap().len() == 3).await;
    let posts = rig.posts.lock().unwrap();
    let post = |id: &str| {
        posts
            .iter()
            .find(|post| post.headers["ce-id"] == id)
            .unwrap()
    };
    let attributes = |id| {
        serde_json::Value::from_iter(post(id).headers.iter().filter_map(|(name, value)| {
            Some((name.as_str().strip_prefix("ce-")?, value.to_str().unwrap()))
        }))
    };
    let expected = json!({
        "specversion": "1.0", "id": "a1", "source": "my%2520shop", "type": "Placed", "time": "2026-01-02T03:04:05.678Z", "subject": "a",
        "aggregatetype": "order", "eventversion": "1", "sequence": "00000000000000000001", "topic": PLACED, "partitionkey": "a",
        "correlationid": "a1", "causationid": "c1", "tenantid": "%C3%A9%20%227%22%0D%0Ax:%20y", "tenantid2": "other",
        "id2": "forged", "type2": "forged", "time2": "1", "tags": "[1]", "2": "true",
    });
    assert_eq!(attributes("a1"), expected);
    assert_eq!(
        (
            &*post("a1").body,
            post("a1").headers["content-type"].as_bytes()
        ),
        (r#"{"order":"a"}"#, &b"application/json"[..])
    );
    assert_eq!(post("a1").headers["traceparent"], "00-a-b-01");
    assert_eq!(
        (
            &attributes("plain")["source"],
            &attributes("bare")["type"],
            &*post("bare").body
        ),
        (&PLACED.into(), &PAID.into(), "[1, 2]")
    );
}

#[tokio::test]
async fn bad_input_is_refused_before_a_table_is_made() {
    let db = TestDb::<Sqlite>::new().await;
    for (arguments, header, cause) in [
        ("--to ftp://user:5ecret@localhost/", "", "not an HTTP URL"),
        ("--to localhost:8080", "", "not an HTTP URL"),
        ("--to http://localhost:1", "Bearer 5ecret", "not one header"),
        (
            "--to http://localhost:1",
            "A: 5ecret\nB: 2",
            "not one header",
        ),
        (
            "--to http://localhost:1 --topic a/b",
            "",
            "cannot subscribe",
        ),
        ("--to http://localhost:1 --timeout 0s", "", "above zero"),
        (
            "--to http://localhost:1 --without-ids other",
            "",
            "not forwarded",
        ),
    ] {
        let mut command = outbox(&db.url);
        command
            .args(format!("forward --consumer billing --topic t {arguments}").split(' '))
            .env("OUTBOX_FORWARD_HEADER", header);
        let said = run(&mut command).await.exits(2).stderr;
        assert!(said.contains(cause) && !said.contains("5ecret"), "{said}");
    }
    assert_eq!(db.count("sqlite_master").await, 0);
}

//! Whom the console turns away.

use std::process::Stdio;

use axum::Router;
use outbox_console::{Console, Operator};
use outbox_runtime::inbox::State;
use outbox_tests::{TestDb, outbox, run, within_deadline};
use reqwest::Method;
use sqlx::{Postgres, Sqlite};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use super::scene::{Client, Scene, TOKEN, send};
use crate::relay::rig::{listening, signal};

const PAGES: [&str; 11] = [
    "/",
    "/map",
    "/trace",
    "/held",
    "/held/event",
    "/held/change",
    "/outbox",
    "/outbox/event",
    "/outbox/change",
    "/console.js",
    "/nothing",
];

#[tokio::test]
async fn every_page_needs_the_token_and_a_known_host_and_has_a_strict_policy() {
    let client = Client::of(
        Console::new()
            .token(TOKEN)
            .allow_host("Ops.Example.com")
            .allow_changes(),
    )
    .await;
    let get = |path| client.bare(Method::GET, path);
    for path in PAGES {
        for request in [
            get(path),
            get(path).bearer_auth("wrong"),
            get(path).bearer_auth(""),
            get(path).header("cookie", "outbox_console=1"),
            client.bare(Method::POST, path),
        ] {
            send(request).await.is(401, "needs its token");
        }
        for host in [
            "evil.example",
            "localhost.evil.example",
            "127.0.0.1.evil.example:80",
            "evil.example@localhost",
            "",
        ] {
            send(get(path).bearer_auth(TOKEN).header("host", host))
                .await
                .is(403, "host name");
        }
        let policy = client
            .get(path)
            .await
            .header("content-security-policy")
            .to_owned();
        assert!(
            policy.starts_with("default-src 'none'")
                && policy.contains("frame-ancestors 'none'")
                && !policy.contains("unsafe"),
            "{policy}"
        );
    }
    for host in ["localhost:1", "[::1]:9465", "ops.example.COM:443"] {
        send(get("/").bearer_auth(TOKEN).header("host", host))
            .await
            .is(200, "nothing to show");
    }

    send(get("/?token=wrong")).await.is(401, "");
    send(client.bare(Method::POST, &format!("/held/change?token={TOKEN}")))
        .await
        .is(401, "");
    let link = format!("//evil.example/?q=7&token={TOKEN}");
    let opened = send(get(&link)).await;
    assert_eq!(
        (opened.status, opened.header("location")),
        (303, "/evil.example?q=7")
    );
    let (cookie, attributes) = opened.header("set-cookie").split_once(';').unwrap();
    assert!(
        attributes.contains("HttpOnly")
            && attributes.contains("SameSite")
            && !cookie.contains(TOKEN)
    );
    send(get("/").header("cookie", format!("other=1; {cookie}")))
        .await
        .is(200, "");
    send(get("/").header("cookie", format!("{cookie}0")))
        .await
        .is(401, "");

    // A blank token, as from an empty variable, leaves the random one.
    let blank = Client::of(Console::new().token(" ")).await;
    send(blank.bare(Method::GET, "/?token=").bearer_auth(" "))
        .await
        .is(401, "");
}

#[tokio::test]
async fn nothing_changes_when_it_is_read_only_or_another_site_posts() {
    let scene = Scene::<Sqlite, Sqlite>::new(1).await;
    let (closed, open) = (
        Client::of(scene.console()).await,
        Client::of(scene.console().allow_changes()).await,
    );
    let blocked = scene
        .outbox
        .admin()
        .status()
        .await
        .unwrap()
        .blocked
        .remove(0)
        .event_id;
    let skip = open
        .button("/held/change?consumer=billing&action=skip&state=dead")
        .await;
    for change in [
        &skip,
        &format!("/outbox/change?outbox=order&action=discard&id={blocked}"),
    ] {
        for method in [Method::POST, Method::PUT, Method::DELETE] {
            send(closed.bare(method, change).bearer_auth(TOKEN))
                .await
                .is(403, "read-only");
        }
        let preview = closed.get(change).await;
        preview.is(200, "read-only");
        assert!(!preview.body.contains("<button"));
        for (name, value) in [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
        ] {
            send(
                open.bare(Method::POST, change)
                    .bearer_auth(TOKEN)
                    .header(name, value),
            )
            .await
            .is(403, "another site");
        }
    }
    assert!(
        !closed
            .see("/held", "no credit")
            .await
            .contains("/held/change")
    );
    scene
        .wait_for_held(&[(State::Dead, 2), (State::Skipped, 0)])
        .await;
    assert_eq!(
        scene.outbox.admin().status().await.unwrap().blocked_count,
        1
    );
    open.press(&skip, "2 events skipped").await;
}

#[tokio::test]
async fn a_service_mounts_it_under_a_path_behind_its_own_login() {
    let db = TestDb::<Sqlite>::new().await;
    let admin = db.outbox("order").await.admin();
    let console = || Console::new().outbox("order", admin.clone());
    let logged_in = console()
        .behind_own_login()
        .router()
        .layer(axum::Extension(Operator("on call".to_owned())));
    let app = Router::new()
        .nest("/ops/{region}", logged_in)
        .nest("/closed", console().token(TOKEN).router());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client {
        base: format!("http://{}", listener.local_addr().unwrap()),
    };
    tokio::spawn(axum::serve(listener, app).into_future());

    let get = async |path: &str| send(client.bare(Method::GET, path)).await;
    for page in ["/ops/eu", "/ops/eu/map"] {
        let body = get(page).await.body;
        let links = Vec::from_iter(
            ["href=\"/", "src=\"/"]
                .into_iter()
                .flat_map(|start| body.split(start).skip(1)),
        );
        assert!(links.len() > 6, "{body}");
        for link in links.into_iter().filter_map(|rest| rest.split('"').next()) {
            assert!(link.starts_with("ops/eu"), "{link}");
            get(&format!("/{link}")).await.is(200, "");
        }
    }
    send(client.bare(
        Method::POST,
        "/ops/eu/outbox/change?outbox=order&action=retry",
    ))
    .await
    .is(403, "read-only");
    send(
        client
            .bare(Method::GET, "/ops/eu")
            .header("host", "evil.example"),
    )
    .await
    .is(403, "host name");
    get("/closed").await.is(401, "");
    assert_eq!(
        get(&format!("/closed?token={TOKEN}"))
            .await
            .header("location"),
        "/closed"
    );
}

#[tokio::test]
async fn the_command_makes_a_token_or_keeps_the_given_one_secret_and_logs_each_action() {
    let scene = Scene::<Postgres, Sqlite>::new(0).await;
    let command = |arguments: &str| {
        let mut command = outbox(&scene.producer.url);
        command.args([
            "console",
            "--service",
            "order",
            "--consumer",
            &format!("billing={}", scene.consumer.db.url),
        ]);
        command.args(arguments.split(' ')).stdout(Stdio::piped());
        command
    };
    let (mut made, address) = listening(&mut command("--listen 0")).await;
    let mut lines = BufReader::new(made.stdout.take().unwrap()).lines();
    let link = within_deadline("the link", lines.next_line())
        .await
        .unwrap()
        .unwrap();
    let client = Client {
        base: format!("http://{address}"),
    };
    let token = link
        .strip_prefix(&format!("{}/?token=", client.base))
        .expect(&link);
    assert!(address.starts_with("127.0.0.1:") && token.len() >= 32);
    client.get("/").await.is(401, "");
    send(
        client
            .bare(Method::POST, "/outbox/change?outbox=order&action=retry")
            .bearer_auth(token),
    )
    .await
    .is(403, "read-only");

    let weak = run(command("--listen 0.0.0.0:0").env("OUTBOX_CONSOLE_TOKEN", "short"))
        .await
        .exits(2);
    assert!(weak.stderr.contains("could be guessed"), "{weak:?}");

    let mut given = command("--listen 0 --allow-changes");
    let mut given = given
        .env("OUTBOX_CONSOLE_TOKEN", TOKEN)
        .env("RUST_LOG", "off")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(given.stderr.take().unwrap()).lines();
    let first = within_deadline("the address", log.next_line())
        .await
        .unwrap()
        .unwrap();
    let client = Client {
        base: first.trim_start_matches("listening on ").to_owned(),
    };
    let dead = scene
        .consumer
        .held()
        .await
        .into_iter()
        .find(|held| held.state == State::Dead)
        .unwrap()
        .id;
    client
        .get(&format!(
            "/held/event?consumer=billing&id={dead}&payload=show"
        ))
        .await
        .is(200, "eventId");
    client
        .confirm(
            "/held/change?consumer=billing&action=retry&error=onerror&state=dead",
            "1 event will be tried",
        )
        .await;
    signal(&given, "TERM").await;
    let ended = given.wait_with_output().await.unwrap();
    let mut said = String::from_utf8(ended.stdout).unwrap();
    while let Some(line) = log.next_line().await.unwrap() {
        said += &line;
    }
    assert!(
        ended.status.success()
            && said.contains("has read a payload")
            && said.contains("action=\"retry\" part=\"billing\" events=1"),
        "{said}"
    );
    assert!(!said.contains(TOKEN) && !said.contains("onerror"), "{said}");
}

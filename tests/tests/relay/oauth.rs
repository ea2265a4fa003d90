//! OAUTHBEARER, on a broker that takes unsigned tokens and ends a session when its token expires.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use axum::{Router, routing::post};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use outbox_runtime::admin::Filter;
use outbox_runtime::{Kafka, OutboxEvent};
use outbox_tests::{Broker, eventually, run, service_variable};
use serde_json::json;
use sqlx::Postgres;

use crate::relay::rig::{Noted, Rig, consume, file, noted};

const SECRET: &str = "s3cret-of-the-client";

fn token(lifetime: Duration) -> (String, SystemTime) {
    let expires = SystemTime::now() + lifetime;
    let claims =
        json!({"sub": "outbox", "exp": expires.duration_since(UNIX_EPOCH).unwrap().as_secs() + 1});
    let [header, claims] = [json!({"alg": "none"}), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    (format!("{header}.{claims}."), expires)
}

/// Gives the URL at which the client `relay` gets a token for its secret.
async fn token_server() -> String {
    let answer = async |headers: HeaderMap| {
        let login = format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("relay:{SECRET}"))
        );
        let (status, body) = match headers["authorization"] == login {
            true => (
                StatusCode::OK,
                json!({"access_token": token(Duration::from_secs(600)).0}).to_string(),
            ),
            false => (
                StatusCode::UNAUTHORIZED,
                json!({"error": "invalid_client"}).to_string(),
            ),
        };
        (status, [("content-type", "application/json")], body)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/token", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/token", post(answer))).into_future());
    url
}

#[tokio::test]
async fn the_command_logs_in_by_oidc_with_either_clients_properties() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let shared = format!(
        "security.protocol=SASL_SSL\nssl.ca.location={}\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}",
        service_variable("SECURE_CA_FILE"),
        token_server().await
    );
    let native = format!(
        "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=relay\nsasl.oauthbearer.client.secret={SECRET}"
    );
    let java = format!(
        "sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler
         sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='relay' clientSecret='{SECRET}' scope='kafka';"
    );
    let run = async |arguments, login: &str| {
        let (mut command, properties) =
            (rig.command(arguments), file(format!("{shared}\n{login}")));
        command
            .env("KAFKA_BROKERS", service_variable("SECURE_KAFKA_BROKERS"))
            .env("RUST_LOG", "trace");
        let output = run(command
            .env("KAFKA_PROPERTIES", properties.path())
            .env("NO_PROXY", "127.0.0.1"))
        .await;
        assert!(!output.stderr.contains(SECRET), "{output:?}");
        output
    };
    for login in [&native, &java] {
        rig.write("a").await;
        run("relay --until-empty", login).await.exits(0);
    }
    assert_eq!(rig.sent().await, "a1 a2");
    run("doctor", &native).await.exits(0);
    let refused = run("relay", &native.replace("=relay", "=stranger"))
        .await
        .exits(2)
        .stderr;
    assert!(refused.contains("invalid_client"), "{refused}");
}

#[tokio::test]
async fn a_hook_gives_every_client_its_tokens_as_they_expire() {
    let rig = Rig::<Postgres>::on(Broker::private(), 1, &[]).await;
    let (prefix, topic) = (format!("{}.", rig.topic), Noted::TOPIC.as_str());
    rig.broker.create(&format!("{prefix}{topic}"), 1, &[]).await;
    let plain = Kafka::new(service_variable("SECURE_KAFKA_BROKERS"))
        .topic_prefix(&prefix)
        .unwrap();
    let plain = plain
        .set("ssl.ca.location", service_variable("SECURE_CA_FILE"))
        .unwrap();
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let hook = move || {
        counted.fetch_add(1, Ordering::SeqCst);
        Ok::<_, String>(token(Duration::from_secs(3)))
    };
    let kafka = plain.clone().oauth_token(hook).unwrap();

    let relay = rig.outbox.relay(kafka.clone()).spawn();
    rig.write_to(topic, vec![noted("a", "")]).await;
    rig.all_published().await;
    let before = calls.load(Ordering::SeqCst);
    eventually("the first token to be long gone", async || {
        calls.load(Ordering::SeqCst) >= before + 3
    })
    .await;
    rig.write_to(topic, vec![noted("b", "")]).await;
    rig.all_published().await;
    relay.shutdown().await.unwrap();

    let kafka = plain
        .clone()
        .oauth_token(|| Ok::<_, String>(token(Duration::from_secs(600))))
        .unwrap();
    assert_eq!(consume(&rig.db, kafka.clone(), 2).await.len(), "a b".len());
    let audit = rig
        .outbox
        .admin()
        .audit(&kafka, &Filter::default(), drop)
        .await
        .unwrap();
    assert!(audit.is_clean() && audit.checked == 2, "{audit:?}");

    let failing = plain.oauth_token(|| Err("the role has expired")).unwrap();
    let relay = rig
        .outbox
        .relay(failing)
        .shutdown_timeout(Duration::ZERO)
        .spawn();
    rig.write_to(topic, vec![noted("c", "")]).await;
    eventually("the cause", async || {
        relay
            .health()
            .problem()
            .is_some_and(|problem| problem.contains("the role has expired"))
    })
    .await;
    relay.shutdown().await.unwrap();
}

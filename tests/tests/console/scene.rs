//! A producer and a consumer with events in every state, and a client for their console.

use std::collections::HashSet;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use outbox_console::Console;
use outbox_runtime::inbox::State;
use outbox_runtime::{Draft, HandlerError, Outbox, OutboxEvent, Received, RelayHandle};
use outbox_tests::{Backend, TestDb, eventually};
use reqwest::{Method, RequestBuilder};
use tokio::net::TcpListener;

use crate::inbox::events::{Order, Placed, life};
use crate::inbox::rig::{Rig, Running, record};

pub const TOKEN: &str = "open-sesame-0123456789";
/// It is an order's key, and so stands in its payloads and errors. It is also an event's type.
pub const HTML: &str = "<img src=x onerror=alert(1)></script>\"'&amp;";

#[derive(serde::Serialize, serde::Deserialize, OutboxEvent)]
#[topic = "inbox.order.placed"]
#[outbox(no_contract)]
struct Bulky {
    #[partition_key]
    order: String,
    text: String,
}

/// The order `good` is handled. The payment of each of `bad-0`, `bad-1` and so on, and of [`HTML`], is dead until it
/// is retried, and its shipping is parked. The order `bulky` is blocked, and `later` is scheduled.
pub struct Scene<P: Backend, C: Backend> {
    pub outbox: Outbox<P>,
    pub producer: TestDb<P>,
    pub consumer: Rig<C>,
    _running: (RelayHandle, Running),
}

impl<P: Backend, C: Backend> Scene<P, C> {
    pub async fn new(bad_orders: usize) -> Self {
        let (producer, consumer) = tokio::join!(TestDb::<P>::new(), Rig::<C>::new());
        let outbox = producer.outbox("order").await.max_event_bytes(2_000_000);
        let orders = ["good".to_owned(), HTML.to_owned()]
            .into_iter()
            .chain((0..bad_orders).map(|n| format!("bad-{n}")));
        let mut drafts = Vec::from_iter(
            orders
                .flat_map(|order| life(&order))
                .map(|event| Draft::new(&event)),
        );
        let (order, text) = ("bulky".to_owned(), "x".repeat(1_200_000));
        drafts.push(Draft::new(&Bulky { order, text }));
        drafts.push(
            Draft::new(&Placed {
                order: "typed".to_owned(),
            })
            .correlation_id("flow 7")
            .header(HTML, HTML),
        );
        let mut tx = producer.begin().await;
        let typed = outbox
            .publish_all(&mut tx, drafts)
            .await
            .unwrap()
            .pop()
            .unwrap()
            .id;
        let rename = format!("event_type = '{}'", HTML.replace('\'', "''"));
        P::run(
            &mut tx,
            &P::update_events("order_outbox", &rename, &[typed]),
        )
        .await
        .unwrap();
        outbox
            .schedule(
                &mut tx,
                HTML,
                Duration::from_hours(1),
                &Placed {
                    order: "later".to_owned(),
                },
            )
            .await
            .unwrap();
        outbox.commit(tx).await.unwrap();

        let refused = Arc::new(Mutex::new(HashSet::new()));
        let inbox =
            consumer
                .bare()
                .no_dead_letters()
                .on(async move |tx, event: Received<Order>| match &*event {
                    Order::Paid(paid)
                        if paid.order != "good"
                            && refused.lock().unwrap().insert(paid.order.clone()) =>
                    {
                        Err(HandlerError::permanent(format!(
                            "no credit for {}",
                            paid.order
                        )))
                    }
                    _ => record(tx, event).await,
                });
        let _running = (
            outbox.relay(consumer.broker.kafka()).spawn(),
            consumer.start(inbox),
        );
        let scene = Self {
            outbox,
            producer,
            consumer,
            _running,
        };
        let bad = bad_orders + 1;
        scene
            .wait_for_held(&[(State::Dead, bad), (State::Parked, bad), (State::Late, 1)])
            .await;
        scene.consumer.wait_for_effects(3 + bad).await;
        scene.wait_for_blocked(1).await;
        // Only now, since an event on another topic may be sent before the refusal is known.
        let mut tx = scene.producer.begin().await;
        scene
            .outbox
            .publish(&mut tx, &life("bulky")[1])
            .await
            .unwrap();
        scene.outbox.commit(tx).await.unwrap();
        scene.wait_for_blocked(2).await;
        scene
    }

    async fn wait_for_blocked(&self, events: u64) {
        eventually("a block", async || {
            self.outbox.admin().status().await.unwrap().held == events
        })
        .await;
    }

    pub async fn wait_for_held(&self, wanted: &[(State, usize)]) {
        let holds = async || {
            let held = self.consumer.held().await;
            wanted.iter().all(|(state, count)| {
                held.iter().filter(|held| held.state == *state).count() == *count
            })
        };
        self.consumer
            .wait_or_report(&format!("{wanted:?}"), holds)
            .await;
    }

    pub fn console(&self) -> Console {
        Console::new()
            .token(TOKEN)
            .outbox("order", self.outbox.admin())
            .consumer("billing", self.consumer.bare().admin())
    }
}

pub struct Client {
    /// Without a slash at its end.
    pub base: String,
}

pub struct Answer {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl Client {
    pub async fn of(console: Console) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(console.serve(listener, pending::<()>()));
        Self { base }
    }

    /// It has no token, and follows no redirect.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none());
        client
            .build()
            .unwrap()
            .request(method, format!("{}{path}", self.base))
    }

    pub async fn get(&self, path: &str) -> Answer {
        send(self.bare(Method::GET, path).bearer_auth(TOKEN)).await
    }

    pub async fn post(&self, path: &str) -> Answer {
        send(self.bare(Method::POST, path).bearer_auth(TOKEN)).await
    }

    /// Asks until the page says this.
    pub async fn see(&self, path: &str, text: &str) -> String {
        let mut body = String::new();
        let says = outbox_tests::until(async || {
            body = self.get(path).await.body;
            body.contains(text)
        });
        let outcome = tokio::time::timeout(outbox_tests::DEADLINE, says).await;
        assert!(outcome.is_ok(), "{path} never said {text:?}: {body}");
        body
    }

    /// Opens a preview, presses its button, and waits until the next page says this.
    pub async fn confirm(&self, preview: &str, text: &str) {
        self.press(&self.button(preview).await, text).await;
    }

    /// Where the button of a preview posts.
    pub async fn button(&self, preview: &str) -> String {
        let page = self.get(preview).await.body;
        let (_, form) = page.split_once("method=\"post\" action=\"").expect(&page);
        form.split('"').next().unwrap().replace("&amp;", "&")
    }

    pub async fn press(&self, button: &str, text: &str) {
        let posted = self.post(button).await;
        assert_eq!(posted.status, 303, "{}", posted.body);
        self.see(posted.header("location"), text).await;
    }
}

pub async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: response.text().await.unwrap(),
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn is(&self, status: u16, text: &str) {
        assert!(
            self.status == status && self.body.contains(text),
            "{} where {status} and {text:?} were expected: {}",
            self.status,
            self.body
        );
    }
}

//! A console as a user sets it up, and its routes.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Router, middleware};
use outbox_runtime::Kafka;
use outbox_runtime::admin::Admin;
use outbox_runtime::inbox::InboxAdmin;
use tokio::net::TcpListener;
use tower_http::csrf::CsrfLayer;
use uuid::Uuid;

use crate::fleet::{Fleet, Handle};
use crate::guard::{self, Rules};
use crate::pages::{
    held, held_change, held_event, map, outbox, outbox_change, outbox_event, overview, trace,
};
use crate::problem::Problem;
use crate::query::Query;
use crate::visit::Visit;

/// The outboxes and consumers to show, and who may see and change them.
///
/// By default it needs its token, answers only to the names of loopback, and changes nothing.
#[must_use = "a console does nothing until it is served"]
pub struct Console {
    parts: Vec<(String, Handle)>,
    kafka: Option<Kafka>,
    rules: Rules,
}

impl Default for Console {
    fn default() -> Self {
        Self::new()
    }
}

impl Console {
    /// A console with nothing to show, and a random token.
    pub fn new() -> Self {
        let rules = Rules {
            token: Some(Uuid::new_v4().simple().to_string()),
            hosts: ["localhost", "127.0.0.1", "[::1]"].map(String::from).into(),
            allows_changes: false,
        };
        Self {
            parts: Vec::new(),
            kafka: None,
            rules,
        }
    }

    /// Shows an outbox. A name that another outbox has gets a number after it.
    pub fn outbox(mut self, name: impl Into<String>, admin: Admin) -> Self {
        self.parts.push((name.into(), Handle::Outbox(admin)));
        self
    }

    /// Shows a consumer. A name that another consumer has gets a number after it.
    pub fn consumer(mut self, name: impl Into<String>, admin: InboxAdmin) -> Self {
        self.parts.push((name.into(), Handle::Consumer(admin)));
        self
    }

    /// Has a replay pass over the topics that this cluster no longer has, which would block their aggregates.
    pub fn kafka(mut self, kafka: Kafka) -> Self {
        self.kafka = Some(kafka);
        self
    }

    /// Takes this token in place of the random one, unless it is blank.
    pub fn token(mut self, token: &str) -> Self {
        if !token.trim().is_empty() {
            self.rules.token = Some(token.trim().to_owned());
        }
        self
    }

    /// Asks for no token, because your own login stands before the [router](Self::router).
    pub fn behind_own_login(mut self) -> Self {
        self.rules.token = None;
        self
    }

    /// Also answers to this host name or address, such as `ops.example.com`, on any port.
    pub fn allow_host(mut self, host: &str) -> Self {
        self.rules.hosts.extend(guard::host_name(host));
        self
    }

    /// Lets whoever can see the console retry, skip, discard, replay and cancel events.
    pub fn allow_changes(mut self) -> Self {
        self.rules.allows_changes = true;
        self
    }

    /// The link that opens a console which is served at this address. It holds the token.
    pub fn link(&self, mut address: SocketAddr) -> String {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let token = self.rules.token.as_deref().unwrap_or_default();
        format!("http://{address}/{}", Query::default().with("token", token))
    }

    /// Serves the console until `shutdown` completes. It also answers to the listener's own address.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future) -> std::io::Result<()> {
        let address = listener.local_addr()?;
        let console = if address.ip().is_unspecified() {
            self
        } else {
            self.allow_host(&address.to_string())
        };
        tokio::select! {
            failed = axum::serve(listener, console.router()) => failed,
            _ = shutdown => Ok(()),
        }
    }

    /// The console's pages, to nest under any path of your own router.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let asset = |kind: &'static str, text: &'static str| {
            get(async move || ([(header::CONTENT_TYPE, kind)], text))
        };
        let rules = Arc::new(self.rules);
        let pages = Router::new()
            .route("/", get(overview::page))
            .route("/map", get(map::page))
            .route("/trace", get(trace::page))
            .route("/held", get(held::page))
            .route("/held/event", get(held_event::page))
            .route(
                "/held/change",
                get(held_change::preview).post(held_change::run),
            )
            .route("/outbox", get(outbox::page))
            .route("/outbox/event", get(outbox_event::page))
            .route(
                "/outbox/change",
                get(outbox_change::preview).post(outbox_change::run),
            )
            .route(
                "/console.js",
                asset(
                    "text/javascript; charset=utf-8",
                    include_str!("assets/console.js"),
                ),
            )
            .route(
                guard::STYLE,
                asset(
                    "text/css; charset=utf-8",
                    include_str!("assets/console.css"),
                ),
            )
            .route(
                guard::ICON,
                asset("image/svg+xml", include_str!("assets/icon.svg")),
            )
            .fallback(async |_: Visit| {
                Problem::new(StatusCode::NOT_FOUND, "There is no such page.")
            })
            .method_not_allowed_fallback(async || {
                Problem::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "This page can only be read.",
                )
            });
        pages
            .layer(CsrfLayer::new())
            .layer(middleware::from_fn_with_state(rules.clone(), guard::guard))
            .with_state(Arc::new(Fleet::new(
                self.parts,
                self.kafka,
                rules.allows_changes,
            )))
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.parts.iter().map(|(name, _)| name));
        f.debug_struct("Console")
            .field("parts", &names)
            .finish_non_exhaustive()
    }
}

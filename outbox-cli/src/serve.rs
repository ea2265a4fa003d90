//! What a relay needs to run as a service: metrics and probes.

use std::future::ready;
use std::net::{AddrParseError, Ipv4Addr, SocketAddr};

use anyhow::Context;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusBuilder;
use outbox_runtime::RelayHealth;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// A bare port is one on loopback.
pub fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    match text.parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse(),
    }
}

/// Call it before the relays run, which is when they register their metrics. Each comes with the
/// name of its table. It gives the address that it listens on.
pub async fn start(
    address: SocketAddr,
    relays: Vec<(String, RelayHealth)>,
    stopping: watch::Receiver<bool>,
) -> anyhow::Result<SocketAddr> {
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {address}; give another to --listen"))?;
    let (address, metrics) = (
        listener.local_addr()?,
        PrometheusBuilder::new().install_recorder()?,
    );
    let health = move || health(&relays, address.ip().is_loopback());
    let readiness = {
        let health = health.clone();
        move || match *stopping.borrow() {
            true => (
                StatusCode::SERVICE_UNAVAILABLE,
                "shutting down\n".to_owned(),
            ),
            false => health(),
        }
    };
    let routes = Router::new()
        .route("/metrics", get(move || ready(metrics.render())))
        .route("/health", get(move || ready(health())))
        .route("/ready", get(move || ready(readiness())))
        // The relays run on the same thread, so an answer shows that none has hung it.
        .route("/live", get(|| ready("alive\n")));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

/// A problem may name hosts and users, which whoever can reach another interface need not know.
fn health(relays: &[(String, RelayHealth)], has_details: bool) -> (StatusCode, String) {
    let (mut code, mut text) = (StatusCode::OK, String::new());
    for (table, health) in relays {
        let problem = health
            .problem()
            .inspect(|_| code = StatusCode::SERVICE_UNAVAILABLE);
        let problem = problem.map(|problem| {
            if has_details {
                problem
            } else {
                "failing; see the log".to_owned()
            }
        });
        let role = if health.is_leader() {
            "leading"
        } else {
            "standing by"
        };
        if relays.len() > 1 {
            text.extend([table, ": "]);
        }
        text.extend([problem.as_deref().unwrap_or(role), "\n"]);
    }
    (code, text)
}

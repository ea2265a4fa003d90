//! What a relay or an inbox needs to run as a service: metrics and probes.

use std::future::ready;
use std::net::{AddrParseError, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::logging;
use crate::print::{self, Format};

/// Says what a part is doing, or why it cannot.
pub type Probe = Arc<dyn Fn() -> Result<&'static str, String> + Send + Sync>;

/// A bare port is one on loopback.
pub fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    match text.parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse(),
    }
}

/// Call it before the parts run, which is when they register their metrics. Each comes with its name.
pub async fn start(
    address: SocketAddr,
    parts: Vec<(String, Probe)>,
    stopping: watch::Receiver<bool>,
    log: Format,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {address}; give another to --listen"))?;
    let (address, metrics) = (
        listener.local_addr()?,
        PrometheusBuilder::new().install_recorder()?,
    );
    let health = move || health(&parts, address.ip().is_loopback());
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
        // They run on the same thread, so an answer shows that none has hung it.
        .route("/live", get(|| ready("alive\n")));
    tokio::spawn(axum::serve(listener, routes).into_future());
    match log {
        // On a thread of its own, since a pipe that nobody reads would keep it waiting.
        Format::Text => {
            _ = std::thread::spawn(move || print::note(&format!("listening on http://{address}")))
        }
        Format::Json => tracing::info!(target: logging::NOTES, "listening on http://{address}"),
    }
    Ok(())
}

/// A problem may name hosts and users, which whoever can reach another interface need not know.
fn health(parts: &[(String, Probe)], has_details: bool) -> (StatusCode, String) {
    let (mut code, mut text) = (StatusCode::OK, String::new());
    for (name, probe) in parts {
        if parts.len() > 1 {
            text.extend([name, ": "]);
        }
        match probe().inspect_err(|_| code = StatusCode::SERVICE_UNAVAILABLE) {
            Ok(role) => text += role,
            Err(problem) if has_details => text += &problem,
            Err(_) => text += "failing; see the log",
        }
        text.push('\n');
    }
    (code, text)
}

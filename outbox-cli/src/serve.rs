//! What a relay needs to run as a service: metrics and health.

use std::net::{AddrParseError, Ipv4Addr, SocketAddr};

use anyhow::Context;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusBuilder;
use outbox_runtime::RelayHealth;
use tokio::net::TcpListener;

/// A bare port is one on loopback.
pub fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    match text.parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse(),
    }
}

/// Call it before the relay runs, which is when that registers its metrics.
pub async fn start(address: SocketAddr, health: RelayHealth) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {address}; give another to --listen"))?;
    // On a thread of its own, since a pipe that nobody reads would keep it waiting.
    let listening = format!("listening on http://{}", listener.local_addr()?);
    std::thread::spawn(move || crate::print::note(&listening));
    let metrics = PrometheusBuilder::new().install_recorder()?;
    let health = move || match health.problem() {
        Some(problem) => (StatusCode::SERVICE_UNAVAILABLE, problem + "\n"),
        None if health.is_leader() => (StatusCode::OK, "leading\n".to_owned()),
        None => (StatusCode::OK, "standing by\n".to_owned()),
    };
    let routes = Router::new()
        .route(
            "/metrics",
            get(move || std::future::ready(metrics.render())),
        )
        .route("/health", get(move || std::future::ready(health())));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

//! The paths that a host serves.

use std::future::ready;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::probe::Probe;

pub type Render = Arc<dyn Fn() -> String + Send + Sync>;

/// A process has one recorder, however many hosts it runs.
static RECORDER: LazyLock<Option<PrometheusHandle>> = LazyLock::new(|| {
    let recorder = PrometheusBuilder::new().install_recorder().ok()?;
    let kept = recorder.clone();
    // The samples of a histogram pile up until this is called.
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_secs(5));
            kept.run_upkeep();
        }
    });
    Some(recorder)
});

pub fn own_recorder() -> Result<Render, Error> {
    let recorder = RECORDER.as_ref().ok_or(Error::OtherRecorder)?;
    Ok(Arc::new(|| recorder.render()))
}

/// A problem may name hosts and users, which whoever can reach an interface other than loopback need not know.
pub fn routes(
    parts: Vec<(String, Probe)>,
    metrics: Render,
    stop: CancellationToken,
    is_loopback: bool,
) -> Router {
    let health = move || health(&parts, is_loopback);
    let readiness = {
        let health = health.clone();
        move || match stop.is_cancelled() {
            true => (
                StatusCode::SERVICE_UNAVAILABLE,
                "shutting down\n".to_owned(),
            ),
            false => health(),
        }
    };
    Router::new()
        .route("/metrics", get(move || ready(metrics())))
        .route("/health", get(move || ready(health())))
        .route("/ready", get(move || ready(readiness())))
        // The parts and the server are one task, so an answer shows that no part has hung it.
        .route("/live", get(|| ready("alive\n")))
}

fn health(parts: &[(String, Probe)], has_details: bool) -> (StatusCode, String) {
    let (mut code, mut text) = (StatusCode::OK, String::new());
    for (name, Probe(state)) in parts {
        if parts.len() > 1 {
            text.extend([name, ": "]);
        }
        match state().inspect_err(|_| code = StatusCode::SERVICE_UNAVAILABLE) {
            Ok(role) => text += role,
            Err(problem) if has_details => text += &problem,
            Err(_) => text += "failing; see the log",
        }
        text.push('\n');
    }
    (code, text)
}

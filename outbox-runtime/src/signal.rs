//! The signal on which a service stops.

use crate::error::Error;

/// Completes on Ctrl-C, or on SIGTERM, with which Kubernetes and systemd stop a process. Give it to
/// [`Inbox::run`](crate::Inbox::run) or [`Relay::run`](crate::Relay::run).
///
/// It listens from this call on, and those signals then no longer end the process by themselves.
///
/// # Panics
///
/// Outside a tokio runtime that has its I/O driver on.
pub fn shutdown_signal() -> Result<impl Future<Output = ()> + Send + 'static, Error> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt()),
            signal(SignalKind::terminate()),
        )
    };
    #[cfg(windows)]
    let signals = (
        tokio::signal::windows::ctrl_c(),
        tokio::signal::windows::ctrl_shutdown(),
    );
    let refused = |error| {
        Error::Config(format!(
            "cannot listen for signals: {error}; stop it in another way"
        ))
    };
    let (mut interrupt, mut terminate) = (signals.0.map_err(refused)?, signals.1.map_err(refused)?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

//! Runs a relay, and stops it.

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::config::Relay;
use super::leader::Leader;
use super::telemetry::{RelayHealth, RelaySummary, Telemetry};
use crate::error::Error;
use crate::task::Task;

impl Relay {
    /// Runs as a tokio task. If it cannot start, it logs why; see [`RelayHandle::stopped`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(self) -> RelayHandle {
        RelayHandle {
            health: self.health(),
            task: Task::spawn("relay", |stop| self.run(stop)),
        }
    }

    /// Runs until `shutdown` completes, then records what it has sent and hands over the lease.
    ///
    /// It fails only on a bad setting, on tables that are missing or of another version, and when
    /// the pool is closed. Dropping the future is as safe as a crash: nothing is lost, some events
    /// are sent again, and a standby waits out the lease.
    pub async fn run(self, shutdown: impl Future) -> Result<RelaySummary, Error> {
        self.sending.check()?;
        for problem in self.clamped.values() {
            tracing::warn!("{problem}");
        }
        let table = self.table();
        let database = self
            .database_label
            .clone()
            .unwrap_or_else(|| self.source.store().pool.database_name());
        let span = tracing::info_span!("relay", table, database);
        let labels = [
            ("table", table),
            ("service", self.service.clone()),
            ("database", database),
        ];
        let telemetry = Telemetry::new(labels, self.health(), self.hook.clone());
        let (leader, stop) = (Leader::new(&self, &telemetry), CancellationToken::new());
        let give_up = async {
            shutdown.await;
            stop.cancel();
            tokio::time::sleep(self.shutdown_timeout).await;
        };
        let outcome = tokio::select! {
            outcome = leader.run(&stop).instrument(span) => outcome,
            () = give_up => Ok(()),
        };
        leader.resign().await;
        outcome.map(|()| telemetry.summary())
    }
}

/// A relay that runs as a task. Dropping this leaves it running.
#[derive(Debug)]
pub struct RelayHandle {
    health: RelayHealth,
    task: Task<RelaySummary>,
}

impl RelayHandle {
    /// A view of the relay that stays up to date.
    pub fn health(&self) -> RelayHealth {
        self.health.clone()
    }

    /// Completes if the relay ends by itself, after which `shutdown` says why. Select on it, so that
    /// a service does not go on writing events that nothing sends.
    pub async fn stopped(&self) {
        self.task.stopped().await;
    }

    /// Stops the relay as [`Relay::run`] does. If this future is dropped, it still stops.
    pub async fn shutdown(self) -> Result<RelaySummary, Error> {
        self.task.shutdown().await
    }
}

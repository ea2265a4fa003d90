//! Stands by, takes the lease, keeps it, and starts over after any failure.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::config::Relay;
use super::maintenance;
use super::state::scan::LowWatermark;
use super::telemetry::Telemetry;
use super::term::Term;
use crate::backoff;
use crate::error::Error;
use crate::kafka::producer::check_settings;
use crate::store::deadline::with_deadline;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// However long the lease, a leader that resigns is replaced soon and the low watermark keeps rising.
const SLOWEST_STANDBY: Duration = Duration::from_secs(1);
const SLOWEST_RENEWAL: Duration = Duration::from_millis(2500);

pub struct Leader<'a> {
    relay: &'a Relay,
    telemetry: &'a Telemetry,
    holder: String,
}

impl<'a> Leader<'a> {
    pub fn new(relay: &'a Relay, telemetry: &'a Telemetry) -> Self {
        let holder = format!("pid {} {}", std::process::id(), Uuid::new_v4());
        Self {
            relay,
            telemetry,
            holder,
        }
    }

    /// Fails only on what no retry can fix: a bad setting, or the wrong tables.
    pub async fn run(&self, stop: &CancellationToken) -> Result<(), Error> {
        check_settings(&self.relay.kafka).await?;
        let mut failures = 0;
        loop {
            let began = Instant::now();
            let outcome = self.stand_by_and_lead(stop).await;
            self.telemetry.leading(false);
            match outcome {
                Err(Error::Database(sqlx::Error::PoolClosed)) => {
                    return Err(sqlx::Error::PoolClosed.into());
                }
                Err(error @ (Error::Database(_) | Error::Kafka(_))) => {
                    self.telemetry.database_failed(&error);
                }
                Ok(Ended::Deposed) => tracing::warn!("another relay has taken the lease"),
                Ok(Ended::Done) => return Ok(()),
                Err(error) => return Err(error),
            }
            failures = if began.elapsed() > self.relay.lease {
                0
            } else {
                failures + 1
            };
            let pause = sleep(backoff::jittered(
                FIRST_BACKOFF,
                self.relay.max_backoff(),
                failures,
            ));
            if stop.run_until_cancelled(pause).await.is_none() {
                return Ok(());
            }
        }
    }

    /// Lets a standby take over at once, and not when the lease runs out.
    pub async fn resign(&self) {
        let resign = self.relay.store.lease_store().resign(&self.holder);
        if !matches!(timeout(Duration::from_secs(1), resign).await, Ok(Ok(()))) {
            tracing::debug!("the lease was left to run out");
        }
    }

    async fn stand_by_and_lead(&self, stop: &CancellationToken) -> Result<Ended, Error> {
        let Some(acquired) = stop.run_until_cancelled(self.stand_by()).await else {
            return Ok(Ended::Done);
        };
        let Some((term, keep_for)) = acquired? else {
            return Ok(Ended::Done);
        };
        self.telemetry.leading(true);
        let low_watermark = AtomicI64::new(0);
        let send = async {
            let term = Term::begin(self.relay, self.telemetry, term, &low_watermark).await?;
            term.run(stop).await?;
            Ok::<_, Error>(())
        };
        tokio::select! {
            sent = send => {
                sent?;
                // A leader that has been deposed reads nothing, which does not mean empty.
                let deposed = !stop.is_cancelled() && !self.renew(term).await?;
                Ok(if deposed { Ended::Deposed } else { Ended::Done })
            }
            kept = self.keep_lease(term, &low_watermark) => kept.map(|()| Ended::Deposed),
            never = maintenance::measure(self.relay, self.telemetry) => match never {},
            never = maintenance::purge(self.relay, keep_for) => match never {},
        }
    }

    /// The term, and how long to keep published rows; `None` if another relay emptied the table.
    async fn stand_by(&self) -> Result<Option<(i64, Option<Duration>)>, Error> {
        let (store, lease) = (&self.relay.store, self.relay.lease);
        store.prepare().await?;
        maintenance::check_retention(self.relay).await?;
        loop {
            let term =
                with_deadline(lease, store.lease_store().acquire(&self.holder, lease)).await?;
            self.telemetry.database_answered();
            if let Some(term) = term {
                return Ok(Some((term, maintenance::keep_for(self.relay).await?)));
            }
            if self.relay.until_empty {
                let backlog = store.backlog().await?;
                if backlog.pending == backlog.held {
                    let (blocked, _) = store.lease_store().blocked(1).await?;
                    self.telemetry
                        .blocked(usize::try_from(blocked).unwrap_or(usize::MAX));
                    return Ok(None);
                }
            }
            sleep((lease / 10).min(SLOWEST_STANDBY)).await;
        }
    }

    /// Ends when another relay has the lease.
    async fn keep_lease(&self, term: i64, shared: &AtomicI64) -> Result<(), Error> {
        let mut low_watermark = LowWatermark::default();
        loop {
            let horizon = with_deadline(self.relay.lease, self.relay.store.horizon()).await?;
            // After the horizon, to show that it was read on the server where the term began.
            if !self.renew(term).await? {
                return Ok(());
            }
            if let Some(horizon) = horizon {
                shared.store(low_watermark.observe(horizon), Ordering::Relaxed);
            }
            sleep((self.relay.lease / 4).min(SLOWEST_RENEWAL)).await;
        }
    }

    async fn renew(&self, term: i64) -> sqlx::Result<bool> {
        let (store, lease) = (self.relay.store.lease_store(), self.relay.lease);
        with_deadline(lease, store.renew(term, lease)).await
    }
}

enum Ended {
    Done,
    Deposed,
}

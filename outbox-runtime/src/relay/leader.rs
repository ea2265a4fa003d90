//! Stands by, takes the lease, keeps it, and starts over after any failure.

use std::convert::Infallible;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::core::{LowWatermark, backoff};
use super::producer::check_settings;
use super::source::within;
use super::telemetry::Telemetry;
use super::term::Term;
use super::{Relay, Retention};
use crate::Error;
use crate::admin::PURGE_BATCH;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// However long the lease, a leader that resigns is replaced soon and the floor keeps rising.
const SLOWEST_STANDBY: Duration = Duration::from_secs(1);
const SLOWEST_RENEWAL: Duration = Duration::from_millis(2500);
const MEASURE_EVERY: Duration = Duration::from_secs(2);
const PURGE_EVERY: Duration = Duration::from_secs(10);
const DEFAULT_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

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

    /// Fails only on what no retry can mend: a bad setting, or the wrong tables.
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
            let pause = sleep(backoff(FIRST_BACKOFF, self.relay.max_backoff(), failures));
            if stop.run_until_cancelled(pause).await.is_none() {
                return Ok(());
            }
        }
    }

    /// Lets a standby take over at once, and not when the lease runs out.
    pub async fn resign(&self) {
        let resign = self.relay.source.lease_store().resign(&self.holder);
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
                let deposed = !stop.is_cancelled() && self.renew(term, &mut LowWatermark::default()).await?.is_none();
                Ok(if deposed { Ended::Deposed } else { Ended::Done })
            }
            kept = self.keep_lease(term, &low_watermark) => kept.map(|()| Ended::Deposed),
            never = self.measure() => match never {},
            never = self.purge(keep_for) => match never {},
        }
    }

    /// The term, and how long to keep published rows; `None` if another relay emptied the table.
    async fn stand_by(&self) -> Result<Option<(i64, Option<Duration>)>, Error> {
        let (source, lease) = (&self.relay.source, self.relay.lease);
        source.prepare().await?;
        self.check_retention().await?;
        loop {
            let term = within(lease, source.lease_store().acquire(&self.holder, lease)).await?;
            self.telemetry.database_answered();
            if let Some(term) = term {
                return Ok(Some((term, self.keep_for().await?)));
            }
            if self.relay.until_empty {
                let backlog = source.backlog().await?;
                if backlog.pending == backlog.held {
                    let (blocked, _) = source.lease_store().blocked(1).await?;
                    self.telemetry
                        .blocked(usize::try_from(blocked).unwrap_or(usize::MAX));
                    return Ok(None);
                }
            }
            sleep((lease / 10).min(SLOWEST_STANDBY)).await;
        }
    }

    async fn check_retention(&self) -> Result<(), Error> {
        let source = &self.relay.source;
        let keeps_all = match source.ledger() {
            None => Some("is not ours to clean up"),
            Some(_) => source
                .lease_store()
                .keeps_history()
                .await?
                .then_some("keeps its history"),
        };
        match (self.relay.retention, keeps_all) {
            (Some(Retention::For(_) | Retention::DeleteOnAck), Some(why)) => Err(Error::Config(
                format!("`{}` {why}; leave out the retention", source.tables()),
            )),
            _ => Ok(()),
        }
    }

    /// A relay that was given no retention, such as one run by hand, deletes no sooner than the
    /// last that was given one.
    async fn keep_for(&self) -> sqlx::Result<Option<Duration>> {
        let given = self.relay.retention.map(|retention| match retention {
            Retention::For(period) => period,
            Retention::Forever => Duration::MAX,
            Retention::DeleteOnAck => Duration::ZERO,
        });
        let seconds = given.map(|period| i64::try_from(period.as_secs()).unwrap_or(i64::MAX));
        let stored = self
            .relay
            .source
            .lease_store()
            .remember_retention(seconds)
            .await?;
        let stored = Duration::from_secs(stored.unwrap_or(0).unsigned_abs());
        Ok(match self.relay.retention {
            Some(Retention::For(period)) => Some(period),
            Some(_) => None,
            None => Some(stored.max(DEFAULT_RETENTION)),
        })
    }

    /// Ends when another relay has the lease.
    async fn keep_lease(&self, term: i64, shared: &AtomicI64) -> Result<(), Error> {
        let mut low_watermark = LowWatermark::default();
        while let Some(position) = self.renew(term, &mut low_watermark).await? {
            shared.store(position, Ordering::Relaxed);
            sleep((self.relay.lease / 4).min(SLOWEST_RENEWAL)).await;
        }
        Ok(())
    }

    /// Renewing takes a transaction id, so it also tells how far the floor may rise.
    async fn renew(
        &self,
        term: i64,
        low_watermark: &mut LowWatermark,
    ) -> Result<Option<i64>, Error> {
        let source = &self.relay.source;
        let renew = async {
            let last_position = source.last_position().await?;
            source
                .lease_store()
                .renew(term, self.relay.lease, last_position)
                .await
        };
        Ok(within(self.relay.lease, renew)
            .await?
            .map(|horizon| low_watermark.observe(horizon)))
    }

    async fn measure(&self) -> Infallible {
        let mut took = Duration::ZERO;
        // Nobody scrapes a relay that is about to end.
        if self.relay.until_empty {
            return std::future::pending().await;
        }
        loop {
            let began = Instant::now();
            match self.relay.source.backlog().await {
                Ok(backlog) => self.telemetry.backlog(&backlog),
                Err(error) => tracing::warn!("cannot count the pending events: {error}"),
            }
            // Counting a large backlog must not slow its draining.
            took = began.elapsed().max(took / 2);
            sleep(MEASURE_EVERY.max(took * 50).min(Duration::from_secs(60))).await;
        }
    }

    async fn purge(&self, keep_for: Option<Duration>) -> Infallible {
        let (Some(ledger), Some(period)) = (self.relay.source.ledger(), keep_for) else {
            return std::future::pending().await;
        };
        loop {
            let began = Instant::now();
            let pause = match ledger.purge_some(period).await {
                Ok(deleted) if deleted == u64::from(PURGE_BATCH) => began.elapsed(),
                Ok(_) => PURGE_EVERY.min(period.max(FIRST_BACKOFF)),
                Err(error) => {
                    tracing::warn!("cannot delete old events: {error}");
                    PURGE_EVERY
                }
            };
            sleep(pause).await;
        }
    }
}

enum Ended {
    Done,
    Deposed,
}

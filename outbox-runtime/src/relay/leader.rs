//! Stands by, takes the lease, keeps it, and starts over after any failure.

use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::config::Relay;
use super::maintenance;
use super::sending::Sending;
use super::source::TableKind;
use super::telemetry::Telemetry;
use super::term::{Ended, Term};
use crate::backoff;
use crate::db::errors::{ErrorClass, classify};
use crate::error::Error;
use crate::kafka::producer::check_settings;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// However long the lease, a leader that resigns is replaced soon.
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
        self.relay.source.store().set_deadline(self.relay.lease);
        self.relay
            .source
            .store()
            .keep_to(match self.relay.source.kind() {
                TableKind::Ours => 1,
                // Its reads have no connection of their own.
                TableKind::Existing { .. } => 2,
            });
        let (mut failures, mut stalls) = (0, 0);
        loop {
            let (began, published) = (Instant::now(), self.telemetry.summary().published);
            let outcome = self.stand_by_and_lead(stop, stalls).await;
            self.telemetry.leading(false);
            if self.telemetry.summary().published > published {
                stalls = 0;
            }
            // A failure by timeout takes a lease itself.
            failures = if began.elapsed() > self.relay.lease * 3 {
                0
            } else {
                failures + 1
            };
            let mut pause = backoff::jittered(FIRST_BACKOFF, self.relay.max_backoff(), failures);
            match outcome {
                Err(Error::Database(sqlx::Error::PoolClosed)) => {
                    return Err(sqlx::Error::PoolClosed.into());
                }
                Err(error)
                    if self.relay.waits_for_table
                        || matches!(error, Error::Database(_) | Error::Kafka(_)) =>
                {
                    self.telemetry.database_failed(&error);
                    // Taking the lease again and again would keep out a standby that could work.
                    if failures > 1 {
                        self.resign().await;
                    }
                }
                Ok(Ended::Stalled(why)) => {
                    self.telemetry.gave_way(why);
                    self.resign().await;
                    (stalls, pause) = (stalls + 1, (self.relay.lease / 5).min(SLOWEST_STANDBY * 2));
                }
                Ok(Ended::Deposed) => tracing::warn!("another relay has taken the lease"),
                Ok(Ended::Done) => return Ok(()),
                Err(error) => return Err(error),
            }
            if stop.run_until_cancelled(sleep(pause)).await.is_none() {
                return Ok(());
            }
        }
    }

    /// Lets a standby take over at once, and not when the lease runs out.
    pub async fn resign(&self) {
        let resign = self.relay.source.lease().resign(&self.holder);
        if !matches!(timeout(Duration::from_secs(1), resign).await, Ok(Ok(()))) {
            tracing::debug!("the lease was left to run out");
        }
    }

    async fn stand_by_and_lead(
        &self,
        stop: &CancellationToken,
        stalls: u32,
    ) -> Result<Ended, Error> {
        let Some(acquired) = stop.run_until_cancelled(self.stand_by()).await else {
            return Ok(Ended::Done);
        };
        let Some((term, keep_for)) = acquired? else {
            return Ok(Ended::Done);
        };
        self.telemetry.leading(true);

        let (quiet_at, listen_at) = watch::channel(i64::MIN);
        let send = async {
            // Again, since a change ends only the term that is running.
            let sending = self.agree().await?;
            let mut unpublished = None;
            if self.relay.until_empty {
                let due = stop.run_until_cancelled(self.relay.source.publish_due(&self.relay.wake));
                unpublished = match due.await.and_then(Result::err) {
                    Some(error) if classify(&error) != ErrorClass::Other => {
                        return Err(error.into());
                    }
                    lasting => lasting,
                };
            }
            let blocks = self.relay.source.begin(term).await?;
            // The newest rows are checked before any is sent, and all of them if there will be no later.
            while self.relay.source.recount(term).await?
                && self.relay.until_empty
                && !stop.is_cancelled()
            {}
            let running = Term::begin(
                self.relay,
                &sending,
                self.telemetry,
                term,
                blocks,
                quiet_at,
                stalls,
            )?;
            let ended = tokio::select! {
                ended = running.run(stop) => ended?,
                never = maintenance::recount(self.relay, term) => match never {},
            };
            match (ended, unpublished) {
                (Ended::Done, Some(error)) => Err(Error::Config(format!(
                    "all else is sent, but a scheduled event cannot be published: {error}; mend that, or cancel the event that `outbox list --state overdue` shows"
                ))),
                (ended, _) => Ok(ended),
            }
        };
        tokio::select! {
            ended = send => Ok(match ended? {
                // A leader that has been deposed reads nothing, which does not mean empty.
                Ended::Done if !stop.is_cancelled() && !self.renew(term).await? => Ended::Deposed,
                ended => ended,
            }),
            kept = self.keep_lease(term) => kept.map(|()| Ended::Deposed),
            never = maintenance::listen(self.relay, listen_at) => match never {},
            never = maintenance::measure(self.relay, self.telemetry) => match never {},
            never = maintenance::publish_due(self.relay) => match never {},
            never = maintenance::measure_scheduled(self.relay, self.telemetry) => match never {},
            never = maintenance::watch_copies(self.relay, self.telemetry) => match never {},
            never = maintenance::purge(self.relay, keep_for) => match never {},
        }
    }

    /// The term, and how long to keep published rows; `None` if another relay emptied the table.
    async fn stand_by(&self) -> Result<Option<(i64, Option<Duration>)>, Error> {
        let (source, lease) = (&self.relay.source, self.relay.lease);
        source.prepare().await?;
        maintenance::check_retention(self.relay).await?;
        self.agree().await?;
        loop {
            let term = source.lease().acquire(&self.holder, lease).await?;
            if let Some(term) = term {
                return Ok(Some((term, maintenance::keep_for(self.relay).await?)));
            }
            self.telemetry.standing_by();
            if self.relay.until_empty {
                let backlog = source.backlog().await?;
                if backlog.pending == backlog.held {
                    let (blocked, _) = source.lease().blocked(1).await?;
                    self.telemetry
                        .blocked(usize::try_from(blocked).unwrap_or(usize::MAX));
                    return Ok(None);
                }
            }
            sleep((lease / 10).min(SLOWEST_STANDBY)).await;
        }
    }

    async fn agree(&self) -> Result<Sending, Error> {
        self.relay
            .sending
            .agree(&*self.relay.source, &self.relay.service)
            .await
    }

    /// Ends when another relay has the lease.
    async fn keep_lease(&self, term: i64) -> Result<(), Error> {
        while self.renew(term).await? {
            self.relay.source.check_unchanged().await?;
            sleep((self.relay.lease / 4).min(SLOWEST_RENEWAL)).await;
        }
        Ok(())
    }

    async fn renew(&self, term: i64) -> sqlx::Result<bool> {
        self.relay
            .source
            .lease()
            .renew(term, self.relay.lease)
            .await
    }
}

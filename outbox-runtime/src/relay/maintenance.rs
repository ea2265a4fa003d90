//! What a leader does beside sending: it listens for commits, publishes what falls due, counts the backlog and the sent rows, looks for outboxes
//! that have no relay, and deletes old rows.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::sleep;

use super::config::{Relay, Retention};
use super::source::{PURGE_BATCH, TableKind};
use super::telemetry::Telemetry;
use crate::error::Error;

const MEASURE_EVERY: Duration = Duration::from_secs(2);
const LOOK_FOR_DUE: Duration = Duration::from_millis(400);
const RECOUNT_EVERY: Duration = Duration::from_millis(2500);
const LISTEN_AGAIN: Duration = Duration::from_secs(2);
const PURGE_EVERY: Duration = Duration::from_secs(10);
/// Twice Kafka's own, so that records which expire unread can still be replayed.
pub const DEFAULT_RETENTION: Duration = Duration::from_hours(14 * 24);
const WATCH_COPIES_EVERY: Duration = Duration::from_secs(10);
const QUICKEST_PURGE: Duration = Duration::from_millis(100);

pub async fn check_retention(relay: &Relay) -> Result<(), Error> {
    let source = &relay.source;
    let keeps_all = match source.kind() {
        TableKind::Existing { .. } => Some("is not ours to clean up"),
        TableKind::Ours => source
            .lease()
            .keeps_history()
            .await?
            .then_some("keeps its history"),
    };
    match (relay.retention, keeps_all) {
        (Some(Retention::For(_) | Retention::DeleteOnAck), Some(why)) => Err(Error::Config(
            format!("`{}` {why}; leave out the retention", source.store().tables),
        )),
        _ => Ok(()),
    }
}

/// A relay that was given no retention, such as one run by hand, deletes no sooner than the
/// last that was given one.
pub async fn keep_for(relay: &Relay) -> sqlx::Result<Option<Duration>> {
    let given = relay.retention.map(|retention| match retention {
        Retention::For(period) => period,
        Retention::Forever => Duration::MAX,
        Retention::DeleteOnAck => Duration::ZERO,
    });
    let seconds = given.map(|period| i64::try_from(period.as_secs()).unwrap_or(i64::MAX));
    let stored = relay.source.lease().remember_retention(seconds).await?;
    let stored = Duration::from_secs(stored.unwrap_or(0).unsigned_abs());
    Ok(match relay.retention {
        Some(Retention::For(period)) => Some(period),
        Some(_) => None,
        None => Some(stored.max(DEFAULT_RETENTION)),
    })
}

/// Polling finds every event without this, so a failure is no more than a delay.
pub async fn listen(relay: &Relay, mut quiet_at: watch::Receiver<i64>) -> Infallible {
    while !relay.until_empty
        && let Err(error) = relay.source.listen(&mut quiet_at, &relay.wake).await
    {
        tracing::debug!("cannot listen for commits: {error}");
        sleep(LISTEN_AGAIN).await;
        quiet_at.mark_changed();
    }
    std::future::pending().await
}

pub async fn measure(relay: &Relay, telemetry: &Telemetry) -> Infallible {
    let mut took = Duration::ZERO;
    // Nobody scrapes a relay that is about to end.
    if relay.until_empty {
        return std::future::pending().await;
    }
    loop {
        let began = Instant::now();
        match relay.source.backlog().await {
            Ok(backlog) => telemetry.backlog(&backlog),
            Err(error) => tracing::warn!("cannot count the pending events: {error}"),
        }
        took = began.elapsed().max(took / 2);
        sleep(pause_after_count(took)).await;
    }
}

/// Counting a large backlog must not slow its draining.
fn pause_after_count(took: Duration) -> Duration {
    (took * 50).clamp(MEASURE_EVERY, Duration::from_secs(60))
}

pub async fn publish_due(relay: &Relay) -> Infallible {
    // One that is about to end has done so once, before it began to send.
    if relay.until_empty {
        return std::future::pending().await;
    }
    let mut has_warned = false;
    loop {
        let failure = relay.source.publish_due(&relay.wake).await.err();
        if let Some(error) = failure.as_ref().filter(|_| !has_warned) {
            tracing::warn!("cannot publish a scheduled event: {error}");
        }
        has_warned = failure.is_some();
        sleep(LOOK_FOR_DUE).await;
    }
}

pub async fn measure_scheduled(relay: &Relay, telemetry: &Telemetry) -> Infallible {
    if relay.until_empty {
        return std::future::pending().await;
    }
    let mut count_at = Instant::now();
    loop {
        let began = Instant::now();
        if let Ok(overdue) = relay.source.overdue().await {
            telemetry.overdue(overdue);
        }
        let pause = pause_after_count(began.elapsed());
        // With a million waiting, counting them must still cost an idle database next to nothing.
        if began >= count_at
            && let Ok(scheduled) = relay.source.scheduled().await
        {
            telemetry.scheduled(scheduled);
            count_at = began
                + (began.elapsed() * 2000)
                    .min(Duration::from_micros(scheduled.saturating_mul(500)));
        }
        sleep(pause).await;
    }
}

pub async fn recount(relay: &Relay, term: i64) -> Infallible {
    let mut pause = RECOUNT_EVERY;
    loop {
        sleep(pause).await;
        let began = Instant::now();
        pause = match relay.source.recount(term).await {
            Ok(true) => began.elapsed() * 10,
            // Behind an old snapshot, it walks over all the rows that have been deleted since.
            Ok(false) => RECOUNT_EVERY.max(began.elapsed() * 100),
            Err(error) => {
                tracing::warn!("cannot compare the rows with their checkpoints: {error}");
                PURGE_EVERY
            }
        };
    }
}

pub async fn purge(relay: &Relay, keep_for: Option<Duration>) -> Infallible {
    let (TableKind::Ours, Some(period)) = (relay.source.kind(), keep_for) else {
        return std::future::pending().await;
    };
    loop {
        let began = Instant::now();
        let pause = match relay.source.purge_some(period).await {
            Ok(deleted) if deleted >= u64::from(PURGE_BATCH) => began.elapsed(),
            Ok(_) => PURGE_EVERY.min(period.max(QUICKEST_PURGE)),
            Err(error) => {
                tracing::warn!("cannot delete old events: {error}");
                PURGE_EVERY
            }
        };
        sleep(pause).await;
    }
}

pub async fn watch_copies(relay: &Relay, telemetry: &Telemetry) -> Infallible {
    let mut reported = Vec::new();
    loop {
        let began = Instant::now();
        match relay.source.unrelayed_copies().await {
            Ok(tables) => {
                telemetry.unrelayed(&tables, tables != reported);
                reported = tables;
            }
            Err(error) => tracing::warn!("cannot look for outboxes that have no relay: {error}"),
        }
        // With a schema for each of many tenants, each of their relays looks at them all.
        sleep(
            WATCH_COPIES_EVERY
                .max(began.elapsed() * 1000)
                .min(Duration::from_hours(1)),
        )
        .await;
    }
}

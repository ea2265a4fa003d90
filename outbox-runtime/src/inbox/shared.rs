//! What the tasks of a running inbox share.

use std::time::Duration;

use chrono::Utc;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::builder::Inbox;
use super::ordering::context::DecisionContext;
use crate::model::time::Time;
use crate::store::deadline::with_deadline;
use crate::store::traits::database::Database;

/// How soon work is noticed that another instance, or an operator, has left.
pub const POLL: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(10);

/// When a periodic task is to run next.
pub struct Wakeup(watch::Sender<Instant>);

impl Default for Wakeup {
    fn default() -> Self {
        Self(watch::Sender::new(Instant::now() + POLL))
    }
}

impl Wakeup {
    /// Brings the next run forward to this time.
    pub fn wake_at(&self, time: Time) {
        let asked = Instant::now() + (time - Utc::now()).to_std().unwrap_or_default().min(POLL);
        self.0
            .send_if_modified(|planned| std::mem::replace(planned, asked.min(*planned)) > asked);
    }

    pub async fn pause(&self) {
        sleep(MIN_PAUSE).await;
        let mut planned = self.0.subscribe();
        loop {
            let time = *planned.borrow_and_update();
            tokio::select! {
                () = sleep_until(time) => break,
                _ = planned.changed() => {}
            }
        }
        self.0.send_replace(Instant::now() + POLL);
    }
}

pub struct Engine<DB: Database> {
    pub inbox: Inbox<DB>,
    pub joined: Option<Time>,
    pub caught_up: watch::Sender<Option<Time>>,
    pub stopping: CancellationToken,
    /// For streams that will need a visit, and for dead letters to send.
    pub due_streams: Wakeup,
    pub dead_letters: Wakeup,
}

impl<DB: Database> Engine<DB> {
    pub fn context(&self) -> DecisionContext<'_> {
        DecisionContext {
            rules: &self.inbox.rules,
            now: Utc::now(),
            caught_up: *self.caught_up.borrow(),
            joined: self.joined,
            seed: fastrand::u64(..),
        }
    }

    /// A query on a connection that has died unnoticed would otherwise wait for hours.
    pub async fn bounded<T>(
        &self,
        query: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let limit = self.inbox.limits.handler_timeout + Duration::from_secs(30);
        with_deadline(limit, query).await
    }
}

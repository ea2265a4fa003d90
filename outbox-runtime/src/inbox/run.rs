//! The life of a running inbox: start, the main loop, shutdown.

use super::broker::Subscription;
use super::dispatch::{OUTAGE_BACKOFF, WorkerPool};
use super::{Inbox, chores};
use crate::{Database, Error, Kafka};
use backon::Retryable;
use futures_util::FutureExt;
use std::pin::pin;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

/// Streams that only need a look are queued up to this many beyond the buffered records.
const MAX_DUE_STREAMS: usize = 2000;

impl<DB: Database> Inbox<DB> {
    /// Consumes until `shutdown` completes. It then lets running handlers finish, commits its
    /// offsets and leaves the group, all within the [shutdown timeout](Self::shutdown_timeout).
    ///
    /// It waits out any outage of the database or the broker, and fails only for bad settings,
    /// missing tables, or an error that Kafka calls fatal. Dropping the future is as safe as a
    /// crash: open transactions roll back, and their events come again.
    pub async fn run(self, kafka: Kafka, shutdown: impl Future) -> Result<(), Error> {
        let mut shutdown = pin!(shutdown.map(drop));
        let start = (|| WorkerPool::new(&self))
            .retry(OUTAGE_BACKOFF)
            .when(Error::is_retryable)
            .notify(|error, _| tracing::warn!(consumer = self.name, %error, "the inbox waits for its database"));
        let mut workers = tokio::select! {
            started = start => started?,
            () = &mut shutdown => return Ok(()),
        };
        let engine = workers.engine.clone();
        let mut subscription = Subscription::start(&kafka, &self, engine.caught_up.clone())?;
        let (send_due, mut due) = mpsc::channel(1);
        let mut chores = JoinSet::new();
        chores.spawn(chores::schedule_all_held(engine.clone(), send_due.clone()));
        chores.spawn(chores::schedule_when_due(engine.clone(), send_due));
        chores.spawn(chores::send_dead_letters(engine.clone(), kafka));
        chores.spawn(chores::count_and_forget(engine.clone()));

        let most_streams = self.limits.buffer_records.saturating_add(MAX_DUE_STREAMS);
        loop {
            let has_room = workers.scheduler.streams() < most_streams;
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                Some(streams) = due.recv(), if has_room => {
                    for stream in streams {
                        workers.scheduler.schedule(stream);
                    }
                }
                arrivals = subscription.receive() => {
                    let Some(arrivals) = arrivals else { break };
                    for (stream, entry, ack_id) in arrivals {
                        workers.scheduler.arrive(stream, entry, ack_id);
                    }
                }
                ack_ids = workers.work() => subscription.ack(&ack_ids),
            }
        }

        drop(chores);
        engine.stopping.cancel();
        // Time is kept back for committing the offsets of what did finish.
        let for_kafka = self.limits.shutdown_timeout / 4;
        let finish = async {
            while let Some(finished) = workers.finish_one().await {
                subscription.ack(&finished.unwrap_or_default());
            }
        };
        if tokio::time::timeout(self.limits.shutdown_timeout - for_kafka, finish)
            .await
            .is_err()
        {
            tracing::warn!(
                consumer = self.name,
                "handlers were cancelled at shutdown; their events will come again"
            );
        }
        drop(workers);
        subscription.close(for_kafka).await
    }
}

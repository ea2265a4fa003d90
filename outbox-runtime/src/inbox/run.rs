//! The life of a running inbox: start, the main loop, shutdown.

use super::broker::Subscription;
use super::dispatch::{Dispatcher, OUTAGE_BACKOFF};
use super::{Inbox, chores};
use crate::{Database, Error, Kafka};
use backon::Retryable;
use futures_util::FutureExt;
use std::pin::pin;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

/// Streams that only need a look are queued up to this many beyond the buffered records.
const MAX_VISITS: usize = 2000;

impl<DB: Database> Inbox<DB> {
    /// Consumes until `shutdown` completes. It then lets running handlers finish, commits its
    /// offsets and leaves the group, all within the [shutdown timeout](Self::shutdown_timeout).
    ///
    /// It waits out any outage of the database or the broker, and fails only for bad settings,
    /// missing tables, or an error that Kafka calls fatal. Dropping the future is as safe as a
    /// crash: open transactions roll back, and their events come again.
    pub async fn run(self, kafka: Kafka, shutdown: impl Future) -> Result<(), Error> {
        let mut shutdown = pin!(shutdown.map(drop));
        let start = (|| Dispatcher::new(&self))
            .retry(OUTAGE_BACKOFF)
            .when(Error::is_retryable)
            .notify(|error, _| tracing::warn!(consumer = self.name, %error, "the inbox waits for its database"));
        let mut dispatcher = tokio::select! {
            started = start => started?,
            () = &mut shutdown => return Ok(()),
        };
        let engine = dispatcher.engine.clone();
        let mut subscription = Subscription::start(&kafka, &self, engine.caught_up.clone())?;
        let (send_due, mut due) = mpsc::channel(1);
        let mut chores = JoinSet::new();
        chores.spawn(chores::revisit_all(engine.clone(), send_due.clone()));
        chores.spawn(chores::visit_when_due(engine.clone(), send_due));
        chores.spawn(chores::send_dead_letters(engine.clone(), kafka));
        chores.spawn(chores::count_and_forget(engine.clone()));

        let most_streams = self.limits.buffer_records.saturating_add(MAX_VISITS);
        loop {
            let has_room = dispatcher.queue.streams() < most_streams;
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                Some(streams) = due.recv(), if has_room => {
                    for stream in streams {
                        dispatcher.queue.visit(stream);
                    }
                }
                arrivals = subscription.receive() => {
                    let Some(arrivals) = arrivals else { break };
                    for (stream, entry, receipt) in arrivals {
                        dispatcher.queue.arrive(stream, entry, receipt);
                    }
                }
                receipts = dispatcher.work() => subscription.settle(&receipts),
            }
        }

        drop(chores);
        engine.stopping.cancel();
        // Time is kept back for committing the offsets of what did finish.
        let for_kafka = self.limits.shutdown_timeout / 4;
        let finish = async {
            while let Some(finished) = dispatcher.finish_one().await {
                subscription.settle(&finished.unwrap_or_default());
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
        drop(dispatcher);
        subscription.close(for_kafka).await
    }
}

//! What the consumer's threads share with the rest of the inbox.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::offsets::OffsetTracker;
use crate::kafka::log::TopicPartition;

pub struct Shared {
    offsets: Mutex<OffsetTracker>,
    /// The thread that reads records. It parks while it has nothing to do.
    pub reader: OnceLock<Thread>,
    stopped: AtomicBool,
    /// Partitions have been assigned.
    pub assigned: Notify,
    /// A topic was made anew. librdkafka would take its leaders for stale ones, so it takes a new client.
    pub topic_replaced: CancellationToken,
    /// Topics whose records are left in Kafka for now.
    pub paused_topics: watch::Sender<BTreeSet<String>>,
    /// The group's offsets as the database last had them; `None` until that is known.
    pub stored: watch::Sender<Option<HashMap<TopicPartition, i64>>>,
}

impl Shared {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        Self {
            offsets: Mutex::new(OffsetTracker::new(most_records, most_bytes)),
            reader: OnceLock::new(),
            stopped: AtomicBool::new(false),
            assigned: Notify::new(),
            topic_replaced: CancellationToken::new(),
            paused_topics: watch::Sender::default(),
            stored: watch::Sender::new(None),
        }
    }

    pub fn offsets(&self) -> MutexGuard<'_, OffsetTracker> {
        self.offsets.lock()
    }

    pub fn wake_reader(&self) {
        self.reader.get().map(Thread::unpark);
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::SeqCst);
        self.wake_reader();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }
}

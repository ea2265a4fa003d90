//! Tells a relay in this process that there is, or soon will be, something to send.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

#[derive(Debug, Default)]
pub struct Wake {
    notify: Notify,
    committed: AtomicBool,
}

impl Wake {
    /// An event was written, and its transaction is still open.
    pub fn written(&self) {
        self.notify.notify_one();
    }

    pub fn committed(&self) {
        self.committed.store(true, Ordering::Release);
        self.notify.notify_one();
    }

    /// Says whether anything has committed. No call is missed when this is dropped.
    pub async fn wait(&self) -> bool {
        self.notify.notified().await;
        self.committed.swap(false, Ordering::Acquire)
    }
}

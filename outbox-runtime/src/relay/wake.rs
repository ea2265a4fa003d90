//! Tells a relay that there is, or soon will be, something to send.

use parking_lot::Mutex;

use tokio::sync::Notify;

/// A later one says more than an earlier one, and stands for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// This process has written an event, and its transaction is still open.
    #[default]
    Written,
    /// The database tells of a commit, as it does only after a quiet spell.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Notified,
    /// This process tells of a commit, as it does of each.
    Committed,
}

#[derive(Debug, Default)]
pub struct Wake {
    notify: Notify,
    cause: Mutex<Cause>,
}

impl Wake {
    pub fn tell(&self, cause: Cause) {
        let mut told = self.cause.lock();
        *told = cause.max(*told);
        self.notify.notify_one();
    }

    /// No call is missed when this is dropped.
    pub async fn wait(&self) -> Cause {
        self.notify.notified().await;
        std::mem::take(&mut self.cause.lock())
    }
}

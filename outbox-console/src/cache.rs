//! An answer that all visitors share, so that a database is asked no more often for many than for one.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

/// How long a page waits for a new answer before it shows the old one, or none.
const PATIENCE: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(120);

pub struct Cached<T> {
    shortest_rest: Duration,
    /// `None` until the first answer.
    answer: watch::Sender<Option<Arc<T>>>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_asking: bool,
    /// Something has been changed since the last asking began.
    is_outdated: bool,
    rests_until: Option<Instant>,
}

impl<T: Send + Sync + 'static> Cached<T> {
    pub fn new(shortest_rest: Duration) -> Self {
        Self {
            shortest_rest,
            answer: watch::Sender::new(None),
            state: Arc::default(),
        }
    }

    pub fn last(&self) -> Option<Arc<T>> {
        self.answer.borrow().clone()
    }

    pub fn is_asking(&self) -> bool {
        self.state.lock().is_asking
    }

    pub fn outdate(&self) {
        self.state.lock().is_outdated = true;
    }

    /// Asks anew if it is time to. `ask` is given the last answer.
    pub async fn get<F>(&self, ask: impl FnOnce(Option<Arc<T>>) -> F) -> Option<Arc<T>>
    where
        F: Future<Output = T> + Send + 'static,
    {
        let mut answers = self.answer.subscribe();
        if self.begin() {
            let (asking, answer, state) =
                (ask(self.last()), self.answer.clone(), self.state.clone());
            let (began, shortest_rest) = (Instant::now(), self.shortest_rest);
            // A task of its own, which outlives a visitor who does not wait.
            tokio::spawn(async move {
                let new = asking.await;
                let mut state = state.lock();
                // A large table is asked for a hundredth of the time, which is half of what its metrics take.
                let rest = (began.elapsed() * 100).clamp(shortest_rest, LONGEST_REST);
                (state.is_asking, state.rests_until) = (false, Some(began + rest));
                answer.send_replace(Some(Arc::new(new)));
            });
        }
        if self.is_asking() {
            let _ = timeout(PATIENCE, answers.changed()).await;
        }
        self.last()
    }

    fn begin(&self) -> bool {
        let mut state = self.state.lock();
        let is_due = !state.is_asking
            && (state.is_outdated || state.rests_until.is_none_or(|time| time <= Instant::now()));
        if is_due {
            (state.is_asking, state.is_outdated) = (true, false);
        }
        is_due
    }
}

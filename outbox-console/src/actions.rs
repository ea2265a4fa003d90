//! Runs, logs and remembers the changes that operators make.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use outbox_runtime::Error;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::problem::Problem;

const REMEMBERED: usize = 100;
/// One that takes longer goes on, and its page shows how far it has got.
const PATIENCE: Duration = Duration::from_millis(200);

/// What the log says of an action. None of it is an event's own data, which a key or an error may be.
pub struct Action {
    /// As in `retry`.
    pub verb: &'static str,
    /// What to say once it is done, after the number of events.
    pub done: &'static str,
    /// The outbox or the consumer.
    pub part: String,
    /// The one event's id.
    pub event: Option<String>,
    pub operator: Option<String>,
}

#[derive(Clone)]
pub enum Progress {
    /// So many events have been changed.
    Running(u64),
    Done(String),
    Failed(String),
}

#[derive(Default)]
pub struct Actions(Mutex<VecDeque<(Uuid, Arc<Mutex<Progress>>)>>);

pub type Report = Box<dyn FnMut(u64) + Send>;

impl Actions {
    /// `work` gives the number of events that it has changed. It runs as a task, so that closing the browser
    /// does not stop it half way.
    pub async fn run<F>(&self, action: Action, work: impl FnOnce(Report) -> F) -> Uuid
    where
        F: Future<Output = Result<u64, Error>> + Send + 'static,
    {
        let (id, progress) = (Uuid::new_v4(), Arc::new(Mutex::new(Progress::Running(0))));
        {
            let mut all = self.0.lock();
            all.truncate(REMEMBERED - 1);
            all.push_front((id, progress.clone()));
        }
        let Action {
            verb,
            done,
            part,
            event,
            operator,
        } = action;
        tracing::info!(action = verb, part, event, operator, %id, "an operator has begun a change");
        let reported = progress.clone();
        let work = work(Box::new(move |events| {
            *reported.lock() = Progress::Running(events)
        }));
        let task = tokio::spawn(async move {
            let outcome = match work.await {
                Ok(events) => {
                    tracing::info!(action = verb, part, events, %id, "the change is done");
                    Progress::Done(format!(
                        "{events} {} {done}.",
                        if events == 1 { "event" } else { "events" }
                    ))
                }
                Err(error) => {
                    tracing::warn!(action = verb, part, %id, "the change has failed: {error}");
                    Progress::Failed(Problem::from(error).text)
                }
            };
            *progress.lock() = outcome;
        });
        let _ = tokio::time::timeout(PATIENCE, task).await;
        id
    }

    pub fn progress(&self, id: &str) -> Option<Progress> {
        let (id, all) = (id.parse::<Uuid>().ok()?, self.0.lock());
        all.iter()
            .find(|(own, _)| *own == id)
            .map(|(_, progress)| progress.lock().clone())
    }
}

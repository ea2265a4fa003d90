//! The outboxes and consumers that a console shows, with what it last heard from each.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use outbox_runtime::Kafka;
use outbox_runtime::admin::Admin;
use outbox_runtime::inbox::{ErrorGroup, Filter, InboxAdmin};

use crate::actions::Actions;
use crate::cache::Cached;
use crate::problem::Problem;
use crate::sample::{Health, INTERVAL, Sample};

pub enum Handle {
    Outbox(Admin),
    Consumer(InboxAdmin),
}

/// `Extra` is what only one page needs.
pub struct Part<A, Extra> {
    pub name: String,
    pub admin: A,
    pub sample: Cached<Sample>,
    pub extra: Cached<Extra>,
}

pub type Outbox = Part<Admin, BTreeSet<String>>;
pub type Consumer = Part<InboxAdmin, Result<Vec<ErrorGroup>, Problem>>;

pub struct Fleet {
    pub outboxes: Vec<Arc<Outbox>>,
    pub consumers: Vec<Arc<Consumer>>,
    pub actions: Actions,
    pub kafka: Option<Kafka>,
    /// For leaving out buttons. It is the guard that refuses a change.
    pub allows_changes: bool,
}

impl Fleet {
    pub fn new(parts: Vec<(String, Handle)>, kafka: Option<Kafka>, allows_changes: bool) -> Self {
        let (mut outboxes, mut consumers) = (Vec::new(), Vec::new());
        for (name, handle) in parts {
            match handle {
                Handle::Outbox(admin) => add(&mut outboxes, &name, admin, Duration::from_secs(60)),
                Handle::Consumer(admin) => add(&mut consumers, &name, admin, INTERVAL / 2),
            }
        }
        Self {
            outboxes,
            consumers,
            actions: Actions::default(),
            kafka,
            allows_changes,
        }
    }

    /// Brings each part's sample up to date, as far as that is due and quick.
    pub async fn sample(&self) {
        tokio::join!(
            join_all(self.outboxes.iter().map(|outbox| outbox.sample())),
            join_all(self.consumers.iter().map(|consumer| consumer.sample())),
        );
    }

    /// Whether an answer is on its way, so that a page should soon be drawn again.
    pub fn is_asking(&self) -> bool {
        self.outboxes.iter().any(|part| part.is_asking())
            || self.consumers.iter().any(|part| part.is_asking())
    }
}

fn add<A, Extra: Send + Sync + 'static>(
    parts: &mut Vec<Arc<Part<A, Extra>>>,
    given: &str,
    admin: A,
    extra_rest: Duration,
) {
    let numbered = (2..).map(|number| format!("{given} {number}"));
    let mut names = std::iter::once(given.to_owned()).chain(numbered);
    let name = names
        .find(|name| !name.is_empty() && parts.iter().all(|part| part.name != *name))
        .unwrap_or_default();
    parts.push(Arc::new(Part {
        name,
        admin,
        sample: Cached::new(INTERVAL),
        extra: Cached::new(extra_rest),
    }));
}

impl<A, Extra: Send + Sync + 'static> Part<A, Extra> {
    pub fn health(&self) -> Health {
        self.sample
            .last()
            .map_or(Health::Unknown, |sample| sample.health())
    }

    pub fn is_asking(&self) -> bool {
        self.sample.is_asking() || self.extra.is_asking()
    }

    pub fn outdate(&self) {
        self.sample.outdate();
        self.extra.outdate();
    }

    /// Fails at once if it was out of reach when last asked, where a call would wait for its deadline.
    pub fn reachable(&self) -> Result<&A, Problem> {
        match self
            .sample
            .last()
            .and_then(|sample| sample.status.as_ref().err().cloned())
        {
            Some(problem) => {
                // The next look tries it again.
                self.sample.outdate();
                Err(problem)
            }
            None => Ok(&self.admin),
        }
    }
}

/// The one with this name or, if none is given, the one that is worst off.
pub fn pick<'a, A, Extra: Send + Sync + 'static>(
    parts: &'a [Arc<Part<A, Extra>>],
    kind: &str,
    name: Option<&str>,
) -> Result<&'a Arc<Part<A, Extra>>, Problem> {
    let found = match name {
        Some(name) => parts.iter().find(|part| part.name == name),
        None => parts
            .iter()
            .rev()
            .max_by_key(|part| Some(part.health()).filter(|health| *health != Health::Unavailable)),
    };
    found.ok_or_else(|| {
        Problem::not_found(format!(
            "This console has no {kind} “{:.60}”; the overview lists those that it has.",
            name.unwrap_or_default()
        ))
    })
}

impl Outbox {
    pub async fn sample(&self) -> Option<Arc<Sample>> {
        let admin = self.admin.clone();
        self.sample
            .get(|last| async move { Sample::of_outbox(&admin, last.as_deref()).await })
            .await
    }

    /// Every topic that it has been seen to send to.
    pub async fn topics(&self) -> Arc<BTreeSet<String>> {
        let admin = self.admin.clone();
        let ask = |last: Option<Arc<BTreeSet<String>>>| async move {
            // The sample reports a failure.
            &admin.topics().await.unwrap_or_default() | &*last.unwrap_or_default()
        };
        self.extra.get(ask).await.unwrap_or_default()
    }
}

impl Consumer {
    pub async fn sample(&self) -> Option<Arc<Sample>> {
        let admin = self.admin.clone();
        self.sample
            .get(|last| async move { Sample::of_consumer(&admin, last.as_deref()).await })
            .await
    }

    /// All its held events, grouped by their reasons.
    pub async fn errors(&self) -> Option<Arc<Result<Vec<ErrorGroup>, Problem>>> {
        let admin = self.admin.clone();
        self.extra
            .get(|_| async move { Ok(admin.errors(&Filter::default()).await?) })
            .await
    }
}

//! What a relay finds out about a topic before it sends to it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::producer::{BaseProducer, Producer, ProducerContext};

use super::admin::Cluster;
use super::delivery::TopicLookup;
use super::diagnostics::Diagnostics;
use super::metadata::look_up;

pub const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// Each takes a client of its own, and a topic that is in trouble is looked up every second.
const ASK_EVERY: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Request {
    Settings,
    Creation,
}

#[derive(Default)]
pub struct Survey {
    /// Shared by the look-ups that run together. An idle one would cost a connection and a busy thread.
    cluster: Mutex<Weak<Cluster>>,
    asked_at: Mutex<HashMap<(String, Request), Instant>>,
}

impl Survey {
    /// It blocks. `client` must not have the broker make topics, and `context` is for one that may.
    pub fn look_up<C: ProducerContext + Clone>(
        &self,
        client: &Client<impl ClientContext>,
        context: &C,
        diagnostics: &Diagnostics,
        topic: &str,
    ) -> TopicLookup {
        let kafka = diagnostics.kafka();
        let problem = match look_up(client, diagnostics, topic, LOOKUP_TIMEOUT) {
            Err(error) => return TopicLookup::Unreachable(error.message),
            Ok(Ok(shape)) if self.is_compacted(diagnostics, topic) => {
                return TopicLookup::Compacted(
                    shape.partitions,
                    format!(
                        "topic `{}` is compacted, so it would lose events that consumers wait for; set `cleanup.policy=delete`",
                        kafka.prefixed(topic)
                    ),
                );
            }
            Ok(Ok(shape)) => return TopicLookup::Partitions(shape.partitions),
            Ok(Err(problem)) => problem,
        };
        let is_allowed = kafka.get("allow.auto.create.topics") != Some("false");
        match problem.brokers[..] {
            _ if !problem.is_missing || !is_allowed || !self.is_due(topic, Request::Creation) => {}
            [] => {}
            // It has no other broker to put a replica on, so it may make the topic as it likes.
            [_] => {
                if let Ok(asking) =
                    kafka.create::<_, BaseProducer<C>>(&kafka.config(&[]), context.clone())
                {
                    asking.poll(Duration::ZERO);
                    let _ = look_up(asking.client(), diagnostics, topic, LOOKUP_TIMEOUT);
                }
            }
            [first, ..] => {
                self.ask(diagnostics, |cluster| {
                    cluster
                        .create_on_demand(topic, first, problem.brokers.len())
                        .ok()
                });
            }
        }
        TopicLookup::Unusable(problem.message)
    }

    /// A user who may only write to the topic cannot tell, and `doctor` then says so.
    fn is_compacted(&self, diagnostics: &Diagnostics, topic: &str) -> bool {
        let read = || self.ask(diagnostics, |cluster| cluster.topic_settings(topic).ok());
        let is_compacted = self.is_due(topic, Request::Settings)
            && read().is_some_and(|settings| settings.is_compacted());
        if is_compacted {
            self.asked_at
                .lock()
                .remove(&(topic.to_owned(), Request::Settings));
        }
        is_compacted
    }

    /// If so, it is taken as asked.
    fn is_due(&self, topic: &str, request: Request) -> bool {
        let (mut asked_at, key) = (self.asked_at.lock(), (topic.to_owned(), request));
        let is_due = asked_at
            .get(&key)
            .is_none_or(|time| time.elapsed() > ASK_EVERY);
        asked_at.extend(is_due.then(|| (key, Instant::now())));
        is_due
    }

    fn ask<T>(
        &self,
        diagnostics: &Diagnostics,
        question: impl FnOnce(&Cluster) -> Option<T>,
    ) -> Option<T> {
        let mut shared = self.cluster.lock();
        let connect = || {
            Some(Arc::new(
                Cluster::connect(diagnostics.kafka(), LOOKUP_TIMEOUT).ok()??,
            ))
        };
        let cluster = shared.upgrade().or_else(connect)?;
        *shared = Arc::downgrade(&cluster);
        drop(shared);
        let answer = question(&cluster);
        // Closing it takes a tenth of a second.
        tokio::task::spawn_blocking(|| drop(cluster));
        answer
    }
}

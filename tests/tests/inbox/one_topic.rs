//! A topic of one partition for one test, so that it need not queue for the shared ones.

use crate::inbox::events::{Event, history, plain};
use crate::inbox::rig::{Billing, Running, usual_broker};
use outbox_runtime::{Decode, Inbox};
use outbox_tests::{Backend, Broker, Topics};
use serde_json::json;
use std::ops::{Deref, Range};

/// Declares the event `Noted` on this topic.
macro_rules! noted_on {
    ($topic:literal) => {
        #[derive(serde::Deserialize, outbox_runtime::OutboxEvent)]
        #[topic = $topic]
        #[outbox(no_contract)]
        struct Noted {
            #[partition_key]
            order: String,
        }
    };
}

pub struct OneTopic<DB: Backend> {
    billing: Billing<DB>,
    pub topic: &'static str,
    _topics: Topics,
}

impl<DB: Backend> Deref for OneTopic<DB> {
    type Target = Billing<DB>;

    fn deref(&self) -> &Billing<DB> {
        &self.billing
    }
}

impl<DB: Backend> OneTopic<DB> {
    pub async fn of<T: Decode>() -> Self {
        Self::on::<T>(usual_broker::<DB>()).await
    }

    pub async fn on<T: Decode>(broker: Broker) -> Self {
        let topic = T::MEMBERS[0].topic().as_str();
        let topics = broker.reserve(&[topic], 1).await;
        Self {
            billing: Billing::on(broker).await,
            topic,
            _topics: topics,
        }
    }

    /// Event `n` is its order's only one, so no gap would ever show its loss. Odd ones have no sequence.
    pub fn event(&self, n: usize) -> Event {
        let id = format!("e{n:04}");
        let event = match n % 2 {
            0 => history(&id, [self.topic]).remove(0),
            _ => plain(self.topic, &id, &id),
        };
        event.with(json!({"eventId": id, "eventType": "Noted"}))
    }

    pub async fn send(&self, numbers: Range<usize>) {
        self.broker
            .send(self.topic, numbers.map(|n| self.event(n).record))
            .await;
    }

    pub fn start(&self, inbox: Inbox<DB>) -> Running {
        Running::start(inbox, self.broker.kafka())
    }

    /// Waits for the effects of exactly these events, each once.
    pub async fn expect_events(&self, numbers: impl IntoIterator<Item = usize>) {
        let expected: Vec<String> = numbers.into_iter().map(|n| format!("e{n:04}")).collect();
        let mut effects = self.wait_for_effects(expected.len()).await;
        effects.sort();
        assert_eq!(effects, expected);
    }

    pub async fn replace_topic(&self) {
        self.broker.delete(self.topic).await;
        self.broker.create(self.topic, 1, &[]).await;
    }
}

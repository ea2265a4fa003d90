//! What a handler is given.

use std::ops::Deref;
use std::sync::Arc;

use outbox_contracts::Envelope;
use outbox_writer::__private::{CAUSATION_HEADER, Handled, correlation_id};
use outbox_writer::Cause;

use crate::wire::record::Record;

/// An event as its handler gets it. It dereferences to the event's own type.
#[derive(Clone, Debug)]
pub struct Received<T> {
    pub(crate) event: T,
    pub(crate) delivery: Delivery,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub envelope: Arc<Envelope>,
    pub record: Arc<Record>,
    pub attempt: u32,
}

impl Handled for Delivery {
    fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.record.header(name)
    }
}

impl<T> From<&Received<T>> for Cause {
    fn from(event: &Received<T>) -> Self {
        Self(Arc::new(event.delivery.clone()))
    }
}

impl<T> Received<T> {
    /// The id, sequence, time, actor and any extra fields, with the payload as it was sent.
    pub fn envelope(&self) -> &Envelope {
        &self.delivery.envelope
    }

    /// The topic, key and headers.
    pub fn record(&self) -> &Record {
        &self.delivery.record
    }

    /// The id that all the events of its flow share. The first event of a flow has its own id for that.
    pub fn correlation_id(&self) -> &str {
        correlation_id(&self.delivery)
    }

    /// The id of the event in whose handler this one was published.
    pub fn causation_id(&self) -> Option<&str> {
        self.record().header(CAUSATION_HEADER)
    }

    /// 1, plus the failures that have counted against this event.
    pub fn attempt(&self) -> u32 {
        self.delivery.attempt
    }

    /// The event alone.
    pub fn into_inner(self) -> T {
        self.event
    }
}

impl<T> Deref for Received<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.event
    }
}

//! What a handler is given.

use std::ops::Deref;
use std::sync::Arc;

use outbox_contracts::Envelope;

use crate::wire::record::Record;

/// An event as its handler gets it. It dereferences to the event's own type.
#[derive(Clone, Debug)]
pub struct Received<T> {
    pub(super) event: T,
    pub(super) delivery: Delivery,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub envelope: Arc<Envelope>,
    pub record: Arc<Record>,
    pub attempt: u32,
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

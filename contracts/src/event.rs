//! What an event type says about itself.

use crate::{PartitionKey, Topic};

/// The facts that hold for every event of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventInfo {
    pub(crate) topic: Topic,
    pub(crate) event_type: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) version: u32,
    pub(crate) aggregate_type: &'static str,
    pub(crate) sequenced: bool,
}

impl EventInfo {
    /// The topic that the events go to.
    #[must_use]
    pub const fn topic(&self) -> Topic {
        self.topic
    }

    /// The envelope's `eventType`.
    #[must_use]
    pub const fn event_type(&self) -> &'static str {
        self.event_type
    }

    /// Earlier names of the event type, which are still read and never written.
    #[must_use]
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    /// The envelope's `eventVersion`, from 1 to `i32::MAX`.
    #[must_use]
    pub const fn version(&self) -> u32 {
        self.version
    }

    /// The envelope's `aggregateType`.
    #[must_use]
    pub const fn aggregate_type(&self) -> &'static str {
        self.aggregate_type
    }

    /// Whether the events are numbered within their aggregate; `#[outbox(unsequenced)]` opts out.
    #[must_use]
    pub const fn is_sequenced(&self) -> bool {
        self.sequenced
    }

    /// Whether an envelope with this `eventType` and `eventVersion` holds an event of this type.
    #[must_use]
    pub fn matches(&self, event_type: &str, version: u32) -> bool {
        self.version == version
            && (self.event_type == event_type || self.aliases.contains(&event_type))
    }
}

/// One type of event, with one topic. Implemented by `#[derive(OutboxEvent)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event; give it `#[derive(OutboxEvent)]` and a `#[topic]`",
    label = "not an event",
    note = "a family has no single topic, so it cannot stand where one event is needed"
)]
pub trait OutboxEvent {
    /// The topic that events of this type go to.
    const TOPIC: Topic = Self::INFO.topic;

    /// The type's topic, name, version and aggregate.
    const INFO: EventInfo;

    /// The key of this event's Kafka record.
    fn partition_key(&self) -> PartitionKey;

    /// The aggregate within which this event is numbered. By default it is the partition key.
    fn aggregate_id(&self) -> String {
        self.partition_key().into_string()
    }
}

/// Lets a family box a large member.
#[diagnostic::do_not_recommend]
impl<T: OutboxEvent> OutboxEvent for Box<T> {
    const INFO: EventInfo = T::INFO;

    fn partition_key(&self) -> PartitionKey {
        (**self).partition_key()
    }

    fn aggregate_id(&self) -> String {
        (**self).aggregate_id()
    }
}

/// One event type, or a family: an enum with one event type, or another family, in each variant.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an event nor a family of events; give it `#[derive(OutboxEvent)]`"
)]
pub trait EventSet {
    /// The event types in the set, in the order of their declaration.
    const MEMBERS: &'static [EventInfo];

    /// The member that this value is.
    fn info(&self) -> &'static EventInfo;

    /// The topic that this value goes to.
    fn topic(&self) -> Topic {
        self.info().topic
    }
}

#[diagnostic::do_not_recommend]
impl<T: OutboxEvent> EventSet for T {
    const MEMBERS: &'static [EventInfo] = &[T::INFO];

    fn info(&self) -> &'static EventInfo {
        const { &T::INFO }
    }
}

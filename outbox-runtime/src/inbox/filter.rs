//! Picks among the events that an inbox holds.

use chrono::{DateTime, Utc};

use super::entry::{State, WaitsFor};
use super::sanitize;

/// Picks held events. By default, the 100 that have been held longest.
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) state: Option<State>,
    pub(crate) aggregate_id: Option<String>,
    pub(crate) topic: Option<String>,
    pub(crate) event_type: Option<String>,
    pub(crate) event_id: Option<String>,
    pub(crate) since: Option<DateTime<Utc>>,
    pub(crate) until: Option<DateTime<Utc>>,
    pub(crate) error: Option<String>,
    pub(crate) waits_for: Option<WaitsFor>,
    pub(crate) after: i64,
    pub(crate) through: i64,
    pub(crate) limit: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            state: None,
            aggregate_id: None,
            topic: None,
            event_type: None,
            event_id: None,
            since: None,
            until: None,
            error: None,
            waits_for: None,
            after: 0,
            through: i64::MAX,
            limit: 100,
        }
    }
}

impl Filter {
    /// Only those in this state.
    #[must_use]
    pub fn state(self, state: State) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// Only those of the aggregate with this id, or with this key if they have no sequence.
    #[must_use]
    pub fn aggregate(self, id: &str) -> Self {
        Self {
            aggregate_id: Some(sanitize::identifier(id.as_bytes())),
            ..self
        }
    }

    /// Only those that came on this topic.
    #[must_use]
    pub fn topic(self, topic: &str) -> Self {
        Self {
            topic: Some(sanitize::identifier(topic.as_bytes())),
            ..self
        }
    }

    /// Only those of this type, as their records spell it.
    #[must_use]
    pub fn event_type(self, name: &str) -> Self {
        Self {
            event_type: Some(sanitize::identifier(name.as_bytes())),
            ..self
        }
    }

    /// Only those with this event id.
    #[must_use]
    pub fn event_id(self, id: &str) -> Self {
        Self {
            event_id: Some(sanitize::identifier(id.as_bytes())),
            ..self
        }
    }

    /// Only those that arrived at this time or later.
    #[must_use]
    pub fn since(self, time: DateTime<Utc>) -> Self {
        Self {
            since: Some(time),
            ..self
        }
    }

    /// Only those that arrived before this time.
    #[must_use]
    pub fn until(self, time: DateTime<Utc>) -> Self {
        Self {
            until: Some(time),
            ..self
        }
    }

    /// Only those whose reason contains this text, in the same case.
    #[must_use]
    pub fn error(self, text: &str) -> Self {
        Self {
            error: Some(sanitize::message(text)),
            ..self
        }
    }

    /// Only those with a greater [`Held::id`](crate::inbox::Held::id), to get the next page.
    #[must_use]
    pub fn after(self, id: i64) -> Self {
        Self { after: id, ..self }
    }

    /// Only those up to this [`Held::id`](crate::inbox::Held::id), to leave out what has arrived since a look.
    #[must_use]
    pub fn through(self, id: i64) -> Self {
        Self {
            through: id,
            ..self
        }
    }

    /// At most so many.
    #[must_use]
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

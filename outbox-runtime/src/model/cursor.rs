//! What a stream has passed, in a size that grows only with what it has jumped over.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Stored as JSON in the stream's row, so a field's name is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// The last event passed on each topic.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub topics: BTreeMap<String, LastApplied>,
    /// Numbers that were jumped over. Without these, a late event would look like a repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<Missed>,
    /// Ids of events that came with a number already used, after a restore at the producer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reused: Vec<String>,
    /// Topics for which an event has waited in vain for a subscriber. The next need not wait again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub dropped: BTreeSet<String>,
    /// Without sequences: how many events have arrived, and how many have been passed.
    #[serde(skip_serializing_if = "is_zero")]
    pub arrivals: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub turns: i64,
}

fn is_zero(count: &i64) -> bool {
    *count == 0
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastApplied {
    pub sequence: i64,
    pub id: String,
    /// The newest time on this topic, in milliseconds since 1970.
    pub time: Option<i64>,
}

/// The numbers `first..=last` on one topic, or on any where the producer sends no `previous`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missed {
    pub topic: Option<String>,
    pub first: i64,
    pub last: i64,
}

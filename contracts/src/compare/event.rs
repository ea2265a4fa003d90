//! The `x-outbox` section of an exported contract: where an event goes, and under what name.

use serde::Deserialize;
use serde_json::Value;

use super::text::{quoted, shortened};
use super::{Direction, Finding};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event {
    pub topic: String,
    pub event_type: String,
    pub version: u64,
    pub aggregate_type: String,
    #[serde(default)]
    partition_key: Value,
    #[serde(default)]
    aggregate_id: Value,
    #[serde(default)]
    aliases: Vec<String>,
    sequenced: Option<bool>,
    /// The payload as written, where that differs from the payload as read.
    pub writes: Option<Value>,
}

impl Event {
    pub fn of(document: &Value) -> Result<Option<Self>, String> {
        let event = document.get("x-outbox").map(Self::deserialize).transpose();
        event.map_err(|error| {
            format!("`x-outbox` is malformed: {error}; export the contracts again")
        })
    }

    /// Whether this event's readers take events of that type.
    pub fn reads(&self, event_type: &str) -> bool {
        self.event_type == event_type || self.aliases.iter().any(|alias| alias == event_type)
    }

    /// The fields of the aggregate's id, which are the key's unless others are named.
    fn id(&self) -> &Value {
        let is_named = self
            .aggregate_id
            .as_array()
            .is_some_and(|fields| !fields.is_empty());
        if is_named {
            &self.aggregate_id
        } else {
            &self.partition_key
        }
    }

    pub fn describe(&self) -> String {
        format!("version {} of {}", self.version, quoted(&self.event_type))
    }
}

/// A break with no payload at fault.
pub(super) fn finding(rule: &'static str, direction: Direction, message: String) -> Finding {
    Finding {
        rule,
        direction,
        path: String::new(),
        message,
        example: None,
        document: None,
    }
}

/// `usual`, unless only the other direction was asked for. For what breaks in any direction.
pub(super) fn whichever(asked: Direction, usual: Direction) -> Direction {
    if asked == Direction::Full {
        usual
    } else {
        asked
    }
}

/// What breaks between two versions of one event, its payload aside.
pub(super) fn changes(old: &Event, new: &Event, asked: Direction) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut compare = |rule, what: &str, old: Value, new: Value, effect: &str| {
        if old != new {
            let message = format!(
                "the {what} changed from {} to {}, so {effect}",
                shortened(&old),
                shortened(&new)
            );
            findings.push(finding(rule, whichever(asked, Direction::Forward), message));
        }
    };
    let text = |text: &str| Value::from(text);
    let missed = "old readers miss new events";
    let split = "one aggregate's events are no longer in one order";
    compare(
        "topic_changed",
        "topic",
        text(&old.topic),
        text(&new.topic),
        missed,
    );
    compare(
        "version_changed",
        "version",
        old.version.into(),
        new.version.into(),
        missed,
    );
    let moved = "one key's events may move to another partition";
    compare(
        "partition_key_changed",
        "partition key",
        old.partition_key.clone(),
        new.partition_key.clone(),
        moved,
    );
    compare(
        "aggregate_changed",
        "aggregate type",
        text(&old.aggregate_type),
        text(&new.aggregate_type),
        split,
    );
    // An id that follows the key, as it does by default, has changed for the same cause.
    if old.id() != &old.partition_key || new.id() != &new.partition_key {
        compare(
            "aggregate_changed",
            "aggregate id",
            old.id().clone(),
            new.id().clone(),
            split,
        );
    }
    if old.sequenced != Some(false) && new.sequenced == Some(false) {
        let message = "the event is no longer sequenced, so readers lose its order".to_owned();
        findings.push(finding(
            "sequencing_removed",
            whichever(asked, Direction::Forward),
            message,
        ));
    }

    let (was, is) = (quoted(&old.event_type), quoted(&new.event_type));
    if asked != Direction::Forward {
        if !new.reads(&old.event_type) {
            let message =
                format!("new readers know {is} but not {was}; keep the old name as an alias");
            findings.push(finding("event_type_changed", Direction::Backward, message));
        }
        for alias in old.aliases.iter().filter(|alias| !new.reads(alias)) {
            let message = format!(
                "new readers no longer know the alias {}, which old events may carry",
                quoted(alias)
            );
            findings.push(finding("alias_removed", Direction::Backward, message));
        }
    }
    if asked != Direction::Backward && !old.reads(&new.event_type) {
        let message =
            format!("old readers know {was} but not {is}; release the new name as an alias first");
        findings.push(finding("event_type_changed", Direction::Forward, message));
    }
    findings
}

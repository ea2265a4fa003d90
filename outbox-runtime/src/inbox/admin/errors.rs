//! Groups held events by their reasons, which mostly differ only in an id.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write as _;

use crate::inbox::views::{ErrorGroup, HeldSummary};

#[derive(Default)]
pub struct ErrorGroups {
    /// By the state, the topic, and the reason without the words that hold a digit.
    groups: HashMap<String, ErrorGroup>,
    key: String,
}

impl ErrorGroups {
    pub fn add(&mut self, event: &HeldSummary) {
        self.key.clear();
        let _ = writeln!(self.key, "{} {}", event.state, event.topic);
        for word in event.reason.iter().flat_map(|reason| reason.split(' ')) {
            let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
            self.key.extend([if has_digit { "*" } else { word }, " "]);
        }
        let Some(group) = self.groups.get_mut(&self.key) else {
            let group = ErrorGroup {
                events: 1,
                state: event.state,
                topic: event.topic.clone(),
                error: event.reason.clone(),
                first_id: event.id,
                since: event.received_at,
            };
            self.groups.insert(self.key.clone(), group);
            return;
        };
        group.events += 1;
        group.since = group.since.min(event.received_at);
        if let (Some(common), Some(reason)) = (&mut group.error, &event.reason) {
            let words = || common.split(' ').zip(reason.split(' '));
            if words().any(|(one, other)| one != other && one != "*") {
                *common = Vec::from_iter(
                    words().map(|(one, other)| if one == other { one } else { "*" }),
                )
                .join(" ");
            }
        }
    }

    pub fn largest_first(self) -> Vec<ErrorGroup> {
        let mut groups: Vec<ErrorGroup> = self.groups.into_values().collect();
        groups.sort_by_key(|group| (Reverse(group.events), group.first_id));
        groups
    }
}

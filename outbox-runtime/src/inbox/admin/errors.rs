//! Groups held events by their reasons, which mostly differ only in an id.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::inbox::entry::State;
use crate::inbox::views::{ErrorGroup, HeldSummary};

#[derive(Default)]
pub struct ErrorGroups(HashMap<(State, String, Option<String>), ErrorGroup>);

impl ErrorGroups {
    pub fn add(&mut self, event: &HeldSummary) {
        let mask = |word| {
            if str::contains(word, |c: char| c.is_ascii_digit()) {
                "*"
            } else {
                word
            }
        };
        let shape = event
            .reason
            .as_ref()
            .map(|reason| reason.split(' ').map(mask).collect::<Vec<_>>().join(" "));
        let group = self
            .0
            .entry((event.state, event.topic.clone(), shape))
            .or_insert_with(|| ErrorGroup {
                events: 0,
                state: event.state,
                topic: event.topic.clone(),
                error: event.reason.clone(),
                first_id: event.id,
                since: event.received_at,
            });
        group.events += 1;
        group.since = group.since.min(event.received_at);
        if let (Some(common), Some(reason)) = (&mut group.error, &event.reason) {
            let words = common.split(' ').zip(reason.split(' '));
            let words: Vec<&str> = words
                .map(|(one, other)| if one == other { one } else { "*" })
                .collect();
            *common = words.join(" ");
        }
    }

    pub fn largest_first(self) -> Vec<ErrorGroup> {
        let mut groups: Vec<ErrorGroup> = self.0.into_values().collect();
        groups.sort_by_key(|group| (Reverse(group.events), group.first_id));
        groups
    }
}

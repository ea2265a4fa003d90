//! Keeps an aggregate's events in order across topics, where consumers have no sequence to restore it by.

use std::collections::{HashMap, VecDeque};

use compact_str::CompactString;

use crate::wire::outgoing::{AggregateKey, OutgoingRecord};

#[derive(Default)]
struct Turn {
    topic: CompactString,
    /// How many records are on their way to that topic.
    under_way: usize,
    waiting: VecDeque<OutgoingRecord>,
}

#[derive(Default)]
pub struct Turns {
    turns: HashMap<AggregateKey, Turn>,
    /// The aggregates that have nothing under way, and something waiting.
    ready: Vec<AggregateKey>,
}

impl Turns {
    /// Gives the record back if it may go now.
    pub fn admit(&mut self, record: OutgoingRecord) -> Option<OutgoingRecord> {
        let turn = self.turns.entry(record.aggregate.clone()).or_default();
        if !turn.waiting.is_empty() || turn.under_way > 0 && turn.topic != record.topic {
            turn.waiting.push_back(record);
            return None;
        }
        (turn.topic, turn.under_way) = (record.topic.clone(), turn.under_way + 1);
        Some(record)
    }

    /// A record that was let go is acknowledged, or is left to the table.
    pub fn leave(&mut self, aggregate: &AggregateKey) {
        let Some(turn) = self.turns.get_mut(aggregate) else {
            return;
        };
        turn.under_way = turn.under_way.saturating_sub(1);
        match (turn.under_way, turn.waiting.is_empty()) {
            (0, true) => _ = self.turns.remove(aggregate),
            (0, false) => self.ready.push(aggregate.clone()),
            _ => {}
        }
    }

    /// The records whose turn has come.
    pub fn take_ready(&mut self) -> Vec<OutgoingRecord> {
        let mut records = Vec::new();
        for aggregate in std::mem::take(&mut self.ready) {
            let Some(turn) = self
                .turns
                .get_mut(&aggregate)
                .filter(|turn| turn.under_way == 0)
            else {
                continue;
            };
            while let Some(record) = turn
                .waiting
                .pop_front_if(|next| turn.under_way == 0 || next.topic == turn.topic)
            {
                (turn.topic, turn.under_way) = (record.topic.clone(), turn.under_way + 1);
                records.push(record);
            }
        }
        records
    }

    /// Lets the aggregate's next record go out of turn, to be blocked.
    pub fn take_next(&mut self, aggregate: &AggregateKey) -> Option<OutgoingRecord> {
        let turn = self.turns.get_mut(aggregate)?;
        turn.waiting.pop_front().inspect(|_| turn.under_way += 1)
    }

    pub fn retain_waiting(&mut self, mut keep: impl FnMut(&mut OutgoingRecord) -> bool) {
        self.turns.retain(|_, turn| {
            turn.waiting.retain_mut(&mut keep);
            turn.under_way > 0 || !turn.waiting.is_empty()
        });
    }
}

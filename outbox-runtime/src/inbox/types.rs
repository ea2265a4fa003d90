//! Counts the event types that are passed over, so that a misspelt name does not go unseen.
//!
//! An instance's first event of a type is counted in the transaction that passes it. Later ones wait
//! for a checkpoint, or all workers would queue for one row.

use std::collections::HashMap;

use parking_lot::{Mutex, MutexGuard};

use super::entry::EventMeta;
use super::sql::reports::{MAX_TYPES, OTHER_TYPES, TypeCount};

/// What one transaction has met.
#[derive(Debug, Default)]
pub struct TypesMet(Vec<TypeCount>);

impl TypesMet {
    pub fn note(&mut self, meta: &EventMeta, topic_has_handlers: bool, handled: bool) {
        let event_type = meta.event_type.as_deref().unwrap_or_default();
        match self
            .0
            .iter_mut()
            .find(|count| count.event_type == event_type && count.topic == meta.topic)
        {
            Some(count) => count.unhandled += u64::from(!handled),
            None => self.0.push(TypeCount {
                topic: meta.topic.clone(),
                event_type: event_type.to_owned(),
                topic_has_handlers,
                handled,
                unhandled: u64::from(!handled),
            }),
        }
    }
}

/// By topic and type, what this instance has met and not yet counted in the table.
#[derive(Default)]
pub struct TypeTally(Mutex<HashMap<(String, String), TypeCount>>);

impl TypeTally {
    /// Takes out of `met` what the transaction must count itself.
    pub fn take_new(&self, met: &mut TypesMet) -> Vec<TypeCount> {
        let known = self.known();
        let mut new = Vec::new();
        for mut count in std::mem::take(&mut met.0) {
            if known.len() >= MAX_TYPES && !count.handled && !known.contains_key(&key_of(&count)) {
                OTHER_TYPES.clone_into(&mut count.event_type);
            }
            match known.contains_key(&key_of(&count)) {
                true => met.0.push(count),
                false => new.push(count),
            }
        }

        new
    }

    /// Gives those of `new` that no other transaction has brought meanwhile.
    pub fn committed(&self, met: TypesMet, mut new: Vec<TypeCount>) -> Vec<TypeCount> {
        let mut known = self.known();
        new.retain(|count| {
            let is_first = !known.contains_key(&key_of(count));
            known.entry(key_of(count)).or_insert_with(|| TypeCount {
                unhandled: 0,
                ..count.clone()
            });
            is_first
        });
        for count in met.0.iter().filter(|count| count.unhandled > 0) {
            known
                .entry(key_of(count))
                .and_modify(|known| known.unhandled += count.unhandled);
        }
        new
    }

    pub fn uncounted(&self) -> Vec<TypeCount> {
        self.known()
            .values()
            .filter(|count| count.unhandled > 0)
            .cloned()
            .collect()
    }

    pub fn counted(&self, counts: &[TypeCount]) {
        let mut known = self.known();
        for count in counts {
            known
                .entry(key_of(count))
                .and_modify(|known| known.unhandled -= count.unhandled);
        }
    }

    fn known(&self) -> MutexGuard<'_, HashMap<(String, String), TypeCount>> {
        self.0.lock()
    }
}

fn key_of(count: &TypeCount) -> (String, String) {
    (count.topic.clone(), count.event_type.clone())
}

//! A stream's events in order: arrivals, merged with held events as these are loaded page by page.
//!
//! A stream may hold millions behind a dead event, so a transaction loads only as far as it gets.

use std::collections::{HashSet, VecDeque};

use foldhash::fast::RandomState;

use super::write_set::WriteSet;
use crate::inbox::entry::{Entry, EntryStatus, EventMeta, Identity, StreamId};

/// A position and row before any held event.
pub const START: (i64, i64) = (-1, 0);

#[derive(Debug, Default)]
pub struct ReorderBuffer {
    slots: Vec<Slot>,
    index: usize,
    /// No event from here on has been stepped over.
    furthest: usize,
    /// Arrivals that may belong behind a held event not loaded yet.
    beyond: VecDeque<Entry>,
    identities: HashSet<Identity, RandomState>,
    /// Arrivals that repeat an event in a slot.
    copies: Vec<Entry>,
    loaded_to: Option<(i64, i64)>,
    complete: bool,
}

#[derive(Debug)]
struct Slot {
    /// Empty once the event has left the stream.
    entry: Option<Entry>,
    /// As the table has it.
    stored: Option<Box<EntryStatus>>,
}

impl ReorderBuffer {
    pub fn new(mut arrivals: Vec<Entry>) -> Self {
        arrivals.sort_by_key(|entry| entry.status.position);
        Self {
            beyond: arrivals.into(),
            ..Self::default()
        }
    }

    pub fn loaded_to(&self) -> (i64, i64) {
        self.loaded_to.unwrap_or(START)
    }

    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// Whether nothing is left for a later transaction.
    pub fn is_empty(&self) -> bool {
        let mut left = self.slots.iter().filter_map(|slot| slot.entry.as_ref());
        self.complete && left.all(|entry| entry.status.needs_operator())
    }

    pub fn load(&mut self, mut page: Vec<Entry>, last_page: bool) {
        self.complete = last_page;
        let last = page
            .last()
            .and_then(|entry| Some((entry.status.position, entry.row?)));
        self.loaded_to = last.or(self.loaded_to);
        let (horizon, _) = self.loaded_to();
        let within = self
            .beyond
            .partition_point(|entry| last_page || entry.status.position < horizon);
        page.extend(self.beyond.drain(..within));
        // The sort is stable, so a held event stays ahead of its copy.
        page.sort_by_key(|entry| entry.status.position);
        self.slots.reserve(page.len());
        self.identities.reserve(page.len());
        for entry in page {
            if self.identities.insert(entry.identity()) || entry.row.is_some() {
                let stored = entry.row.map(|_| Box::new(entry.status.clone()));
                self.slots.push(Slot {
                    entry: Some(entry),
                    stored,
                });
            } else {
                self.copies.push(entry);
            }
        }
    }

    /// The first arrival after all that is loaded.
    pub fn first_beyond(&mut self) -> Option<&mut Entry> {
        self.beyond.front_mut()
    }

    pub fn index(&self) -> usize {
        self.index
    }

    pub fn current(&self) -> Option<&Entry> {
        self.slots.get(self.index)?.entry.as_ref()
    }

    /// Takes the next event out. It has left the stream unless it is put back.
    pub fn take(&mut self) -> Option<Entry> {
        loop {
            if let Some(entry) = self.slots.get_mut(self.index)?.entry.take() {
                return Some(entry);
            }
            self.index += 1;
        }
    }

    pub fn put_back(&mut self, entry: Entry) {
        self.slots[self.index].entry = Some(entry);
    }

    /// Whether every event at this position is loaded.
    pub fn has_all_at(&self, position: i64) -> bool {
        self.complete || self.loaded_to().0 > position
    }

    /// The same event on this topic, wherever it is loaded, and whether it has been stepped over.
    pub fn find_twin(&mut self, meta: &EventMeta, topic: &str) -> Option<(&mut Entry, bool)> {
        let (index, slots) = (self.index, self.slots.iter_mut().enumerate());
        let mut entries = slots.filter_map(|(own, slot)| Some((slot.entry.as_mut()?, own < index)));
        entries.find(|(twin, _)| {
            twin.meta.topic == topic
                && twin.meta.sequence == meta.sequence
                && twin.meta.event_id == meta.event_id
        })
    }

    pub fn step_over(&mut self) {
        self.index += 1;
        self.furthest = self.furthest.max(self.index);
    }

    pub fn return_to(&mut self, index: usize) {
        self.index = index;
    }

    pub fn stepped_over(&self) -> impl Iterator<Item = &Entry> {
        self.slots[..self.index]
            .iter()
            .filter_map(|slot| slot.entry.as_ref())
    }

    /// Takes out the arrivals whose turn has not come, with their copies. A copy that counted as a
    /// repeat would move its offset past an event that is only in memory.
    pub fn take_unvisited(&mut self) -> impl Iterator<Item = Entry> {
        let is_fresh = |entry: &mut Entry| entry.row.is_none() && entry.status.failed_at.is_none();
        // Any that are left must not be stored ahead of these, so all go or none.
        let mut unvisited = self.slots[self.furthest..]
            .iter_mut()
            .filter_map(|slot| slot.entry.as_mut());
        let all_fresh = unvisited.all(|entry| entry.row.is_some() || is_fresh(entry));
        let from = if all_fresh {
            self.furthest
        } else {
            self.slots.len()
        };
        let slots = self.slots[from..].iter_mut();
        let mut taken = Vec::from_iter(slots.filter_map(|slot| slot.entry.take_if(is_fresh)));
        if !self.copies.is_empty() {
            let open: HashSet<_> = taken.iter().map(|entry| entry.identity()).collect();
            taken.extend((self.copies).extract_if(.., |copy| open.contains(&copy.identity())));
        }
        taken.into_iter().chain(self.beyond.drain(..))
    }

    /// Holds what is left. The table's unique index drops copies of events that were not loaded.
    pub fn write(self, stream: &StreamId, changes: &mut WriteSet) {
        changes.counts.repeats += self.copies.len() as u64;
        for Slot { entry, stored } in self.slots {
            match (entry, stored) {
                (Some(entry), _) if entry.row.is_none() => {
                    changes.inserted.push((stream.clone(), entry))
                }
                (Some(entry), Some(stored)) if entry.status != *stored => {
                    changes.updated.push(entry)
                }
                _ => {}
            }
        }
        for entry in self.beyond {
            if self.identities.contains(&entry.identity()) {
                changes.counts.repeats += 1;
            } else {
                changes.inserted.push((stream.clone(), entry));
            }
        }
    }
}

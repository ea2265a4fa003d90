//! One stream with its tables in memory, on a clock that moves only when told.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use chrono::TimeDelta;

use crate::inbox::config::Rules;
use crate::inbox::entry::{Entry, EventMeta, State, StreamId};
use crate::inbox::handler::error::{FailureKind, HandlerFailure};
use crate::inbox::ordering::context::DecisionContext;
use crate::inbox::ordering::cursor::Cursor;
use crate::inbox::ordering::reorder_buffer::START;
use crate::inbox::ordering::sequencer::{Outcome, Sequencer, Step};
use crate::inbox::ordering::write_set::{SeenId, Skipped, WriteSet};
use crate::time::Time;

pub struct World {
    pub rules: Rules,
    pub now: Time,
    pub caught_up: Option<Time>,
    pub joined: Option<Time>,
    pub page: usize,
    /// How many events a transaction may handle.
    pub budget: usize,
    /// How the handler fails for an event id, one entry for each call.
    pub failures: HashMap<String, VecDeque<FailureKind>>,
    pub applied: Vec<String>,
    pub applied_topics: Vec<String>,
    pub repeats: u64,
    /// How many held events have been read.
    pub loaded: usize,
    pub skips: Vec<Skipped>,
    pub held: Vec<Entry>,
    pub wake: Option<Time>,
    /// As stored.
    pub cursor: Option<String>,
    stream: StreamId,
    seen: Vec<SeenId>,
    rows: i64,
}

/// An aggregate's history, with one topic for each letter. Ids are the letter and the sequence.
pub fn history(topics: &str) -> Vec<EventMeta> {
    let mut latest = BTreeMap::new();
    let event = |(sequence, topic): (i64, char)| {
        let previous = Some(latest.clone());
        latest.insert(topic.to_string().into(), sequence);
        EventMeta {
            topic: topic.to_string(),
            event_id: format!("{topic}{sequence}"),
            sequence: Some(sequence),
            previous,
            occurred_ms: Some(sequence),
            ..EventMeta::default()
        }
    };
    (1..).zip(topics.chars()).map(event).collect()
}

impl World {
    pub fn new(topics: &str, sequenced: bool) -> Self {
        let mut world = Self {
            rules: Rules::default(),
            now: Time::UNIX_EPOCH + TimeDelta::days(1),
            caught_up: None,
            joined: None,
            page: 2,
            budget: usize::MAX,
            failures: HashMap::new(),
            applied: Vec::new(),
            applied_topics: Vec::new(),
            repeats: 0,
            loaded: 0,
            skips: Vec::new(),
            held: Vec::new(),
            wake: None,
            cursor: None,
            stream: if sequenced {
                StreamId::aggregate("s", "t", "1")
            } else {
                StreamId::key(b"1")
            },
            seen: Vec::new(),
            rows: 0,
        };
        world.subscribe(topics);
        world
    }

    pub fn subscribe(&mut self, topics: &str) {
        self.rules.topics = topics.chars().map(String::from).collect();
    }

    pub fn fail(&mut self, id: &str, kinds: &[FailureKind]) {
        self.failures
            .insert(id.to_owned(), kinds.iter().copied().collect());
    }

    pub fn arrive<'a>(&mut self, events: impl IntoIterator<Item = &'a EventMeta>) {
        let entry = |meta: &EventMeta| Entry::arrived(meta.clone(), Default::default(), self.now);
        let mut arrivals = events.into_iter().map(entry).collect();
        while self.transaction(&mut arrivals) {}
    }

    pub fn schedule(&mut self) {
        self.arrive([]);
    }

    /// Lets time pass, and visits only if the stream has asked for it.
    pub fn wait(&mut self, seconds: i64) {
        self.now += TimeDelta::seconds(seconds);
        if self.wake.is_some_and(|wake| wake <= self.now) {
            self.schedule();
        }
    }

    pub fn entry(&mut self, id: &str) -> &mut Entry {
        self.held
            .iter_mut()
            .find(|entry| entry.meta.event_id == id)
            .expect(id)
    }

    pub fn states(&self) -> Vec<(&str, State)> {
        self.held
            .iter()
            .map(|entry| (&*entry.meta.event_id, entry.status.state))
            .collect()
    }

    fn transaction(&mut self, arrivals: &mut Vec<Entry>) -> bool {
        let rules = self.rules.clone();
        let context = DecisionContext {
            rules: &rules,
            now: self.now,
            caught_up: self.caught_up,
            read_until: Some(Time::MAX_UTC),
            joined: self.joined,
            seed: 7,
        };
        let mut changes = WriteSet::default();
        changes.seen.learn(self.seen.clone());
        let cursor: Cursor = serde_json::from_str(self.cursor.as_deref().unwrap_or("{}")).unwrap();
        let mut sequencer = Sequencer::new(
            self.stream.clone(),
            cursor,
            arrivals.clone(),
            &context,
            &mut changes,
        );
        let (mut steps, mut is_finished) = (0, false);
        while steps < self.budget && !is_finished {
            match sequencer.next(&context, &mut changes) {
                Step::Finished => is_finished = true,
                Step::LookPastSkipped => {
                    let first = self
                        .held_after(sequencer.loaded_to())
                        .find(|entry| entry.status.state != State::Skipped);
                    sequencer.look_past_skipped(first, &context, &mut changes);
                }
                Step::Load => {
                    let page: Vec<Entry> = self
                        .held_after(sequencer.loaded_to())
                        .take(self.page)
                        .collect();
                    self.loaded += page.len();
                    let last = page.len() < self.page;
                    sequencer.load(page, last);
                }
                Step::Handle => {
                    steps += 1;
                    let outcome = self.handle(&sequencer.current().unwrap().meta);
                    sequencer.record_outcome(outcome, &context, &mut changes);
                }
            }
        }
        sequencer.return_arrivals(&mut changes);
        arrivals.retain(|entry| {
            changes
                .returned
                .iter()
                .any(|record| Arc::ptr_eq(record, &entry.record))
        });
        let again = !is_finished || sequencer.must_restart();
        let row = sequencer.finish(self.now, &mut changes);
        let holds = row.as_ref().is_some_and(|row| row.holds);
        self.wake = row.as_ref().and_then(|row| row.wake_at);
        self.cursor = row.map(|row| serde_json::to_string(&row.cursor).unwrap());
        self.write(changes);
        assert!(
            holds || self.held_after(START).next().is_none(),
            "a worker would miss what is held"
        );
        again
    }

    fn held_after(&self, start: (i64, i64)) -> impl Iterator<Item = Entry> {
        let is_after = move |entry: &&Entry| (entry.status.position, entry.row.unwrap()) > start;
        self.held
            .iter()
            .filter(|entry| !entry.status.needs_operator())
            .filter(is_after)
            .cloned()
    }

    fn handle(&mut self, event: &EventMeta) -> Outcome {
        let id = &event.event_id;
        if let Some(kind) = self.failures.get_mut(id).and_then(VecDeque::pop_front) {
            return Outcome::Failed(HandlerFailure {
                kind,
                message: "refused".to_owned(),
            });
        }
        self.applied.push(id.to_owned());
        self.applied_topics.push(event.topic.clone());
        Outcome::Applied
    }

    fn write(&mut self, changes: WriteSet) {
        self.held
            .retain(|entry| !changes.deleted.contains(&entry.row.unwrap()));
        for updated in changes.updated {
            let row = updated.row;
            *self.held.iter_mut().find(|entry| entry.row == row).unwrap() = updated;
        }
        for (_, entry) in changes.inserted {
            if self
                .held
                .iter()
                .any(|held| held.identity() == entry.identity())
            {
                self.repeats += 1;
            } else {
                self.rows += 1;
                self.held.push(Entry {
                    row: Some(self.rows),
                    ..entry
                });
            }
        }
        self.held
            .sort_by_key(|entry| (entry.status.position, entry.row));
        self.repeats += changes.counts.repeats;
        self.seen.extend(changes.seen.added);
        self.skips.extend(changes.skips);
    }
}

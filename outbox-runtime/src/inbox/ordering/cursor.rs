//! What a stream has passed, in a size that grows only with what it has jumped over, and where an
//! event stands against that.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::inbox::config::Rules;
use crate::inbox::entry::{Digest, EventMeta};
use crate::time::Time;
use crate::wire::lineage::digest_of;

/// A failover loses only the last few events, and may be to a server whose clock is behind.
const EARLIER_IDS: usize = 4;
/// Half of what the manual adds to the counters after a restore.
const JUMP: i64 = 500_000;

/// Stored as JSON in the stream's row, so a field's name is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// The last event passed on each topic.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub topics: BTreeMap<CompactString, LastApplied>,
    /// Numbers that were jumped over. Without these, a late event would look like a repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<Missed>,
    /// Ids of events that came with a number already used, after a restore at the producer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reused: Vec<String>,
    /// That of the aggregate's counter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<CompactString>,
    /// When the producer wrote the newest of the events, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<i64>,
    /// The stream has gone on from a history that lacks some of the events passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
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
    /// The sequences of the few events before it, each with a digest of its id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<(i64, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    /// Events below this may be of either history.
    pub sequence: i64,
    /// What the cursor's `written` was until then.
    pub written: Option<i64>,
}

/// The numbers `first..=last` on one topic, or on any where the producer sends no `previous`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missed {
    pub topic: Option<String>,
    pub first: i64,
    pub last: i64,
}

impl Missed {
    fn holds(&self, topic: &str, sequence: i64) -> bool {
        (self.first..=self.last).contains(&sequence)
            && self.topic.as_deref().is_none_or(|own| own == topic)
    }
}

/// Where a sequenced event stands against the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceCheck {
    Repeat,
    /// Late: its number was passed without it.
    Missed,
    /// Late: another event was applied under its number.
    Reused,
    /// It is of another aggregate with the same source, type and id.
    Foreign,
    Next,
    Gap,
}

impl Cursor {
    /// The highest sequence passed.
    pub fn sequence(&self) -> Option<i64> {
        self.topics
            .values()
            .map(|last_applied| last_applied.sequence)
            .max()
    }

    pub fn check_sequence(&self, meta: &EventMeta, sequence: i64, rules: &Rules) -> SequenceCheck {
        if self.is_foreign(meta) {
            SequenceCheck::Foreign
        } else if Some(sequence) <= self.sequence() {
            self.check_passed_sequence(meta, sequence)
        } else if self.awaited(meta, sequence, rules).next().is_some() {
            SequenceCheck::Gap
        } else {
            SequenceCheck::Next
        }
    }

    pub fn is_foreign(&self, meta: &EventMeta) -> bool {
        Option::zip(self.history.as_ref(), meta.lineage.history.as_ref())
            .is_some_and(|(own, other)| own != other)
    }

    /// Whether its producer has lost an event that was passed, and no operator has jumped the counter since.
    pub fn forks(&self, meta: &EventMeta, sequence: i64, rules: &Rules) -> bool {
        let before = || {
            meta.previous
                .iter()
                .flatten()
                .map(|(_, last)| *last)
                .max()
                .unwrap_or(0)
        };
        let may_overtake = self.is_at_fork()
            && !meta.lineage.digests.is_empty()
            && !self.follows_reused(meta, rules);
        (may_overtake || self.diverges(meta, rules))
            && sequence - 1 == before()
            && sequence - self.sequence().unwrap_or(0) < JUMP
    }

    /// Whether an event that was passed is not among those which this one follows.
    fn diverges(&self, meta: &EventMeta, rules: &Rules) -> bool {
        let Some(previous) = &meta.previous else {
            return false;
        };
        let since = self.fork.map_or(0, |fork| fork.sequence);
        self.topics
            .iter()
            .filter(|(_, last)| last.sequence >= since)
            .any(|(topic, last)| {
                let digest = meta
                    .lineage
                    .digests
                    .iter()
                    .find(|(sequence, _)| *sequence == last.sequence);
                // The producer may know the topic by another name.
                let is_renamed = || {
                    previous.iter().any(|(other, own)| {
                        *own == last.sequence && !rules.topics.contains(&**other)
                    })
                };
                match digest.zip(digest_of(&last.id)) {
                    Some(((_, theirs), ours)) => *theirs != ours,
                    None => {
                        previous.get(topic).copied().unwrap_or(0) < last.sequence && !is_renamed()
                    }
                }
            })
    }

    pub fn has_passed(&self, meta: &EventMeta, sequence: i64) -> bool {
        self.check_passed_sequence(meta, sequence) == SequenceCheck::Repeat
    }

    fn check_passed_sequence(&self, meta: &EventMeta, sequence: i64) -> SequenceCheck {
        if self.reused.contains(&meta.event_id) {
            return SequenceCheck::Repeat;
        }
        // With `previous`, an aggregate has one series of numbers for all its topics.
        let has_its_number =
            |last: &LastApplied| last.sequence == sequence && !meta.has_id(&last.id);
        if meta.previous.is_some() && self.topics.values().any(has_its_number) {
            return SequenceCheck::Reused;
        }
        // A cursor of format 1 has an event on its own topic only, and not on its twins'.
        let on_any = |check| {
            meta.topics()
                .any(|topic| self.check_on_topic(topic, meta, sequence) == check)
        };
        let found = [SequenceCheck::Repeat, SequenceCheck::Reused]
            .into_iter()
            .find(|check| on_any(*check));
        match found {
            Some(check) => check,
            None if self.is_newer(meta, sequence) == Some(true) => SequenceCheck::Reused,
            None => SequenceCheck::Missed,
        }
    }

    /// Whether it was written after every event that was passed under its number or a higher one, and so
    /// in another history.
    fn is_newer(&self, meta: &EventMeta, sequence: i64) -> Option<bool> {
        let fork = self.fork.filter(|fork| sequence < fork.sequence);
        Some(meta.lineage.written_ms? > fork.map_or(self.written, |fork| fork.written)?)
    }

    /// Only events with reused numbers have been let through since the fork. They do not move the cursor.
    fn is_at_fork(&self) -> bool {
        self.fork
            .is_some_and(|fork| Some(fork.sequence) > self.sequence())
    }

    /// Whether it comes right after the last of those, so that the operator's word holds for it too.
    pub fn follows_reused(&self, meta: &EventMeta, rules: &Rules) -> bool {
        let read = meta
            .previous
            .iter()
            .flatten()
            .filter(|(topic, _)| rules.topics.contains(&***topic));
        let before = read.map(|(_, sequence)| *sequence).max();
        let last = self
            .reused
            .last()
            .filter(|_| self.is_at_fork())
            .and_then(|id| digest_of(id));
        before
            .zip(last)
            .is_some_and(|last| meta.lineage.digests.contains(&last))
    }

    fn check_on_topic(&self, topic: &str, meta: &EventMeta, sequence: i64) -> SequenceCheck {
        let missed = self.missed.iter().any(|range| range.holds(topic, sequence));
        let last_applied = self.topics.get(topic);
        let Some(last_applied) =
            last_applied.filter(|last_applied| sequence <= last_applied.sequence && !missed)
        else {
            return SequenceCheck::Missed;
        };
        let another = if sequence == last_applied.sequence {
            !meta.has_id(&last_applied.id)
        } else if let Some((_, known)) = last_applied
            .earlier
            .iter()
            .find(|(own, _)| *own == sequence)
        {
            let mut ids = meta
                .twins
                .row_ids()
                .map(String::from)
                .chain([meta.event_id.clone()]);
            !ids.any(|id| Digest::of(Some(&id)).0 == *known)
        } else if last_applied
            .earlier
            .last()
            .is_some_and(|(oldest, _)| *oldest < sequence)
        {
            // No event of this topic has had that number.
            true
        } else {
            let by_its_own_time = || Some(meta.occurred_ms? > last_applied.time?);
            self.is_newer(meta, sequence).or_else(by_its_own_time) == Some(true)
        };
        if another {
            SequenceCheck::Reused
        } else {
            SequenceCheck::Repeat
        }
    }

    /// The predecessors still to come, each with its topic where that is known.
    fn awaited<'a>(
        &self,
        meta: &'a EventMeta,
        sequence: i64,
        rules: &'a Rules,
    ) -> impl Iterator<Item = (Option<&'a str>, i64)> {
        let cursor = self.sequence();
        // An earlier event may exist only in a version that this consumer does not read. The cursor
        // can have gone past that unawares, so only the twins' own topics count.
        let on_twins = meta
            .twins
            .topics()
            .filter_map(|topic| self.topics.get(topic));
        let on_twins = on_twins.map(|last_applied| last_applied.sequence).max();
        let on_twins = on_twins.max(self.fork.map(|fork| fork.sequence - 1));
        let is_awaited = move |topic: &str, needed: i64| {
            let if_read = Some(needed) > cursor;
            let if_not = Some(needed) > on_twins && meta.twins.topics().any(|twin| twin == topic);
            // For the usual event they agree, which saves looking the topic up.
            if if_read == if_not || rules.topics.contains(topic) {
                if_read
            } else {
                if_not
            }
        };
        let chained = meta.previous.iter().flatten();
        let chained = chained
            .filter(move |&(topic, &needed)| needed > 0 && is_awaited(topic, needed))
            .map(|(topic, &needed)| (Some(topic.as_str()), needed));
        let counted = meta.previous.is_none()
            && sequence > rules.first_sequence(&meta.topic)
            && Some(sequence - 1) > cursor;
        chained.chain(counted.then(|| (None, sequence - 1)))
    }

    /// What an event with a gap before it waits for, in words.
    pub fn describe_gap(&self, meta: &EventMeta, sequence: i64, rules: &Rules) -> String {
        let awaited: Vec<String> = self
            .awaited(meta, sequence, rules)
            .map(|(topic, sequence)| match topic {
                Some(topic) if rules.topics.contains(topic) => format!("sequence {sequence} on {topic}"),
                Some(topic) => format!("sequence {sequence} on {topic} (which this consumer does not read; subscribe to it, or skip the gap)"),
                None => format!("sequence {sequence}"),
            })
            .collect();
        match self.sequence() {
            Some(cursor) => format!("{}, after sequence {cursor}", awaited.join(" and ")),
            None => format!("{}, with nothing handled yet", awaited.join(" and ")),
        }
    }

    /// Whether a gap can lie in history from before the consumer joined. It cannot once an event
    /// from after that time has been passed, nor on a topic that has already delivered one.
    pub fn gap_is_history(
        &self,
        meta: &EventMeta,
        sequence: i64,
        rules: &Rules,
        joined: Time,
    ) -> bool {
        let old = |last_applied: &LastApplied| {
            last_applied
                .time
                .is_some_and(|time| time < joined.timestamp_millis())
        };
        self.topics.values().all(old)
            && self
                .awaited(meta, sequence, rules)
                .all(|(topic, _)| topic.is_none_or(|topic| !self.topics.contains_key(topic)))
    }

    /// Notes that this event is dealt with, so that any copy or twin of it is a repeat from now on.
    pub fn pass(&mut self, meta: &EventMeta, sequence: i64, rules: &Rules) {
        match self.check_sequence(meta, sequence, rules) {
            SequenceCheck::Repeat | SequenceCheck::Foreign => return,
            // Its time is not noted: the next reused number may carry the very same time.
            SequenceCheck::Reused => {
                if self.fork.is_none_or(|fork| fork.sequence <= sequence) {
                    self.fork_at(self.sequence().unwrap_or(0) + 1);
                }
                return self.reused.push(meta.event_id.clone());
            }
            // Nor is this one's. It may be of a later history, whose other events would then look like repeats.
            SequenceCheck::Missed => meta
                .topics()
                .for_each(|topic| self.remove_missed(topic, sequence)),
            SequenceCheck::Gap | SequenceCheck::Next => {
                if self.diverges(meta, rules) {
                    self.fork_at(sequence);
                }
                self.written = self.written.max(meta.lineage.written_ms);
                // From 0, in case the producer counts from there and the user has not said so.
                let first = self.sequence().map_or(0, |cursor| cursor + 1);
                if meta.previous.is_none() && first < sequence {
                    self.missed.push(Missed {
                        topic: None,
                        first,
                        last: sequence - 1,
                    });
                }
            }
        }
        self.history = self.history.take().or_else(|| meta.lineage.history.clone());
        for topic in meta.topics() {
            self.advance_topic(topic, meta, sequence);
        }
    }

    fn fork_at(&mut self, sequence: i64) {
        self.fork = Some(Fork {
            sequence,
            written: self.written,
        });
    }

    fn advance_topic(&mut self, topic: &str, meta: &EventMeta, sequence: i64) {
        let last_applied = self.topics.get_mut(topic);
        let time = meta.occurred_ms.max(
            last_applied
                .as_ref()
                .and_then(|last_applied| last_applied.time),
        );
        let mut earlier = Vec::new();
        let passed = match last_applied {
            Some(last_applied) if last_applied.sequence > sequence => {
                // The list must lack no event that is later than its oldest.
                let known = &mut last_applied.earlier;
                if let Some(place) = known.iter().position(|(own, _)| *own < sequence) {
                    known.insert(place, (sequence, Digest::of(Some(&meta.event_id)).0));
                    known.truncate(EARLIER_IDS);
                }
                return last_applied.time = time;
            }
            Some(last_applied) => {
                earlier = std::mem::take(&mut last_applied.earlier);
                earlier.truncate(EARLIER_IDS - 1);
                earlier.insert(
                    0,
                    (last_applied.sequence, Digest::of(Some(&last_applied.id)).0),
                );
                last_applied.sequence
            }
            None => 0,
        };
        let before = meta
            .previous
            .as_ref()
            .and_then(|previous| previous.get(topic));
        if let Some(&last) = before.filter(|&&last| last > passed) {
            let topic = Some(topic.to_owned());
            self.missed.push(Missed {
                topic,
                first: passed + 1,
                last,
            });
        }
        let id = meta.event_id.clone();
        self.topics.insert(
            topic.into(),
            LastApplied {
                sequence,
                id,
                time,
                earlier,
            },
        );
    }

    /// Takes one number out of the missed ranges.
    fn remove_missed(&mut self, topic: &str, sequence: i64) {
        let split: Vec<Missed> = self
            .missed
            .extract_if(.., |range| range.holds(topic, sequence))
            .collect();
        for range in split {
            let below = Missed {
                last: sequence - 1,
                ..range.clone()
            };
            let above = Missed {
                first: sequence.saturating_add(1),
                ..range
            };
            self.missed.extend(
                [below, above]
                    .into_iter()
                    .filter(|part| part.first <= part.last),
            );
        }
    }
}

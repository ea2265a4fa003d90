//! Compares what was committed with what was seen. It knows nothing of the outbox, its sequences
//! or its envelope: the truth is `committed_events`, which the writers fill as they commit.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

const MOST_EXAMPLES: usize = 5;

pub struct Evidence {
    pub committed: Vec<Committed>,
    pub observers: Vec<Observer>,
}

#[derive(Clone, Default)]
pub struct Committed {
    pub id: Uuid,
    pub aggregate: String,
    pub topic: String,
    /// Its place in the aggregate's order of commits.
    pub n: i64,
    /// Each has aggregates of its own, whatever their names. The writers are 0.
    pub producer: u32,
    /// A consumer cannot tell whether to apply it.
    pub may_be_held: bool,
}

/// Should have seen each event of `topics`, and each aggregate's in order.
pub struct Observer {
    pub name: &'static str,
    pub source: Source,
    pub topics: Vec<&'static str>,
    /// In the order seen, within each partition.
    pub sightings: Vec<Sighting>,
    /// The events that it holds for an operator, and reports.
    pub held: HashSet<Uuid>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// May hold an event more than once.
    Topic,
    Handler,
}

#[derive(Clone)]
pub struct Sighting {
    pub id: Uuid,
    pub aggregate: String,
    pub partition: i32,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub name: String,
    pub expected: usize,
    /// Committed, and never seen.
    pub lost: usize,
    /// Seen, but never committed for that observer and aggregate.
    pub phantom: usize,
    /// First seen after a later event of its aggregate, or in another partition than the others.
    pub reordered: usize,
    pub twice_applied: usize,
    /// On a topic, where they are allowed.
    pub repeats: usize,
    /// Held and reported, where that is allowed.
    pub held: usize,
    pub examples: Vec<String>,
}

impl Tally {
    pub fn violations(&self) -> [usize; 4] {
        [self.lost, self.phantom, self.reordered, self.twice_applied]
    }

    fn note(&mut self, example: impl FnOnce() -> String) {
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.push(example());
        }
    }
}

pub fn check(evidence: &Evidence) -> Vec<Tally> {
    evidence
        .observers
        .iter()
        .map(|observer| tally(&evidence.committed, observer))
        .collect()
}

fn tally(committed: &[Committed], observer: &Observer) -> Tally {
    let expected = committed
        .iter()
        .filter(|event| observer.topics.contains(&event.topic.as_str()));
    let by_id: HashMap<Uuid, &Committed> =
        expected.clone().map(|event| (event.id, event)).collect();
    let name = format!("{:?} {}", observer.source, observer.name);
    let mut tally = Tally {
        name,
        expected: by_id.len(),
        ..Tally::default()
    };
    let mut seen = HashSet::new();
    // For each aggregate, its partition and the highest place seen so far.
    let mut fronts: HashMap<(u32, &str), (i32, i64)> = HashMap::new();

    for Sighting {
        id,
        aggregate,
        partition,
    } in &observer.sightings
    {
        let Some(event) = by_id.get(id).filter(|event| event.aggregate == *aggregate) else {
            tally.phantom += 1;
            tally.note(|| format!("phantom: {id} of {aggregate}"));
            continue;
        };
        let (home, highest) = fronts
            .entry((event.producer, aggregate))
            .or_insert((*partition, event.n));
        match (seen.insert(id), observer.source) {
            (false, Source::Topic) => tally.repeats += 1,
            (false, Source::Handler) => {
                tally.twice_applied += 1;
                tally.note(|| format!("twice applied: {}", describe(event)));
            }
            (true, _) if home != partition || event.n < *highest => {
                tally.reordered += 1;
                tally.note(|| format!("reordered: {} after event {highest}", describe(event)));
            }
            (true, _) => *highest = event.n,
        }
    }
    for event in expected.filter(|event| !seen.contains(&event.id)) {
        if event.may_be_held && observer.held.contains(&event.id) {
            tally.held += 1;
            continue;
        }
        tally.lost += 1;
        tally.note(|| format!("lost: {}", describe(event)));
    }
    tally
}

fn describe(event: &Committed) -> String {
    format!(
        "event {} of {} ({} on {})",
        event.n, event.aggregate, event.id, event.topic
    )
}

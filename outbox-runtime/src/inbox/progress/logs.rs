//! Fetches the records that decisions about many partitions turn out to need, a round at a time.

use std::collections::{BTreeMap, HashMap};

use crate::error::Error;
use crate::kafka::consumer::batch::Answers;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::{Fingerprint, LogBounds, TopicPartition};

/// What is known so far of a partition's log.
pub struct Log {
    pub bounds: LogBounds,
    records: HashMap<i64, Option<Fingerprint>>,
}

/// A decision needs the record at this offset.
pub struct Unfetched(i64);

impl Log {
    /// The first record at or after the offset.
    pub fn record_from(&self, offset: i64) -> Result<Option<Fingerprint>, Unfetched> {
        self.records.get(&offset).copied().ok_or(Unfetched(offset))
    }
}

/// Calls `decide` for each partition, and again whenever the record that it lacked has been fetched.
pub async fn decide_each<T>(
    probe: &LogProbe,
    bounds: HashMap<TopicPartition, LogBounds>,
    decide: impl Fn(&TopicPartition, &Log) -> Result<T, Unfetched>,
) -> Result<Answers<T>, Error> {
    let (mut open, mut answers) = (Vec::new(), Answers::default());
    for (partition, bounds) in bounds {
        let records = HashMap::new();
        open.push((partition, Log { bounds, records }));
    }
    loop {
        let mut wanted = BTreeMap::new();
        for (partition, log) in &open {
            match decide(partition, log) {
                Ok(decision) => _ = answers.found.insert(partition.clone(), decision),
                Err(Unfetched(offset)) => _ = wanted.insert(partition.clone(), offset),
            }
        }
        if wanted.is_empty() {
            return Ok(answers);
        }
        let fetched = probe.records_from(wanted.clone()).await?;
        answers.failure = answers.failure.or(fetched.failure);
        open.retain_mut(|(partition, log)| {
            Option::zip(wanted.get(partition), fetched.found.get(partition))
                .map(|(offset, record)| log.records.insert(*offset, *record))
                .is_some()
        });
    }
}

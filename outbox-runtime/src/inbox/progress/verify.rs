//! Whether a partition's log is still the one that was read.

use super::start::LogCheck;
use crate::error::Error;
use crate::inbox::sql::offsets::Fingerprints;
use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::log::{Fingerprint, LogBounds, TopicPartition};

pub async fn check_log(
    probe: &LogProbe,
    partition: &TopicPartition,
    log: LogBounds,
    fingerprints: Fingerprints,
) -> Result<LogCheck, Error> {
    let Fingerprints { verified, latest } = fingerprints;
    let older = is_there(probe, partition, log, verified).await?;
    if older == Some(false) {
        return Ok(LogCheck::Replaced);
    }
    let latest = latest.filter(|_| latest != verified);
    Ok(
        match (is_there(probe, partition, log, latest).await?, verified) {
            (Some(false), Some(verified)) if older.is_some() => {
                LogCheck::SameBelow(verified.offset + 1)
            }
            (Some(false), _) => LogCheck::Replaced,
            _ => LogCheck::Same,
        },
    )
}

/// `None` if there is no telling, since the record has expired or been compacted away.
async fn is_there(
    probe: &LogProbe,
    partition: &TopicPartition,
    log: LogBounds,
    record: Option<Fingerprint>,
) -> Result<Option<bool>, Error> {
    let Some(record) = record.filter(|record| record.offset >= log.start) else {
        return Ok(None);
    };
    if record.offset >= log.end {
        return Ok(Some(false));
    }
    if let Some(found) = probe
        .record_from(partition, record.offset)
        .await?
        .filter(|found| found.offset == record.offset)
    {
        return Ok(Some(found == record));
    }
    // A new log may have a transaction's marker there. Its records are all younger than the old one's.
    let first = probe.record_from(partition, log.start).await?;
    Ok(first
        .is_some_and(|first| {
            first.offset < record.offset && first.timestamp_ms > record.timestamp_ms
        })
        .then_some(false))
}

//! Whether a partition's log is still the one that was read.

use super::logs::{Log, Unfetched};
use super::start::LogCheck;
use crate::inbox::sql::offsets::Fingerprints;
use crate::kafka::log::Fingerprint;

pub fn check_log(
    log: &Log,
    fingerprints: Fingerprints,
    topic_id: Option<u32>,
) -> Result<LogCheck, Unfetched> {
    let Fingerprints {
        verified,
        latest,
        topic_id: stored_id,
    } = fingerprints;
    let older = is_there(log, verified)?;
    if older == Some(false) {
        return Ok(LogCheck::Replaced);
    }
    let latest = latest.filter(|_| latest != verified);
    Ok(match (is_there(log, latest)?, verified) {
        (Some(false), Some(verified)) if older.is_some() => {
            LogCheck::SameBelow(verified.offset + 1)
        }
        (Some(false), _) => LogCheck::Replaced,
        (None, _)
            if older.is_none()
                && stored_id
                    .zip(topic_id)
                    .is_some_and(|(stored, now)| stored != now) =>
        {
            LogCheck::Replaced
        }
        _ => LogCheck::Same,
    })
}

/// `None` if there is no telling, since the record has expired or been compacted away.
fn is_there(log: &Log, record: Option<Fingerprint>) -> Result<Option<bool>, Unfetched> {
    let Some(record) = record.filter(|record| record.offset >= log.bounds.start) else {
        return Ok(None);
    };
    if record.offset >= log.bounds.end {
        return Ok(Some(false));
    }
    if let Some(found) = log
        .record_from(record.offset)?
        .filter(|found| found.offset == record.offset)
    {
        return Ok(Some(found == record));
    }
    // A new log may have a transaction's marker there. Its records are all younger than the old one's.
    let first = log.record_from(log.bounds.start)?;
    Ok(first
        .is_some_and(|first| {
            first.offset < record.offset && first.timestamp_ms > record.timestamp_ms
        })
        .then_some(false))
}

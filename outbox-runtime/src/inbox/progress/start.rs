//! From where to read a partition. Synchronous, and handed the time.

use crate::inbox::sql::offsets::{Fingerprints, StoredOffset};
use crate::inbox::views::UnreadCause;
use crate::kafka::log::{GroupOffset, LogBounds};
use crate::time::Time;

/// What the stored fingerprints say of the log that is there now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogCheck {
    /// Nothing speaks against it being the one that was read.
    Same,
    /// It is the same below this offset, and differs somewhere after.
    SameBelow(i64),
    Replaced,
}

pub struct Sources<'a> {
    pub stored: Option<&'a StoredOffset>,
    pub group: Option<GroupOffset>,
    pub log: LogBounds,
    pub check: LogCheck,
    /// The partition was made after the consumer had subscribed to its topic.
    pub is_new: bool,
    pub now: Time,
}

#[derive(Debug)]
pub struct Start {
    pub row: StoredOffset,
    /// From where to read.
    pub offset: i64,
    /// What lies before the offset that another program has left in the group.
    pub skipped: Option<std::ops::Range<i64>>,
    /// What to report, with its first offset and its end.
    pub unread: Vec<(UnreadCause, i64, i64)>,
}

pub fn decide_start(sources: &Sources<'_>) -> Start {
    let Sources {
        stored,
        group,
        log,
        check,
        now,
        ..
    } = *sources;
    let (mut unread, mut skipped) = (Vec::new(), None);
    // Our own commits say nothing that the database does not, unless it has no row.
    let foreign = group
        .filter(|group| group.first.is_none())
        .map(|group| group.next);
    let begin_at = |next| StoredOffset {
        next,
        first: next,
        generation: 0,
        sought: false,
        fingerprints: Fingerprints::default(),
        stored_at: now,
    };
    let mut row = match (stored, group) {
        (Some(stored), _) => StoredOffset {
            stored_at: now,
            ..stored.clone()
        },
        (
            None,
            Some(GroupOffset {
                first: Some(first), ..
            }),
        ) => {
            unread.extend((log.start < first).then_some((
                UnreadCause::OffsetMissing,
                log.start,
                first,
            )));
            begin_at(first)
        }
        (None, _) if sources.is_new => begin_at(0),
        (None, _) => {
            skipped = foreign
                .filter(|next| (log.start + 1..=log.end).contains(next))
                .map(|next| log.start..next);
            begin_at(foreign.unwrap_or(log.start))
        }
    };

    let restart = match check {
        LogCheck::SameBelow(offset) => Some(offset.min(row.next).max(log.start)),
        LogCheck::Replaced => Some(log.start),
        LogCheck::Same => (row.next > log.end).then_some(log.start),
    };
    if let Some(offset) = restart {
        unread.push((UnreadCause::LogReplaced, row.next, row.next));
        let first = if offset == log.start {
            offset
        } else {
            row.first
        };
        let row = StoredOffset {
            first,
            generation: row.generation + 1,
            ..begin_at(offset)
        };
        return Start {
            row,
            offset,
            skipped,
            unread,
        };
    }

    let foreign = foreign.filter(|next| !row.sought && *next <= log.end);
    if row.next < log.start {
        unread.push((UnreadCause::Expired, row.next, log.start));
        row.next = log.start;
    }
    let offset = foreign.map_or(row.next, |next| next.clamp(log.start, row.next));
    Start {
        row,
        offset,
        skipped,
        unread,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use UnreadCause::{Expired, LogReplaced, OffsetMissing};

    type Expected = (i64, &'static [(UnreadCause, i64, i64)]);

    /// The log holds 10 to 99.
    #[track_caller]
    fn check(
        stored: Option<StoredOffset>,
        group: Option<GroupOffset>,
        check: LogCheck,
        expected: Expected,
    ) {
        let log = LogBounds {
            start: 10,
            end: 100,
        };
        let start = decide_start(&Sources {
            stored: stored.as_ref(),
            group,
            log,
            check,
            is_new: false,
            now: at(70),
        });
        assert_eq!((start.offset, &start.unread[..]), expected);
    }

    fn at(seconds: i64) -> Time {
        Time::from_timestamp(seconds, 0).unwrap()
    }

    fn stored(next: i64) -> Option<StoredOffset> {
        Some(StoredOffset {
            next,
            first: 0,
            generation: 0,
            sought: false,
            fingerprints: Fingerprints::default(),
            stored_at: at(0),
        })
    }

    fn ours(next: i64, first: i64) -> Option<GroupOffset> {
        Some(GroupOffset {
            next,
            first: Some(first),
        })
    }

    fn foreign(next: i64) -> Option<GroupOffset> {
        Some(GroupOffset { next, first: None })
    }

    #[test]
    fn with_no_row_the_group_decides() {
        check(None, None, LogCheck::Same, (10, &[]));
        check(None, foreign(40), LogCheck::Same, (40, &[]));
        check(None, foreign(4), LogCheck::Same, (10, &[(Expired, 4, 10)]));
        check(
            None,
            foreign(400),
            LogCheck::Same,
            (10, &[(LogReplaced, 400, 400)]),
        );
        check(None, ours(90, 10), LogCheck::Same, (10, &[]));
        check(None, ours(90, 0), LogCheck::Same, (10, &[(Expired, 0, 10)]));
        check(
            None,
            ours(90, 30),
            LogCheck::Same,
            (30, &[(OffsetMissing, 10, 30)]),
        );
    }

    #[test]
    fn the_lower_offset_wins_unless_an_operator_has_spoken() {
        check(stored(40), ours(90, 0), LogCheck::Same, (40, &[]));
        check(stored(40), foreign(90), LogCheck::Same, (40, &[]));
        check(stored(40), foreign(20), LogCheck::Same, (20, &[]));
        check(stored(40), foreign(2), LogCheck::Same, (10, &[]));
        let sought = stored(40).map(|row| StoredOffset {
            sought: true,
            ..row
        });
        for group in [20, 90] {
            check(sought.clone(), foreign(group), LogCheck::Same, (40, &[]));
        }
    }

    #[test]
    fn what_the_log_has_lost_is_reported() {
        check(stored(4), None, LogCheck::Same, (10, &[(Expired, 4, 10)]));
        check(
            stored(4),
            ours(90, 0),
            LogCheck::Same,
            (10, &[(Expired, 4, 10)]),
        );
        check(
            stored(4),
            foreign(90),
            LogCheck::Same,
            (10, &[(Expired, 4, 10)]),
        );
        check(
            stored(40),
            ours(40, 0),
            LogCheck::Replaced,
            (10, &[(LogReplaced, 40, 40)]),
        );
        check(
            stored(40),
            None,
            LogCheck::SameBelow(30),
            (30, &[(LogReplaced, 40, 40)]),
        );
        check(
            stored(400),
            None,
            LogCheck::Same,
            (10, &[(LogReplaced, 400, 400)]),
        );
    }
}

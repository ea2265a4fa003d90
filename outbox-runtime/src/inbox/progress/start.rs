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
    /// The ids of events that were handled before this time may be forgotten.
    pub remembered_since: Time,
    pub now: Time,
}

#[derive(Debug)]
pub struct Start {
    /// The row to store and the offset to read from. `None` if an operator must decide.
    pub read: Option<(StoredOffset, i64)>,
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
    let mut unread = Vec::new();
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
        (None, _) => begin_at(foreign.unwrap_or(log.start)),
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
            read: Some((row, offset)),
            unread,
        };
    }

    let foreign = foreign.filter(|next| !row.sought && *next <= log.end);
    let read_by_any = foreign.map_or(row.next, |next| next.max(row.next));
    if read_by_any < log.start {
        unread.push((UnreadCause::Expired, read_by_any, log.start));
    }
    row.next = row.next.max(log.start);
    if read_by_any > row.next
        && stored.is_some_and(|stored| stored.stored_at < sources.remembered_since)
    {
        return Start {
            read: None,
            unread: vec![(UnreadCause::ReadByAnother, row.next, read_by_any)],
        };
    }
    let offset = foreign.map_or(row.next, |next| next.clamp(log.start, row.next));
    Start {
        read: Some((row, offset)),
        unread,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use UnreadCause::{Expired, LogReplaced, OffsetMissing, ReadByAnother};

    type Expected = (Option<i64>, &'static [(UnreadCause, i64, i64)]);

    /// The log holds 10 to 99, and ids are remembered from second 50 on.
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
            remembered_since: at(50),
            now: at(70),
        });
        assert_eq!(
            (start.read.map(|(_, offset)| offset), &start.unread[..]),
            expected
        );
    }

    fn at(seconds: i64) -> Time {
        Time::from_timestamp(seconds, 0).unwrap()
    }

    fn stored(next: i64, seconds: i64) -> Option<StoredOffset> {
        Some(StoredOffset {
            next,
            first: 0,
            generation: 0,
            sought: false,
            fingerprints: Fingerprints::default(),
            stored_at: at(seconds),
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
        check(None, None, LogCheck::Same, (Some(10), &[]));
        check(None, foreign(40), LogCheck::Same, (Some(40), &[]));
        check(
            None,
            foreign(4),
            LogCheck::Same,
            (Some(10), &[(Expired, 4, 10)]),
        );
        check(
            None,
            foreign(400),
            LogCheck::Same,
            (Some(10), &[(LogReplaced, 400, 400)]),
        );
        check(None, ours(90, 10), LogCheck::Same, (Some(10), &[]));
        check(
            None,
            ours(90, 0),
            LogCheck::Same,
            (Some(10), &[(Expired, 0, 10)]),
        );
        check(
            None,
            ours(90, 30),
            LogCheck::Same,
            (Some(30), &[(OffsetMissing, 10, 30)]),
        );
    }

    #[test]
    fn the_lower_offset_wins_unless_an_operator_has_spoken() {
        check(stored(40, 60), ours(90, 0), LogCheck::Same, (Some(40), &[]));
        check(stored(40, 60), foreign(90), LogCheck::Same, (Some(40), &[]));
        check(stored(40, 60), foreign(20), LogCheck::Same, (Some(20), &[]));
        check(stored(40, 60), foreign(2), LogCheck::Same, (Some(10), &[]));
        let sought = stored(40, 0).map(|row| StoredOffset {
            sought: true,
            ..row
        });
        for group in [20, 90] {
            check(
                sought.clone(),
                foreign(group),
                LogCheck::Same,
                (Some(40), &[]),
            );
        }
    }

    #[test]
    fn only_what_another_build_read_long_ago_needs_an_operator() {
        check(
            stored(40, 0),
            foreign(90),
            LogCheck::Same,
            (None, &[(ReadByAnother, 40, 90)]),
        );
        check(stored(40, 0), foreign(40), LogCheck::Same, (Some(40), &[]));
        check(stored(40, 0), ours(90, 0), LogCheck::Same, (Some(40), &[]));
    }

    #[test]
    fn what_the_log_has_lost_is_reported() {
        check(
            stored(4, 60),
            None,
            LogCheck::Same,
            (Some(10), &[(Expired, 4, 10)]),
        );
        check(
            stored(4, 60),
            ours(90, 0),
            LogCheck::Same,
            (Some(10), &[(Expired, 4, 10)]),
        );
        check(stored(4, 60), foreign(90), LogCheck::Same, (Some(10), &[]));
        check(
            stored(40, 60),
            ours(40, 0),
            LogCheck::Replaced,
            (Some(10), &[(LogReplaced, 40, 40)]),
        );
        check(
            stored(40, 60),
            None,
            LogCheck::SameBelow(30),
            (Some(30), &[(LogReplaced, 40, 40)]),
        );
        check(
            stored(400, 60),
            None,
            LogCheck::Same,
            (Some(10), &[(LogReplaced, 400, 400)]),
        );
    }
}

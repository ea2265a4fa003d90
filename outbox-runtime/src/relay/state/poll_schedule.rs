//! When to look at the table again, and how much to ask for.

use std::time::{Duration, Instant};

const QUICKEST: Duration = Duration::from_millis(1);
/// A busy database is slow to answer. Rows then gather for up to this long, so that reads leave it to the writers.
const LONGEST_GATHERING: Duration = Duration::from_millis(20);
const QUICKEST_WHEN_TOLD: Duration = Duration::from_millis(10);
const TOLD_FOR: Duration = Duration::from_secs(1);
const QUIET: Duration = Duration::from_millis(10);
/// The least time between two reads from the head.
const FULL_SCAN_EVERY: Duration = Duration::from_secs(5);
/// The most that a backlog puts one off. The head is slowest then, with many rows newly marked.
const FULL_SCAN_PUT_OFF: Duration = Duration::from_secs(120);
/// What one read aims to fetch at most.
const READ_BYTES: usize = 2 << 20;

/// How the next read is to go about it.
#[derive(Clone, Copy)]
pub struct ReadPlan {
    pub limit: usize,
    /// From the head it finds rows that an operator has made pending again.
    pub from_head: bool,
    /// The last read left rows behind, so there may be very many.
    pub backlog: bool,
}

pub struct PollSchedule {
    quickest: Duration,
    slowest: Duration,
    batch: usize,
    delay: Duration,
    pub limit: usize,
    /// `None` while a read runs and nothing has asked for another.
    pub read_at: Option<Instant>,
    told_at: Option<Instant>,
    found_at: Instant,
    full_scan_at: Instant,
    from_head: bool,
    began_at: Instant,
    /// How long the reads have taken of late, other than those of a backlog.
    read_time: Duration,
    /// The quickest read so far, which is what the distance to the database costs.
    least_read_time: Duration,
    /// No writer has the next read begin before then.
    gather_until: Instant,
    /// When a read last left rows behind.
    behind_at: Option<Instant>,
    backlog: bool,
}

impl PollSchedule {
    pub fn new(slowest: Duration, batch: usize, now: Instant) -> Self {
        let quickest = QUICKEST.min(slowest);
        Self {
            quickest,
            slowest,
            batch,
            delay: quickest,
            // Nothing is known of the rows' size yet.
            limit: batch.min(16),
            read_at: Some(now),
            told_at: None,
            found_at: now,
            full_scan_at: now + FULL_SCAN_EVERY,
            from_head: false,
            began_at: now,
            read_time: Duration::ZERO,
            least_read_time: Duration::MAX,
            gather_until: now,
            behind_at: None,
            backlog: true,
        }
    }

    /// Rows are there now.
    pub fn hurry(&mut self, now: Instant) {
        self.delay = self.quickest(now);
        self.read_by(now);
    }

    /// A writer says that it has committed.
    pub fn committed(&mut self, now: Instant) {
        self.told_at = Some(now);
        self.hurry(now);
    }

    /// Rows will be there when their transaction commits.
    pub fn expect(&mut self, now: Instant) {
        self.delay = self.quickest(now);
        self.read_by(now + self.delay);
    }

    /// While writers tell of their commits, polls in between would only take time from them.
    fn quickest(&self, now: Instant) -> Duration {
        match self.told_at {
            Some(time) if now < time + TOLD_FOR => {
                QUICKEST_WHEN_TOLD.clamp(self.quickest, self.slowest)
            }
            _ => self.quickest,
        }
    }

    fn read_by(&mut self, time: Instant) {
        self.read_at = Some(
            self.read_at
                .map_or(time, |planned| planned.min(time))
                .max(self.gather_until),
        );
    }

    /// No row has come for so long that asking writers for a notification will bring few.
    pub fn is_quiet(&self, now: Instant) -> bool {
        self.found_at.max(self.gather_until) + QUIET <= now
    }

    pub fn is_head_due(&self, now: Instant) -> bool {
        let was_behind = self
            .behind_at
            .is_some_and(|time| now < time + FULL_SCAN_EVERY);
        self.full_scan_at + FULL_SCAN_PUT_OFF * u32::from(was_behind) <= now
    }

    pub fn begin_read(&mut self, from_head: bool, now: Instant) -> ReadPlan {
        self.read_at = None;
        (self.from_head, self.began_at) = (from_head, now);
        ReadPlan {
            limit: self.limit,
            from_head,
            backlog: self.backlog,
        }
    }

    pub fn end_read(&mut self, rows: usize, bytes: usize, complete: bool, now: Instant) {
        let was_behind = std::mem::replace(&mut self.backlog, !complete);
        if !complete {
            self.behind_at = Some(now);
        }
        let took = now - self.began_at;
        self.least_read_time = self.least_read_time.min(took);
        if complete && !was_behind {
            self.read_time = (self.read_time * 7 + took) / 8;
        }
        // A database that answers within a quarter of a millisecond of its best is read at once.
        let gathering = (self.read_time.saturating_sub(self.least_read_time) * 8)
            .saturating_sub(QUICKEST * 2)
            .min(LONGEST_GATHERING)
            .min(self.slowest);
        if complete && rows > 0 {
            self.gather_until = now + gathering;
        }
        if self.from_head {
            // Behind an old snapshot the head is slow; give it a hundredth of the time.
            self.full_scan_at = now + FULL_SCAN_EVERY.max(took * 100);
        }
        match bytes.checked_div(rows) {
            Some(size) => {
                self.limit = (READ_BYTES / size.max(1)).clamp(1, self.batch);
                self.found_at = now;
                self.delay = self.quickest(now);
            }
            // Growing by a half keeps the wait below a half of the quiet so far.
            None => self.delay = self.delay.mul_f32(1.5).min(self.slowest),
        }
        self.read_by(if complete { now + self.delay } else { now });
    }
}

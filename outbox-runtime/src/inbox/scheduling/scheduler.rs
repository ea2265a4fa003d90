//! Queues the streams that have work. A stream is in at most one transaction at a time.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;

use super::job::{Arrival, CallCause, FailedCall, Job, Lane, Progress, RollbackCause, Work};
use super::queue::Queues;
use crate::inbox::entry::StreamId;
use crate::inbox::handler::error::FailureKind;
use crate::inbox::liveness::crashes::Evidence;
use crate::kafka::consumer::offsets::AckId;
use crate::wire::record::Record;

/// A shared transaction takes up to so many times as many events as it may have streams.
pub const EVENTS_PER_STREAM: usize = 4;
/// Each call in a batch's transaction has the next event of each stream.
const MAX_CALLS: usize = 64;
/// An event that meets so many transient errors in a row, in a database that is up, is their cause.
const MAX_TRANSIENT_ERRORS: u8 = 8;
/// When so many halves have failed in a row, most events are bad, and halving would double the work.
const MAX_FAILED_RERUNS: u32 = 6;

/// A stream that has work.
#[derive(Debug)]
struct Slot {
    /// `None` while it is in a [`Work`].
    job: Option<Job>,
    /// By sequence, or else as they came. Those that the job has taken are not among them.
    arrivals: VecDeque<Arrival>,
    /// It was asked for since its job was taken.
    needs_look: bool,
    changed_at: Instant,
}

#[derive(Debug)]
pub struct Scheduler {
    slots: HashMap<StreamId, Slot, RandomState>,
    queues: Queues,
    /// Lanes take turns.
    last_lane: Lane,
    /// What is left of transactions that failed. It goes first, and the latest first of all.
    reruns: Vec<Work>,
    /// Work whose streams are locked, until [`Self::release_locked`].
    locked: Vec<Work>,
    /// How many more retries may run. Handlers that hang must leave workers for the rest.
    free_for_retries: usize,
}

impl Scheduler {
    /// A shared transaction has up to `batch` streams, which wait up to `linger` for each other.
    pub fn new(batch: usize, workers: usize, linger: Duration) -> Self {
        Self {
            slots: HashMap::default(),
            queues: Queues::new(batch, linger),
            last_lane: Lane::Survey,
            reruns: Vec::new(),
            locked: Vec::new(),
            free_for_retries: (workers / 2).max(1),
        }
    }

    pub fn streams(&self) -> usize {
        self.slots.len()
    }

    pub fn has_locked(&self) -> bool {
        !self.locked.is_empty()
    }

    pub fn release_locked(&mut self) {
        self.reruns.append(&mut self.locked);
    }

    /// When the first of the shared transactions that wait to fill is due.
    pub fn lingers_until(&self) -> Option<Instant> {
        let shared = self
            .queues
            .by_lane
            .iter()
            .filter(|(lane, _)| lane.is_shared());
        shared.filter_map(|(_, queue)| queue.due_at()).min()
    }

    pub fn arrive(&mut self, stream: StreamId, arrival: Arrival, now: Instant) {
        let arrivals = &mut self.slot(stream, arrival.lane, now).arrivals;
        let position = arrival.entry.status.position;
        let place = arrivals.partition_point(|other| other.entry.status.position <= position);
        arrivals.insert(place, arrival);
    }

    /// Has the stream looked at, even if nothing arrives for it.
    pub fn schedule(&mut self, stream: StreamId, now: Instant) {
        self.slot(stream, Lane::Survey, now).needs_look = true;
    }

    /// Queues a stream that had no work in this lane.
    fn slot(&mut self, stream: StreamId, lane: Lane, now: Instant) -> &mut Slot {
        let slot = self.slots.entry(stream).or_insert_with_key(|stream| {
            self.queues.of(lane).push(stream.clone(), true, now);
            Slot {
                job: Some(Job::new(stream.clone())),
                arrivals: VecDeque::new(),
                needs_look: false,
                changed_at: now,
            }
        });
        slot.changed_at = now;
        slot
    }

    /// The work for a worker that is idle.
    pub fn take(&mut self, evidence: &Evidence, now: Instant) -> Option<Work> {
        let may_run = |lane: Lane| lane != Lane::Retry || self.free_for_retries > 0;
        let work = match self.reruns.iter().rposition(|work| may_run(work.lane)) {
            Some(index) => self.reruns.remove(index),
            None => {
                let ready = self
                    .queues
                    .by_lane
                    .iter()
                    .filter(|(lane, queue)| may_run(**lane) && queue.is_ready(now));
                let lane = ready
                    .map(|(lane, _)| *lane)
                    .min_by_key(|lane| *lane <= self.last_lane)?;
                self.last_lane = lane;
                self.fill(lane, evidence, now)
            }
        };
        if work.jobs.is_empty() {
            return self.take(evidence, now);
        }
        self.free_for_retries -= usize::from(work.lane == Lane::Retry);
        Some(work)
    }

    fn fill(&mut self, lane: Lane, evidence: &Evidence, now: Instant) -> Work {
        let queue = self.queues.of(lane);
        let (size, streams) = (queue.size(now), queue.take(now));
        let fair_share = size.saturating_mul(EVENTS_PER_STREAM) / streams.len().max(1);
        let (most_calls, share) = match lane {
            Lane::Survey => (0, fair_share),
            Lane::Batch(_) if size > 1 => (MAX_CALLS, fair_share.min(MAX_CALLS)),
            _ => (1, 1),
        };
        let (mut jobs, mut ready_at) = (Vec::with_capacity(streams.len()), None);
        for stream in streams {
            let Some(slot) = self.slots.get_mut(&stream) else {
                continue;
            };
            let Some(mut job) = slot.take(lane, share) else {
                continue;
            };
            ready_at = ready_at.max(Some(slot.changed_at));
            job.is_suspect = job.is_suspect || evidence.suspects_any(job.keys());
            match job.is_suspect && lane.is_shared() {
                true => self.give_back(job, Progress::Ready(Lane::Single), now),
                false => jobs.push(job),
            }
        }
        jobs.sort_unstable_by(|one, other| one.stream.cmp(&other.stream));
        Work {
            lane,
            jobs,
            most_calls,
            ready_at: ready_at.unwrap_or(now),
            is_rerun: false,
            was_locked: false,
        }
    }

    /// `returned` has the arrivals that were neither applied nor stored. Gives the ids of the others.
    pub fn committed(
        &mut self,
        mut work: Work,
        progress: &[Progress],
        returned: &[Arc<Record>],
        now: Instant,
    ) -> Vec<AckId> {
        self.free_for_retries += usize::from(work.lane == Lane::Retry);
        if work.is_rerun {
            self.queues.of(work.lane).failed_reruns = 0;
        }
        let returned: HashSet<_, RandomState> = returned.iter().map(Arc::as_ptr).collect();
        let mut ack_ids = Vec::new();
        for (mut job, &progress) in std::mem::take(&mut work.jobs).into_iter().zip(progress) {
            if progress == Progress::Busy {
                work.jobs.push(job);
                continue;
            }
            let is_settled =
                |arrival: &mut Arrival| !returned.contains(&Arc::as_ptr(&arrival.entry.record));
            ack_ids.extend(
                job.arrivals
                    .extract_if(.., is_settled)
                    .map(|arrival| arrival.ack_id),
            );
            // A survey passes on an event that is too large for it.
            if (work.lane, progress) != (Lane::Survey, Progress::Ready(Lane::Single)) {
                job.pending_failure = None;
            }
            job.transient_errors = 0;
            job.is_suspect &= !matches!(progress, Progress::Handled | Progress::Idle);
            job.announced = None;
            if let Progress::Announce(key) = progress {
                job.announced = Some(key);
                self.give_back(job, Progress::Ready(work.lane), now);
            } else {
                self.give_back(job, progress, now);
            }
        }
        if !work.jobs.is_empty() {
            work.was_locked = true;
            self.locked.push(work);
        }
        ack_ids
    }

    pub fn rolled_back(&mut self, mut work: Work, cause: RollbackCause, now: Instant) {
        self.free_for_retries += usize::from(work.lane == Lane::Retry);
        match cause {
            RollbackCause::DbUnavailable => {
                for job in &mut work.jobs {
                    (job.pending_failure, job.transient_errors) = (None, 0);
                }
                self.requeue(work, now);
            }
            // It first tries again at once, for those of its streams that are free.
            RollbackCause::Locked => match (
                std::mem::replace(&mut work.was_locked, true),
                work.jobs.len(),
            ) {
                (_, 1) => self.locked.push(work),
                (false, _) => self.reruns.push(work),
                (true, _) => self.split(work),
            },
            RollbackCause::Unknown if work.jobs.len() == 1 && work.most_calls <= 1 => {
                self.requeue(work, now)
            }
            RollbackCause::Unknown => self.split(work),
            RollbackCause::Call(call) => self.call_failed(work, call, now),
        }
    }

    /// Only an event that fails alone uses an attempt.
    fn call_failed(&mut self, mut work: Work, call: FailedCall, now: Instant) {
        let is_alone = call.was_first && call.events.len() == 1;
        let is_unavailable = matches!(call.failure.kind, FailureKind::Unavailable(_));
        let queue = self.queues.of(work.lane);
        match call.cause {
            CallCause::Disk => {}
            CallCause::Contention if !is_alone => queue.cut(work.jobs.len() / 4, now),
            // The calls before it are first made again, so that it becomes the first.
            _ if !call.was_first => {
                work.most_calls = 1;
                return self.reruns.push(work);
            }
            CallCause::Handler if is_unavailable && !is_alone => {
                return self.record_failure(work, call, now);
            }
            _ if !is_alone => {
                if call.cause == CallCause::Timeout && !work.is_rerun {
                    queue.cut(work.jobs.len() / 2, now);
                }
                return self.split(work);
            }
            CallCause::Handler | CallCause::Timeout => return self.record_failure(work, call, now),
            CallCause::Contention | CallCause::Database => {
                let errors = &mut work.jobs[call.events[0].0].transient_errors;
                if *errors == MAX_TRANSIENT_ERRORS {
                    return self.record_failure(work, call, now);
                }
                *errors += 1;
                // Among others, it would not be alone when it fails again.
                work.lane = if work.lane.is_shared() {
                    Lane::Single
                } else {
                    work.lane
                };
            }
        }
        self.requeue(work, now);
    }

    /// Has a survey record it, ahead of other streams, so that an outage is soon seen.
    fn record_failure(&mut self, mut work: Work, call: FailedCall, now: Instant) {
        for (index, attempt) in call.events {
            work.jobs[index].pending_failure = Some(Box::new((attempt, call.failure.clone())));
        }
        let failed = work
            .jobs
            .extract_if(.., |job| job.pending_failure.is_some())
            .collect();
        self.reruns.push(Work {
            lane: Lane::Survey,
            jobs: failed,
            most_calls: 0,
            is_rerun: false,
            was_locked: false,
            ..work
        });
        self.requeue(work, now);
    }

    fn split(&mut self, mut work: Work) {
        let queue = self.queues.of(work.lane);
        queue.failed_reruns = if work.is_rerun {
            queue.failed_reruns + 1
        } else {
            0
        };
        let size = match queue.failed_reruns < MAX_FAILED_RERUNS {
            true => work.jobs.len().div_ceil(2),
            false => 1,
        };
        while !work.jobs.is_empty() {
            self.reruns.push(Work {
                jobs: work.jobs.split_off(work.jobs.len().saturating_sub(size)),
                most_calls: work.most_calls.min(1),
                is_rerun: true,
                ..work
            });
        }
    }

    fn requeue(&mut self, work: Work, now: Instant) {
        for job in work.jobs {
            self.give_back(job, Progress::Ready(work.lane), now);
        }
    }

    fn give_back(&mut self, mut job: Job, progress: Progress, now: Instant) {
        let Some(slot) = self.slots.get_mut(&job.stream) else {
            return;
        };
        for arrival in job.arrivals.drain(..).rev() {
            let position = arrival.entry.status.position;
            let place = slot
                .arrivals
                .partition_point(|other| other.entry.status.position < position);
            slot.arrivals.insert(place, arrival);
        }
        let lane = match (progress, slot.arrivals.front()) {
            (Progress::Ready(lane), _) => lane,
            (Progress::Handled, Some(next)) => next.lane,
            (_, None) if !slot.needs_look => return drop(self.slots.remove(&job.stream)),
            // What follows a repeat, or an event that had to be parked, is mostly more of the same.
            _ => Lane::Survey,
        };
        self.queues.of(lane).push(job.stream.clone(), false, now);
        (slot.job, slot.changed_at) = (Some(job), now);
    }
}

impl Slot {
    /// The job, with up to `share` of the arrivals that a transaction of this lane can deal with.
    fn take(&mut self, lane: Lane, share: usize) -> Option<Job> {
        let mut job = self.job.take()?;
        self.needs_look = false;
        while let Some(next) = self.arrivals.front() {
            let fits = job.arrivals.len() < share
                && (lane == Lane::Survey || [lane, Lane::Survey].contains(&next.lane));
            // Twins have one sequence. Apart, the first would be parked for nothing.
            let sequence = next.entry.meta.sequence;
            let belongs =
                |last: &Arrival| fits || sequence.is_some() && sequence == last.entry.meta.sequence;
            if !job.arrivals.last().is_none_or(belongs) {
                break;
            }
            job.arrivals.extend(self.arrivals.pop_front());
        }
        Some(job)
    }
}

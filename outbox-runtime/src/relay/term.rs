//! One spell of leadership: reads, sends and marks, all at once, as the dispatcher decides.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::config::Relay;
use super::marker::Marker;
use super::rows::{BlockChanges, DueBlock, ReadBatch, StoredBlock};
use super::sending::Sending;
use super::source::TableKind;
use super::state::dispatcher::Dispatcher;
use super::state::poll_schedule::PollSchedule;
use super::telemetry::Telemetry;
use super::wake::Cause;
use crate::backoff;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::kafka::delivery::TopicLookup;
use crate::kafka::producer::{DeliveryReport, Producers};
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

/// Finding out that a topic is missing, or that Kafka is out of reach, takes a few seconds.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
const LOOK_FOR_DUE: Duration = Duration::from_millis(500);
/// How long a broken producer may take to answer for what it has sent.
const LAST_ANSWERS: Duration = Duration::from_secs(1);
/// While records wait, the clock alone may make a topic worth asking about.
const TICK: Duration = Duration::from_millis(100);

/// These three never overlap, so that no read sees half of a change to the blocks.
enum TableWork {
    Read(ReadBatch),
    Stored(BlockChanges),
    Due(Vec<DueBlock>),
}

pub enum Ended {
    Done,
    Deposed,
    /// There was work, and none of it got done.
    Stalled(String),
}

pub struct Term<'a> {
    relay: &'a Relay,
    wire: Arc<Wire>,
    kafka: Kafka,
    telemetry: &'a Telemetry,
    number: i64,

    /// The last position that had been drawn when the table was last quiet.
    quiet_at: watch::Sender<i64>,
    dispatcher: Dispatcher,
    schedule: PollSchedule,
    producers: Producers,
    table_work: Fuse<BoxFuture<'a, sqlx::Result<TableWork>>>,
    marker: Marker<'a>,
    lookups: FuturesUnordered<BoxFuture<'static, (String, TopicLookup)>>,
    /// `None` once no block will be tried again.
    due_at: Option<Instant>,
    /// The earliest and the latest time to replace a broken producer.
    restart: Option<(Instant, Instant)>,
    restarts_in_a_row: usize,
    /// The last read found nothing, and nothing has been let through since.
    drained: bool,
    stopping: bool,
    has_read: bool,
    /// When something was last acknowledged, marked or blocked, or there was nothing to do.
    progress_at: Instant,
    /// How many terms in a row this relay has given up.
    stalls: u32,
}

impl<'a> Term<'a> {
    pub fn begin(
        relay: &'a Relay,
        sending: &Sending,
        telemetry: &'a Telemetry,
        number: i64,
        blocks: Vec<StoredBlock>,
        quiet_at: watch::Sender<i64>,
        stalls: u32,
    ) -> Result<Self, Error> {
        let (now, kafka) = (
            Instant::now(),
            sending.cluster(&relay.kafka, relay.source.store())?,
        );
        Ok(Self {
            relay,
            wire: Arc::new(sending.wire(&relay.service)),
            telemetry,
            number,
            quiet_at,
            dispatcher: Dispatcher::new(
                relay.batch_size,
                blocks,
                relay.source.kind() != TableKind::Ours,
            ),
            schedule: PollSchedule::new(relay.poll_interval, relay.batch_size, now),
            producers: Producers::new(&kafka)?,
            kafka,
            table_work: Fuse::terminated(),
            marker: Marker::new(relay, telemetry, number),
            lookups: FuturesUnordered::new(),
            due_at: Some(now),
            restart: None,
            restarts_in_a_row: 0,
            drained: false,
            stopping: false,
            has_read: false,
            progress_at: now,
            stalls,
        })
    }

    /// Once `stop` is cancelled it sends no more, and ends when what was sent has been marked.
    /// It may be dropped at any time: the rows that are not marked are sent again.
    pub async fn run(mut self, stop: &CancellationToken) -> Result<Ended, Error> {
        let mut reports = Vec::new();
        loop {
            let now = Instant::now();
            self.send(now)?;
            self.start_table_work(now);
            let ending = self.stopping || self.relay.until_empty && self.drained;
            self.marker.start(&mut self.dispatcher, ending, now);
            if self.is_done() {
                self.producers.close().await;
                return Ok(Ended::Done);
            }
            if let Some(why) = self.stall(now) {
                return Ok(Ended::Stalled(why));
            }
            let alarm = tokio::time::sleep_until(self.next_alarm(now).into());
            tokio::select! {
                work = &mut self.table_work => self.finish_table_work(work?),
                Some(marked) = self.marker.next() => self.finish_marking(marked?),
                1.. = self.producers.reports.recv_many(&mut reports, 4096) => self.take_reports(&mut reports),
                Some((topic, lookup)) = self.lookups.next() => self.finish_lookup(&topic, lookup),
                cause = self.relay.wake.wait() => match cause {
                    Cause::Written => self.schedule.expect(Instant::now()),
                    Cause::Notified => self.schedule.hurry(Instant::now()),
                    Cause::Committed => self.schedule.committed(Instant::now()),
                },
                () = stop.cancelled(), if !self.stopping => self.stopping = true,
                () = alarm => {}
            }
        }
    }

    fn is_done(&self) -> bool {
        let tried_all = self.due_at.is_none() || self.dispatcher.blocked() == 0;
        if self.stopping {
            self.dispatcher.in_flight() == 0
                && !self.marker.is_marking()
                && self.table_work.is_terminated()
        } else {
            self.relay.until_empty && self.drained && tried_all && self.dispatcher.is_idle()
        }
    }

    fn stall(&mut self, now: Instant) -> Option<String> {
        if self.stopping || self.dispatcher.is_idle() {
            self.progress_at = now;
            return None;
        }
        let patience = self.relay.lease.max(LEAST_PATIENCE);
        let (patience, what) = match self.dispatcher.waits_for_kafka() {
            true => (patience, "Kafka has acknowledged nothing"),
            // Each new term sends the unmarked rows again, so it comes to that ever more rarely.
            false => (
                patience * (4 << self.stalls.min(10)),
                "no sent row could be marked",
            ),
        };
        let cause = || {
            self.telemetry
                .last_problem()
                .unwrap_or_else(|| "run `outbox doctor`".to_owned())
        };
        (self.progress_at + patience <= now)
            .then(|| format!("{what} for {patience:?}; {}", cause()))
    }

    fn got_on(&mut self) {
        self.progress_at = Instant::now();
        self.telemetry.getting_on();
    }

    fn next_alarm(&self, now: Instant) -> Instant {
        let free = self.table_work.is_terminated() && !self.stopping;
        let alarms = [
            self.schedule
                .read_at
                .filter(|_| free && self.dispatcher.has_room()),
            self.due_at
                .filter(|_| free && self.dispatcher.blocked() > 0 && self.dispatcher.has_room()),
            self.marker.next_alarm(&self.dispatcher),
        ];
        let tick = now
            + if self.dispatcher.is_idle() {
                TICK * 10
            } else {
                TICK
            };
        alarms.into_iter().flatten().fold(tick, Instant::min)
    }

    fn send(&mut self, now: Instant) -> Result<(), Error> {
        if self.stopping {
            return Ok(());
        }
        self.replace_broken_producers(now)?;
        self.dispatcher.dispatch(now, |outgoing| {
            let _span = self.telemetry.sending(&outgoing).entered();
            self.producers.send(&outgoing)
        });
        for topic in self.dispatcher.begin_lookups(now) {
            self.lookups.push(self.producers.look_up(topic).boxed());
        }
        Ok(())
    }

    fn replace_broken_producers(&mut self, now: Instant) -> Result<(), Error> {
        let Some(why) = self.dispatcher.broken() else {
            return Ok(());
        };
        let (earliest, latest) = *self.restart.get_or_insert_with(|| {
            let why = self
                .producers
                .fatal_error()
                .unwrap_or_else(|| why.to_owned());
            self.telemetry.producer_failed(why);
            self.producers.purge();
            let pause = match self.restarts_in_a_row {
                0 => Duration::ZERO,
                restarts => backoff::jittered(TICK, self.relay.max_backoff(), restarts),
            };
            (now + pause, now + pause.max(LAST_ANSWERS))
        });
        if latest <= now || earliest <= now && self.dispatcher.in_flight() == 0 {
            self.producers = Producers::new(&self.kafka)?;
            self.lookups.clear();
            self.dispatcher.restart(now);
            self.restart = None;
            self.restarts_in_a_row += 1;
        }
        Ok(())
    }

    fn take_reports(&mut self, reports: &mut Vec<DeliveryReport>) {
        let now = Instant::now();
        if reports.iter().any(|(_, outcome)| outcome.is_ok()) {
            self.restarts_in_a_row = 0;
            self.got_on();
            self.telemetry.kafka_answered();
        }
        for (delivery_id, outcome) in reports.drain(..) {
            self.dispatcher.delivered(delivery_id, outcome, now);
        }
    }

    fn finish_lookup(&mut self, topic: &str, lookup: TopicLookup) {
        match &lookup {
            TopicLookup::Unreachable(why) => self
                .telemetry
                .kafka_unreachable(why, self.dispatcher.first_unsent(topic)),
            _ => self.telemetry.kafka_answered(),
        }
        self.dispatcher.end_lookup(topic, lookup, Instant::now());
        if let Some((first, why)) = self.dispatcher.first_stuck(topic) {
            self.telemetry.partition_stuck(first, &why);
        }
    }

    fn start_table_work(&mut self, now: Instant) {
        if !self.table_work.is_terminated() {
            return;
        }
        let (relay, term) = (self.relay, self.number);
        let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= now);
        let work = if let Some(changes) = self.dispatcher.begin_changes() {
            async move {
                relay.source.write_blocks(term, &changes).await?;
                Ok(TableWork::Stored(changes))
            }
            .boxed()
        } else if self.stopping || !self.dispatcher.has_room() {
            return;
        } else if self.dispatcher.blocked() > 0 && is_due(self.due_at) {
            let limit = self.dispatcher.room_for_due(self.schedule.limit);
            let due = relay.source.due(term, relay.until_empty, limit);
            due.map(|due| due.map(TableWork::Due)).boxed()
        } else if is_due(self.schedule.read_at) {
            let plan = self
                .schedule
                .begin_read(self.schedule.is_head_due(now), now);
            let (request, wire) = (self.dispatcher.begin_read(plan), self.wire.clone());
            async move {
                let batch = relay.source.read(term, request, &wire).await?;
                Ok(TableWork::Read(batch))
            }
            .boxed()
        } else {
            return;
        };
        self.table_work = work.fuse();
    }

    fn finish_table_work(&mut self, work: TableWork) {
        let now = Instant::now();
        match work {
            TableWork::Read(batch) => {
                if !std::mem::replace(&mut self.has_read, true) {
                    self.telemetry.database_answered();
                    if batch.records.is_empty() {
                        self.got_on();
                    }
                }
                self.drained = batch.records.is_empty() && !batch.truncated;
                self.schedule
                    .end_read(batch.records.len(), batch.bytes, !batch.truncated, now);
                self.dispatcher.end_read(batch.records, now);
                if let Some(last) = batch.last_position.filter(|_| self.schedule.is_quiet(now)) {
                    self.quiet_at
                        .send_if_modified(|at| std::mem::replace(at, last) != last);
                }
            }
            TableWork::Stored(changes) => {
                if !changes.released.is_empty() {
                    self.let_through(now);
                    // What fixed these has probably fixed others.
                    self.due_at = self.due_at.map(|_| now);
                }
                self.got_on();
                self.telemetry.stored(&changes);
                self.dispatcher.end_changes(changes);
            }
            TableWork::Due(due) if due.is_empty() => {
                self.due_at = (!self.relay.until_empty).then(|| now + LOOK_FOR_DUE);
            }
            TableWork::Due(due) => {
                self.due_at = Some(now + LOOK_FOR_DUE);
                self.let_through(now);
                self.dispatcher.end_due(due);
            }
        }
        self.telemetry.blocked(self.dispatcher.blocked());
    }

    fn let_through(&mut self, now: Instant) {
        self.drained = false;
        self.schedule.hurry(now);
    }

    fn finish_marking(&mut self, positions: Vec<Position>) {
        self.got_on();
        self.telemetry.published(positions.len());
        self.dispatcher.end_mark(positions);
    }
}

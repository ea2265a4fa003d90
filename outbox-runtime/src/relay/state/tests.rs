//! The dispatcher against a model of the table and the broker, on a fake clock.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::dispatcher::Dispatcher;
use super::poll_schedule::{PollSchedule, ReadPlan};
use crate::kafka::delivery::{DeliveryError, SendMode, TopicLookup};
use crate::relay::rows::{BlockChanges, DueBlock, StoredBlock};
use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

const TOPICS: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy, PartialEq)]
enum State {
    Uncommitted,
    Pending,
    Held,
    Published,
}

struct Row {
    aggregate: u8,
    topic: &'static str,
    state: State,
    refused: bool,
}

/// A result that the database has worked out, and the relay is yet to hear.
enum Answer {
    Read(Vec<OutgoingRecord>),
    Stored(BlockChanges),
    DueBlock(Vec<DueBlock>),
}

/// A partition as one producer sees it.
#[derive(Default)]
struct Link {
    queue: VecDeque<(usize, i64, SendMode)>,
    /// Only then does the broker notice a gap in the producer's numbers.
    knows_producer: bool,
    gap: bool,
}

struct World {
    rng: Rng,
    takes_turns: bool,
    now: Instant,
    rows: BTreeMap<i64, Row>,
    blocks: BTreeMap<String, Position>,
    missing: Option<&'static str>,
    leaderless: Option<&'static str>,
    links: BTreeMap<(String, usize), Link>,
    log: Vec<i64>,
    dispatcher: Dispatcher,
    answer: Option<Answer>,
    marking: Option<Vec<Position>>,
    lookups: Vec<String>,
}

fn aggregate(id: String) -> AggregateKey {
    AggregateKey::new("", &id)
}

fn read(limit: usize, from_head: bool) -> ReadPlan {
    ReadPlan {
        limit,
        from_head,
        backlog: false,
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            missing: rng.choice([None, Some("b")]).flatten(),
            leaderless: rng.choice([None, None, Some("c")]).flatten(),
            rng,
            takes_turns: seed % 2 == 1,
            now: Instant::now(),
            rows: BTreeMap::new(),
            blocks: BTreeMap::new(),
            links: BTreeMap::new(),
            log: Vec::new(),
            dispatcher: Dispatcher::new(4, Vec::new(), seed % 2 == 1),
            answer: None,
            marking: None,
            lookups: Vec::new(),
        }
    }

    fn write(&mut self) {
        let aggregate = self.rng.u8(..6);
        let locks = |row: &Row| row.aggregate == aggregate && row.state == State::Uncommitted;
        if !self.rows.values().any(locks) {
            let row = Row {
                aggregate,
                topic: TOPICS[self.rng.usize(..3)],
                state: State::Uncommitted,
                refused: self.rng.u8(..25) == 0,
            };
            self.rows.insert(self.rows.len() as i64 + 1, row);
        }
    }

    fn commit(&mut self) {
        let open = self
            .rows
            .values_mut()
            .filter(|row| row.state == State::Uncommitted);
        if let Some(row) = self.rng.choice(open.collect::<Vec<_>>()) {
            row.state = State::Pending;
        }
    }

    fn change(&mut self, which: impl Fn(i64, &Row) -> bool, from: State, to: State) {
        for (position, row) in &mut self.rows {
            if row.state == from && which(*position, row) {
                row.state = to;
            }
        }
    }

    fn table_work(&mut self) {
        match self.answer.take() {
            Some(Answer::Read(rows)) => self.dispatcher.end_read(rows, self.now),
            Some(Answer::Stored(changes)) => self.dispatcher.end_changes(changes),
            Some(Answer::DueBlock(due)) => self.dispatcher.end_due(due),
            None => {
                self.answer = match self.dispatcher.begin_changes() {
                    Some(changes) => Some(self.store(changes)),
                    None if !self.dispatcher.has_room() => None,
                    None if self.rng.u8(..8) == 0 => Some(self.due()),
                    None => Some(self.read()),
                }
            }
        }
    }

    fn read(&mut self) -> Answer {
        let request = self.dispatcher.begin_read(read(4, false));
        let in_range = self
            .rows
            .iter()
            .filter(|(position, _)| !request.taken.contains(&(**position).into()));
        let record = |(position, row): (&i64, &Row)| OutgoingRecord {
            position: (*position).into(),
            aggregate: aggregate(row.aggregate.to_string()),
            topic: row.topic.into(),
            key: Some(row.aggregate.to_string().into()),
            ..OutgoingRecord::default()
        };
        let pending = in_range.filter(|(_, row)| row.state == State::Pending);
        Answer::Read(pending.take(request.limit).map(record).collect())
    }

    fn store(&mut self, changes: BlockChanges) -> Answer {
        assert!(!self.dispatcher.is_idle(), "idle while changes are stored");
        for (aggregate, block) in &changes.blocked {
            self.blocks.insert(aggregate.id.to_string(), block.position);
        }
        self.change(
            |at, _| changes.held.contains(&at.into()),
            State::Pending,
            State::Held,
        );
        for released in &changes.released {
            self.change(
                |_, row| row.aggregate.to_string() == released.id,
                State::Held,
                State::Pending,
            );
            self.blocks.remove(released.id.as_str());
        }
        Answer::Stored(changes)
    }

    fn stored_blocks(&self) -> Vec<StoredBlock> {
        let block = |(id, position): (&String, &Position)| StoredBlock {
            aggregate: aggregate(id.clone()),
            event_id: String::new(),
            position: *position,
            attempts: 0,
        };
        self.blocks.iter().map(block).collect()
    }

    fn due(&mut self) -> Answer {
        let mut due = Vec::new();
        for block in self.stored_blocks() {
            self.change(
                |at, _| at == block.position.number,
                State::Held,
                State::Pending,
            );
            let pending = self.rows[&block.position.number].state == State::Pending;
            due.push(DueBlock { block, pending });
        }
        Answer::DueBlock(due)
    }

    fn mark(&mut self) {
        if let Some(marked) = self.marking.take() {
            return self.dispatcher.end_mark(marked);
        }
        let marked = self.dispatcher.begin_mark(self.rng.bool());
        self.change(
            |at, _| marked.contains(&at.into()),
            State::Pending,
            State::Published,
        );
        self.marking = Some(marked);
    }

    fn send(&mut self) {
        if self.dispatcher.broken().is_some() && self.rng.u8(..4) == 0 {
            (self.links, self.lookups) = Default::default();
            self.dispatcher.restart(self.now);
        }
        self.dispatcher.dispatch(self.now, |outgoing| {
            if self.rng.u8(..10) == 0 {
                return Err(DeliveryError::QueueFull);
            }
            let link = self
                .links
                .entry((outgoing.record.topic.to_string(), outgoing.partition));
            let sent = (
                outgoing.delivery_id,
                outgoing.record.position.number,
                outgoing.mode,
            );
            link.or_default().queue.push_back(sent);
            Ok(())
        });
        for topic in std::mem::take(&mut self.lookups) {
            let lookup = match self.missing {
                Some(missing) if missing == topic => TopicLookup::Unusable("missing".to_owned()),
                _ => TopicLookup::Partitions(2),
            };
            self.dispatcher.end_lookup(&topic, lookup, self.now);
        }
        self.lookups = self.dispatcher.begin_lookups(self.now);
    }

    /// The broker takes or refuses one batch as a whole.
    fn answer_batch(&mut self) {
        let led = self
            .links
            .iter_mut()
            .filter(|((topic, _), _)| Some(topic.as_str()) != self.leaderless);
        let busy: Vec<_> = led
            .map(|(_, link)| link)
            .filter(|link| !link.queue.is_empty())
            .collect();
        let Some(link) = self.rng.choice(busy) else {
            return;
        };
        let batch: Vec<_> = link
            .queue
            .drain(..self.rng.usize(1..=link.queue.len()))
            .collect();
        let pipelined = batch[0].2 == SendMode::Pipelined;
        let outcome = if pipelined && link.gap && link.knows_producer {
            Err(DeliveryError::Interrupted("out of order".to_owned()))
        } else if batch
            .iter()
            .any(|(_, position, _)| self.rows[position].refused)
        {
            link.gap |= pipelined;
            let (error, too_large) = ("refused".to_owned(), false);
            Err(DeliveryError::Refused { error, too_large })
        } else {
            link.knows_producer |= pipelined;
            self.log
                .extend(batch.iter().map(|(_, position, _)| position));
            Ok(())
        };
        for (delivery_id, ..) in batch {
            self.dispatcher
                .delivered(delivery_id, outcome.clone(), self.now);
        }
    }

    fn crash(&mut self) {
        self.dispatcher = Dispatcher::new(4, self.stored_blocks(), self.takes_turns);
        (self.answer, self.marking, self.links, self.lookups) = Default::default();
    }

    fn step(&mut self) {
        self.now += Duration::from_millis(self.rng.u64(..100));
        match self.rng.u8(..9) {
            0 => self.commit(),
            1..=3 => self.table_work(),
            4 => self.mark(),
            5 | 6 => self.send(),
            _ => self.answer_batch(),
        }
    }

    fn run_until_published(&mut self, which: impl Fn(&Row) -> bool, what: &str) {
        for _ in 0..20_000 {
            if self
                .rows
                .values()
                .all(|row| row.state == State::Published || !which(row))
            {
                return;
            }
            self.step();
        }
        panic!("{what} are not all published");
    }
}

#[test]
fn under_any_faults_healthy_aggregates_flow_and_nothing_is_lost_or_reordered() {
    for seed in 0..800 {
        let mut world = World::new(seed);
        for _ in 0..800 {
            match world.rng.u16(..400) {
                0 => world.crash(),
                1..60 => world.write(),
                _ => world.step(),
            }
        }

        let ill = |row: &&Row| {
            row.refused || [world.missing, world.leaderless].contains(&Some(row.topic))
        };
        let ill: HashSet<u8> = world
            .rows
            .values()
            .filter(ill)
            .map(|row| row.aggregate)
            .collect();
        let healthy = |row: &Row| !ill.contains(&row.aggregate);
        world.run_until_published(healthy, &format!("seed {seed}: the healthy rows"));

        (world.missing, world.leaderless) = (None, None);
        world.rows.values_mut().for_each(|row| row.refused = false);
        world.run_until_published(|_| true, &format!("seed {seed}: the fixed rows"));

        let (mut seen, mut last) = (HashSet::new(), HashMap::new());
        for position in world.log.iter().filter(|position| seen.insert(**position)) {
            let row = &world.rows[position];
            let before = last.insert(
                (row.aggregate, (!world.takes_turns).then_some(row.topic)),
                position,
            );
            assert!(
                before < Some(position),
                "seed {seed}: {before:?} overtook {position}"
            );
        }
        assert_eq!(
            seen.len(),
            world.rows.len(),
            "seed {seed}: marked but never sent"
        );
    }
}

#[test]
fn a_partition_that_stays_stuck_gets_a_new_producer_again_and_again() {
    let (mut dispatcher, mut now) = (Dispatcher::new(10, Vec::new(), false), Instant::now());
    let record = OutgoingRecord {
        position: 1.into(),
        topic: "a".into(),
        ..OutgoingRecord::default()
    };
    dispatcher.begin_read(read(10, false));
    dispatcher.end_read(vec![record], now);
    let (mut sent, mut replaced_at) = (0, Vec::new());
    for second in 0..100 {
        for topic in dispatcher.begin_lookups(now) {
            dispatcher.end_lookup(&topic, TopicLookup::Partitions(1), now);
        }
        dispatcher.dispatch(now, |_| {
            sent += 1;
            Ok(())
        });
        if dispatcher.broken().is_some() {
            replaced_at.push(second);
            dispatcher.restart(now);
        }
        now += Duration::from_secs(1);
    }
    assert_eq!((replaced_at, sent), (vec![31, 63, 95], 4));
}

#[test]
fn polls_are_quick_under_load_and_slow_down_to_the_interval_when_idle() {
    let (now, interval) = (Instant::now(), Duration::from_millis(250));
    let mut schedule = PollSchedule::new(interval, 2000, now);
    let mut wait_after = |rows: usize, size: usize, complete| {
        schedule.begin_read(false, now);
        schedule.end_read(rows, rows * size, complete, now);
        (schedule.read_at.unwrap() - now, schedule.limit)
    };
    assert_eq!(wait_after(16, 600, false), (Duration::ZERO, 2000));
    assert_eq!(wait_after(3, 1 << 20, true), (Duration::from_millis(1), 2));
    let idle: Vec<_> = (0..20).map(|_| wait_after(0, 0, true).0).collect();
    assert!(idle.is_sorted() && idle[0] < Duration::from_millis(2));
    assert_eq!(idle.last(), Some(&interval));
    schedule.expect(now);
    assert_eq!(schedule.read_at, Some(now + Duration::from_millis(1)));
}

#[test]
fn a_backlog_puts_off_the_read_from_the_head_but_not_for_ever() {
    let start = Instant::now();
    // The last full read is at `behind`, if at all, and the one in question at `seconds`.
    let from_head = |behind: Option<u64>, seconds| {
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut schedule = PollSchedule::new(Duration::from_millis(100), 2000, start);
        schedule.end_read(2000, 2000, behind.is_none(), at(behind.unwrap_or(0)));
        schedule.is_head_due(at(seconds))
    };
    assert!(!from_head(None, 4) && from_head(None, 6));
    assert!(!from_head(Some(20), 21) && from_head(Some(20), 26));
    assert!(from_head(Some(130), 130));
}

#[test]
fn an_empty_read_between_commits_that_are_told_is_no_quiet_spell() {
    let (start, millis) = (Instant::now(), Duration::from_millis);
    let mut schedule = PollSchedule::new(millis(100), 2000, start);
    let mut is_quiet_after = |rows, time| {
        let now = start + millis(time);
        schedule.committed(now);
        schedule.begin_read(false, now);
        schedule.end_read(rows, rows * 500, true, now);
        schedule.is_quiet(now)
    };
    assert!(!is_quiet_after(1, 100) && !is_quiet_after(0, 101));
    assert!(is_quiet_after(0, 120) && !is_quiet_after(1, 200));
}

#[test]
fn rows_gather_while_the_database_is_busy_but_not_because_it_is_far() {
    // The first read's time and that of the others, in microseconds.
    let pause_after_reads_of = |(first, later)| {
        let mut now = Instant::now();
        let mut schedule = PollSchedule::new(Duration::from_millis(100), 2000, now);
        for took in [first].into_iter().chain([later; 100]) {
            schedule.begin_read(false, now);
            now += Duration::from_micros(took);
            schedule.end_read(5, 2500, true, now);
        }
        schedule.committed(now);
        (schedule.read_at.unwrap() - now).as_millis()
    };
    let (near, far, busy) = ((100, 200), (5000, 5100), (100, 5000));
    assert_eq!([near, far, busy].map(pause_after_reads_of), [0, 0, 20]);
}

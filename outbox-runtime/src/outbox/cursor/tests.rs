//! The cursor against a model of writers and of what the database stores.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

struct Writer {
    number: i64,
    aggregate: u8,
    positions: Vec<i64>,
}

/// The relay's tables, and the rows that it has been told to count.
#[derive(Clone, Default)]
struct Stored {
    ranges: BTreeMap<i64, i64>,
    stretches: Vec<[i64; 3]>,
    exceptions: BTreeSet<i64>,
}

impl Stored {
    fn open(&self) -> Positions {
        self.ranges
            .iter()
            .map(|(last, first)| *first..=*last)
            .collect()
    }
}

struct World {
    rng: Rng,
    drawn: i64,
    transactions: i64,
    writers: Vec<Writer>,
    /// The aggregate of each committed row.
    rows: BTreeMap<i64, u8>,
    /// Each state that a crash may go back to, since a checkpoint does not wait for the disk.
    history: Vec<Stored>,
    cursor: Cursor,
    watermark: LowWatermark,
    taken: BTreeSet<i64>,
    writing: Option<(Checkpoint, Vec<i64>)>,
    ever_read: BTreeSet<i64>,
}

impl World {
    fn new(seed: u64) -> Self {
        let stored = Stored {
            ranges: [(i64::MAX, START)].into(),
            ..Stored::default()
        };
        Self {
            rng: Rng::with_seed(seed),
            drawn: 0,
            transactions: 0,
            writers: Vec::new(),
            rows: BTreeMap::new(),
            cursor: Cursor::new(stored.open()),
            history: vec![stored],
            watermark: LowWatermark::new(),
            taken: BTreeSet::new(),
            writing: None,
            ever_read: BTreeSet::new(),
        }
    }

    fn write(&mut self) {
        let aggregate = self.rng.u8(..6);
        if self
            .writers
            .iter()
            .all(|writer| writer.aggregate != aggregate)
        {
            self.transactions += 1;
            self.writers.push(Writer {
                number: self.transactions,
                aggregate,
                positions: Vec::new(),
            });
        }
        self.drawn += [1, 1, 1, 2, 700][self.rng.usize(..5)];
        let writer = self
            .writers
            .iter_mut()
            .find(|writer| writer.aggregate == aggregate);
        writer.unwrap().positions.push(self.drawn);
    }

    fn end_a_writer(&mut self) {
        if !self.writers.is_empty() {
            let writer = self.writers.remove(self.rng.usize(..self.writers.len()));
            if self.rng.u8(..4) > 0 {
                self.rows.extend(
                    writer
                        .positions
                        .iter()
                        .map(|position| (*position, writer.aggregate)),
                );
            }
        }
    }

    fn observe(&mut self) {
        self.transactions += 1;
        let oldest = self.writers.iter().map(|writer| writer.number).min();
        self.watermark.observe(Horizon {
            last_position: self.drawn,
            fresh: self.transactions,
            oldest_running: oldest.unwrap_or(self.transactions),
        });
    }

    fn read(&mut self) {
        let (wanted, limit) = (
            self.cursor.wanted(&self.taken.iter().collect()),
            self.rng.usize(1..6),
        );
        let found = Vec::from_iter(
            self.rows
                .keys()
                .copied()
                .filter(|position| wanted.contains(*position))
                .take(limit),
        );
        for position in &found {
            let mut earlier = self
                .rows
                .range(..position)
                .filter(|(_, aggregate)| **aggregate == self.rows[position]);
            assert!(
                earlier.all(|(earlier, _)| self.ever_read.contains(earlier)),
                "{position} overtakes"
            );
            self.ever_read.insert(*position);
        }
        // A checkpoint may be taken while the read runs.
        if self.rng.bool() {
            self.record();
        }
        self.taken.extend(&found);
        let end = found.get(limit - 1).copied().unwrap_or(i64::MAX);
        let holes = self.cursor.note_read(
            &(wanted & between(i64::MIN, end)),
            &found.iter().collect(),
            self.watermark.value,
        );
        self.cursor.close(&holes);
    }

    fn record(&mut self) {
        if let Some((checkpoint, rows)) = self.writing.take() {
            self.cursor.stored(checkpoint);
            return self.taken.retain(|position| !rows.contains(position));
        }
        let rows = Vec::from_iter(self.taken.iter().copied().filter(|_| self.rng.u8(..3) > 0));
        let (held, sent): (Vec<i64>, Vec<i64>) = rows.iter().partition(|_| self.rng.u8(..8) == 0);
        let (checkpoint, mut stored) = (
            self.cursor.checkpoint(&sent, &held),
            self.history.last().unwrap().clone(),
        );
        stored
            .ranges
            .retain(|last, _| !checkpoint.removed.contains(last));
        stored.ranges.extend(
            checkpoint
                .changed
                .iter()
                .map(|[first, last]| (*last, *first)),
        );
        stored.stretches.extend(&checkpoint.stretches);
        stored
            .exceptions
            .extend(checkpoint.late.iter().chain(&held));
        self.check(&stored);
        self.history.push(stored);
        self.writing = Some((checkpoint, rows));
    }

    /// Each row is open, or has an exception, or is counted once.
    fn check(&self, stored: &Stored) {
        let open = stored.open();
        assert_eq!(
            open.ranges_len(),
            stored.ranges.len(),
            "the ranges overlap or touch"
        );
        assert!(
            self.writers
                .iter()
                .flat_map(|writer| &writer.positions)
                .all(|position| open.contains(*position))
        );
        assert!(
            stored
                .exceptions
                .iter()
                .all(|position| !open.contains(*position))
        );
        let plain = self
            .rows
            .keys()
            .filter(|position| !open.contains(**position) && !stored.exceptions.contains(position));
        let plain = BTreeSet::from_iter(plain.copied());
        assert!(plain.is_subset(&self.ever_read));
        for [first, last, count] in &stored.stretches {
            assert!(last - first <= STRETCH && plain.range(first..=last).count() as i64 == *count);
        }
        assert_eq!(
            stored
                .stretches
                .iter()
                .map(|stretch| stretch[2])
                .sum::<i64>(),
            plain.len() as i64
        );
    }

    fn crash(&mut self) {
        self.history.truncate(
            self.history
                .len()
                .saturating_sub(self.rng.usize(..3))
                .max(1),
        );
        (self.cursor, self.watermark) = (
            Cursor::new(self.history.last().unwrap().open()),
            LowWatermark::new(),
        );
        (self.taken, self.writing) = Default::default();
    }
}

#[test]
fn no_row_is_passed_over_or_overtaken_and_every_hole_closes_in_the_end() {
    for seed in 0..200 {
        let mut world = World::new(seed);
        for _ in 0..400 {
            match world.rng.u8(..100) {
                0..2 => world.crash(),
                2..30 => world.write(),
                30..45 => world.end_a_writer(),
                45..55 => world.observe(),
                55..80 => world.read(),
                _ => world.record(),
            }
        }
        for _ in 0..200 {
            world.end_a_writer();
            world.observe();
            world.read();
        }
        let stored = world.history.last().unwrap();
        assert_eq!(stored.ranges.len(), 1, "seed {seed}");
        assert_eq!(
            Some(&last_dealt_with(&stored.open())),
            world.rows.keys().last(),
            "seed {seed}"
        );
    }
}

#[test]
fn the_watermark_waits_for_every_transaction_that_may_have_drawn_a_position() {
    let mut watermark = LowWatermark::new();
    let mut observe = |last_position, fresh, oldest_running| {
        watermark.observe(Horizon {
            last_position,
            fresh,
            oldest_running,
        })
    };
    assert_eq!(observe(10, 100, 90), i64::MIN);
    assert_eq!(observe(20, 110, 99), i64::MIN);
    assert_eq!(observe(30, 120, 105), 10);
    assert_eq!(observe(40, 130, 130), 40);
}

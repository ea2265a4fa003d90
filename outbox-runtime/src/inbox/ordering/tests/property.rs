//! Random histories, arrival orders, repeats, failures, subscriptions and skips.

use std::collections::HashSet;

use fastrand::Rng;

use super::world::{World, history};
use crate::inbox::entry::{EventMeta, SkipReason, State};
use crate::inbox::handler::error::FailureKind;

#[derive(Clone, Copy, PartialEq)]
enum Producer {
    Chained,
    Counted,
    Unsequenced,
}

struct Run {
    seed: u64,
    random: Rng,
    producer: Producer,
    events: Vec<EventMeta>,
    world: World,
    /// Ids in the order of their first arrival.
    delivered: Vec<String>,
    deliveries: usize,
    /// Ids that an operator skipped; and those that may come out of order, for a known reason.
    skipped: HashSet<String>,
    excused: HashSet<String>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let producer =
            [Producer::Chained, Producer::Counted, Producer::Unsequenced][random.usize(..3)];
        let topics: String = (0..random.usize(1..25))
            .map(|_| random.char('a'..='c'))
            .collect();
        let mut events = history(&topics);
        for event in &mut events {
            event.previous.take_if(|_| producer != Producer::Chained);
            event
                .sequence
                .take_if(|_| producer == Producer::Unsequenced);
        }
        let subscription = match producer {
            Producer::Counted => "abc",
            _ => ["abc", "ab", "c"][random.usize(..3)],
        };
        let mut world = World::new(subscription, producer != Producer::Unsequenced);
        world.page = random.usize(1..6);
        world.budget = random.usize(1..10);
        let (delivered, skipped, excused) = Default::default();
        Self {
            seed,
            random,
            producer,
            events,
            world,
            delivered,
            deliveries: 0,
            skipped,
            excused,
        }
    }

    /// Some of the events twice, in any order, in batches of any size.
    fn batches(&mut self) -> Vec<Vec<EventMeta>> {
        let mut records = self.events.clone();
        records.extend(self.events.iter().filter(|_| self.random.bool()).cloned());
        self.random.shuffle(&mut records);
        records
            .chunks(self.random.usize(1..6))
            .map(<[EventMeta]>::to_vec)
            .collect()
    }

    fn deliver(&mut self, mut batch: Vec<EventMeta>) {
        batch.retain(|event| self.world.rules.topics.contains(&event.topic));
        self.deliveries += batch.len();
        for event in &batch {
            if !self.delivered.contains(&event.event_id) {
                self.delivered.push(event.event_id.clone());
            }
        }
        self.world.arrive(&batch);
    }

    fn plant_failures(&mut self, kinds: &[FailureKind]) {
        for event in &self.events {
            let count = if self.random.u8(..4) == 0 {
                self.random.usize(1..4)
            } else {
                0
            };
            let planted: Vec<FailureKind> = (0..count)
                .map(|_| kinds[self.random.usize(..kinds.len())])
                .collect();
            if self.producer == Producer::Unsequenced && planted.contains(&FailureKind::TooEarly) {
                self.excused.insert(event.event_id.clone());
            }
            self.world.fail(&event.event_id, &planted);
        }
    }

    fn disturb(&mut self) {
        let world = &mut self.world;
        match self.random.u8(..8) {
            0 => world.subscribe(["abc", "ab", "bc", "c"][self.random.usize(..4)]),
            1 => world.caught_up = Some(world.now),
            2 => world.rules.skip_gaps = self.random.bool(),
            3 => world.rules.go_on_after_dead = self.random.bool(),
            4 if !world.held.is_empty() => {
                let index = self.random.usize(..world.held.len());
                let entry = &mut world.held[index];
                match (self.random.u8(..3), entry.status.state) {
                    (_, State::Skipped) => {}
                    (0, _) => {
                        entry.status.state = State::Skipped;
                        self.skipped.insert(entry.meta.event_id.clone());
                    }
                    (1, _) => entry.status.gap_skip = Some(SkipReason::Operator),
                    _ => {
                        self.excused
                            .extend(entry.status.passed.then(|| entry.meta.event_id.clone()));
                        entry.reset_attempts();
                    }
                }
                world.schedule();
            }
            _ => world.wait(self.random.i64(0..400)),
        }
    }

    /// The ids that should be applied, in the order in which they should be.
    fn order(&self) -> Vec<String> {
        if self.producer == Producer::Unsequenced {
            return self.delivered.clone();
        }
        let ids = self.events.iter().map(|event| event.event_id.clone());
        ids.filter(|id| self.delivered.contains(id)).collect()
    }

    fn check_nothing_is_lost_doubled_or_reordered(&self) {
        let (seed, world) = (self.seed, &self.world);
        for id in &self.delivered {
            let applied = world.applied.iter().filter(|own| *own == id).count();
            let held = world
                .held
                .iter()
                .filter(|entry| entry.meta.event_id == *id)
                .count();
            let expected = if self.skipped.contains(id) {
                (0, held)
            } else {
                (1 - held.min(1), held.min(1))
            };
            assert_eq!(
                (applied, held),
                expected,
                "seed {seed}: {id} (applied, held)"
            );
        }
        let order = self.order();
        let in_turn = world
            .applied
            .iter()
            .filter(|id| !self.excused.contains(*id));
        let places = in_turn.map(|id| order.iter().position(|own| own == id));
        assert!(places.is_sorted(), "seed {seed}: {:?}", world.applied);
    }
}

#[test]
fn any_arrival_order_with_repeats_and_failures_is_applied_once_and_in_order() {
    for seed in 0..1500 {
        let mut run = Run::new(seed);
        run.plant_failures(&[FailureKind::Transient]);
        for batch in run.batches() {
            run.deliver(batch);
            run.world.wait(run.random.i64(0..3));
        }
        (0..100).for_each(|_| run.world.wait(30));
        assert_eq!(run.world.applied, run.order(), "seed {seed}");
        assert_eq!(run.world.states(), [], "seed {seed}");
        assert_eq!(
            run.world.repeats as usize,
            run.deliveries - run.delivered.len(),
            "seed {seed}"
        );
        assert_eq!(run.world.wake, None, "seed {seed}");
    }
}

#[test]
fn under_any_subscriptions_policies_and_skips_each_event_is_applied_once_or_visibly_held() {
    for seed in 0..3000 {
        let mut run = Run::new(seed);
        run.plant_failures(&[
            FailureKind::Transient,
            FailureKind::Permanent,
            FailureKind::TooEarly,
        ]);
        // The second round is a replay, which also brings the topics that were added since.
        for batch in [run.batches(), run.batches()].concat() {
            run.deliver(batch);
            run.disturb();
            run.check_nothing_is_lost_doubled_or_reordered();
        }
        run.world.schedule();
        (0..100).for_each(|_| run.world.wait(301));
        run.check_nothing_is_lost_doubled_or_reordered();
        let head = run
            .world
            .held
            .iter()
            .find(|entry| !entry.status.needs_operator());
        let explained = head.is_none_or(|entry| entry.status.state != State::Parked);
        assert!(explained, "seed {seed}: {:?}", run.world.states());
    }
}

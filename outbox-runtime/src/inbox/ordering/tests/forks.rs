//! A producer has lost its last events, and uses their numbers again.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use outbox_contracts::__private::info;
use outbox_writer::__private::Twin;
use uuid::Uuid;

use super::world::World;
use crate::inbox::entry::{EventMeta, State};
use crate::wire::lineage::digest_of;
use crate::wire::twins::Twins;

/// Adds events up to sequence `end`, written from `time` on. Those of one transaction share a time, and
/// each event on `a` has a twin on `A`.
fn history(mut events: Vec<EventMeta>, end: i64, mut time: i64, rng: &mut Rng) -> Vec<EventMeta> {
    let number = |event: &EventMeta| event.sequence.unwrap();
    for sequence in events.last().map_or(0, number) + 1..=end {
        let latest = BTreeMap::from_iter(events.iter().map(|event| (&*event.topic, event)));
        let (id, topics) = (
            Uuid::from_u128(rng.u128(..)),
            ["aA", "b", "c"][rng.usize(..3)],
        );
        let twin = |(version, topic): (u32, char)| Twin {
            topic: topic.into(),
            event_type: "T".into(),
            event_version: version,
            row_id: id,
        };
        let mut event = EventMeta {
            event_id: id.to_string(),
            sequence: Some(sequence),
            previous: Some(
                latest
                    .iter()
                    .map(|(topic, event)| ((*topic).into(), number(event)))
                    .collect(),
            ),
            twins: Twins(
                (1..)
                    .zip(topics.chars())
                    .map(twin)
                    .filter(|_| topics.len() > 1)
                    .collect(),
            ),
            ..EventMeta::default()
        };
        event.lineage.digests = latest
            .values()
            .map(|event| (number(event), digest_of(&event.event_id).unwrap()))
            .collect();
        time += i64::from(rng.u8(..4) == 0);
        event.lineage.written_ms = Some(time);
        events.extend(topics.chars().map(|topic| EventMeta {
            topic: topic.into(),
            ..event.clone()
        }));
    }
    events
}

/// Each topic in its order, and the topics in any.
fn deliver(world: &mut World, events: &[EventMeta], rng: &mut Rng) {
    let on =
        |topic: &String| VecDeque::from_iter(events.iter().filter(|event| event.topic == *topic));
    let mut topics = Vec::from_iter(world.rules.topics.iter().map(on));
    while topics.iter().any(|topic| !topic.is_empty()) {
        let index = rng.usize(..topics.len());
        let count = rng.usize(1..8).min(topics[index].len());
        world.arrive(topics[index].drain(..count));
    }
}

#[test]
fn the_new_history_waits_for_an_operator_and_is_then_applied_once_and_in_order() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let topics = ["aAbc", "ac", "Ac", "b"][rng.usize(..4)];
        let mut world = World::new(topics, true);
        (world.page, world.budget) = (rng.usize(1..6), rng.usize(1..10));
        world.rules.handled = vec![
            info("a", "T", &[], 1, "t", true),
            info("A", "T", &[], 2, "t", true),
        ];
        world
            .rules
            .handled
            .retain(|info| topics.contains(info.topic().as_str()));
        // The highest version that it takes.
        let is_due = |event: &&EventMeta| {
            topics.contains(&event.topic) && (event.topic != "a" || !topics.contains('A'))
        };
        let due = |events: &[EventMeta]| {
            Vec::from_iter(
                events
                    .iter()
                    .filter(is_due)
                    .map(|event| (event.event_id.clone(), event.topic.clone())),
            )
        };
        let applied = |world: &World| {
            Vec::from_iter(
                world
                    .applied
                    .iter()
                    .cloned()
                    .zip(world.applied_topics.iter().cloned()),
            )
        };

        let (mut events, mut sent) = (history(Vec::new(), rng.i64(2..40), 0, &mut rng), Vec::new());
        sent.extend(events.clone());
        deliver(&mut world, &events, &mut rng);
        // A second failover may go back behind the first, and then each event is doubted by itself.
        for (time, retries) in [(1000, 1), (2000, 40)] {
            let last = rng.i64(1..=events.last().unwrap().sequence.unwrap());
            let kept = events.partition_point(|event| event.sequence <= Some(last));
            let has_handled_lost = !due(&events.split_off(kept)).is_empty();
            events = history(events, last + rng.i64(1..40), time, &mut rng);
            deliver(&mut world, &events[kept..], &mut rng);
            if has_handled_lost {
                assert_eq!(applied(&world), due(&sent), "seed {seed}");
            }
            for _ in 0..retries {
                if world.held.is_empty() {
                    break;
                }
                let late = world
                    .held
                    .iter_mut()
                    .filter(|entry| entry.status.state == State::Late);
                late.for_each(|entry| entry.reset_attempts());
                world.schedule();
            }
            sent.extend_from_slice(&events[kept..]);
            // The operator's word also holds for what is written afterwards.
            if retries == 1 && !due(&events[kept..]).is_empty() {
                let (count, end) = (
                    events.len(),
                    events.last().unwrap().sequence.unwrap() + rng.i64(0..20),
                );
                events = history(events, end, time + 500, &mut rng);
                deliver(&mut world, &events[count..], &mut rng);
                sent.extend_from_slice(&events[count..]);
            }
            assert_eq!(world.states(), [], "seed {seed}");
            assert_eq!(applied(&world), due(&sent), "seed {seed}");
        }
        // As after the consumer has lost its offsets.
        deliver(&mut world, &sent, &mut rng);
        assert_eq!(applied(&world), due(&sent), "seed {seed}");
        // It changes to the other version, whose topic still has the twins of every history.
        if topics.len() == 2 {
            let (topic, version) = if topics == "ac" { ("A", 2) } else { ("a", 1) };
            world.subscribe(&format!("{topic}c"));
            world.rules.handled = vec![info(topic, "T", &[], version, "t", true)];
            deliver(&mut world, &sent, &mut rng);
        }
        assert_eq!(world.states(), [], "seed {seed}");
        assert_eq!(applied(&world), due(&sent), "seed {seed}");
    }
}

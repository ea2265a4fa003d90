//! A producer has lost its last events, and uses their numbers again.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::inbox::config::Rules;
use crate::inbox::entry::EventMeta;
use crate::inbox::ordering::cursor::{Cursor, SequenceCheck};

/// Adds events up to sequence 60, written from `time` on.
fn history(mut events: Vec<EventMeta>, time: i64, rng: &mut Rng) -> Vec<EventMeta> {
    for sequence in events.len() as i64 + 1..=60 {
        let previous = events
            .iter()
            .map(|event| (event.topic.as_str().into(), event.sequence.unwrap()));
        let mut event = EventMeta {
            topic: ["a", "b", "c"][rng.usize(..3)].to_owned(),
            event_id: format!("{time}-{sequence}"),
            sequence: Some(sequence),
            previous: Some(BTreeMap::from_iter(previous)),
            ..EventMeta::default()
        };
        event.lineage.written_ms = Some(time + sequence);
        events.push(event);
    }
    events
}

#[test]
fn none_of_the_new_events_is_a_repeat_in_whatever_order_the_topics_are_read() {
    for seed in 0..300 {
        let (mut rng, rules, mut cursor) =
            (Rng::with_seed(seed), Rules::default(), Cursor::default());
        let (lost, kept) = (history(Vec::new(), 0, &mut rng), rng.usize(1..59));
        let check = |cursor: &Cursor, event: &EventMeta| {
            cursor.check_sequence(event, event.sequence.unwrap(), &rules)
        };
        lost.iter()
            .for_each(|event| cursor.pass(event, event.sequence.unwrap(), &rules));
        assert!(
            lost.iter()
                .all(|event| check(&cursor, event) == SequenceCheck::Repeat)
        );

        let mut new = history(lost[..kept].to_vec(), 1000, &mut rng).split_off(kept);
        rng.shuffle(&mut new);
        for event in &new {
            assert_ne!(
                check(&cursor, event),
                SequenceCheck::Repeat,
                "seed {seed}: {}",
                event.event_id
            );
            if check(&cursor, event) == SequenceCheck::Missed {
                cursor.pass(event, event.sequence.unwrap(), &rules);
            }
        }
    }
}

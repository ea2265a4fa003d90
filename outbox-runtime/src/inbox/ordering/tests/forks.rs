//! A producer has lost its last events, and uses their numbers again.

use std::collections::BTreeMap;

use fastrand::Rng;
use uuid::Uuid;

use crate::inbox::config::Rules;
use crate::inbox::entry::EventMeta;
use crate::inbox::ordering::cursor::{Cursor, SequenceCheck};
use crate::wire::lineage::digest_of;

const TOPICS: [&str; 3] = ["a", "b", "c"];

/// Adds events up to sequence `end`, written from `time` on. Those of one transaction share a time.
fn history(mut events: Vec<EventMeta>, end: i64, mut time: i64, rng: &mut Rng) -> Vec<EventMeta> {
    for sequence in events.len() as i64 + 1..=end {
        let latest = BTreeMap::from_iter(events.iter().map(|event| (&*event.topic, event)));
        let number = |event: &EventMeta| event.sequence.unwrap();
        let previous = latest
            .iter()
            .map(|(topic, event)| ((*topic).into(), number(event)));
        let mut event = EventMeta {
            topic: TOPICS[rng.usize(..3)].to_owned(),
            event_id: Uuid::from_u128(rng.u128(..)).to_string(),
            sequence: Some(sequence),
            previous: Some(previous.collect()),
            ..EventMeta::default()
        };
        event.lineage.digests = latest
            .values()
            .map(|event| (number(event), digest_of(&event.event_id).unwrap()))
            .collect();
        time += i64::from(rng.u8(..4) == 0);
        event.lineage.written_ms = Some(time);
        events.push(event);
    }
    events
}

#[test]
fn none_of_the_new_events_is_a_repeat_in_whatever_order_they_are_read_and_retried() {
    let rules = Rules {
        topics: TOPICS.map(Into::into).into(),
        ..Rules::default()
    };
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let check = |cursor: &Cursor, event: &EventMeta| {
            cursor.check_sequence(event, event.sequence.unwrap(), &rules)
        };
        let (end, mut cursor) = (rng.i64(2..40), Cursor::default());
        let lost = history(Vec::new(), end, 0, &mut rng);
        for event in &lost {
            cursor.pass(event, event.sequence.unwrap(), &rules);
        }

        let kept = rng.usize(1..lost.len());
        let mut new = history(lost[..kept].to_vec(), 45, 1000, &mut rng).split_off(kept);
        rng.shuffle(&mut new);
        let mut passed = lost;
        while !new.is_empty() {
            let is_repeat = |event| check(&cursor, event) == SequenceCheck::Repeat;
            assert_eq!(
                new.iter().find(|event| is_repeat(event)),
                None,
                "{seed}: {cursor:?}"
            );
            let next = |event| check(&cursor, event) != SequenceCheck::Gap;
            let event = new.remove(new.iter().position(next).unwrap());
            cursor.pass(&event, event.sequence.unwrap(), &rules);
            assert_eq!(check(&cursor, &event), SequenceCheck::Repeat, "{seed}");
            passed.push(event);
        }
        // A copy may be doubted, but is never applied again unasked.
        for event in &passed {
            let found = check(&cursor, event);
            assert!(!matches!(found, SequenceCheck::Next | SequenceCheck::Gap));
        }
    }
}

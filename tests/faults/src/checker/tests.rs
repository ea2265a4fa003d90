//! Each fault, planted, is counted as itself and breaks the run.

use super::Source::{Handler, Topic};
use super::*;
use crate::report::Report;

const CLEAN: [usize; 4] = [0, 0, 0, 0];
const LOST: [usize; 4] = [1, 0, 0, 0];
const PHANTOM: [usize; 4] = [0, 1, 0, 0];
const REORDERED: [usize; 4] = [0, 0, 1, 0];
const TWICE_APPLIED: [usize; 4] = [0, 0, 0, 1];

/// `a3` is the third event of aggregate `a`.
const COMMITTED: [(&str, &str); 5] = [
    ("a1", "placed"),
    ("a2", "paid"),
    ("a3", "placed"),
    ("b1", "placed"),
    ("b2", "paid"),
];
const BOTH: &[&str] = &["placed", "paid"];
const PLACED: &[&str] = &["placed"];

fn id(name: &str) -> Uuid {
    Uuid::from_u128(u128::from_str_radix(name, 16).unwrap())
}

fn seen(names: &str) -> Vec<Sighting> {
    let sighting = |name: &str| Sighting {
        id: id(name),
        aggregate: name[..1].into(),
        partition: 0,
    };
    names.split_whitespace().map(sighting).collect()
}

#[track_caller]
fn expect(source: Source, topics: &[&'static str], sightings: Vec<Sighting>, counts: [usize; 4]) {
    expect_holding(source, topics, sightings, "", counts);
}

#[track_caller]
fn expect_holding(
    source: Source,
    topics: &[&'static str],
    sightings: Vec<Sighting>,
    held: &str,
    counts: [usize; 4],
) {
    let committed = COMMITTED.map(|(name, topic)| Committed {
        id: id(name),
        aggregate: name[..1].into(),
        topic: topic.into(),
        n: name[1..].parse().unwrap(),
        may_be_held: name == "b1",
        producer: 0,
    });
    let observers = vec![Observer {
        name: "planted",
        source,
        topics: topics.to_vec(),
        sightings,
        held: held.split_whitespace().map(id).collect(),
    }];
    let tallies = check(&Evidence {
        committed: committed.into(),
        observers,
    });
    assert_eq!(tallies[0].violations(), counts, "{tallies:?}");
    let report = Report {
        tallies,
        ..Report::default()
    };
    assert_eq!(report.all_held(), counts == CLEAN, "{report}");
}

#[test]
fn aggregates_may_interleave_and_a_topic_may_repeat_itself() {
    expect(Handler, BOTH, seen("b1 a1 a2 b2 a3"), CLEAN);
    expect(Handler, PLACED, seen("a1 a3 b1"), CLEAN);
    expect(Topic, PLACED, seen("a1 a3 a1 b1 a3"), CLEAN);
}

#[test]
fn a_lost_event_is_caught() {
    expect(Topic, PLACED, seen("a3 b1"), LOST);
    expect(Handler, BOTH, seen("a1 a3 b1 b2"), LOST);
    expect(Handler, BOTH, seen("a1 a2 a3 b1"), LOST);
    expect(Handler, BOTH, seen(""), [5, 0, 0, 0]);
}

#[test]
fn a_phantom_is_caught() {
    expect(Topic, PLACED, seen("a1 a3 a4 b1"), PHANTOM);
    expect(Handler, BOTH, seen("a1 a2 a3 b1 b2 c1"), PHANTOM);
}

#[test]
fn an_event_on_the_wrong_topic_or_key_is_a_phantom() {
    expect(Topic, PLACED, seen("a1 a2 a3 b1"), PHANTOM);
    let mut sightings = seen("a1 a3 b1 b1");
    sightings[3].aggregate = "a".into();
    expect(Topic, PLACED, sightings, PHANTOM);
}

#[test]
fn a_reordering_is_caught() {
    expect(Topic, PLACED, seen("a3 a1 a3 b1"), REORDERED);
    expect(Handler, BOTH, seen("a2 a1 a3 b1 b2"), REORDERED);
    expect(Handler, BOTH, seen("a1 a3 a2 b1 b2"), REORDERED);
}

#[test]
fn a_key_in_two_partitions_has_no_order() {
    let mut sightings = seen("a1 a3 b1");
    sightings[1].partition = 1;
    expect(Topic, PLACED, sightings, REORDERED);
}

#[test]
fn a_second_effect_is_caught() {
    expect(Handler, BOTH, seen("a1 a2 a3 b1 b2 a1"), TWICE_APPLIED);
}

#[test]
fn a_loss_and_a_second_effect_do_not_cancel_out() {
    expect(Handler, BOTH, seen("a1 a1 a3 b1 b2"), [1, 0, 0, 1]);
}

#[test]
fn only_a_doubtful_event_may_be_held_and_it_must_not_be_dropped() {
    expect_holding(Handler, PLACED, seen("a1 a3"), "b1", CLEAN);
    expect_holding(Handler, PLACED, seen("a1 a3"), "", LOST);
    expect_holding(Handler, PLACED, seen("a1 b1"), "a3", LOST);
}

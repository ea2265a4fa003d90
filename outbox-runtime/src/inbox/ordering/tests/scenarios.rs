//! Each rule on its own.

use std::time::Duration;

use chrono::TimeDelta;

use super::world::{World, history};
use crate::inbox::config::Retry;
use crate::inbox::entry::State::{Dead, Early, Late, Parked, Retrying, Skipped, Stalled};
use crate::inbox::entry::{EventMeta, SkipReason, State};
use crate::inbox::handler::error::FailureKind;
use crate::time::Time;

fn counted(sequence: i64) -> EventMeta {
    EventMeta {
        sequence: Some(sequence),
        ..unsequenced(&sequence.to_string())
    }
}

fn unsequenced(id: &str) -> EventMeta {
    EventMeta {
        topic: "a".to_owned(),
        event_id: id.to_owned(),
        ..EventMeta::default()
    }
}

#[test]
fn a_gap_is_reported_after_the_window_and_still_heals() {
    let (mut world, events) = (World::new("ab", true), history("abb"));
    world.arrive(&events[1..]);
    world.wait(299);
    assert_eq!(world.states(), [("b2", Parked), ("b3", Parked)]);
    world.wait(1);
    assert_eq!(world.states(), [("b2", Stalled), ("b3", Parked)]);
    let reason = world.entry("b2").status.reason.clone().unwrap();
    assert_eq!(
        reason,
        "waits for sequence 1 on a, with nothing handled yet"
    );
    world.arrive(&events[..1]);
    assert_eq!(world.applied, ["a1", "b2", "b3"]);
}

#[test]
fn a_gap_is_skipped_only_once_the_group_has_caught_up_and_its_event_is_then_late() {
    let (mut world, events) = (World::new("a", true), history("aaa"));
    world.rules.skip_gaps = true;
    world.caught_up = Some(world.now);
    world.arrive([&events[0], &events[2]]);
    world.wait(3600);
    assert_eq!(world.states(), [("a3", Stalled)]);
    world.caught_up = Some(world.now);
    world.wait(300);
    assert_eq!(world.applied, ["a1", "a3"]);
    assert_eq!(world.skips[0].detail, "sequence 2 on a, after sequence 1");

    world.arrive(&events);
    assert_eq!((world.states(), world.repeats), (vec![("a2", Late)], 2));
    world.entry("a2").reset_attempts();
    world.schedule();
    world.arrive(&events);
    assert_eq!(world.applied, ["a1", "a3", "a2"]);
    assert_eq!(world.states(), []);
}

#[test]
fn skipping_a_stalled_event_neither_skips_its_gap_nor_hides_the_stall() {
    let (mut world, events) = (World::new("a", true), history("aaa"));
    world.arrive(&events[1..]);
    world.entry("a2").status.state = Skipped;
    world.wait(300);
    assert_eq!(world.states(), [("a2", Skipped), ("a3", Stalled)]);
    world.arrive(&events);
    assert_eq!(world.applied, ["a1", "a3"]);
    assert_eq!(world.states(), []);
}

#[test]
fn joining_skips_each_gap_in_old_history_lowest_first_and_none_in_new() {
    let (mut world, mut events) = (World::new("abcde", true), history("abcbdbeb"));
    world.rules.join_wait = Some(Duration::from_secs(5));
    world.joined = Some(world.now);
    events[5].occurred_ms = Some(world.now.timestamp_millis() + 1);
    world.arrive([&events[7], &events[5], &events[3], &events[1]]);
    world.wait(5);
    assert!(world.applied.is_empty());
    world.caught_up = Some(world.now);
    world.wait(1);
    assert_eq!(world.applied, ["b2", "b4", "b6"]);
    assert_eq!(world.states(), [("b8", Parked)]);
    assert!(
        world
            .skips
            .iter()
            .map(|skip| skip.by)
            .eq([SkipReason::Join; 3])
    );
}

#[test]
fn numbers_used_again_after_a_restore_hold_their_aggregate_even_with_one_time_for_all() {
    let (mut world, old) = (World::new("a", true), history("aaa"));
    let again = |meta: &EventMeta| EventMeta {
        event_id: format!("new-{}", meta.event_id),
        occurred_ms: Some(99),
        ..meta.clone()
    };
    let new: Vec<EventMeta> = old.iter().map(again).collect();
    world.arrive(&old);
    new.iter().for_each(|event| world.arrive([event]));
    assert_eq!(
        world.states(),
        [("new-a1", Late), ("new-a2", Parked), ("new-a3", Parked)]
    );
    world.entry("new-a1").reset_attempts();
    world.schedule();
    world.arrive(old.iter().chain(&new));
    assert_eq!(world.applied, ["a1", "a2", "a3", "new-a1"]);
    assert_eq!(world.states(), [("new-a2", Late), ("new-a3", Parked)]);
}

#[test]
fn a_counter_that_jumps_ahead_leaves_no_gap() {
    let (mut world, mut events) = (World::new("a", true), history("aa"));
    events[1].sequence = Some(1_000_000);
    world.arrive(&events);
    assert_eq!(world.applied, ["a1", "a2"]);
}

#[test]
fn a_count_from_zero_is_waited_for_if_declared_and_late_if_not() {
    let mut declared = World::new("a", true);
    declared.rules.from_zero.insert("a".to_owned());
    let mut undeclared = World::new("a", true);
    for world in [&mut declared, &mut undeclared] {
        world.arrive([&counted(1)]);
        world.arrive([&counted(0)]);
    }
    assert_eq!(declared.applied, ["0", "1"]);
    assert_eq!(undeclared.states(), [("0", Late)]);
}

#[test]
fn an_instance_without_a_topic_leaves_its_events_to_one_with_it_and_then_reports_them() {
    let (mut world, events) = (World::new("ab", true), history("ababa"));
    world.arrive([&events[1], &events[3]]);
    world.subscribe("a");
    world.arrive([&events[0], &events[2]]);
    assert_eq!(world.applied, ["a1"]);
    world.subscribe("ab");
    world
        .failures
        .insert("b4".to_owned(), [FailureKind::Transient].into());
    world.wait(0);
    assert_eq!(world.applied, ["a1", "b2", "a3"]);

    world.subscribe("a");
    world.arrive([&events[4]]);
    [2, 300].into_iter().for_each(|seconds| world.wait(seconds));
    assert_eq!(world.applied, ["a1", "b2", "a3", "a5"]);
    assert_eq!(world.states(), [("b4", Late)]);
}

#[test]
fn retries_come_after_1_2_4_8_and_16_seconds_and_then_the_event_is_dead() {
    let (mut world, events) = (World::new("a", true), history("aa"));
    world.rules.retry = Retry::default().jitter(false);
    world.fail("a1", &[FailureKind::Transient; 6]);
    world.arrive(&events);
    for seconds in [1, 2, 4, 8, 16] {
        assert_eq!(world.states(), [("a1", Retrying), ("a2", Parked)]);
        assert_eq!(world.wake, Some(world.now + TimeDelta::seconds(seconds)));
        world.wait(seconds);
    }
    assert_eq!(
        (world.states(), world.wake),
        (vec![("a1", Dead), ("a2", Parked)], None)
    );
    world.rules.go_on_after_dead = true;
    world.schedule();
    assert_eq!(world.applied, ["a2"]);
    assert_eq!(world.states(), [("a1", Dead)]);
}

#[test]
fn jitter_spreads_delays_and_keeps_under_the_cap() {
    let delays = |failures| {
        (0..50).map(move |seed| Retry::default().times(99).delay(failures, seed).unwrap())
    };
    assert!(delays(1).all(|delay| (1.0..=2.0).contains(&delay.as_secs_f64())));
    assert!(delays(1).min() < delays(1).max());
    assert_eq!(
        delays(5).chain(delays(99)).max(),
        Some(Duration::from_secs(30))
    );
}

#[test]
fn a_handler_can_name_any_delay() {
    let mut world = World::new("a", true);
    world.fail(
        "a1",
        &[
            FailureKind::After(Duration::from_secs(90)),
            FailureKind::After(Duration::MAX),
        ],
    );
    world.arrive(&history("a"));
    assert_eq!(world.wake, Some(world.now + TimeDelta::seconds(90)));
    world.wait(90);
    assert!(
        world.wake > Some(world.now + TimeDelta::days(999)) && world.wake < Some(Time::MAX_UTC)
    );
}

#[test]
fn an_early_event_is_tried_after_each_that_passes_it_without_using_up_attempts() {
    let mut world = World::new("a", false);
    world.fail("early", &[FailureKind::TooEarly; 10]);
    world.arrive([&unsequenced("early")]);
    for number in 0..9 {
        world.arrive([&unsequenced(&number.to_string())]);
    }
    assert_eq!(world.states(), [("early", Early)]);
    assert_eq!(world.entry("early").status.attempts, 1);
    world.arrive([&unsequenced("needed"), &unsequenced("last")]);
    assert_eq!(world.applied[9..], ["needed", "early", "last"]);
    assert_eq!(world.cursor, None);
}

#[test]
fn an_event_that_stays_early_dies_without_blocking_its_key() {
    let mut world = World::new("a", false);
    world.fail("early", &[FailureKind::TooEarly; 6]);
    world.arrive([&unsequenced("early")]);
    (0..5).for_each(|_| world.wait(30));
    world.arrive([&unsequenced("needed")]);
    assert_eq!(world.states(), [("early", Dead)]);
    assert_eq!(world.applied, ["needed"]);
}

#[test]
fn a_cursor_does_not_grow_with_history() {
    let mut world = World::new("ab", true);
    world.arrive(
        history(&"abc".repeat(300))
            .iter()
            .filter(|event| event.topic != "c"),
    );
    assert_eq!(world.applied.len(), 600);
    assert!(world.cursor.unwrap().len() < 300);
}

#[test]
fn events_that_are_skipped_behind_a_gap_are_not_read_for_each_arrival() {
    let (mut world, events) = (World::new("a", true), history(&"a".repeat(505)));
    world.arrive(&events[1..500]);
    world
        .held
        .iter_mut()
        .for_each(|entry| entry.status.state = State::Skipped);
    world.loaded = 0;
    events[500..].iter().for_each(|event| world.arrive([event]));
    world.wait(301);
    assert_eq!(world.entry("a501").status.state, State::Stalled);
    assert!(world.loaded < 20, "{} were read", world.loaded);

    world.entry("a501").status.gap_skip = Some(SkipReason::Operator);
    world.schedule();
    assert_eq!(world.applied, ["a501", "a502", "a503", "a504", "a505"]);
    assert_eq!(world.states(), []);
}

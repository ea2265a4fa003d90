//! Which fault strikes when. The seed decides; the machine decides what each one interrupts.

use std::iter::repeat_with;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use futures_util::{TryStreamExt, stream};

use crate::roles::TAKEOVER;
use crate::world::World;

const FAULTS_AT_ONCE: usize = 3;

#[derive(Clone, Copy)]
pub struct Goal {
    pub events: u64,
    pub faults: u64,
    /// Events a second, when nothing is in the writers' way.
    pub pace: u32,
    pub longest_gap: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Writer,
    Relay,
    Consumer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kill(Part),
    Freeze(Part),
    CrashPostgres,
    KillLeader,
    CutPostgres,
    CutKafka,
}

const KINDS: [Kind; 10] = [
    Kind::Kill(Part::Writer),
    Kind::Kill(Part::Relay),
    Kind::Kill(Part::Consumer),
    Kind::Freeze(Part::Writer),
    Kind::Freeze(Part::Relay),
    Kind::Freeze(Part::Consumer),
    Kind::CrashPostgres,
    Kind::KillLeader,
    Kind::CutPostgres,
    Kind::CutKafka,
];

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// Picks the process or the partition.
    pub victim: usize,
    pub lasts: Duration,
    gap: Duration,
}

/// Rounds of every kind in shuffled order, so that a short run misses none.
fn faults(seed: u64, longest_gap: Duration) -> impl Iterator<Item = Fault> {
    let mut random = Rng::with_seed(seed);
    let round = move || {
        let mut kinds = KINDS;
        random.shuffle(&mut kinds);
        kinds.map(|kind| {
            // A freeze tells most when the process thaws to find its place taken.
            let least = if matches!(kind, Kind::Freeze(_)) {
                1.0
            } else {
                0.1
            };
            Fault {
                kind,
                victim: random.u16(..).into(),
                lasts: TAKEOVER.mul_f64(least + 1.5 * random.f64()),
                gap: longest_gap.mul_f64(random.f64()),
            }
        })
    };
    repeat_with(round).flatten()
}

/// Strikes until the goal is reached, and lets the last fault end. Gives their number.
pub async fn carry_out(world: &World, seed: u64, goal: Goal) -> Result<u64> {
    let start = Instant::now();
    let limit = Duration::from_secs(120 + 20 * goal.events / u64::from(goal.pace));
    let mut struck = 0;
    let state = (faults(seed, goal.longest_gap), &mut struck);
    let due = stream::try_unfold(state, async |(mut faults, struck)| {
        if *struck >= goal.faults {
            // The database may be down just now.
            if world
                .committed()
                .await
                .is_ok_and(|events| events >= goal.events)
            {
                return Ok(None);
            }
            ensure!(
                start.elapsed() < limit,
                "the writers are stuck or too slow; see their logs"
            );
        }
        let fault = faults.next().expect("the plan has no end");
        tokio::time::sleep(fault.gap).await;
        *struck += 1;
        Ok(Some((fault, (faults, struck))))
    });
    due.try_for_each_concurrent(FAULTS_AT_ONCE, async |fault| world.strike(&fault).await)
        .await?;
    Ok(struck)
}

#[test]
fn a_seed_gives_one_plan_whose_first_round_has_every_kind() {
    let plan = |seed| faults(seed, TAKEOVER).take(KINDS.len()).collect::<Vec<_>>();
    assert_eq!(plan(7), plan(7));
    assert_ne!(plan(7), plan(8));
    assert!(
        KINDS
            .iter()
            .all(|kind| plan(7).iter().any(|fault| fault.kind == *kind))
    );
}

//! Which fault strikes when. The seed decides; the machine decides what each one interrupts.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter::repeat_with;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use futures_util::{TryStreamExt, stream};
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::engine::Engine;
use crate::faults::Fault;
use crate::kind::{Claim, Kind};
use crate::progress::Broken;
use crate::world::World;

pub struct Goal {
    pub kinds: Vec<Kind>,
    pub events: u64,
    pub faults: u64,
    /// Events a second, when nothing is in the writers' way.
    pub pace: u32,
    pub tempo: Tempo,
}

pub struct Tempo {
    longest_gap: Duration,
    /// A fault lasts up to this much longer than the shortest of its kind.
    spread: Duration,
    /// Those that wait for their turn count too.
    faults_at_once: usize,
    /// Whether faults that can share their time are put next to each other.
    is_packed: bool,
}

impl Tempo {
    pub const LOOSE: Self = Self {
        longest_gap: Duration::from_secs(4),
        spread: Duration::from_secs(3),
        faults_at_once: 8,
        is_packed: false,
    };
    pub const TIGHT: Self = Self {
        longest_gap: Duration::from_millis(500),
        spread: Duration::from_millis(500),
        faults_at_once: 32,
        is_packed: true,
    };
}

#[derive(Default)]
pub struct Outcome {
    /// How long each fault took, with the recovery where it waits for one.
    pub struck: BTreeMap<Kind, Vec<Duration>>,
    pub broken: Vec<String>,
}

/// Rounds of every kind in shuffled order, so that a short run misses none. Each fault comes with
/// the pause before it.
fn faults(seed: u64, goal: &Goal) -> impl Iterator<Item = (Duration, Fault)> {
    let mut random = Rng::with_seed(seed);
    let round = move || {
        let mut kinds = goal.kinds.clone();
        random.shuffle(&mut kinds);
        if goal.tempo.is_packed {
            kinds.sort_by_key(|kind| kind.stage());
        }
        let planned = kinds.into_iter().map(|kind| {
            let fault = Fault {
                kind,
                victim: random.u16(..).into(),
                lasts: kind.shortest() + goal.tempo.spread.mul_f64(random.f64()),
            };
            (goal.tempo.longest_gap.mul_f64(random.f64()), fault)
        });
        planned.collect::<Vec<_>>()
    };
    repeat_with(round).flatten()
}

/// Strikes until the goal is reached or a promise is broken, and lets the last fault end.
pub async fn carry_out(world: &World<impl Engine>, seed: u64, goal: &Goal) -> Result<Outcome> {
    let start = Instant::now();
    let limit =
        Duration::from_secs(120 + 20 * goal.faults + 20 * goal.events / u64::from(goal.pace));
    let outcome = RefCell::new(Outcome::default());
    let is_broken = || !outcome.borrow().broken.is_empty();
    // The database may be down just now.
    let is_spare = async |earlier: u64| {
        earlier >= goal.faults
            && world
                .committed()
                .await
                .is_ok_and(|events| events >= goal.events)
    };
    let due = stream::try_unfold((0..).zip(faults(seed, goal)), async |mut faults| {
        let (earlier, (gap, fault)) = faults.next().expect("the plan has no end");
        if is_broken() || is_spare(earlier).await {
            return Ok(None);
        }
        ensure!(
            earlier < goal.faults || start.elapsed() < limit,
            "the writers are stuck or too slow; see their logs"
        );
        tokio::time::sleep(gap).await;
        Ok(Some(((earlier, fault), faults)))
    });

    let sides = [RwLock::new(()), RwLock::new(())];
    let strike = async |(earlier, fault): (u64, Fault)| {
        let [producer, consumers] = fault.kind.claims();
        let _producer = hold(&sides[0], producer).await;
        let _consumers = hold(&sides[1], consumers).await;
        // The goal may have been reached while it waited for its turn.
        if is_broken() || is_spare(earlier).await {
            return Ok(());
        }
        let (kind, began) = (fault.kind, start.elapsed());
        eprintln!("{began:7.1?}  {kind} begins");
        let ended = fault.strike(world).await;
        eprintln!("{:7.1?}  {kind} ends", start.elapsed());
        let mut outcome = outcome.borrow_mut();
        outcome
            .struck
            .entry(kind)
            .or_default()
            .push(start.elapsed() - began);
        if let Err(error) = ended {
            let Broken(promise) = error.downcast().map_err(|error| error.context(kind))?;
            outcome
                .broken
                .push(format!("{kind} at {began:.1?}: {promise}"));
        }
        Ok(())
    };
    due.try_for_each_concurrent(goal.tempo.faults_at_once, strike)
        .await?;
    Ok(outcome.into_inner())
}

async fn hold(
    side: &RwLock<()>,
    claim: Claim,
) -> (
    Option<RwLockReadGuard<'_, ()>>,
    Option<RwLockWriteGuard<'_, ()>>,
) {
    match claim {
        Claim::None => (None, None),
        Claim::Shared => (Some(side.read().await), None),
        Claim::Exclusive => (None, Some(side.write().await)),
    }
}

#[test]
fn a_seed_gives_one_plan_whose_rounds_each_have_every_kind() {
    let kinds = <Kind as clap::ValueEnum>::value_variants();
    let goal = Goal {
        kinds: kinds.to_vec(),
        events: 0,
        faults: 0,
        pace: 1,
        tempo: Tempo::LOOSE,
    };
    let plan = |seed| {
        faults(seed, &goal)
            .take(5 * kinds.len())
            .collect::<Vec<_>>()
    };
    assert_eq!(plan(7), plan(7));
    assert_ne!(plan(7), plan(8));
    for round in plan(7).chunks(kinds.len()) {
        let mut round: Vec<_> = round.iter().map(|(_, fault)| fault.kind).collect();
        round.sort();
        assert_eq!(round, kinds);
    }
}

//! Finds a value that satisfies a formula, or proves that there is none.
//!
//! A change is compatible when "the writer's schema and not the reader's" has no value. Soundness
//! rests on one rule: [`Outcome::Empty`] is returned only with a proof. Any shortcut may drop a
//! constraint, which can turn `Empty` into `Unknown` but never the reverse.

mod arrays;
mod facts;
mod numbers;
mod objects;
mod product;
mod project;
mod search;
mod strings;

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::limits::{EXAMPLE_NESTING, EXAMPLE_SIZE, SEARCH_DEPTH};
use super::logic::{Formula, Formulas, Kind, Name, Term, Truth};
use facts::Facts;
pub(super) use project::Step;

#[derive(Debug, Clone)]
pub(crate) enum Outcome {
    Empty,
    Found(Rc<Value>),
    /// With the reason, worded to follow a colon.
    Unknown(Name),
}

impl Outcome {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    fn found(value: impl Into<Value>) -> Self {
        Self::Found(Rc::new(value.into()))
    }

    fn unknown(reason: &str) -> Self {
        Self::Unknown(reason.into())
    }

    fn too_large() -> Self {
        Self::unknown("an example would be too large")
    }

    fn out_of_steps() -> Self {
        Self::unknown("the limit on work was reached; split the schema or simplify its unions")
    }

    /// The value, or else this outcome to hand on.
    fn value(self) -> Result<Rc<Value>, Self> {
        match self {
            Self::Found(value) => Ok(value),
            other => Err(other),
        }
    }
}

/// The first value among alternatives. They are empty only if every one is.
fn first_found(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let mut result = Outcome::Empty;
    for outcome in outcomes {
        match outcome {
            Outcome::Found(_) => return outcome,
            Outcome::Unknown(_) if result.is_empty() => result = outcome,
            _ => {}
        }
    }
    result
}

enum Goal {
    /// Being solved further up. `assumed` tells whether anything has relied on its being empty.
    Open {
        assumed: bool,
    },
    Settled(Outcome),
}

pub(crate) struct Solver {
    pub formulas: Formulas,
    goals: HashMap<Formula, Goal>,
    /// The goals settled as empty, in order, so that those resting on a wrong guess can be undone.
    empty_goals: Vec<Formula>,
    depth: usize,
}

impl Solver {
    pub fn new(formulas: Formulas) -> Self {
        Self {
            formulas,
            goals: HashMap::new(),
            empty_goals: Vec::new(),
            depth: 0,
        }
    }

    /// Looks for a value that satisfies all of `parts`.
    ///
    /// A goal met again inside itself is taken to be empty. That is right because the solver calls
    /// itself only for the insides of a value, and the smallest solution contains no other.
    pub fn solve(&mut self, parts: impl IntoIterator<Item = Formula>) -> Outcome {
        let parts: Vec<_> = parts
            .into_iter()
            .map(|part| self.formulas.follow(part))
            .collect();
        let goal = self.formulas.all(parts);
        // The formulas may have been left unfinished for want of steps, so nothing is proven now.
        if !self.formulas.spend(1) {
            return Outcome::out_of_steps();
        }
        match self.goals.get_mut(&goal) {
            Some(Goal::Settled(outcome)) => return outcome.clone(),
            Some(Goal::Open { assumed }) => {
                *assumed = true;
                return Outcome::Empty;
            }
            None => self.goals.insert(goal, Goal::Open { assumed: false }),
        };
        let settled_before = self.empty_goals.len();
        let outcome = self.solve_anew(goal);
        let open = self.goals.insert(goal, Goal::Settled(outcome.clone()));
        if outcome.is_empty() {
            self.empty_goals.push(goal);
        } else if matches!(open, Some(Goal::Open { assumed: true })) {
            for dependent in self.empty_goals.drain(settled_before..) {
                self.goals.remove(&dependent);
            }
        }
        outcome
    }

    fn solve_anew(&mut self, goal: Formula) -> Outcome {
        if self.formulas.conjuncts(goal) == [Formula::FALSE] {
            return Outcome::Empty;
        }
        if let Some(values) = self.formulas.listed_values(goal) {
            return self.choose(goal, values);
        }
        first_found(Kind::ALL.into_iter().map(|kind| {
            match (self.formulas.restrict(goal, kind), kind) {
                (Formula::FALSE, _) => Outcome::Empty,
                (goal, Kind::Null) => self.choose(goal, [Value::Null]),
                (goal, Kind::Boolean) => self.choose(goal, [true.into(), false.into()]),
                (goal, _) => self.search(Facts::new(kind), goal),
            }
        }))
    }

    /// Solves a goal that no value outside `values` can satisfy.
    fn choose(&self, goal: Formula, values: impl IntoIterator<Item = Value>) -> Outcome {
        first_found(
            values
                .into_iter()
                .map(|value| match self.formulas.holds(goal, &value) {
                    Truth::Yes => Outcome::found(value),
                    Truth::Maybe => self.doubt(goal),
                    Truth::No => Outcome::Empty,
                }),
        )
    }

    /// Why a value that was meant to satisfy `goal` cannot be shown to.
    fn doubt(&self, goal: Formula) -> Outcome {
        if !self.formulas.spend(1) {
            return Outcome::out_of_steps();
        }
        let parts = self.formulas.conjuncts(goal);
        let reason = parts
            .into_iter()
            .find_map(|part| match &*self.formulas.term(part) {
                Term::Opaque { reason, .. } if !part.is_positive() => Some(reason.clone()),
                _ => None,
            });
        Outcome::Unknown(
            reason.unwrap_or_else(|| "neither a proof nor an example was found".into()),
        )
    }

    /// Copies a value into a container whose size so far is `size`, unless that gets too large.
    fn nest(&self, value: &Value, size: &mut usize) -> Result<Value, Outcome> {
        let mut stack = vec![(value, 2)];
        while let Some((next, depth)) = stack.pop() {
            // Roughly the memory that it takes, in units of one scalar.
            let weight = if next.is_object() {
                16
            } else {
                1 + next.as_str().map_or(0, |text| text.len() / 16)
            };
            *size += weight;
            if !self.formulas.spend(2 * weight) {
                return Err(Outcome::out_of_steps());
            } else if *size > EXAMPLE_SIZE || depth > EXAMPLE_NESTING {
                return Err(Outcome::too_large());
            }
            let items = next.as_array().into_iter().flatten();
            let members = next
                .as_object()
                .into_iter()
                .flat_map(|members| members.values());
            stack.extend(items.chain(members).map(|inner| (inner, depth + 1)));
        }
        Ok(value.clone())
    }

    /// Runs `solve` one level further down, if the stack and the steps allow.
    fn deeper(&mut self, solve: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= SEARCH_DEPTH || !self.formulas.spend(10) {
            return Outcome::out_of_steps();
        }
        self.depth += 1;
        let outcome = solve(self);
        self.depth -= 1;
        outcome
    }
}

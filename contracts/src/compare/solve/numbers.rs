//! Finds a number within limits.

use std::collections::BTreeSet;

use num_rational::BigRational;

use super::facts::Facts;
use super::{Outcome, Solver, first_found};
use crate::compare::logic::number::{exact, to_json, whole};
use crate::compare::logic::{Kind, Limit, Term};

/// How many multiples to try on each side, besides one for each value that is ruled out by name.
const TRIES: usize = 64;

#[derive(Default)]
struct Numbers {
    low: Option<Limit>,
    high: Option<Limit>,
    /// The least common multiple of all that the number must be a multiple of.
    step: Option<BigRational>,
    denied_steps: Vec<BigRational>,
    denied: BTreeSet<BigRational>,
}

impl Numbers {
    fn add(&mut self, term: &Term, positive: bool) {
        let signed = |limit: &Limit| Limit {
            value: limit.value.clone(),
            inclusive: limit.inclusive == positive,
        };
        match (term, positive) {
            (Term::Minimum(limit), true) | (Term::Maximum(limit), false)
                if self.is_above_low(&limit.value) =>
            {
                self.low = Some(signed(limit));
            }
            (Term::Maximum(limit), true) | (Term::Minimum(limit), false)
                if self.is_below_high(&limit.value) =>
            {
                self.high = Some(signed(limit));
            }
            (Term::MultipleOf(step), true) => {
                let known = self.step.take().unwrap_or_else(|| step.clone());
                let factor = BigRational::from((&known / step).denom().clone());
                self.step = Some(known * factor);
            }
            (Term::MultipleOf(step), false) => self.denied_steps.push(step.clone()),
            (Term::Constants(values), false) => {
                self.denied.extend(
                    values
                        .iter()
                        .filter_map(|value| value.as_number())
                        .map(exact),
                );
            }
            _ => {}
        }
    }

    fn is_above_low(&self, n: &BigRational) -> bool {
        self.low
            .as_ref()
            .is_none_or(|low| *n > low.value || low.inclusive && *n == low.value)
    }

    fn is_below_high(&self, n: &BigRational) -> bool {
        self.high
            .as_ref()
            .is_none_or(|high| *n < high.value || high.inclusive && *n == high.value)
    }

    fn denies_multiples_of(&self, n: &BigRational) -> bool {
        self.denied_steps.iter().any(|step| (n / step).is_integer())
    }

    fn admits(&self, n: &BigRational) -> bool {
        self.is_above_low(n)
            && self.is_below_high(n)
            && self
                .step
                .as_ref()
                .is_none_or(|step| (n / step).is_integer())
            && !self.denies_multiples_of(n)
            && !self.denied.contains(n)
    }

    /// Searches the multiples of `step`, outwards from the one nearest to zero.
    fn multiple(&self, step: &BigRational) -> Outcome {
        if self.denies_multiples_of(step) {
            return Outcome::Empty;
        }
        let mut start = whole(0);
        if let Some(low) = &self.low {
            start = start.max((&low.value / step).ceil() * step);
        }
        if let Some(high) = &self.high {
            start = start.min((&high.value / step).floor() * step);
        }
        let tries = TRIES + self.denied.len();
        let mut exhausted = true;
        for stride in [step.clone(), -step] {
            let mut n = start.clone();
            let within = |n: &BigRational| {
                if stride == *step {
                    self.is_below_high(n)
                } else {
                    self.is_above_low(n)
                }
            };
            for _ in 0..tries {
                if !within(&n) {
                    break;
                } else if self.admits(&n) {
                    match self.written(&n) {
                        Outcome::Unknown(_) => exhausted = false,
                        found => return found,
                    }
                }
                n += &stride;
            }
            exhausted &= !within(&n);
        }
        // Just past 64 bits, neighbouring integers round to one float; one further out does not.
        if exhausted {
            Outcome::Empty
        } else {
            self.written(&(start * whole(2)))
        }
    }

    /// The number as JSON, provided that it is still admitted after rounding.
    fn written(&self, n: &BigRational) -> Outcome {
        let json = to_json(n);
        if json.as_number().map(exact).is_some_and(|n| self.admits(&n)) {
            Outcome::found(json)
        } else {
            Outcome::unknown("no example fits in a 64-bit number")
        }
    }
}

impl Solver {
    pub(super) fn number(&mut self, facts: &Facts) -> Outcome {
        let mut numbers = Numbers::default();
        numbers.add(&Term::MultipleOf(whole(1)), facts.kind == Kind::Integer);
        for &atom in &facts.atoms {
            numbers.add(&self.formulas.term(atom), atom.is_positive());
        }
        self.formulas
            .spend(100 + 10 * (facts.atoms.len() + numbers.denied.len()));
        if let (Some(low), Some(high)) = (&numbers.low, &numbers.high)
            && low.value >= high.value
        {
            let point = &low.value;
            return if numbers.admits(point) {
                numbers.written(point)
            } else {
                Outcome::Empty
            };
        }
        if let Some(step) = &numbers.step {
            return numbers.multiple(step);
        }
        // An interval with no step is never empty, so finer and finer grids are tried.
        let grids = (0..20).map(|digits| whole(1) / (whole(2) * whole(10).pow(digits)));
        match first_found(grids.map(|step| numbers.multiple(&step))) {
            Outcome::Empty => Outcome::unknown("no example fits in a 64-bit number"),
            outcome => outcome,
        }
    }
}

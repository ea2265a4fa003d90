//! The search through a formula's disjunctions.
//!
//! It builds a value from the facts that leave no choice, and branches only on a choice which that
//! value fails. The variants of an enum that have nothing to do with the value are never opened.

use serde_json::Value;

use super::facts::{Facts, Sieve};
use super::{Outcome, Solver};
use crate::compare::logic::{Evaluation, Formula, Kind, Term, Truth};

impl Solver {
    /// Looks for a value that satisfies the facts and `decision` too.
    pub(super) fn search(&mut self, mut facts: Facts, decision: Formula) -> Outcome {
        if !facts.assume(&self.formulas, decision) {
            return Outcome::Empty;
        }
        self.deeper(|solver| solver.branch(&facts, decision))
    }

    fn branch(&mut self, facts: &Facts, decision: Formula) -> Outcome {
        let atoms = self.formulas.all(facts.atoms.iter().copied());
        if let Some(values) = self.formulas.listed_values(atoms) {
            let goal = self
                .formulas
                .all(facts.choices.iter().copied().chain([atoms]));
            return self.choose(goal, values);
        }
        let draft = match self.draft(facts, atoms) {
            Outcome::Empty => return Outcome::Empty,
            Outcome::Found(value) if self.formulas.holds(atoms, &value) != Truth::Yes => {
                self.doubt(atoms)
            }
            draft => draft,
        };
        let value = draft.clone().value().ok();
        let Some((choice, options)) = self.pick(facts, value.as_deref(), decision) else {
            return draft;
        };
        // Denying one of two overlapping branches does not settle the others.
        let settled = choice.is_positive() || self.formulas.disjuncts(choice).is_some();
        let mut result = Outcome::Empty;
        for option in options {
            if !self.formulas.spend(facts.assumed.len()) {
                return Outcome::out_of_steps();
            }
            let mut next = facts.clone();
            next.choices.retain(|&other| other != choice || !settled);
            match self.search(next, option) {
                Outcome::Empty => {}
                // Without a draft the aim was a proof of emptiness, and that has now failed.
                unknown @ Outcome::Unknown(_) if value.is_some() => result = unknown,
                outcome => return outcome,
            }
        }
        result
    }

    /// A value for the atoms alone.
    fn draft(&mut self, facts: &Facts, atoms: Formula) -> Outcome {
        match facts.kind {
            Kind::Object => self.object(facts).unwrap_or_else(|outcome| outcome),
            Kind::Array => self.array(facts).unwrap_or_else(|outcome| outcome),
            Kind::String => self.string(facts, atoms),
            _ => self.number(facts),
        }
    }

    /// The choice to branch on, with those of its options that are still possible.
    fn pick(
        &mut self,
        facts: &Facts,
        draft: Option<&Value>,
        decision: Formula,
    ) -> Option<(Formula, Vec<Formula>)> {
        let mut sieve = Sieve::new(facts);
        let mut unmet = facts.choices.clone();
        if let Some(draft) = draft {
            let mut evaluation = Evaluation::new(&self.formulas);
            unmet.retain(|&choice| evaluation.holds(choice, draft) != Truth::Yes);
        } else {
            unmet.retain(|&choice| !sieve.settles(self, choice));
        }
        if let Some(hub) = self.hub(&mut sieve, &unmet) {
            return Some((hub, self.options(&mut sieve, hub, draft)?));
        }
        // Staying with the properties of the last decision finds a contradiction soonest.
        let focus = self.formulas.mentions(decision);
        let mut best = None;
        for choice in unmet {
            let Some(options) = self.options(&mut sieve, choice, draft) else {
                continue;
            };
            if options.len() <= 1 {
                return Some((choice, options));
            }
            let rank = (
                self.formulas.mentions(choice).is_disjoint(&focus),
                options.len(),
            );
            if best.as_ref().is_none_or(|(best, _)| rank < *best) {
                best = Some((rank, (choice, options)));
            }
        }
        best.map(|(_, picked)| picked)
    }

    /// A choice that ties together two unmet choices which have no property in common.
    ///
    /// With several enums flattened into one struct, it is "the reader refuses one of them".
    /// Taken first, it makes the work the sum of their sizes and not the product.
    fn hub(&mut self, sieve: &mut Sieve<'_>, unmet: &[Formula]) -> Option<Formula> {
        let (&first, rest) = unmet.split_first()?;
        let first = self.formulas.mentions(first);
        let mut rest = rest.iter().map(|&choice| self.formulas.mentions(choice));
        let second = rest.find(|names| names.is_disjoint(&first))?;
        sieve.facts.choices.iter().copied().find(|&choice| {
            let names = self.formulas.mentions(choice);
            // A choice that an absent property meets is left until that property turns up.
            let is_absence = |option: &Formula| {
                option.is_positive()
                    && matches!(
                        *self.formulas.term(*option),
                        Term::Property(_, Formula::FALSE)
                    )
            };
            self.formulas
                .disjuncts(choice)
                .is_some_and(|options| !options.iter().any(is_absence))
                && !names.is_disjoint(&first)
                && !names.is_disjoint(&second)
                && !sieve.settles(self, choice)
        })
    }

    /// Ways to meet a choice that together cover it, or `None` if it gives no lead yet.
    fn options(
        &mut self,
        sieve: &mut Sieve<'_>,
        choice: Formula,
        draft: Option<&Value>,
    ) -> Option<Vec<Formula>> {
        let mut options = match &*self.formulas.term(choice) {
            Term::Several(parts) if choice.is_positive() => {
                let parts: Vec<_> = parts
                    .iter()
                    .copied()
                    .filter(|&part| !sieve.excludes(self, part))
                    .collect();
                let pairs = parts.iter().enumerate().map(|(index, &part)| {
                    let later = self.formulas.any(parts[index + 1..].iter().copied());
                    self.formulas.all([part, later])
                });
                pairs.collect()
            }
            Term::Several(parts) => {
                let mut matched = parts.iter().map(|&part| !part).filter(|&denial| {
                    !sieve.facts.assumed.contains(&denial)
                        && match draft {
                            Some(draft) => self.formulas.holds(denial, draft) != Truth::Yes,
                            None => sieve.facts.assumed.contains(&!denial),
                        }
                });
                vec![matched.next()?, matched.next()?]
            }
            _ => self.formulas.disjuncts(choice)?,
        };
        options.retain(|&option| !sieve.excludes(self, option));
        Some(options)
    }
}

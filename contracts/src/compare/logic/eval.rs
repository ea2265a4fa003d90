//! Whether a given value satisfies a formula.

use std::collections::HashMap;

use serde_json::Value;

use super::{Constants, Formula, Formulas, Kind, Term, format, number};

/// Only `No` is a proof. `Yes` takes an opaque term on trust, as a validator does with a format
/// that it does not know; that is safe because every example is validated in the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(truth: bool) -> Self {
        if truth { Self::Yes } else { Self::No }
    }
}

impl Formulas {
    pub fn holds(&self, formula: Formula, value: &Value) -> Truth {
        Evaluation::new(self).holds(formula, value)
    }

    /// Whether a property's name is certain to satisfy `keys`.
    pub fn selects(&self, keys: Formula, name: &str) -> bool {
        self.holds(!keys, &name.into()) == Truth::No
    }
}

/// Remembers results, for a formula may reach one of its parts in exponentially many ways.
pub(crate) struct Evaluation<'a> {
    formulas: &'a Formulas,
    known: HashMap<(Formula, *const Value), Truth>,
}

impl<'a> Evaluation<'a> {
    pub fn new(formulas: &'a Formulas) -> Self {
        Self {
            formulas,
            known: HashMap::new(),
        }
    }

    pub fn holds(&mut self, formula: Formula, value: &'a Value) -> Truth {
        let formulas = self.formulas;
        if !formulas.spend(1) {
            return Truth::Maybe;
        }
        let term = &*formulas.terms[formula.index()];
        if !term.constrains(Kind::of(value)) {
            return formula.is_positive().into();
        }
        if let Some(truth) = self.test(term, value) {
            return (truth == formula.is_positive()).into();
        }
        let key = (formula, std::ptr::from_ref(value));
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let truth = self.combine(formula, term, value);
        self.known.insert(key, truth);
        truth
    }

    /// Decides the terms that have no formula inside.
    fn test(&self, term: &Term, value: &Value) -> Option<bool> {
        let number = || {
            self.formulas.spend(8);
            value.as_number().map(number::exact)
        };
        Some(match term {
            Term::Kinds(kinds) => kinds.contains(Kind::of(value)),
            Term::Constants(values) => values.contains(value),
            Term::Minimum(limit) if limit.inclusive => number()? >= limit.value,
            Term::Minimum(limit) => number()? > limit.value,
            Term::Maximum(limit) if limit.inclusive => number()? <= limit.value,
            Term::Maximum(limit) => number()? < limit.value,
            Term::MultipleOf(step) => (number()? / step).is_integer(),
            Term::MinSize(_, least) => size(value) >= *least,
            Term::MaxSize(_, most) => size(value) <= *most,
            Term::Pattern(source) => self.formulas.patterns.get(source)?.matches(value),
            Term::Format(name) => format::accepts(name, value.as_str()?),
            Term::Unique => value.as_array()?.iter().collect::<Constants>().len() == size(value),
            Term::Required(name) => value.get(&**name).is_some(),
            Term::Property(name, _) if value.get(&**name).is_none() => true,
            _ => return None,
        })
    }

    fn combine(&mut self, formula: Formula, term: &'a Term, value: &'a Value) -> Truth {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        match term {
            Term::All(parts) => self.every(formula, parts.iter().map(|&part| (part, value))),
            Term::Several(parts) => self.count(formula, 2, parts.iter().map(|&part| (part, value))),
            Term::Link(slot) => self.holds(formula.signed(self.formulas.links[*slot]), value),
            Term::Item(index, inner) => {
                self.every(formula, items.get(*index).map(|item| (*inner, item)))
            }
            Term::Items { from, value } => {
                self.every(formula, items.iter().skip(*from).map(|item| (*value, item)))
            }
            Term::Contains { count, value } => {
                self.count(formula, *count, items.iter().map(|item| (*value, item)))
            }
            Term::Property(name, inner) => {
                self.every(formula, value.get(&**name).map(|member| (*inner, member)))
            }
            Term::Members { keys, value: inner } => {
                let members = value.as_object().into_iter().flatten();
                let truths = members.map(|(name, member)| {
                    let exempt = self
                        .formulas
                        .holds(formula.signed(!*keys), &name.as_str().into());
                    match (formula.is_positive(), exempt) {
                        (true, Truth::Yes) | (false, Truth::No) => exempt,
                        (true, _) => exempt.max(self.holds(*inner, member)),
                        (false, _) => exempt.min(self.holds(!*inner, member)),
                    }
                });
                conjoin(formula, truths)
            }
            _ if formula.is_positive() => Truth::Yes,
            _ => Truth::Maybe,
        }
    }

    /// The truth of `sign`, whose term says that every part holds.
    fn every(
        &mut self,
        sign: Formula,
        parts: impl IntoIterator<Item = (Formula, &'a Value)>,
    ) -> Truth {
        conjoin(
            sign,
            parts
                .into_iter()
                .map(|(part, value)| self.holds(sign.signed(part), value)),
        )
    }

    /// The truth of `sign`, whose term says that at least `least` parts hold.
    fn count(
        &mut self,
        sign: Formula,
        least: usize,
        parts: impl Iterator<Item = (Formula, &'a Value)>,
    ) -> Truth {
        let mut truths: Vec<_> = parts
            .map(|(part, value)| self.holds(sign.signed(part), value))
            .collect();
        truths.sort_unstable();
        if sign.is_positive() {
            truths.reverse();
        }
        truths
            .get(least - 1)
            .copied()
            .unwrap_or((!sign.is_positive()).into())
    }
}

/// The lowest of the truths or, under a negation, the highest.
fn conjoin(sign: Formula, truths: impl Iterator<Item = Truth>) -> Truth {
    let mut result = Truth::from(sign.is_positive());
    for truth in truths {
        if truth == Truth::from(!sign.is_positive()) {
            return truth;
        } else if truth == Truth::Maybe {
            result = truth;
        }
    }
    result
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    }
}

//! Causes that lie in a value itself: its type, range, length, pattern or format.

use num_rational::BigRational;

use super::site::Site;
use super::{Blame, Explainer, Question};
use crate::compare::logic::{Formula, Kind, Kinds, Term, number};
use crate::compare::rule::Rule;
use crate::compare::text::{quoted, shortened};

impl Explainer<'_> {
    /// Reports the kinds of value that the writer sends and the reader never accepts.
    pub(super) fn refused_kinds(&mut self, site: &Site, refused: &[Kind]) {
        let Question {
            writers, readers, ..
        } = self.question;
        let noun = site.noun();
        if refused == [Kind::Null] {
            // An `Option` that was unwrapped is one change, and is reported as that.
            if !self
                .reported
                .contains(&(Rule::OptionalField, site.pointer(), site.context.clone()))
            {
                let null = self.solver.formulas.kind(Kind::Null);
                let outcome = self.violation(site, !null);
                self.report(site, Blame::Here(Rule::Null), outcome, |_| {
                    format!("{writers} may send null for {noun}, which {readers} refuse")
                });
            }
        } else if !refused.is_empty() {
            let refused: Vec<_> = refused
                .iter()
                .copied()
                .filter(|&kind| kind != Kind::Null)
                .collect();
            let formulas = &mut self.solver.formulas;
            let accepted: Vec<_> = Kind::ALL
                .into_iter()
                .filter(|&kind| formulas.restrict(site.reader, kind) != Formula::FALSE)
                .collect();
            let sent = formulas.add(Term::Kinds(Kinds::of(&refused)));
            let outcome = self.violation(site, !sent);
            self.report(site, Blame::Here(Rule::Type), outcome, |_| {
                let (sent, accepted) = (in_words(&refused), in_words(&accepted));
                format!("{writers} may send {sent} for {noun}, where {readers} take {accepted}")
            });
        }
    }

    pub(super) fn plain_constraint(&mut self, site: &Site, constraint: Formula, term: &Term) {
        let Question {
            writers, readers, ..
        } = self.question;
        let outcome = self.violation(site, constraint);
        if outcome.is_empty() {
            return;
        }
        let listed = self.solver.formulas.listed_values(site.writer);
        if let (Term::Constants(accepted), Some(sent)) = (term, listed)
            && constraint.is_positive()
        {
            return self
                .unknown_values(site, sent.iter().filter(|value| !accepted.contains(value)));
        }
        let (rule, demand) = demand(term, constraint.is_positive());
        let noun = site.noun();
        self.report(site, Blame::Here(rule), outcome, |value| {
            format!(
                "{readers} need {noun} to {demand}, but {writers} may send {}",
                shortened(value)
            )
        });
    }
}

/// The rule for a constraint, and its wording after "need it to".
fn demand(term: &Term, positive: bool) -> (Rule, String) {
    let counted = |bound: &str, kind: &Kind, size: &usize| {
        let unit = match (kind, size) {
            (Kind::String, 1) => "character",
            (Kind::String, _) => "characters",
            (Kind::Array, 1) => "item",
            (Kind::Array, _) => "items",
            (_, 1) => "property",
            _ => "properties",
        };
        (Rule::Length, format!("have {bound} {size} {unit}"))
    };
    let ranged =
        |bound: &str, limit: &BigRational| (Rule::Range, format!("be {bound} {}", written(limit)));
    match (term, positive) {
        (Term::Minimum(limit), true) if limit.inclusive => ranged("at least", &limit.value),
        (Term::Minimum(limit), true) => ranged("above", &limit.value),
        (Term::Maximum(limit), true) if limit.inclusive => ranged("at most", &limit.value),
        (Term::Maximum(limit), true) => ranged("below", &limit.value),
        (Term::MinSize(kind, size), true) => counted("at least", kind, size),
        (Term::MaxSize(kind, size), true) => counted("at most", kind, size),
        (Term::Pattern(source), true) => (Rule::Pattern, format!("match {}", quoted(source))),
        (Term::Format(name), true) => (Rule::Format, format!("have the format `{name}`")),
        (Term::Several(_), false) => (Rule::Overlap, "fit only one branch of a `oneOf`".to_owned()),
        (Term::MultipleOf(step), true) => {
            (Rule::Other, format!("be a multiple of {}", written(step)))
        }
        (Term::Unique, true) => (Rule::Other, "have no two items alike".to_owned()),
        (Term::Constants(values), _) => {
            let values = shortened(&values.iter().cloned().collect());
            (
                Rule::Other,
                format!("be {} of {values}", if positive { "one" } else { "none" }),
            )
        }
        (Term::Items { .. } | Term::Contains { .. }, _) => (
            Rule::Other,
            "have the items that `contains` asks for".to_owned(),
        ),
        (Term::All(_), _) => (Rule::Other, "meet one of several conditions".to_owned()),
        _ => (Rule::Other, "pass a `not`".to_owned()),
    }
}

fn written(number: &BigRational) -> String {
    // The limits of 128-bit integers would lose their last digits as JSON numbers.
    let is_exact = number.is_integer() && number.numer().bits() <= 128;
    if is_exact {
        number.to_string()
    } else {
        number::to_json(number).to_string()
    }
}

fn in_words(kinds: &[Kind]) -> String {
    let is_number = kinds.contains(&Kind::Integer) && kinds.contains(&Kind::Fraction);
    let words = kinds.iter().filter_map(|kind| match kind {
        Kind::Integer if is_number => Some("a number"),
        Kind::Fraction if is_number => None,
        Kind::Integer => Some("an integer"),
        Kind::Fraction => Some("a fraction"),
        Kind::String => Some("a string"),
        Kind::Boolean => Some("a boolean"),
        Kind::Null => Some("null"),
        Kind::Array => Some("an array"),
        Kind::Object => Some("an object"),
    });
    let words = words.collect::<Vec<_>>().join(" or ");
    if words.is_empty() {
        "nothing".to_owned()
    } else {
        words
    }
}

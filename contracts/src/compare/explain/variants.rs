//! Causes in an enum: a variant that the reader lacks, or a change inside one that it has.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

use super::site::Site;
use super::{Blame, Explainer, Question};
use crate::compare::logic::{Formula, Formulas, Kind, Name, Term};
use crate::compare::solve::Outcome;
use crate::compare::text::shortened;

/// A branch of a union, with what identifies it.
struct Variant {
    formula: Formula,
    tags: Vec<(Name, Value)>,
    /// Its name, if it is tagged in one of serde's ways.
    label: Option<String>,
}

impl Variant {
    fn new(formulas: &mut Formulas, formula: Formula) -> Self {
        let tags = formulas.tags(formula);
        let key = formulas.sole_key(formula).map(|key| Value::from(&*key));
        let label = key
            .as_ref()
            .or(tags.first().map(|(_, tag)| tag))
            .map(shortened);
        Self {
            formula,
            tags,
            label,
        }
    }

    fn contradicts(&self, other: &Self) -> bool {
        let differs = |(name, tag): &(_, _)| other.tags.iter().any(|(n, t)| n == name && t != tag);
        self.tags.iter().any(differs)
    }
}

/// The branches of a union, with those of any branch that is itself only a union.
fn branches(formulas: &Formulas, union: Formula) -> Vec<Formula> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    let mut stack = vec![union];
    while let Some(next) = stack.pop() {
        if seen.insert(next) && next != Formula::FALSE {
            match formulas.disjuncts(next) {
                Some(inner) => stack.extend(inner.into_iter().rev()),
                None => found.push(next),
            }
        }
    }
    formulas.spend(seen.len());
    found
}

impl Explainer<'_> {
    fn variants(&mut self, union: Formula) -> Vec<Variant> {
        let formulas = &mut self.solver.formulas;
        branches(formulas, union)
            .into_iter()
            .map(|branch| Variant::new(formulas, branch))
            .collect()
    }

    /// Whether a kind that the reader refuses is only a new sort of externally tagged variant.
    ///
    /// Such an enum is a string for its unit variants and an object for the others.
    pub(super) fn is_external_variant(&mut self, site: &Site, of_kind: &Site, kind: Kind) -> bool {
        let formulas = &mut self.solver.formulas;
        let mut is_enum = |formula, kind| {
            let formula = formulas.restrict(formula, kind);
            let keyed = |branch: &Formula| formulas.sole_key(*branch).is_some();
            formula != Formula::FALSE
                && (formulas.listed_values(formula).is_some()
                    || branches(formulas, formula).iter().all(keyed))
        };
        match kind {
            Kind::String => is_enum(of_kind.writer, kind) && is_enum(site.reader, Kind::Object),
            Kind::Object => is_enum(of_kind.writer, kind) && is_enum(site.reader, Kind::String),
            _ => false,
        }
    }

    /// Handles a reader with one variant of this kind or none, which has no union to show it.
    pub(super) fn lone_variant(&mut self, site: &Site, kind: Kind) -> bool {
        let formulas = &mut self.solver.formulas;
        if let (Formula::FALSE, Some(values)) = (site.reader, formulas.listed_values(site.writer)) {
            self.unknown_values(site, &values);
            return true;
        }

        let writer = formulas.restrict(site.writer, kind);
        let is_union = formulas.disjuncts(writer).is_some();
        let has_union = formulas
            .conjuncts(site.reader)
            .into_iter()
            .any(|part| formulas.disjuncts(part).is_some());
        let is_variant = !has_union && !formulas.mentions(site.reader).is_empty();
        let is_lone = site.reader == Formula::FALSE || is_union && is_variant;
        if is_lone {
            self.union(site, kind, site.reader);
        }
        is_lone
    }

    pub(super) fn union(&mut self, site: &Site, kind: Kind, union: Formula) {
        let outcome = self.violation(site, union);
        if outcome.is_empty() {
            return;
        }
        let known = self.variants(union);
        // `if` and `dependentRequired` make unions too: "the condition fails, or this follows".
        let (unmet, consequences): (Vec<_>, Vec<_>) = known
            .iter()
            .map(|variant| variant.formula)
            .partition(|&branch| {
                !branch.is_positive()
                    || matches!(
                        *self.solver.formulas.term(branch),
                        Term::Property(_, Formula::FALSE)
                    )
            });
        if !unmet.is_empty() {
            return self.condition(site, union, unmet, &consequences);
        }
        let sent = self.sent_variants(site, kind, union);
        let unchanged: HashSet<_> = sent.iter().map(|variant| variant.formula).collect();
        let same: HashSet<_> = known.iter().map(|variant| variant.formula).collect();
        for variant in sent
            .iter()
            .filter(|variant| !same.contains(&variant.formula))
        {
            let mut case = site.in_case(&mut self.solver.formulas, variant.formula);
            let outcome = self.violation(&case, union);
            if outcome.is_empty() || !self.has_room() {
                continue;
            }
            let changed = known
                .iter()
                .filter(|known| !unchanged.contains(&known.formula));
            if let Some(twin) = self.closest(variant, changed) {
                // An externally tagged variant shows in the path already.
                if let Some(label) = twin.label.as_ref().filter(|_| !twin.tags.is_empty()) {
                    case.context = format!("{}in variant {label}, ", case.context);
                }
                let others = known
                    .iter()
                    .filter(|other| other.label.is_none() && other.formula != twin.formula);
                let fits_no_other = !self.solver.formulas.any(others.map(|other| other.formula));
                case.sent = self.solver.formulas.all([case.sent, fits_no_other]);
                case.reader = twin.formula;
                case.writer = self.without_union(case.writer, variant.formula);
                self.queue.push_back(case);
            } else {
                let label = variant
                    .label
                    .clone()
                    .unwrap_or_else(|| self.sketch(variant, &outcome));
                self.unknown_variant(site, &label, outcome);
            }
        }
    }

    fn condition(
        &mut self,
        site: &Site,
        union: Formula,
        unmet: Vec<Formula>,
        consequences: &[Formula],
    ) {
        let &[reader] = consequences else {
            return self.plain_constraint(site, union, &self.solver.formulas.term(union));
        };
        let met = !self.solver.formulas.any(unmet);
        let mut case = site.clone();
        case.sent = self.solver.formulas.all([site.sent, met]);
        case.reader = reader;
        self.queue.push_back(case);
    }

    /// The variants of the writer's union that speaks of the same properties as the reader's.
    fn sent_variants(&mut self, site: &Site, kind: Kind, union: Formula) -> Vec<Variant> {
        let formulas = &mut self.solver.formulas;
        let names = formulas.mentions(union);
        let writer = formulas.restrict(site.writer, kind);
        let mut unions = formulas.conjuncts(writer);
        unions.retain(|&part| formulas.disjuncts(part).is_some());
        let shared = |part| (formulas.mentions(part).intersection(&names).count(), part);
        let closest = unions.into_iter().map(shared).max();
        let closest = closest.filter(|&(shared, _)| shared > 0 || names.is_empty());
        self.variants(closest.map_or(writer, |(_, part)| part))
    }

    /// Drops the union that `chosen` was picked from, so that it is not split a second time.
    fn without_union(&mut self, writer: Formula, chosen: Formula) -> Formula {
        let formulas = &mut self.solver.formulas;
        let mut parts = formulas.conjuncts(writer);
        parts.retain(|&part| {
            formulas.disjuncts(part).is_none() || !branches(formulas, part).contains(&chosen)
        });
        formulas.all(parts)
    }

    /// The reader's variant that this one most likely is a version of.
    fn closest<'v>(
        &mut self,
        variant: &Variant,
        known: impl Iterator<Item = &'v Variant>,
    ) -> Option<&'v Variant> {
        let formulas = &mut self.solver.formulas;
        let names = formulas.mentions(variant.formula);
        let scored = known
            .filter(|known| !known.contradicts(variant))
            .filter_map(|known| {
                let theirs = formulas.mentions(known.formula);
                let shared = theirs.intersection(&names).count();
                let is_related = shared > 0 || names.is_empty() && theirs.is_empty();
                is_related.then(|| ((shared, Reverse(theirs.len())), known))
            });
        scored
            .max_by_key(|(score, _)| *score)
            .map(|(_, known)| known)
    }

    /// Names an untagged variant by its one field, or else by a value of it.
    fn sketch(&mut self, variant: &Variant, outcome: &Outcome) -> String {
        let names = self.solver.formulas.mentions(variant.formula);
        match (names.first(), outcome) {
            (Some(name), _) if names.len() == 1 => shortened(&(**name).into()),
            (_, Outcome::Found(value)) => shortened(value),
            _ => String::new(),
        }
    }

    pub(super) fn unknown_values<'v>(
        &mut self,
        site: &Site,
        values: impl IntoIterator<Item = &'v Value>,
    ) {
        for value in values {
            if self.has_room() {
                let case = self.solver.formulas.constants([value]);
                let outcome = self.violation(site, !case);
                self.unknown_variant(site, &shortened(value), outcome);
            }
        }
    }

    fn unknown_variant(&mut self, site: &Site, label: &str, outcome: Outcome) {
        let Question {
            writers, readers, ..
        } = self.question;
        let noun = site.noun();
        self.report(site, Blame::Variant(label), outcome, |_| {
            format!(
                "{writers} may send the variant {label} for {noun}, which {readers} do not know"
            )
        });
    }
}

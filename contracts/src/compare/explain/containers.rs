//! Causes in an object's fields and an array's items.

use std::collections::HashSet;

use super::site::Site;
use super::{Blame, Explainer, Question};
use crate::compare::logic::{Formula, Kind, Name, Term, Truth};
use crate::compare::rule::Rule;
use crate::compare::solve::{Outcome, Step};
use crate::compare::text::quoted;

impl Explainer<'_> {
    pub(super) fn required(&mut self, site: &Site, kind: Kind, mut fields: Vec<(Name, Formula)>) {
        let Question {
            writers, readers, ..
        } = self.question;
        let promised = self.solver.formulas.conjuncts(site.writer);
        let promised: HashSet<_> = promised.into_iter().collect();
        fields.retain(|(_, constraint)| !promised.contains(constraint));
        for (name, constraint) in fields {
            if !self.has_room() {
                break;
            }
            let outcome = self.violation(site, constraint);
            let (rule, habit) = if self.writer_names(site, kind, &name) {
                (Rule::OptionalField, "may leave out")
            } else {
                (Rule::MissingField, "do not send")
            };
            self.report(site, Blame::Field(rule, &name), outcome, |_| {
                format!(
                    "{readers} require {}, which {writers} {habit}",
                    quoted(&name)
                )
            });
        }
    }

    /// Whether the writer's schema has this property, in a variant that can be meant here.
    fn writer_names(&mut self, site: &Site, kind: Kind, name: &Name) -> bool {
        let formulas = &mut self.solver.formulas;
        let writer = formulas.restrict(site.writer, kind);
        let mut mentioning = formulas.conjuncts(writer);
        mentioning.retain(|&part| formulas.mentions(part).contains(name));
        mentioning
            .into_iter()
            .any(|part| match self.solver.formulas.disjuncts(part) {
                Some(branches) => branches.into_iter().any(|branch| {
                    self.solver.formulas.mentions(branch).contains(name)
                        && !self.violation(site, !branch).is_empty()
                }),
                None => part.is_positive(),
            })
    }

    /// Lists the places inside the value that a constraint governs, with what it asks of each.
    pub(super) fn steps_into(
        &mut self,
        site: &Site,
        constraint: Formula,
        inner: &mut Vec<(Step, Formula)>,
    ) {
        match &*self.solver.formulas.term(constraint) {
            Term::Property(name, value) => inner.push((Step::Key(name.clone()), *value)),
            Term::Item(index, value) => inner.push((Step::Index(*index), *value)),
            &Term::Items { from, value } => {
                // A writer's tuple can differ from item to item, up to its end.
                let terms = self.solver.formulas.asserted_terms(site.writer);
                let tail = terms.iter().filter_map(|term| match **term {
                    Term::Item(index, _) => Some(index + 1),
                    _ => None,
                });
                inner.extend(
                    (from..=tail.fold(from, usize::max)).map(|index| (Step::Index(index), value)),
                );
            }
            &Term::Members { keys, value } => {
                let keys = self.offending_keys(site, keys, value);
                inner.extend(keys.into_iter().map(|key| (Step::Key(key), value)));
            }
            _ => {}
        }
    }

    /// The writer's own fields among `keys` that may fail `value`, and one key of a map that may.
    fn offending_keys(&mut self, site: &Site, keys: Formula, value: Formula) -> Vec<Name> {
        let formulas = &mut self.solver.formulas;
        let named = formulas.mentions(site.writer);
        let mut offending: Vec<_> = named
            .iter()
            .filter(|name| formulas.selects(keys, name))
            .cloned()
            .collect();
        let others = [keys, !formulas.names(named.iter())];
        let others = formulas.all(others);
        let constraint = formulas.add(Term::Members {
            keys: others,
            value,
        });
        let key = match self.violation(site, constraint) {
            Outcome::Empty => None,
            Outcome::Found(object) => {
                let formulas = &self.solver.formulas;
                let mut members = object.as_object().into_iter().flatten();
                let found = members.find(|(name, member)| {
                    formulas.selects(others, name) && formulas.holds(!value, member) == Truth::Yes
                });
                found.map(|(name, _)| name.as_str().into())
            }
            // The cause may still be found further in, under any key.
            Outcome::Unknown(_) => {
                let string = self.solver.formulas.kind(Kind::String);
                match self.solver.solve([string, others]) {
                    Outcome::Found(key) => key.as_str().map(Name::from),
                    _ => None,
                }
            }
        };
        offending.extend(key);
        offending
    }

    pub(super) fn descend(&mut self, site: &Site, inner: Vec<(Step, Formula)>) {
        let (steps, readers): (Vec<_>, Vec<_>) = inner.into_iter().unzip();
        let writers = self.solver.project(site.writer, &steps);
        let sent = self.solver.project(site.sent, &steps);
        for (((step, reader), writer), sent) in
            steps.into_iter().zip(readers).zip(writers).zip(sent)
        {
            let inside = site.inside(step.clone(), writer, sent, reader);
            let outcome = self.violation(&inside, reader);
            if outcome.is_empty() || !self.has_room() {
                continue;
            }
            let Question {
                writers, readers, ..
            } = self.question;
            let (noun, outer) = (inside.noun(), site.noun());
            let is_named =
                matches!(&step, Step::Key(name) if self.writer_names(site, Kind::Object, name));
            let reader_names = matches!(&step, Step::Key(name) if self.solver.formulas.mentions(site.reader).contains(name));
            let (rule, message) = match (step, reader) {
                (Step::Key(_), Formula::FALSE) if is_named => (
                    Rule::UnknownField,
                    format!("{writers} may send {noun}, which {readers} deny as an unknown field"),
                ),
                (Step::Key(_), Formula::FALSE) => (
                    Rule::Keys,
                    format!(
                        "{writers} may send keys in {outer} that {readers} refuse, such as {noun}"
                    ),
                ),
                (Step::Index(_), Formula::FALSE) => (
                    Rule::Length,
                    format!("{writers} may send more items in {outer} than {readers} take"),
                ),
                (Step::Key(_), _) if !is_named && reader_names => (
                    Rule::UndeclaredField,
                    format!(
                        "{writers} do not declare {noun}, and may send it with a value that {readers} refuse"
                    ),
                ),
                _ => {
                    self.queue.push_back(inside);
                    continue;
                }
            };
            self.report(&inside, Blame::Here(rule), outcome, |_| message);
        }
    }
}

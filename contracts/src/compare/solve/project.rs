//! Moves between a container and one value inside it.

use std::collections::HashMap;

use serde_json::Value;

use super::facts::{Facts, Sieve};
use super::{Outcome, Solver};
use crate::compare::logic::{Formula, Kind, Name, Term};

/// One step of a path into a value.
#[derive(Debug, Clone)]
pub(crate) enum Step {
    Key(Name),
    Index(usize),
}

impl Step {
    fn container(&self) -> Kind {
        match self {
            Self::Key(_) => Kind::Object,
            Self::Index(_) => Kind::Array,
        }
    }
}

impl Solver {
    /// A container that satisfies `outer` and has `inner` at `step`.
    pub fn embed(&mut self, outer: Formula, step: &Step, inner: &Value) -> Outcome {
        let inner = self.formulas.constants([inner]);
        let holds_it = !self.formulas.add(match step {
            Step::Key(name) => Term::Property(name.clone(), !inner),
            Step::Index(index) => Term::Item(*index, !inner),
        });
        self.solve([outer, holds_it])
    }

    /// For each step, what `outer` says about the value there. It may leave something out.
    pub fn project(&mut self, outer: Formula, steps: &[Step]) -> Vec<Formula> {
        let Some(kind) = steps.first().map(Step::container) else {
            return Vec::new();
        };
        let outer = self.formulas.restrict(outer, kind);
        let mut facts = Facts::new(kind);
        facts.assume(&self.formulas, outer);
        let mut sieve = Sieve::new(&facts);
        let project = |step: &Step| {
            // The index of fields spares a wide struct one pass over all its fields for each.
            let (mut parts, rest) = match step {
                Step::Key(name) => (vec![facts.value_of(&mut self.formulas, name)], &[][..]),
                Step::Index(_) => (Vec::new(), &facts.atoms[..]),
            };
            let mut known = HashMap::new();
            for &part in facts.choices.iter().chain(rest) {
                parts.push(self.project_part(&mut sieve, &mut known, part, step));
            }
            self.formulas.all(parts)
        };
        steps.iter().map(project).collect()
    }

    fn project_part(
        &mut self,
        sieve: &mut Sieve<'_>,
        known: &mut HashMap<Formula, Formula>,
        part: Formula,
        step: &Step,
    ) -> Formula {
        if let Some(&inner) = known.get(&part) {
            return inner;
        } else if !self.formulas.spend(1) {
            return Formula::TRUE;
        }
        let inner = match (&*self.formulas.term(part), step) {
            (Term::All(parts), _) => {
                let mut inner = Vec::new();
                for &each in parts {
                    let each = part.signed(each);
                    if part.is_positive() || !sieve.excludes(self, each) {
                        inner.push(self.project_part(sieve, known, each, step));
                    }
                }
                if part.is_positive() {
                    self.formulas.all(inner)
                } else {
                    self.formulas.any(inner)
                }
            }
            (Term::Property(name, value), Step::Key(key)) if name == key => part.signed(*value),
            (Term::Item(at, value), Step::Index(index)) if at == index => part.signed(*value),
            _ if !part.is_positive() => Formula::TRUE,
            (Term::Members { keys, value }, Step::Key(key))
                if self.formulas.selects(*keys, key) =>
            {
                *value
            }
            (Term::Items { from, value }, Step::Index(index)) if index >= from => *value,
            (Term::MaxSize(_, most), Step::Index(index)) => (index < most).into(),
            _ => Formula::TRUE,
        };
        known.insert(part, inner);
        inner
    }
}

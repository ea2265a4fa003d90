//! What one branch of the search has settled about a value.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Solver;
use crate::compare::logic::{Formula, Formulas, Kind, Name, Term};

#[derive(Clone, Default)]
pub(super) struct Field {
    pub required: bool,
    value: Vec<Formula>,
}

#[derive(Clone)]
pub(super) struct Facts {
    pub kind: Kind,
    pub assumed: HashSet<Formula>,
    /// Assumed formulas that leave no choice.
    pub atoms: Vec<Formula>,
    /// Assumed formulas that can be met in several ways, none of which has been picked.
    pub choices: Vec<Formula>,
    /// An index of the atoms about named properties.
    pub fields: BTreeMap<Name, Field>,
    /// The keys and the value of each asserted [`Term::Members`].
    pub members: Vec<(Formula, Formula)>,
}

impl Facts {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            assumed: HashSet::new(),
            atoms: Vec::new(),
            choices: Vec::new(),
            fields: BTreeMap::new(),
            members: Vec::new(),
        }
    }

    /// Adds a formula restricted to this kind. Returns `false` on a plain contradiction.
    pub fn assume(&mut self, formulas: &Formulas, formula: Formula) -> bool {
        let mut stack = vec![formula];
        while let Some(next) = stack.pop() {
            formulas.spend(1);
            if next == Formula::FALSE || self.assumed.contains(&!next) {
                return false;
            }
            if self.assumed.insert(next) {
                match &*formulas.term(next) {
                    Term::All(parts) if next.is_positive() => stack.extend(parts.iter().rev()),
                    Term::All(_) | Term::Several(_) => self.choices.push(next),
                    term => self.add_atom(next, term),
                }
            }
        }
        true
    }

    fn add_atom(&mut self, atom: Formula, term: &Term) {
        self.atoms.push(atom);
        match term {
            Term::Property(name, value) => {
                let field = self.fields.entry(name.clone()).or_default();
                field.required |= !atom.is_positive();
                field.value.push(atom.signed(*value));
            }
            Term::Required(name) => {
                let field = self.fields.entry(name.clone()).or_default();
                field.required |= atom.is_positive();
                field.value.push(atom.is_positive().into());
            }
            Term::Members { keys, value } if atom.is_positive() => {
                self.members.push((*keys, *value));
            }
            _ => {}
        }
    }

    pub fn requires(&self, name: &str) -> bool {
        self.fields.get(name).is_some_and(|field| field.required)
    }

    /// What the property must satisfy if it is there.
    pub fn value_of(&self, formulas: &mut Formulas, name: &str) -> Formula {
        let mut parts = self
            .fields
            .get(name)
            .map(|field| field.value.clone())
            .unwrap_or_default();
        let selected = self
            .members
            .iter()
            .filter(|(keys, _)| formulas.selects(*keys, name));
        parts.extend(selected.map(|(_, value)| value));
        let parts: Vec<_> = parts
            .into_iter()
            .map(|part| formulas.follow(part))
            .collect();
        formulas.all(parts)
    }

    /// The least and the greatest size allowed.
    pub fn sizes(&self, formulas: &Formulas) -> (usize, usize) {
        let (mut least, mut most) = (0, usize::MAX);
        for &atom in &self.atoms {
            match (&*formulas.term(atom), atom.is_positive()) {
                (Term::MinSize(_, size), true) => least = least.max(*size),
                (Term::MinSize(_, size), false) => most = most.min(size.saturating_sub(1)),
                (Term::MaxSize(_, size), true) => most = most.min(*size),
                (Term::MaxSize(_, size), false) => least = least.max(size.saturating_add(1)),
                _ => {}
            }
        }
        (least, most)
    }
}

/// Rules formulas out under fixed facts, at far less cost than assuming each and searching.
pub(super) struct Sieve<'a> {
    pub facts: &'a Facts,
    known: HashMap<Formula, bool>,
}

impl<'a> Sieve<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            known: HashMap::new(),
        }
    }

    /// Whether the facts already meet a choice, by making one of its options certain.
    pub fn settles(&mut self, solver: &mut Solver, choice: Formula) -> bool {
        let options = solver.formulas.disjuncts(choice).unwrap_or_default();
        options
            .into_iter()
            .any(|option| self.excludes(solver, !option))
    }

    /// `true` is a proof that the formula contradicts the facts; `false` says nothing.
    pub fn excludes(&mut self, solver: &mut Solver, formula: Formula) -> bool {
        let facts = self.facts;
        if formula == Formula::FALSE || facts.assumed.contains(&!formula) {
            return true;
        } else if facts.assumed.contains(&formula) || !solver.formulas.spend(2) {
            return false;
        } else if let Some(&known) = self.known.get(&formula) {
            return known;
        }
        let excluded = match (&*solver.formulas.term(formula), formula.is_positive()) {
            (Term::All(parts), true) => parts.iter().any(|&part| self.excludes(solver, part)),
            (Term::All(parts), false) => parts.iter().all(|&part| self.excludes(solver, !part)),
            (Term::Several(parts), true) => parts
                .iter()
                .filter(|&&part| !self.excludes(solver, part))
                .nth(1)
                .is_none(),
            (Term::Required(name), true) => {
                facts.value_of(&mut solver.formulas, name) == Formula::FALSE
            }
            (Term::Required(name), false) => facts.requires(name),
            // Tags are enough to tell variants apart; their other fields would cost a search each.
            (Term::Property(name, value), true) if facts.requires(name) => {
                let known = facts.value_of(&mut solver.formulas, name);
                let is_tag = solver.formulas.listed_values(*value).is_some();
                *value == Formula::FALSE || is_tag && solver.solve([known, *value]).is_empty()
            }
            (Term::Property(name, value), false) => {
                let known = facts.value_of(&mut solver.formulas, name);
                solver.solve([known, !*value]).is_empty()
            }
            _ => false,
        };
        self.known.insert(formula, excluded);
        excluded
    }
}

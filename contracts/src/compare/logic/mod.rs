//! Schemas as logical formulas over one JSON value.
//!
//! Both sides of a comparison share one [`Formulas`], which stores equal terms once. What did not
//! change between two versions is therefore the same [`Formula`], and costs nothing to compare.

mod eval;
pub(super) mod format;
mod kind;
pub(super) mod number;
pub(super) mod pattern;
mod restrict;
mod term;

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

pub(super) use eval::{Evaluation, Truth};
pub(super) use kind::{Kind, Kinds};
use pattern::Pattern;
pub(super) use term::{Constants, Formula, Limit, Name, Term};

/// The store of terms, and the work that may still be spent on them.
pub(super) struct Formulas {
    terms: Vec<Rc<Term>>,
    index: HashMap<Rc<Term>, Formula>,
    links: Vec<Formula>,
    patterns: HashMap<Name, Rc<Pattern>>,
    restricted: HashMap<(Formula, Kind), Formula>,
    mentioned: HashMap<Formula, Rc<BTreeSet<Name>>>,
    definitions: HashSet<Formula>,
    steps_left: Cell<usize>,
}

impl Formulas {
    /// Work is counted in steps and not in seconds, so that a verdict is the same on every machine.
    pub fn new(steps: usize) -> Self {
        Self {
            terms: vec![Rc::new(Term::All(Vec::new()))],
            index: HashMap::new(),
            links: Vec::new(),
            patterns: HashMap::new(),
            restricted: HashMap::new(),
            mentioned: HashMap::new(),
            definitions: HashSet::new(),
            steps_left: Cell::new(steps),
        }
    }

    /// Uses up steps. Returns `false` once there are none left.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps_left
            .set(self.steps_left.get().saturating_sub(steps));
        self.steps_left.get() > 0
    }

    /// The term that a formula asserts or denies.
    pub fn term(&self, formula: Formula) -> Rc<Term> {
        Rc::clone(&self.terms[formula.index()])
    }

    pub fn add(&mut self, term: Term) -> Formula {
        match term {
            Term::Property(_, Formula::TRUE)
            | Term::Members {
                keys: Formula::FALSE,
                ..
            }
            | Term::Members {
                value: Formula::TRUE,
                ..
            }
            | Term::Item(_, Formula::TRUE)
            | Term::Items {
                value: Formula::TRUE,
                ..
            }
            | Term::MinSize(_, 0) => Formula::TRUE,
            Term::Constants(ref values) if values.is_empty() => Formula::FALSE,
            _ => self.add_as_is(term),
        }
    }

    /// Adds a term even if it says nothing, as a property that may hold anything does.
    pub fn add_as_is(&mut self, term: Term) -> Formula {
        if let Some(&known) = self.index.get(&term) {
            return known;
        }
        let formula = Formula::asserting(self.terms.len());
        let term = Rc::new(term);
        self.terms.push(Rc::clone(&term));
        self.index.insert(term, formula);
        formula
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let mut parts: Vec<_> = parts
            .into_iter()
            .filter(|&part| part != Formula::TRUE)
            .collect();
        self.spend(parts.len());
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => Formula::TRUE,
            [only] => only,
            [Formula::FALSE, ..] => Formula::FALSE,
            _ if parts.windows(2).any(|pair| pair[0] == !pair[1]) => Formula::FALSE,
            _ => self.add(Term::All(parts)),
        }
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = Formula>) -> Formula {
        !self.all(parts.into_iter().map(|part| !part))
    }

    /// At least two of `parts` hold.
    pub fn several(&mut self, mut parts: Vec<Formula>) -> Formula {
        parts.retain(|&part| part != Formula::FALSE);
        parts.sort_unstable();
        match parts[..] {
            [] | [_] => Formula::FALSE,
            [Formula::TRUE, ..] => self.any(parts.into_iter().skip(1)),
            _ => self.add(Term::Several(parts)),
        }
    }

    pub fn kind(&mut self, kind: Kind) -> Formula {
        self.add(Term::Kinds(Kinds::of(&[kind])))
    }

    pub fn constants<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) -> Formula {
        self.add(Term::Constants(values.into_iter().collect()))
    }

    /// The value is one of these strings.
    pub fn names<'a>(&mut self, names: impl IntoIterator<Item = &'a Name>) -> Formula {
        let values: Vec<_> = names.into_iter().map(|name| Value::from(&**name)).collect();
        self.spend(values.len());
        self.constants(&values)
    }

    /// A string matches `source`, or `None` if that is not a regular expression.
    pub fn matching(&mut self, source: &str) -> Option<Formula> {
        self.pattern(source)?;
        Some(self.add(Term::Pattern(source.into())))
    }

    pub fn pattern(&mut self, source: &str) -> Option<Rc<Pattern>> {
        if !self.patterns.contains_key(source) {
            self.patterns
                .insert(source.into(), Rc::new(Pattern::new(source)?));
        }
        self.patterns.get(source).cloned()
    }

    /// A stand-in for a formula that is still being built; [`Self::tie`] gives it its meaning.
    pub fn link(&mut self) -> Formula {
        self.links.push(Formula::TRUE);
        self.add(Term::Link(self.links.len() - 1))
    }

    pub fn tie(&mut self, link: Formula, target: Formula) {
        if let Term::Link(slot) = *self.term(link) {
            self.links[slot] = target;
        }
    }

    /// What a link stands for, so that a recursive type is one formula wherever it is met.
    pub fn follow(&self, formula: Formula) -> Formula {
        match *self.terms[formula.index()] {
            Term::Link(slot) => self.follow(formula.signed(self.links[slot])),
            _ => formula,
        }
    }

    /// Notes that a formula stands for a named type, which is one cause however often it is used.
    pub fn mark_definition(&mut self, formula: Formula) {
        self.definitions.insert(formula);
    }

    pub fn is_definition(&self, formula: Formula) -> bool {
        self.definitions.contains(&formula)
    }

    /// The parts that must all hold, none of which is itself a conjunction.
    pub fn conjuncts(&self, formula: Formula) -> Vec<Formula> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        let mut stack = vec![formula];
        while let Some(next) = stack.pop() {
            if seen.contains(&!next) {
                return vec![Formula::FALSE];
            }
            if seen.insert(next) {
                match &*self.terms[next.index()] {
                    Term::All(parts) if next.is_positive() => stack.extend(parts.iter().rev()),
                    Term::Link(slot) => stack.push(next.signed(self.links[*slot])),
                    _ => found.push(next),
                }
            }
        }
        self.spend(seen.len());
        found
    }

    /// The parts of which one must hold, if the formula is a disjunction.
    pub fn disjuncts(&self, formula: Formula) -> Option<Vec<Formula>> {
        match &*self.terms[formula.index()] {
            Term::All(parts) if !formula.is_positive() => {
                Some(parts.iter().map(|&part| !part).collect())
            }
            _ => None,
        }
    }

    /// The values to which one of the formula's conjuncts confines it.
    pub fn listed_values(&self, formula: Formula) -> Option<Vec<Value>> {
        self.conjuncts(formula)
            .into_iter()
            .find_map(|part| match &*self.term(part) {
                Term::Constants(values) if part.is_positive() => {
                    self.spend(values.len());
                    Some(values.iter().cloned().collect())
                }
                _ => None,
            })
    }

    /// The properties of the value itself that a restricted formula speaks of.
    pub fn mentions(&mut self, formula: Formula) -> Rc<BTreeSet<Name>> {
        if let Some(known) = self.mentioned.get(&formula.positive()) {
            return Rc::clone(known);
        }
        let mut names = BTreeSet::new();
        match &*self.term(formula) {
            Term::All(parts) | Term::Several(parts) => {
                for &part in parts {
                    names.extend(self.mentions(part).iter().cloned());
                }
            }
            Term::Property(name, _) | Term::Required(name) => names.extend([name.clone()]),
            _ => {}
        }
        self.spend(names.len());
        let names = Rc::new(names);
        self.mentioned.insert(formula.positive(), Rc::clone(&names));
        names
    }
}

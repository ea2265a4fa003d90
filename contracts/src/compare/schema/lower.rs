//! Gives each subschema its formula.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Graph, Node, NodeId};
use crate::compare::logic::{Formula, Formulas, Kind, Name, Term};

/// Below this depth a subschema is put off and stands in as a link, to spare the stack.
const EAGER_DEPTH: usize = 1000;

/// A formula to be built.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Job {
    /// What a subschema accepts.
    Accepted(NodeId),
    /// What some subschemas of one value declare between them.
    Declared(Vec<NodeId>),
}

enum Progress {
    /// With its link, once something inside it has asked for it.
    Building(Option<Formula>),
    Built(Formula),
}

pub(super) struct Lowering<'a> {
    pub formulas: &'a mut Formulas,
    pub nodes: &'a [Node],
    jobs: HashMap<Job, Progress>,
    put_off: Vec<Job>,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(formulas: &'a mut Formulas, graph: &'a Graph) -> Self {
        Self {
            formulas,
            nodes: &graph.0,
            jobs: HashMap::new(),
            put_off: Vec::new(),
            depth: 0,
        }
    }

    /// What the whole schema accepts, and what it declares.
    pub fn root(&mut self) -> (Formula, Formula) {
        let root = (
            self.accepted(0),
            self.formula(Job::Declared(vec![self.unwrapped(0)])),
        );
        while let Some(job) = self.put_off.pop() {
            self.build(job);
        }
        root
    }

    pub fn accepted(&mut self, node: NodeId) -> Formula {
        self.formula(Job::Accepted(node))
    }

    pub fn formula(&mut self, job: Job) -> Formula {
        match self.jobs.get_mut(&job) {
            Some(Progress::Built(formula)) => *formula,
            Some(Progress::Building(link)) => *link.get_or_insert_with(|| self.formulas.link()),
            None if self.depth < EAGER_DEPTH => {
                self.jobs.insert(job.clone(), Progress::Building(None));
                self.build(job)
            }
            None => {
                self.jobs.insert(job.clone(), Progress::Building(None));
                self.put_off.push(job.clone());
                self.formula(job)
            }
        }
    }

    fn build(&mut self, job: Job) -> Formula {
        self.depth += 1;
        let formula = match &job {
            Job::Accepted(node) => self.lower(*node),
            Job::Declared(nodes) => self.declared(nodes),
        };
        self.depth -= 1;
        if let Some(Progress::Building(Some(link))) =
            self.jobs.insert(job, Progress::Built(formula))
        {
            self.formulas.tie(link, formula);
        }
        formula
    }

    fn each(&mut self, nodes: &[NodeId]) -> Vec<Formula> {
        nodes.iter().map(|&node| self.accepted(node)).collect()
    }

    fn lower(&mut self, id: NodeId) -> Formula {
        let node = &self.nodes[id];
        let mut parts = node.assertions.clone();
        parts.extend(self.each(&node.all_of));
        for (branches, exclusive) in [(&node.any_of, false), (&node.one_of, true)] {
            let branches = self.each(branches);
            if !branches.is_empty() {
                parts.push(self.formulas.any(branches.iter().copied()));
            }
            if exclusive {
                parts.push(!self.formulas.several(branches));
            }
        }
        parts.extend(node.not.map(|not| !self.accepted(not)));
        let mut implications = Vec::new();
        if let Some(condition) = node.condition.map(|condition| self.accepted(condition)) {
            implications.extend(node.then.map(|then| (condition, then)));
            implications.extend(node.otherwise.map(|otherwise| (!condition, otherwise)));
        }
        implications.extend(
            node.dependents
                .iter()
                .map(|(name, then)| (self.has(name), *then)),
        );
        for (condition, then) in implications {
            let then = self.accepted(then);
            parts.push(self.formulas.any([!condition, then]));
        }
        let terms = [self.object(node, &mut parts), self.array(node, &mut parts)];
        parts.extend(
            terms
                .into_iter()
                .flatten()
                .map(|term| self.formulas.add(term)),
        );
        parts.extend(node.unevaluated.map(|rest| self.unevaluated(id, rest)));
        let formula = self.formulas.all(parts);
        if node.is_definition {
            self.formulas.mark_definition(formula);
        }
        formula
    }

    /// The value is an object with this property.
    pub fn has(&mut self, name: &Name) -> Formula {
        !self
            .formulas
            .add(Term::Property(name.clone(), Formula::FALSE))
    }

    /// The keys that a node leaves to its `additionalProperties`.
    pub fn additional_keys(&mut self, node: &Node) -> Formula {
        let named = self.formulas.names(node.properties.keys());
        !self
            .formulas
            .any(node.patterns.iter().map(|(keys, _)| *keys).chain([named]))
    }

    fn object(&mut self, node: &Node, parts: &mut Vec<Formula>) -> Vec<Term> {
        let mut terms = Vec::new();
        for (name, &value) in &node.properties {
            let property = Term::Property(name.clone(), self.accepted(value));
            parts.push(self.formulas.add_as_is(property));
        }
        let additional = node
            .additional
            .map(|value| (self.additional_keys(node), value));
        for (keys, value) in node.patterns.iter().copied().chain(additional) {
            terms.push(Term::Members {
                keys,
                value: self.accepted(value),
            });
        }
        if let Some(names) = node.names {
            terms.push(Term::Members {
                keys: !self.accepted(names),
                value: Formula::FALSE,
            });
        }
        terms
    }

    fn array(&mut self, node: &Node, parts: &mut Vec<Formula>) -> Vec<Term> {
        if let Some(contains) = node.contains {
            let value = self.accepted(contains.node);
            let array = self.formulas.kind(Kind::Array);
            let enough = self.at_least(contains.least, value);
            let too_many = contains.most.map_or(Formula::FALSE, |most| {
                self.at_least(most.saturating_add(1), value)
            });
            let counted = self.formulas.all([enough, !too_many]);
            parts.push(self.formulas.any([!array, counted]));
        }
        let prefix = self.each(&node.prefix).into_iter().enumerate();
        let mut terms: Vec<_> = prefix
            .map(|(index, value)| Term::Item(index, value))
            .collect();
        if let Some(items) = node.items {
            terms.push(Term::Items {
                from: node.prefix.len(),
                value: self.accepted(items),
            });
        }
        terms
    }

    fn at_least(&mut self, count: usize, value: Formula) -> Formula {
        match count {
            0 => Formula::TRUE,
            1 => !self.formulas.add(Term::Items {
                from: 0,
                value: !value,
            }),
            _ => self.formulas.add(Term::Contains { count, value }),
        }
    }

    /// A property escapes `unevaluatedProperties` if a subschema that applies has looked at it.
    fn unevaluated(&mut self, id: NodeId, rest: NodeId) -> Formula {
        let value = self.accepted(rest);
        let mut named = BTreeMap::<&Name, Vec<Formula>>::new();
        let mut matched = Vec::new();
        let mut everything = Vec::new();
        for part in self.scope(&[id]) {
            let node = &self.nodes[part.node];
            for name in node.properties.keys() {
                named.entry(name).or_default().push(part.applies);
            }
            matched.extend(node.patterns.iter().map(|(keys, _)| (*keys, part.applies)));
            if node.additional.is_some() || node.unevaluated.is_some() && part.node != id {
                everything.push(part.applies);
            }
        }
        let mut parts = Vec::new();
        for (&name, seen) in &named {
            let by_pattern = matched
                .iter()
                .filter(|(keys, _)| self.formulas.selects(*keys, name));
            let mut ways: Vec<_> = by_pattern
                .map(|(_, applies)| applies)
                .chain(seen)
                .copied()
                .collect();
            ways.push(self.formulas.add(Term::Property(name.clone(), value)));
            parts.push(self.formulas.any(ways));
        }
        let unnamed = !self.formulas.names(named.into_keys());
        parts.push(self.unmatched(unnamed, &matched, value));
        everything.push(self.formulas.all(parts));
        self.formulas.any(everything)
    }

    /// `value` holds for each of `keys`, except those that match a pattern which applies.
    pub fn unmatched(
        &mut self,
        keys: Formula,
        patterns: &[(Formula, Formula)],
        value: Formula,
    ) -> Formula {
        let Some((&(pattern, applies), rest)) = patterns.split_first() else {
            return self.formulas.add(Term::Members { keys, value });
        };
        // With no steps left every verdict is `undecided`, whatever is built here.
        if !self.formulas.spend(10) {
            return Formula::TRUE;
        }
        let narrowed = self.formulas.all([keys, !pattern]);
        let others = self.unmatched(narrowed, rest, value);
        if applies == Formula::TRUE {
            return others;
        }
        let matching = self.formulas.all([keys, pattern]);
        let matching = self.unmatched(matching, rest, value);
        let matching = self.formulas.any([applies, matching]);
        self.formulas.all([others, matching])
    }
}

//! What a writer is taken to write: only the properties that its schema declares.
//!
//! Closing each subschema on its own would be wrong, since `allOf` and flattened enums spread one
//! object's properties over several. So the subschemas of a value are closed together, and a
//! property is allowed when any that applies declares it. In doubt more is allowed, never less:
//! that can cost a false alarm, but cannot hide a break.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Node, NodeId};
use super::lower::{Job, Lowering};
use super::scope::Part;
use crate::compare::logic::{Formula, Kind, Name, Term};

/// A subschema's say about one property or item.
#[derive(Clone, Copy)]
struct Source<'a> {
    part: &'a Part,
    /// `None` where it may be anything, or is only named, as in `required`.
    value: Option<NodeId>,
    /// It counts only where no other source applies.
    is_fallback: bool,
}

impl Lowering<'_> {
    pub fn is_scalar(&self, id: NodeId) -> bool {
        let kinds = self.nodes[id].summary.kinds;
        kinds.is_some_and(|kinds| !kinds.contains(Kind::Object) && !kinds.contains(Kind::Array))
    }

    /// Looks through a `$ref` or an `Option`, so that a type is closed once and not at each use.
    pub fn unwrapped(&self, id: NodeId) -> NodeId {
        let node = &self.nodes[id];
        let branches = node
            .any_of
            .iter()
            .chain(&node.one_of)
            .filter(|&&branch| !self.is_scalar(branch));
        let inner: Vec<_> = node.all_of.iter().chain(branches).collect();
        match inner[..] {
            [&inner] if node.is_wrapper => self.unwrapped(inner),
            _ => id,
        }
    }

    pub fn declared(&mut self, nodes: &[NodeId]) -> Formula {
        if !self.formulas.spend(1) {
            return Formula::TRUE;
        }
        let parts = self.scope(nodes);
        let mut known = HashMap::new();
        let mut objects: Vec<_> = nodes
            .iter()
            .map(|&node| self.takes_any_object(node, &mut known))
            .collect();
        objects.push(self.declared_properties(&parts));
        let closed = [self.formulas.any(objects), self.declared_items(&parts)];
        let closed = self.formulas.all(closed);
        let open = parts
            .iter()
            .filter(|part| self.nodes[part.node].summary.is_open);
        self.formulas
            .any(open.map(|part| part.applies).chain([closed]))
    }

    /// When a subschema says nothing about objects, as that of `serde_json::Value` does.
    fn takes_any_object(&mut self, id: NodeId, known: &mut HashMap<NodeId, Formula>) -> Formula {
        let node = &self.nodes[id];
        if describes_object(node) {
            return Formula::FALSE;
        } else if let Some(&formula) = known.get(&id) {
            return formula;
        }
        let mut parts: Vec<_> = node
            .all_of
            .iter()
            .map(|&next| self.takes_any_object(next, known))
            .collect();
        for branches in [&node.any_of, &node.one_of]
            .into_iter()
            .filter(|list| !list.is_empty())
        {
            let ways = branches.iter().map(|&branch| {
                let both = [self.accepted(branch), self.takes_any_object(branch, known)];
                self.formulas.all(both)
            });
            let ways: Vec<_> = ways.collect();
            parts.push(self.formulas.any(ways));
        }
        let formula = self.formulas.all(parts);
        known.insert(id, formula);
        formula
    }

    fn source<'p>(&self, part: &'p Part, value: Option<NodeId>) -> Source<'p> {
        let is_blank = |node: &Node| {
            !describes_object(node)
                && node.in_place().next().is_none()
                && node.prefix.is_empty()
                && node.items.is_none()
        };
        let value = value.filter(|&value| !is_blank(&self.nodes[value]));
        Source {
            part,
            value,
            is_fallback: value.is_none(),
        }
    }

    fn declared_properties(&mut self, parts: &[Part]) -> Formula {
        let mut named = BTreeMap::<&Name, Vec<Source<'_>>>::new();
        let mut keyed = Vec::new();
        let declared: usize = parts
            .iter()
            .map(|part| self.nodes[part.node].properties.len())
            .sum();
        for part in parts {
            let node = &self.nodes[part.node];
            for (name, &value) in &node.properties {
                named
                    .entry(name)
                    .or_default()
                    .push(self.source(part, Some(value)));
            }
            let triggers = node.dependents.iter().map(|(name, _)| name);
            for name in node.summary.required.iter().chain(triggers) {
                if !node.properties.contains_key(name) {
                    named.entry(name).or_default().push(self.source(part, None));
                }
            }
            keyed.extend(
                node.patterns
                    .iter()
                    .map(|&(keys, value)| (keys, self.source(part, Some(value)))),
            );
            let allowed = |value: &NodeId| self.nodes[*value].assertions != [Formula::FALSE];
            let (additional, unevaluated) = (
                node.additional.filter(allowed),
                node.unevaluated.filter(allowed),
            );
            if additional.is_some() {
                keyed.push((self.additional_keys(node), self.source(part, additional)));
            }
            // A schema that describes keys, or needs more than it names, is a map.
            if unevaluated.is_some()
                || node.names.is_some()
                || node.summary.min_properties > declared
            {
                keyed.push((
                    Formula::TRUE,
                    Source {
                        is_fallback: true,
                        ..self.source(part, unevaluated)
                    },
                ));
            }
        }

        let mut rules = Vec::new();
        for (&name, sources) in &mut named {
            sources.extend(
                keyed
                    .iter()
                    .filter(|(keys, _)| self.formulas.selects(*keys, name))
                    .map(|(_, source)| *source),
            );
            let property = |value| Term::Property(name.clone(), value);
            let ways = [
                self.formulas.add(property(Formula::FALSE)),
                self.any_source(sources, &property),
            ];
            rules.push(self.either_absent_or(ways, sources));
        }
        let unnamed = !self.formulas.names(named.into_keys());
        let patterns: Vec<_> = keyed
            .iter()
            .map(|(keys, source)| (*keys, source.part.applies))
            .collect();
        rules.push(self.unmatched(unnamed, &patterns, Formula::FALSE));
        // The values of a map are closed all together, so one source that allows anything opens them.
        if keyed.iter().all(|(_, source)| source.value.is_some()) {
            let sources: Vec<_> = keyed
                .iter()
                .map(|(_, source)| Source {
                    is_fallback: false,
                    ..*source
                })
                .collect();
            rules.push(
                self.where_a_source_applies(&sources, &|value| Term::Members {
                    keys: unnamed,
                    value,
                }),
            );
        }
        self.formulas.all(rules)
    }

    /// Leaves out "or it is absent" where a source always applies, so a plain struct has no unions.
    fn either_absent_or(
        &mut self,
        [absent, declared]: [Formula; 2],
        sources: &[Source<'_>],
    ) -> Formula {
        if sources
            .iter()
            .any(|source| source.part.applies == Formula::TRUE)
        {
            declared
        } else {
            self.formulas.any([absent, declared])
        }
    }

    fn declared_items(&mut self, parts: &[Part]) -> Formula {
        let tail = parts
            .iter()
            .map(|part| self.nodes[part.node].prefix.len())
            .max()
            .unwrap_or(0);
        let mut rules = Vec::new();
        for index in 0..=tail {
            let mut sources = Vec::new();
            for part in parts {
                let node = &self.nodes[part.node];
                let item = node.prefix.get(index).copied().or(node.items);
                sources.extend(item.map(|item| self.source(part, Some(item))));
                // `contains` adds to what the others declare, but says nothing of most items.
                if let Some(contains) = node.contains {
                    sources.push(Source {
                        is_fallback: true,
                        ..self.source(part, Some(contains.node))
                    });
                }
            }
            let term = |value| {
                if index < tail {
                    Term::Item(index, value)
                } else {
                    Term::Items { from: tail, value }
                }
            };
            rules.push(self.where_a_source_applies(&sources, &term));
        }
        self.formulas.all(rules)
    }

    fn where_a_source_applies(
        &mut self,
        sources: &[Source<'_>],
        term: &dyn Fn(Formula) -> Term,
    ) -> Formula {
        let applies = self
            .formulas
            .any(sources.iter().map(|source| source.part.applies));
        let closed = self.any_source(sources, term);
        self.formulas.any([!applies, closed])
    }

    /// Some source applies, and the value holds only what it and those beside it declare.
    fn any_source(&mut self, sources: &[Source<'_>], term: &dyn Fn(Formula) -> Term) -> Formula {
        let firm = sources.iter().filter(|source| !source.is_fallback);
        let no_firm_one = !self.formulas.any(firm.map(|source| source.part.applies));
        let mut ways = Vec::new();
        for source in sources {
            let mut way = vec![source.part.applies];
            if source.is_fallback {
                way.push(no_firm_one);
            } else if source.value.is_some_and(|value| !self.is_scalar(value))
                && self.formulas.spend(sources.len())
            {
                let beside = sources
                    .iter()
                    .filter(|other| !other.part.is_alternative_to(source.part));
                let mut nodes: Vec<_> = beside
                    .filter_map(|other| other.value)
                    .map(|id| self.unwrapped(id))
                    .collect();
                nodes.sort_unstable();
                nodes.dedup();
                let inner = self.formula(Job::Declared(nodes));
                way.push(self.formulas.add(term(inner)));
            }
            ways.push(self.formulas.all(way));
        }
        self.formulas.any(ways)
    }
}

/// Whether a subschema's own keywords say what an object holds, or rule objects out.
fn describes_object(node: &Node) -> bool {
    node.summary.kinds.is_some()
        || !node.properties.is_empty()
        || !node.summary.required.is_empty()
        || !node.patterns.is_empty()
        || node.additional.is_some()
        || node.unevaluated.is_some()
}

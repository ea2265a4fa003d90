//! The subschemas that may apply to one value, and when each does.

use std::collections::{HashMap, HashSet};

use super::graph::NodeId;
use super::lower::Lowering;
use crate::compare::logic::Formula;

/// One branch of a union: the node that has the union, which of its unions, and the branch.
type Turn = (NodeId, usize, NodeId);

#[derive(Clone)]
pub(super) struct Part {
    pub node: NodeId,
    /// For a value that the roots accept: whether this subschema takes part in accepting it.
    pub applies: Formula,
    /// The branches that every way to this subschema takes.
    turns: Vec<Turn>,
}

impl Part {
    /// Whether the two lie in different branches of one union, as two variants of an enum do.
    pub fn is_alternative_to(&self, other: &Self) -> bool {
        let mut pairs = self.turns.iter().zip(&other.turns);
        pairs
            .find(|(a, b)| a != b)
            .is_some_and(|(a, b)| (a.0, a.1) == (b.0, b.1))
    }
}

impl Lowering<'_> {
    /// The subschemas that apply in place under `roots`, for a value that is a container.
    pub fn scope(&mut self, roots: &[NodeId]) -> Vec<Part> {
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        for &root in roots {
            self.visit(root, &mut seen, &mut order);
        }
        let root = |&node| {
            (
                node,
                Part {
                    node,
                    applies: Formula::TRUE,
                    turns: Vec::new(),
                },
            )
        };
        let mut reached: HashMap<_, _> = roots.iter().map(root).collect();
        let mut parts = Vec::new();
        // Every way to a subschema is known before the ways through it are followed.
        for node in order.into_iter().rev() {
            let Some(part) = reached.remove(&node) else {
                continue;
            };
            for (next, guard, union) in self.ways_on(node) {
                let applies = self.formulas.all([part.applies, guard]);
                let mut turns = part.turns.clone();
                turns.extend(union.map(|union| (node, union, next)));
                self.formulas.spend(1 + turns.len());
                if let Some(known) = reached.get_mut(&next) {
                    known.applies = self.formulas.any([known.applies, applies]);
                    let shared = known
                        .turns
                        .iter()
                        .zip(&turns)
                        .take_while(|(a, b)| a == b)
                        .count();
                    known.turns.truncate(shared);
                } else {
                    reached.insert(
                        next,
                        Part {
                            node: next,
                            applies,
                            turns,
                        },
                    );
                }
            }
            parts.push(part);
        }
        parts
    }

    fn visit(&self, node: NodeId, seen: &mut HashSet<NodeId>, order: &mut Vec<NodeId>) {
        if seen.insert(node) {
            for next in self.nodes[node].in_place() {
                self.visit(next, seen, order);
            }
            order.push(node);
        }
    }

    /// Each subschema directly under `id`, when it applies, and the union that it is a branch of.
    fn ways_on(&mut self, id: NodeId) -> Vec<(NodeId, Formula, Option<usize>)> {
        let node = &self.nodes[id];
        let mut ways: Vec<_> = node
            .all_of
            .iter()
            .map(|&next| (next, Formula::TRUE, None))
            .collect();
        for (union, branches) in [&node.any_of, &node.one_of].into_iter().enumerate() {
            let branches: Vec<_> = branches
                .iter()
                .filter(|&&next| !self.is_scalar(next))
                .collect();
            for &&next in &branches {
                // The container in an `Option` needs no test: it is the only branch that fits.
                let guard = if branches.len() == 1 {
                    Formula::TRUE
                } else {
                    self.accepted(next)
                };
                ways.push((next, guard, Some(union)));
            }
        }
        if let Some(condition) = node.condition {
            let holds = self.accepted(condition);
            ways.push((condition, holds, None));
            ways.extend(node.then.map(|next| (next, holds, Some(2))));
            ways.extend(node.otherwise.map(|next| (next, !holds, Some(2))));
        }
        ways.extend(
            node.dependents
                .iter()
                .map(|(name, next)| (*next, self.has(name), None)),
        );
        ways
    }
}

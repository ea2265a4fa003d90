//! Splits "the reader refuses something" into its causes, each with a place and an example.
//!
//! It walks the reader's formula beside the writer's, nearest fields first, and asks the solver
//! about one constraint at a time. Nothing here bears on `compatible`: that is settled before, by
//! one question about the whole payload.

mod containers;
mod scalars;
mod site;
mod variants;

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::limits::{EXAMPLE_NESTING, FINDINGS};
use super::logic::{Formula, Kind, Name, Term};
use super::rule::Rule;
use super::solve::{Outcome, Solver, Step};
use site::Site;

/// A writer's schema and a reader's, and what to call the two.
pub(super) struct Question<'a> {
    /// What the writer's schema accepts.
    pub writer: Formula,
    /// The further limit on what it sends.
    pub declared: Formula,
    pub reader: Formula,
    pub writers: &'static str,
    pub readers: &'static str,
    /// Whether independent validators agree that a payload is written and refused.
    pub confirm: &'a dyn Fn(&Value) -> bool,
}

pub(super) struct Cause {
    pub rule: Rule,
    pub path: String,
    pub message: String,
    /// Missing only for [`Rule::Undecided`].
    pub example: Option<Value>,
}

/// Returns no cause only if the reader is proven to accept all that the writer sends.
pub(super) fn causes(solver: &mut Solver, question: &Question<'_>) -> Vec<Cause> {
    let whole = solver.solve([question.writer, question.declared, !question.reader]);
    if whole.is_empty() {
        return Vec::new();
    }
    let root = Site::root(&mut solver.formulas, question);
    let mut explainer = Explainer {
        solver,
        question,
        queue: VecDeque::from([root.clone()]),
        examined: HashSet::new(),
        reported: HashSet::new(),
        causes: Vec::new(),
    };
    while let Some(site) = explainer.queue.pop_front().filter(|_| explainer.has_room()) {
        explainer.examine(&site);
    }
    if explainer.causes.iter().all(|cause| cause.example.is_none()) {
        explainer.fall_back(&root, whole);
    }
    explainer.causes.sort_by(|a, b| a.path.cmp(&b.path));
    explainer.causes
}

/// What tells one cause at a site from another.
#[derive(Clone, Copy)]
enum Blame<'a> {
    Here(Rule),
    Field(Rule, &'a Name),
    Variant(&'a str),
}

struct Explainer<'a> {
    solver: &'a mut Solver,
    question: &'a Question<'a>,
    queue: VecDeque<Site>,
    /// Pairs of named types, which are explained only where they are first used.
    examined: HashSet<(Formula, Formula)>,
    reported: HashSet<(Rule, String, String)>,
    causes: Vec<Cause>,
}

impl Explainer<'_> {
    fn has_room(&self) -> bool {
        self.causes.len() < FINDINGS && self.solver.formulas.spend(1)
    }

    /// Something that the writer sends here and that fails `constraint`.
    fn violation(&mut self, site: &Site, constraint: Formula) -> Outcome {
        self.solver.solve([site.sent, !constraint])
    }

    fn examine(&mut self, site: &Site) {
        if site.depth() >= EXAMPLE_NESTING || self.violation(site, site.reader).is_empty() {
            return;
        }
        let mut refused = Vec::new();
        let mut shared = Vec::new();
        for kind in Kind::ALL {
            let of_kind = site.of_kind(&mut self.solver.formulas, kind);
            if self.violation(&of_kind, of_kind.reader).is_empty() {
                continue;
            } else if of_kind.reader != Formula::FALSE
                || self.is_external_variant(site, &of_kind, kind)
            {
                shared.push((kind, of_kind));
            } else {
                refused.push(kind);
            }
        }
        self.refused_kinds(site, &refused);
        let was_anything = site.writer == Formula::TRUE;
        for (kind, site) in shared {
            // A float that became an integer is one change, though its range narrowed too; and so
            // is "anything" that became a type.
            let is_explained = kind == Kind::Integer && refused.contains(&Kind::Fraction)
                || was_anything && !refused.is_empty();
            let is_repeat = self.solver.formulas.is_definition(site.reader)
                && !self.examined.insert((site.writer, site.reader));
            if !is_explained && !is_repeat {
                self.constraints(&site, kind);
            }
        }
    }

    /// Goes through what the reader demands of a value of one kind.
    fn constraints(&mut self, site: &Site, kind: Kind) {
        if self.lone_variant(site, kind) {
            return;
        }
        let mut inner = Vec::new();
        let mut required = Vec::new();
        for constraint in self.solver.formulas.conjuncts(site.reader) {
            if !self.has_room() {
                break;
            }
            match (
                &*self.solver.formulas.term(constraint),
                constraint.is_positive(),
            ) {
                (Term::All(_), false) => self.union(site, kind, constraint),
                (
                    Term::Property(..) | Term::Item(..) | Term::Items { .. } | Term::Members { .. },
                    true,
                ) => {
                    self.steps_into(site, constraint, &mut inner);
                }
                (Term::Required(name), true) => required.push((name.clone(), constraint)),
                (term, _) => self.plain_constraint(site, constraint, term),
            }
        }
        self.required(site, kind, required);
        self.descend(site, inner);
    }

    /// Records a cause, if `outcome` can be grown into a whole payload that shows it.
    ///
    /// `say` words the cause, given the refused value.
    fn report(
        &mut self,
        site: &Site,
        blame: Blame<'_>,
        outcome: Outcome,
        say: impl FnOnce(&Value) -> String,
    ) {
        let (rule, path, variant) = match blame {
            Blame::Here(rule) => (rule, site.pointer(), ""),
            Blame::Field(rule, name) => (
                rule,
                site.pointer() + &site::segment(&Step::Key(name.clone())),
                "",
            ),
            Blame::Variant(label) => (Rule::Variant, site.pointer(), label),
        };
        let key = (rule, path.clone(), format!("{}{variant}", site.context));
        if self.reported.contains(&key) || self.causes.len() >= FINDINGS {
            return;
        }
        let (outcome, message) = match outcome {
            Outcome::Found(value) => (site.whole_payload(self.solver, &value), say(&value)),
            other => (other, String::new()),
        };
        match outcome {
            Outcome::Found(payload) if (self.question.confirm)(&payload) => {
                self.reported.insert(key);
                let message = format!("{}{message}", site.context);
                self.causes.push(Cause {
                    rule,
                    path,
                    message,
                    example: Some((*payload).clone()),
                });
            }
            Outcome::Unknown(reason) => self.undecided(path, &reason),
            _ => {}
        }
    }

    fn undecided(&mut self, path: String, reason: &str) {
        let Question {
            writers, readers, ..
        } = self.question;
        if self
            .reported
            .insert((Rule::Undecided, path.clone(), String::new()))
        {
            let message =
                format!("cannot tell whether {readers} accept all that {writers} send: {reason}");
            self.causes.push(Cause {
                rule: Rule::Undecided,
                path,
                message,
                example: None,
            });
        }
    }

    /// Reports the payload as a whole, when no one constraint could be blamed.
    fn fall_back(&mut self, root: &Site, whole: Outcome) {
        let Question {
            writers,
            readers,
            confirm,
            ..
        } = self.question;
        match whole {
            Outcome::Found(payload) if confirm(&payload) => {
                let message = format!("{readers} refuse a payload that {writers} may send");
                let example = Some((*payload).clone());
                self.causes = vec![Cause {
                    rule: Rule::Other,
                    path: root.pointer(),
                    message,
                    example,
                }];
            }
            _ if !self.causes.is_empty() => {}
            Outcome::Unknown(reason) => self.undecided(root.pointer(), &reason),
            _ => self.undecided(
                root.pointer(),
                "the example that was found did not pass validation",
            ),
        }
    }
}

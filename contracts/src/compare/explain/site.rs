//! A place in the payload, with what the writer sends and the reader accepts there.

use std::rc::Rc;

use serde_json::Value;

use super::Question;
use crate::compare::logic::{Formula, Formulas, Kind};
use crate::compare::solve::{Outcome, Solver, Step};
use crate::compare::text::quoted;

/// The container that a site lies in.
struct Parent {
    step: Step,
    site: Site,
}

#[derive(Clone)]
pub(super) struct Site {
    /// What the writer's schema says here.
    pub writer: Formula,
    /// What the writer sends here: its schema, less what it does not declare.
    pub sent: Formula,
    pub reader: Formula,
    /// The enum variants on the way here, worded to start a message.
    pub context: String,
    parent: Option<Rc<Parent>>,
}

impl Site {
    pub fn root(formulas: &mut Formulas, question: &Question<'_>) -> Self {
        let Question {
            writer,
            declared,
            reader,
            ..
        } = *question;
        let sent = formulas.all([writer, declared]);
        Self {
            writer,
            sent,
            reader,
            context: String::new(),
            parent: None,
        }
    }

    pub fn inside(&self, step: Step, writer: Formula, sent: Formula, reader: Formula) -> Self {
        let parent = Some(Rc::new(Parent {
            step,
            site: self.clone(),
        }));
        Self {
            writer,
            sent,
            reader,
            context: self.context.clone(),
            parent,
        }
    }

    /// The same place, for only those of the writer's values that satisfy `case`.
    pub fn in_case(&self, formulas: &mut Formulas, case: Formula) -> Self {
        let (writer, sent) = (
            formulas.all([self.writer, case]),
            formulas.all([self.sent, case]),
        );
        Self {
            writer,
            sent,
            ..self.clone()
        }
    }

    pub fn of_kind(&self, formulas: &mut Formulas, kind: Kind) -> Self {
        let is_of_kind = formulas.kind(kind);
        Self {
            writer: formulas.restrict(self.writer, kind),
            sent: formulas.all([self.sent, is_of_kind]),
            reader: formulas.restrict(self.reader, kind),
            ..self.clone()
        }
    }

    fn parents(&self) -> impl Iterator<Item = &Parent> {
        std::iter::successors(self.parent.as_deref(), |parent| {
            parent.site.parent.as_deref()
        })
    }

    pub fn depth(&self) -> usize {
        self.parents().count()
    }

    /// The place as a JSON Pointer.
    pub fn pointer(&self) -> String {
        let mut parts: Vec<_> = self.parents().map(|parent| segment(&parent.step)).collect();
        parts.reverse();
        parts.concat()
    }

    /// The place as a message calls it.
    pub fn noun(&self) -> String {
        let Some(parent) = &self.parent else {
            return "the payload".to_owned();
        };
        match &parent.step {
            Step::Key(name) => quoted(name),
            Step::Index(_) => format!("an item of {}", parent.site.noun()),
        }
    }

    /// A payload that the writer may send, with `value` at this place.
    pub fn whole_payload(&self, solver: &mut Solver, value: &Rc<Value>) -> Outcome {
        self.parents().fold(
            Outcome::Found(Rc::clone(value)),
            |inner, parent| match inner {
                Outcome::Found(inner) => solver.embed(parent.site.sent, &parent.step, &inner),
                failure => failure,
            },
        )
    }
}

pub(super) fn segment(step: &Step) -> String {
    match step {
        Step::Key(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        Step::Index(index) => format!("/{index}"),
    }
}

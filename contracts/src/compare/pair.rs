//! Compares one document with its next version.

use std::sync::Arc;

use serde_json::Value;

use super::event::{self, Event};
use super::explain::{self, Question};
use super::limits::STEPS;
use super::logic::{Formula, Formulas};
use super::rule::{Rule, UNREADABLE_OUTPUT};
use super::schema::{Neighbours, Schema};
use super::solve::Solver;
use super::{Comparison, Direction, Error, Finding};

pub(super) struct Document<'a> {
    /// Its path among its neighbours.
    pub name: &'a str,
    /// What an error calls it.
    label: String,
    value: &'a Value,
    pub event: Option<Event>,
    neighbours: Arc<Neighbours>,
}

impl<'a> Document<'a> {
    pub fn new(
        name: &'a str,
        label: String,
        value: &'a Value,
        neighbours: Arc<Neighbours>,
    ) -> Result<Self, Error> {
        let event = Event::of(value).map_err(|cause| Error::new(&label, cause))?;
        Ok(Self {
            name,
            label,
            value,
            event,
            neighbours,
        })
    }

    fn load(&self, formulas: &mut Formulas) -> Result<Contract, Error> {
        let mut load = |value, section: &str| {
            Schema::load(formulas, value, self.name, &self.neighbours)
                .map_err(|cause| Error::new(&self.label, format!("{section}{cause}")))
        };
        let reads = load(self.value, "")?;
        let writes = self.event.as_ref().and_then(|event| event.writes.as_ref());
        let writes = writes
            .map(|value| load(value, "`x-outbox.writes`: "))
            .transpose()?;
        Ok(Contract { reads, writes })
    }

    /// Fails if the document is not a schema that can be compared.
    pub fn check(&self) -> Result<(), Error> {
        self.load(&mut Formulas::new(STEPS)).map(drop)
    }
}

struct Contract {
    reads: Schema,
    writes: Option<Schema>,
}

/// Who reads whom.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Backward,
    Forward,
    OwnOutput,
}

impl Comparison {
    /// With no `old`, the document is new, and only has to read its own output.
    pub(super) fn pair(
        self,
        old: Option<&Document<'_>>,
        new: &Document<'_>,
    ) -> Result<Vec<Finding>, Error> {
        let mut solver = Solver::new(Formulas::new(STEPS));
        let before = old.map(|old| old.load(&mut solver.formulas)).transpose()?;
        let after = new.load(&mut solver.formulas)?;
        let own = match after.writes {
            Some(_) => self.read(&mut solver, &after, &after, Reading::OwnOutput),
            None => Vec::new(),
        };
        let Some((old, before)) = old.zip(before) else {
            return Ok(own);
        };

        let mut findings = match (&old.event, &new.event) {
            (Some(old), Some(new)) => event::changes(old, new, self.direction),
            (Some(old), None) => vec![self.removed(&old.describe())],
            _ => Vec::new(),
        };
        let is_unchanged =
            old.value == new.value && after.writes.is_none() && !after.reads.refers_outside;
        let mut payload = Vec::new();
        if self.direction != Direction::Forward && !is_unchanged {
            payload.extend(self.read(&mut solver, &before, &after, Reading::Backward));
        }
        if self.direction != Direction::Backward && !is_unchanged {
            payload.extend(self.read(&mut solver, &after, &before, Reading::Forward));
        }
        // Where a type cannot read itself, that is why its other version cannot either.
        let has_own_cause = |path: &str| {
            own.iter()
                .any(|own| own.path == path && own.example.is_some())
        };
        payload.retain(|finding| !has_own_cause(&finding.path));
        findings.extend(own.into_iter().chain(payload));
        Ok(findings)
    }

    pub(super) fn removed(self, what: &str) -> Finding {
        let message =
            format!("{what} was removed; keep it while its events are written or retained");
        event::finding(
            "event_removed",
            event::whichever(self.direction, Direction::Backward),
            message,
        )
    }

    fn read(
        self,
        solver: &mut Solver,
        writer: &Contract,
        reader: &Contract,
        reading: Reading,
    ) -> Vec<Finding> {
        let (writer, reader) = (
            writer.writes.as_ref().unwrap_or(&writer.reads),
            &reader.reads,
        );
        let (direction, writers, readers) = match reading {
            Reading::Backward => (Direction::Backward, "old writers", "new readers"),
            Reading::Forward => (Direction::Forward, "new writers", "old readers"),
            Reading::OwnOutput => (
                event::whichever(self.direction, Direction::Backward),
                "its writers",
                "its readers",
            ),
        };
        // A schema that can only be met with undeclared properties must not pass for writing nothing.
        let is_open = self.strict && reading != Reading::OwnOutput
            || solver.solve([writer.accepted, writer.declared]).is_empty();
        let question = Question {
            writer: writer.accepted,
            declared: if is_open {
                Formula::TRUE
            } else {
                writer.declared
            },
            reader: reader.accepted,
            writers,
            readers,
            confirm: &|payload| {
                writer.validator.is_valid(payload) && !reader.validator.is_valid(payload)
            },
        };
        let causes = explain::causes(solver, &question).into_iter();
        let findings = causes.map(|cause| {
            let (rule, message) = if reading == Reading::OwnOutput && cause.rule != Rule::Undecided
            {
                (
                    UNREADABLE_OUTPUT,
                    format!("the type cannot read its own output: {}", cause.message),
                )
            } else {
                (cause.rule.id(direction), cause.message)
            };
            Finding {
                rule,
                direction,
                path: cause.path,
                message,
                example: cause.example,
                document: None,
            }
        });
        findings.collect()
    }
}

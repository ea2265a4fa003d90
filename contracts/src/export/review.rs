//! Decides whether the contracts may replace the files on disk, and what samples go beside them.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::MARKER;
use super::contract::{Contract, is_contract, samples_path};
use super::error::Problem;
use super::samples::codec::Refusal;
use super::samples::stored::{self, FALSE_CONTRACT, OLD_EVENT_UNREADABLE, Stored};
use crate::compare::{Comparison, Direction, Finding, UNREADABLE_OUTPUT, accepted};

pub(super) struct Review<'a> {
    /// The text of our files on disk, by name.
    existing: &'a BTreeMap<String, String>,
    force: bool,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// The text that each file of samples is to have.
    pub samples: BTreeMap<String, String>,
}

impl<'a> Review<'a> {
    pub fn new(
        contracts: &[Contract],
        existing: &'a BTreeMap<String, String>,
        force: bool,
    ) -> Result<Self, Problem> {
        let mut review = Self {
            existing,
            force,
            findings: Vec::new(),
            warnings: Vec::new(),
            samples: BTreeMap::new(),
        };
        if !force {
            review.compare_schemas(contracts)?;
        }
        for contract in contracts {
            review.run_samples(contract)?;
        }
        let unread = contracts
            .iter()
            .filter(|it| it.event.codec.rewrite.is_none());
        let unread = Vec::from_iter(unread.map(|it| it.event.rust_type)).join("`, `");
        if !unread.is_empty() {
            review.warnings.push(format!(
                "samples cannot check `{unread}` without `Deserialize`; derive it"
            ));
        }
        Ok(review)
    }

    /// The comparison also reports a type that cannot read its own output.
    fn compare_schemas(&mut self, contracts: &[Contract]) -> Result<(), Problem> {
        // A file that stays as it is was accepted when it was written.
        let (same, changed): (Vec<_>, Vec<_>) =
            contracts.iter().partition(|it| it.is_in(self.existing));
        let mut old = BTreeMap::new();
        for name in self.existing.keys() {
            if is_contract(name) && !same.iter().any(|it| it.path == *name) {
                old.extend(self.parse(name)?.map(|document| (name.clone(), document)));
            }
        }
        let new = changed.iter().map(|it| (it.path.clone(), it.document()));
        let report = Comparison::new().sets(&old, &new.collect())?;
        self.findings.extend_from_slice(report.findings());
        Ok(())
    }

    fn run_samples(&mut self, contract: &Contract) -> Result<(), Problem> {
        let (path, rust_type) = (samples_path(&contract.path), contract.event.rust_type);
        let earlier = contract.earlier_path(self.existing);
        let text = self.existing.get(&samples_path(&earlier));
        let Some(now) = contract.as_type() else {
            if contract.event.codec.rewrite.is_some() {
                self.warnings.push(format!("no sample could be made for `{rust_type}`, so only its schema is checked; give it a #[schemars(example = …)]"));
            }
            self.samples.extend(text.map(|text| (path, text.clone())));
            return Ok(());
        };

        let is_changed = !contract.is_in(self.existing);
        let stored: Option<Stored> = self.parse(&samples_path(&earlier))?;
        let (mut found, next) = match (&stored, is_changed) {
            (Some(stored), _) => stored.review(&now),
            (None, false) => Stored::default().review(&now),
            (None, true) => {
                let old: Option<Value> = self.parse(&earlier)?;
                let made_up = old.as_ref().map(Stored::made_up).unwrap_or_default();
                let (mut found, next) = made_up.review(&now);
                // Nobody knows that the old type took these, so they show only what is gone.
                found.retain(|finding| finding.rule == stored::FIELD_RENAMED);
                (found, next)
            }
        };
        let is_current = !is_changed
            && found.is_empty()
            && stored
                .as_ref()
                .is_some_and(|it| it.is_as_good_as(&next, &now.tags));
        let kept = text.filter(|_| is_current).cloned();
        self.samples
            .insert(path, kept.unwrap_or_else(|| next.text(MARKER)));

        let mut known = BTreeMap::new();
        for (payload, Refusal { pointer, cause }) in &now.fresh.faults {
            if is_changed
                || stored
                    .as_ref()
                    .is_some_and(|it| !it.false_at.contains(pointer))
            {
                let message = format!("the schema is not true of the type: {cause}");
                found.push(stored::finding(
                    FALSE_CONTRACT,
                    pointer,
                    message,
                    Some(payload),
                ));
            } else {
                known.insert(pointer, cause);
            }
        }
        self.warnings.extend(known.iter().map(|(pointer, cause)| {
            format!("the schema of `{rust_type}` is not true of it at {pointer:?}, so samples check it only in part: {cause}")
        }));
        self.add(contract, found);
        Ok(())
    }

    /// Adds each finding once, unless the schemas have shown its cause already.
    fn add(&mut self, contract: &Contract, mut found: Vec<Finding>) {
        let proven: Vec<_> = (self.findings.iter())
            .filter(|finding| accepted::file_of(finding) == contract.path)
            .collect();
        let mut places = BTreeSet::new();
        found.retain(|new| {
            let explains = |old: &&Finding| match new.rule {
                FALSE_CONTRACT => old.rule == UNREADABLE_OUTPUT,
                OLD_EVENT_UNREADABLE => {
                    old.direction == Direction::Backward
                        && new.example.as_ref().is_some_and(|it| !contract.allows(it))
                }
                _ => old.path == new.path && !new.path.is_empty(),
            };
            !proven.iter().any(explains) && places.insert(new.path.clone())
        });
        for finding in found {
            let message = format!("{}: {}", contract.path, finding.message);
            self.findings.push(Finding {
                message,
                document: Some(contract.path.clone()),
                ..finding
            });
        }
    }

    /// With `force`, a damaged file counts as none.
    fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        match self
            .existing
            .get(name)
            .map(|text| serde_json::from_str(text))
        {
            Some(Err(cause)) if !self.force => Err(Problem::Damaged(name.to_owned(), cause)),
            parsed => Ok(parsed.and_then(Result::ok)),
        }
    }
}

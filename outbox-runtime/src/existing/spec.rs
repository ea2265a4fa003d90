//! All that a user has said about such a table, and what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use strum::VariantArray as _;

use super::layout::{Column, Layout};
use super::routes::Routes;
use super::row::{ExistingRow, RowGroup};
use crate::admin::views::{Check, EventState};
use crate::db::names::{Identifier, TableNames};
use crate::error::Error;
use crate::wire::outgoing::OutgoingRecord;

const DEBEZIUM_TOPIC: &str = "outbox.event.{aggregate_type}";

#[derive(Clone, Debug)]
pub struct TableSpec {
    pub tables: TableNames,
    pub layout: Layout,
    pub routes: Routes,
    pub renamed: BTreeMap<Column, Identifier>,
    pub statuses: Statuses,
    /// The zone whose wall clock the writers put into times that have none.
    pub time_zone: Option<String>,
    pub swapped_uuids: bool,
}

/// The values of the status column. Each is safe between single quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statuses {
    pending: String,
    published: String,
    discarded: String,
}

impl Default for Statuses {
    fn default() -> Self {
        Self {
            pending: "PENDING".to_owned(),
            published: "PUBLISHED".to_owned(),
            discarded: "DISCARDED".to_owned(),
        }
    }
}

impl Statuses {
    pub fn get(&self, state: EventState) -> &str {
        match state {
            EventState::Pending | EventState::Blocked => &self.pending,
            EventState::Published => &self.published,
            EventState::Discarded => &self.discarded,
        }
    }

    pub fn set(&mut self, state: EventState, value: &str) -> Result<(), Error> {
        let plain = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        if !(1..=255).contains(&value.len()) || !value.chars().all(plain) {
            return Err(Error::Config(format!(
                "{value:?} cannot be a status; use up to 255 letters, digits, spaces, `_`, `-` and `.`"
            )));
        }
        let status = match state {
            EventState::Pending => &mut self.pending,
            EventState::Published => &mut self.published,
            EventState::Discarded => &mut self.discarded,
            EventState::Blocked => {
                return Err(Error::Config(
                    "a blocked row keeps the pending status; set that one".to_owned(),
                ));
            }
        };
        value.clone_into(status);
        Ok(())
    }
}

impl TableSpec {
    pub fn new(tables: TableNames, layout: Layout) -> Self {
        Self {
            tables,
            layout,
            routes: Routes::default(),
            renamed: BTreeMap::new(),
            statuses: Statuses::default(),
            time_zone: None,
            swapped_uuids: false,
        }
    }

    pub fn has(&self, column: Column) -> bool {
        self.layout.needs(column) || self.renamed.contains_key(&column)
    }

    pub fn deletes_sent_rows(&self) -> bool {
        !self.has(Column::PublishedAt)
    }

    pub fn column_name(&self, column: Column) -> Identifier {
        match (self.renamed.get(&column), column) {
            (Some(name), _) => name.clone(),
            (None, Column::EventId) => self.column_name(Column::Id),
            (None, _) => Identifier::ours(self.layout.usual_name(column)),
        }
    }

    pub fn refusal(&self, problem: &str) -> Error {
        Error::Schema(format!("table `{}` {problem}", self.tables))
    }

    pub fn wrong_type(&self, name: &str, kind: &str, part: Column) -> Error {
        let wanted = match part {
            Column::Id => "a number or a UUID",
            Column::CreatedAt | Column::PublishedAt => "a time",
            Column::Payload => "text, JSON or bytes",
            _ => "text, a number or a UUID",
        };
        self.refusal(&format!(
            "does not have the types of layout {}: `{name}` is a {kind}, where `{part}` must be {wanted}; map it to another column",
            self.layout
        ))
    }

    /// Finds each column that is in use among the table's. `is_named` says whether one has a name.
    pub fn find_columns<T: Clone>(
        &self,
        found: &[(String, T)],
        is_named: fn(&str, &str) -> bool,
    ) -> Result<BTreeMap<Column, T>, Error> {
        let find = |name: &str| found.iter().find(|column| is_named(&column.0, name));
        if found.is_empty() {
            return Err(self.refusal("does not exist; check its name and schema"));
        }
        if is_ours(found.iter().map(|column| &column.0)) {
            return Err(self.refusal("is one of ours; relay it by its service's name"));
        }
        self.check_statuses()?;
        let typed = |column: Column| {
            let name = self.column_name(column);
            let missing = || {
                let names = Vec::from_iter(found.iter().map(|column| &*column.0));
                self.refusal(&format!(
                    "has no column `{}`; check the layout, or map `{column}` to one of: {}",
                    name.as_str(),
                    names.join(", ")
                ))
            };
            Ok((column, find(name.as_str()).ok_or_else(missing)?.1.clone()))
        };
        let in_use = Column::VARIANTS
            .iter()
            .copied()
            .filter(|column| self.has(*column));
        in_use.map(typed).collect()
    }

    fn check_statuses(&self) -> Result<(), Error> {
        let Statuses {
            pending,
            published,
            discarded,
        } = &self.statuses;
        let problem = if !self.has(Column::Status) && self.statuses != Statuses::default() {
            format!(
                "layout {} sets no status unless its column is named; add --column status=…",
                self.layout
            )
        } else if pending == published || pending == discarded {
            format!("the status {pending:?} cannot mean both pending and done; give each its own")
        } else {
            return Ok(());
        };
        Err(Error::Config(problem))
    }

    /// The topic, or `None` for nowhere; or why there is no telling.
    pub fn topic(&self, event_type: &str, aggregate_type: &str) -> Result<Option<String>, String> {
        let default = (self.layout == Layout::Debezium).then_some(DEBEZIUM_TOPIC);
        self.routes.topic(event_type, aggregate_type, default)
    }

    pub fn record(&self, row: ExistingRow) -> OutgoingRecord {
        let mut record = OutgoingRecord {
            position: row.position,
            id: row.id,
            event_id: row.event_id,
            aggregate: row.aggregate,
            event_type: row.event_type.into(),
            key: row.key.map(Into::into),
            value: row.payload,
            ..OutgoingRecord::default()
        };
        match self.topic(&record.event_type, &record.aggregate.kind) {
            Ok(Some(topic)) => record.topic = topic.into(),
            Ok(None) => record.goes_nowhere = true,
            Err(why) => {
                record.invalid = Some(format!(
                    "{why}; restart the relay with one, or discard the event"
                ));
            }
        }
        if self.layout == Layout::Debezium {
            let id = record.event_id.as_ref().unwrap_or(&record.id);
            record.headers.push(("id".into(), id.clone()));
        }
        record
    }

    pub fn record_of_bad_text(&self, row: ExistingRow) -> OutgoingRecord {
        let problem = "the row holds text that is not UTF-8; correct it, or discard the event";
        OutgoingRecord {
            invalid: Some(problem.to_owned()),
            ..self.record(row)
        }
    }

    /// The topics in use, each with the size of a largest pending payload.
    pub fn topics(&self, pending: &[RowGroup]) -> Vec<(String, u64)> {
        let routed = pending.iter().filter_map(|group| {
            let topic = self.topic(&group.event_type, &group.aggregate_type);
            Some((topic.ok()??, group.largest))
        });
        let fixed = self.routes.fixed_topics().map(|topic| (topic.clone(), 0));
        fixed.chain(routed).collect()
    }

    pub fn check_routes(&self, pending: &[RowGroup]) -> Check {
        let unrouted = pending.iter().filter(|group| {
            self.topic(&group.event_type, &group.aggregate_type)
                .is_err()
        });
        let unrouted: BTreeSet<_> = unrouted.map(|group| &group.event_type).collect();
        let unrouted: Vec<_> = unrouted.into_iter().take(20).collect();
        let problem = format!(
            "pending events of {unrouted:?} have no route, and block their aggregates; give each type one with --route"
        );
        Check::new("routes", (!unrouted.is_empty()).then_some(problem))
    }
}

/// Whether these are the columns of an outbox of ours.
pub fn is_ours<'a>(columns: impl Iterator<Item = &'a String>) -> bool {
    columns
        .filter(|name| ["position", "discarded", "previous"].contains(&name.as_str()))
        .count()
        == 3
}

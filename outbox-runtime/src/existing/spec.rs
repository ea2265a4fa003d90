//! The description of such a table: all that a user has said about it.

use std::collections::BTreeMap;

use super::layout::{Column, Layout};
use super::routes::Routes;
use crate::db::names::{Identifier, TableNames};
use crate::error::Error;

#[derive(Clone, Debug)]
pub struct TableSpec {
    pub tables: TableNames,
    pub layout: Layout,
    pub routes: Routes,
    pub renamed: BTreeMap<Column, Identifier>,
    /// The values of the status column. Each is safe between single quotes.
    pub pending: Option<String>,
    pub published: Option<String>,
    pub discarded: Option<String>,
    pub listener: Option<String>,
    /// The zone whose wall clock the writers put into times that have none.
    pub time_zone: Option<String>,
    pub swapped_uuids: bool,
    pub delete_sent: bool,
    pub unwrap_payload: bool,
    pub approximate_order: bool,
}

impl TableSpec {
    pub fn new(tables: TableNames, layout: Layout) -> Self {
        Self {
            tables,
            layout,
            routes: Routes::default(),
            renamed: BTreeMap::new(),
            pending: None,
            published: None,
            discarded: None,
            listener: None,
            time_zone: None,
            swapped_uuids: false,
            delete_sent: false,
            unwrap_payload: false,
            approximate_order: false,
        }
    }

    pub fn name(&self, column: Column) -> Option<&str> {
        let renamed = self.renamed.get(&column).map(Identifier::as_str);
        renamed.or(self.layout.name(column))
    }

    pub fn has(&self, column: Column) -> bool {
        self.name(column).is_some()
    }

    /// The column that tells pending rows from others. Without one, sent rows are deleted.
    pub fn mark(&self) -> Option<Column> {
        let first = match self.layout {
            Layout::V1 => Column::Status,
            Layout::Custom | Layout::Debezium if self.pending.is_some() => Column::Status,
            _ => Column::PublishedAt,
        };
        [first, Column::Status]
            .into_iter()
            .find(|column| self.has(*column))
    }

    pub fn refusal(&self, problem: &str) -> Error {
        Error::Schema(format!("table `{}` {problem}", self.tables))
    }

    /// Fails where the settings contradict each other, or leave open what is to be done.
    pub fn check(&self) -> Result<(), Error> {
        let has_statuses =
            self.pending.is_some() || self.published.is_some() || self.discarded.is_some();
        let problem = match (self.mark(), self.delete_sent) {
            _ if has_statuses && !self.has(Column::Status) => {
                "has no status column by these settings; add --column status=…"
            }
            _ if self.listener.is_some() && !self.has(Column::Listener) => {
                "has no listener column by these settings; add --column listener=…"
            }
            (Some(_), true) => {
                "has a column that marks sent rows, and they are also to be deleted; leave out --delete-sent, or that column"
            }
            (None, false) if self.layout != Layout::Debezium => NO_MARK,
            _ => return Ok(()),
        };
        Err(self.refusal(problem))
    }
}

pub const NO_MARK: &str = "has no column that is known to mark sent rows; name one with --column status=… or --column published_at=…, or give --delete-sent to send every row that is there and then delete it";

pub fn checked_status(value: &str) -> Result<String, Error> {
    let plain = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
    match (1..=255).contains(&value.len()) && value.chars().all(plain) {
        true => Ok(value.to_owned()),
        false => Err(Error::Config(format!(
            "{value:?} cannot be a status; use up to 255 letters, digits, spaces, `_`, `-` and `.`"
        ))),
    }
}

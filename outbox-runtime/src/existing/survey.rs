//! Looks at a table, and finds the settings that fit it.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlx::Pool;

use super::checks::try_marking;
use super::guess::Guess;
use super::layout::{Column, Layout};
use super::row::RowGroup;
use super::source::Table;
use super::spec::is_ours;
use super::table::ExistingTable;
use crate::admin::views::EventState;
use crate::db::catalog::columns;
use crate::db::database::Database;
use crate::db::names::TableNames;
use crate::db::store::Store;
use crate::error::Error;

/// What tables call a row that is to be sent, and one that was, from the likeliest.
const PENDING: [&str; 8] = [
    "PENDING",
    "NEW",
    "READY",
    "CREATED",
    "UNSENT",
    "UNPUBLISHED",
    "0",
    "false",
];
const PUBLISHED: [&str; 8] = [
    "PUBLISHED",
    "SENT",
    "PROCESSED",
    "DONE",
    "COMPLETED",
    "DELIVERED",
    "1",
    "true",
];

/// The settings that fit an existing table, as far as its columns' names and its rows tell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// Its layout.
    pub layout: Layout,
    /// What to give [`ExistingTable::column`].
    pub columns: Vec<(Column, String)>,
    /// What to give [`ExistingTable::status`].
    pub statuses: Vec<(EventState, String)>,
    /// How many rows it has of each event type.
    pub event_types: BTreeMap<String, u64>,
    /// What a person should look into before a relay starts.
    pub warnings: Vec<String>,
}

impl Survey {
    /// Reads the whole table. It marks one row in a transaction that it rolls back, and changes nothing.
    pub async fn of<DB: Database>(
        table: &str,
        schema: Option<&str>,
        pool: Pool<DB>,
    ) -> Result<Self, Error> {
        let mut tables = TableNames::named(DB::DIALECT, table)?;
        schema.map(|schema| tables.set_schema(schema)).transpose()?;
        let store = Store::new(Arc::new(pool.clone()), &tables);
        let names = columns(&mut store.acquire().await?, "").await?;
        let guess = Guess::new(&names).map_err(|column| {
            Error::Schema(match &names[..] {
                [] => format!("table `{tables}` does not exist; check its name and schema"),
_ if is_ours(names.iter()) => format!("table `{tables}` is one of ours; relay it by its service's name"),
                _ => format!(
                    "table `{tables}` has no column that looks like `{column}`; choose a layout, and map its columns with --column to these: {}",
                    names.join(", ")
                ),
            })
        })?;
        let open = |survey: &Self| {
            let mut table = ExistingTable::new(table, survey.layout, pool.clone())?;
            if let Some(schema) = schema {
                table = table.schema(schema)?;
            }
            for (column, name) in &survey.columns {
                table = table.column(*column, name)?;
            }
            for (state, value) in &survey.statuses {
                table = table.status(*state, value)?;
            }
            Ok::<_, Error>(table.source())
        };
        // An enum may refuse a status, which is then no more than a failed trial.
        let trial =
            |table: Arc<Table>| async move { try_marking(table.checked_rows().await?).await };

        // The status that means pending is not known yet, and an enum would refuse a wrong one.
        let mut survey = Self::new(&guess.clone().by_published_at());
        let groups = open(&survey)?.checked_rows().await?.groups("true").await?;
        let (pending, published) = (pending_status(&groups), published_status(&groups));
        survey = match guess.layout {
            Layout::V1
                if published.is_none_or(|status| status != pending && !status.is_empty()) =>
            {
                Self::new(&guess)
            }
            Layout::V1 => Self::new(&guess.without_status()),
            _ => survey,
        };
        for group in &groups {
            *survey
                .event_types
                .entry(group.event_type.clone())
                .or_default() += group.rows;
        }
        if survey.layout != Layout::V1 {
            survey.warnings.extend(
                trial(open(&survey)?)
                    .await
                    .err()
                    .map(|error| error.to_string()),
            );
            return Ok(survey);
        }

        let same_case = |status: &str| match pending.chars().any(char::is_lowercase) {
            true => status.to_lowercase(),
            false => status.to_owned(),
        };
        let candidates = published.map_or_else(
            || PUBLISHED.map(same_case).into(),
            |found| vec![found.to_owned()],
        );
        let mut first_failure = None;
        for published in candidates {
            survey.statuses = vec![
                (EventState::Pending, pending.to_owned()),
                (EventState::Published, published),
            ];
            match trial(open(&survey)?).await {
                Ok(_) => first_failure = None,
                Err(error) => {
                    first_failure.get_or_insert((survey.statuses.clone(), error));
                    continue;
                }
            }
            break;
        }
        if let Some((statuses, error)) = first_failure {
            survey.statuses = statuses;
            survey.warnings.push(error.to_string());
        }
        survey.warn_of_other_statuses(&groups);
        Ok(survey)
    }

    fn new(guess: &Guess) -> Self {
        Self {
            layout: guess.layout,
            columns: guess.renamed(),
            statuses: Vec::new(),
            event_types: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    fn warn_of_other_statuses(&mut self, groups: &[RowGroup]) {
        let is_shown = |status: &str| groups.iter().any(|group| group.status == status);
        for (_, guessed) in self.statuses.iter().filter(|(_, status)| !is_shown(status)) {
            self.warnings.push(format!("no row has the status {guessed:?}, so that is a guess; check it against the writers and their poller"));
        }
        let is_known = |status: &str| self.statuses.iter().any(|(_, known)| known == status);
        let others = rows_by_status(groups, false)
            .into_iter()
            .filter(|(status, _)| !is_known(status));
        self.warnings.extend(others.take(20).map(|(status, rows)| {
            format!("{rows} rows have the status {status:?}, and will not be sent; make them pending if they should be")
        }));
    }
}

fn rows_by_status(groups: &[RowGroup], has_published_at: bool) -> BTreeMap<&str, u64> {
    let mut rows = BTreeMap::new();
    for group in groups
        .iter()
        .filter(|group| group.has_published_at == has_published_at)
    {
        *rows.entry(&*group.status).or_default() += group.rows;
    }
    rows
}

fn published_status(groups: &[RowGroup]) -> Option<&str> {
    let rows = rows_by_status(groups, true).into_iter();
    rows.max_by_key(|(_, rows)| *rows).map(|(status, _)| status)
}

/// Only a known word will do, since the commonest status of unsent rows may be `FAILED`.
fn pending_status(groups: &[RowGroup]) -> &str {
    let found = |word: &&str| {
        groups
            .iter()
            .find(|group| group.status.eq_ignore_ascii_case(word))
    };
    PENDING
        .iter()
        .find_map(found)
        .map_or(PENDING[0], |group| &group.status)
}

//! Creates and upgrades our tables, and refuses those that are not ours.

use std::time::{Duration, Instant};

use super::catalog;
use super::dialect::Dialect;
use super::names::TableNames;
use super::statement::{script, sql, verbatim};
use super::store::{Session, Store};
use crate::error::Error;

/// The number of this build's stored format. It rises with each release that adds a step.
pub const FORMAT: i32 = 3;

/// Building an index on a large table is slow, and so is waiting for another process that does.
const STEP_DEADLINE: Duration = Duration::from_hours(12);
const COLUMNS_TRUSTED_FOR: Duration = Duration::from_secs(60);

/// One step of SQL, for a tool such as Flyway or sqlx to run in a transaction.
///
/// A step records itself, so `migrate` knows of it afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// What the step is, such as `outbox_1`. The same name always has the same effect.
    pub name: String,
    /// The statements.
    pub sql: String,
}

/// A file in `migrations/<database>/`. It records its own name in `{table_migrations}`, as a component
/// and a version. A released one never changes.
#[derive(Clone, Copy)]
pub struct Step {
    pub name: &'static str,
    /// For each database that has this step.
    pub scripts: &'static [(Dialect, &'static str)],
    /// A user may take it at any time, or never.
    pub is_optional: bool,
    /// PostgreSQL's indexes that it needs, each with the ending of its name. Within the step, writers would wait for them.
    pub indexes: &'static [(&'static str, &'static str)],
}

/// The [`Step`] of this name, for the databases with these folders.
macro_rules! step {
    ($name:literal: $($dialect:ident $folder:literal),+) => {
        $crate::db::migrate::Step {
            name: $name,
            scripts: &[$((
                $crate::db::dialect::Dialect::$dialect,
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/", $folder, "/", $name, ".sql")),
            )),+],
            is_optional: false,
            indexes: &[],
        }
    };
    ($name:literal on servers) => { step!($name: Postgres "postgres", MySql "mysql") };
    ($name:literal) => { step!($name: Postgres "postgres", MySql "mysql", Sqlite "sqlite") };
}
pub(crate) use step;

/// The ending of a table's name, with the columns that it has after the last step.
pub type TableColumns = (&'static str, &'static [&'static str]);

/// The steps that make the tables of an outbox, of an inbox, or beside an existing table. A database
/// stands at the last one that it has recorded.
pub struct Line {
    pub name: &'static str,
    pub steps: Vec<Step>,
    pub tables: Vec<TableColumns>,
    /// What else to say of a table with these columns that has the name of one of ours.
    pub advice: fn(table: &str, columns: &[String]) -> Option<String>,
}

impl Line {
    /// Every step, in the order to run them.
    pub fn migrations(&self, tables: &TableNames) -> Vec<Migration> {
        self.steps
            .iter()
            .filter_map(|step| migration(step, tables))
            .collect()
    }

    /// Runs the steps that are left, each wholly or not at all where DDL can be. With nothing to do it only
    /// reads, so a role without DDL rights may call it at start-up.
    pub async fn migrate(&self, store: &Store) -> Result<(), Error> {
        match self.check(store, "").await {
            Err(Error::Schema(_)) => {}
            checked => return checked,
        }
        if let Some(step) = self.apply(store, false).await? {
            build_indexes(store, step.indexes).await?;
            self.apply(store, true).await?;
        }
        self.check(store, "migrate again").await
    }

    /// For MySQL, whose steps can be run again.
    pub async fn repeat_last_step(&self, store: &Store) -> Result<(), Error> {
        let mut tx = store.begin().await?;
        tx.set_deadline(STEP_DEADLINE);
        lock(&mut tx).await?;
        if let Some(step) = self.migrations(&store.tables).pop() {
            tx.execute(verbatim(step.sql)).await?;
        }
        Ok(tx.commit().await?)
    }

    /// On tables that are in use, it stops before a step whose indexes are yet to be built, and gives that.
    async fn apply(&self, store: &Store, has_indexes: bool) -> Result<Option<Step>, Error> {
        let mut tx = store.begin().await?;
        tx.set_deadline(STEP_DEADLINE);
        let apply = async {
            lock(&mut tx).await?;
            let (left, tables) = (self.left(&mut tx).await?, tx.tables().clone());
            if !left.is_empty() {
                catalog::prepare_schema(&mut tx).await?;
            }
            for step in &left {
                if !has_indexes && !step.indexes.is_empty() && left[0].name != self.steps[0].name {
                    return Ok(Some(*step));
                } else if let Some(migration) = migration(step, &tables) {
                    tx.execute(verbatim(migration.sql)).await?;
                }
            }
            self.check_columns(&mut tx).await.map(|()| None)
        };
        let outcome = apply.await;
        match outcome {
            Ok(_) => tx.commit().await?,
            Err(_) => _ = tx.rollback().await,
        }
        outcome
    }

    /// Fails unless every step has run, and then pins the tables to the schema where they were found.
    /// `remedy` says how to migrate.
    pub async fn check(&self, store: &Store, remedy: &str) -> Result<(), Error> {
        let (tables, mut session) = (&store.tables, store.acquire().await?);
        if let Some(next) = self.left(&mut session).await?.first() {
            let state = if next.name == self.steps[0].name {
                "missing"
            } else {
                "out of date"
            };
            return Err(Error::Schema(format!(
                "the {} tables of `{tables}` are {state}; {remedy}",
                self.name
            )));
        }
        // It takes a statement for each table, which a handle that is asked again and again can spare.
        if store
            .checked_at
            .lock()
            .is_none_or(|time| time.elapsed() > COLUMNS_TRUSTED_FOR)
        {
            self.check_columns(&mut session).await?;
            *store.checked_at.lock() = Some(Instant::now());
        }
        if tables.schema_name().is_none()
            && let Some(schema) = catalog::schema_of(&mut session).await?
        {
            tables.pin(schema);
        }
        Ok(())
    }

    /// The steps that have yet to run. Fails on tables that are not ours, or of a later format.
    async fn left(&self, session: &mut Session) -> Result<Vec<Step>, Error> {
        let tables = session.tables().clone();
        let recorded: Vec<(String, i32)> = match &catalog::columns(session, "_migrations").await?[..]
        {
            [] => Vec::new(),
            columns if columns == ["component", "version"] => {
                let steps = session.run(sql("SELECT component, version FROM {table_migrations}"));
                steps.await?.map(|row| Ok((row.at(0)?, row.at(1)?)))?
            }
            _ => return Err(foreign(&tables, "_migrations", None)),
        };
        let version_of = |component: &str| {
            let rows = recorded.iter().filter(|(own, _)| own == component);
            rows.map(|(_, version)| *version).max()
        };
        let is_recorded = |step: &Step| {
            let parts = step.name.rsplit_once('_');
            parts.is_some_and(|(component, version)| version_of(component) >= version.parse().ok())
        };
        // Where a step is not one transaction, version 0 says that it has begun to make its tables.
        match version_of(self.name) {
            Some(version) if version > FORMAT => {
                return Err(Error::Schema(format!(
                    "the {} tables of `{tables}` are at version {version}, and this build knows {FORMAT}; upgrade it",
                    self.name
                )));
            }
            Some(_) => {}
            // An outbox can take the place of an existing table, and keeps the tables of its relay.
            None if self.steps.iter().any(is_recorded) => self.refuse_namesakes(session, 1).await?,
            None => self.refuse_namesakes(session, self.tables.len()).await?,
        }
        // One of the line's own steps stands for all before it.
        let is_own = |step: &Step| step.name.starts_with(self.name);
        let last = self
            .steps
            .iter()
            .rposition(|step| is_own(step) && is_recorded(step));
        let is_left = |(index, step): &(usize, &Step)| {
            !is_recorded(step) && (step.is_optional || Some(*index) > last)
        };
        let left = self.steps.iter().enumerate().filter(is_left);
        Ok(left
            .map(|(_, step)| *step)
            .filter(|step| {
                step.scripts
                    .iter()
                    .any(|script| script.0 == tables.dialect())
            })
            .collect())
    }

    /// Among the first so many tables.
    async fn refuse_namesakes(&self, session: &mut Session, count: usize) -> Result<(), Error> {
        for (ending, _) in self.tables.iter().take(count) {
            let (columns, tables) = (catalog::columns(session, ending).await?, session.tables());
            if !columns.is_empty() {
                let advice = (self.advice)(&tables.name(ending), &columns);
                return Err(foreign(tables, ending, advice));
            }
        }
        Ok(())
    }

    async fn check_columns(&self, session: &mut Session) -> Result<(), Error> {
        for (ending, wanted) in &self.tables {
            let found = catalog::columns(session, ending).await?;
            if let Some(column) = wanted
                .iter()
                .find(|column| !found.iter().any(|name| name == *column))
            {
                return Err(Error::Schema(format!(
                    "table `{}{ending}` was dropped or changed, and has no column `{column}`; restore it, or set another table name",
                    session.tables()
                )));
            }
        }
        Ok(())
    }
}

fn migration(step: &Step, tables: &TableNames) -> Option<Migration> {
    let (_, script) = step
        .scripts
        .iter()
        .find(|(dialect, _)| *dialect == tables.dialect())?;
    Some(Migration {
        name: step.name.to_owned(),
        sql: tables.render(script),
    })
}

async fn build_indexes(store: &Store, indexes: &[(&str, &str)]) -> sqlx::Result<()> {
    // The lock ends with the connection.
    let mut session = store.acquire().await?;
    session.detach();
    session.set_deadline(STEP_DEADLINE);
    session
        .execute(script("SET statement_timeout = 0; SET lock_timeout = 0"))
        .await?;
    // A build waits for every running statement, so none may wait for this lock.
    while !session
        .run(sql(
            "SELECT pg_try_advisory_lock(hashtext('outbox'), hashtext('indexes'))",
        ))
        .await?
        .value::<bool>()?
    {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    for (ending, create) in indexes {
        let name = store.tables.qualified(ending);
        let is_valid = sql(
            "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid)",
        );
        if !session.run(is_valid.bind(&name)).await?.value::<bool>()? {
            session
                .execute(verbatim(format!(
                    "DROP INDEX CONCURRENTLY IF EXISTS {name}"
                )))
                .await?;
            session
                .execute(verbatim(store.tables.render(create)))
                .await?;
        }
    }
    Ok(())
}

/// Keeps other migrations out until the transaction ends.
async fn lock(tx: &mut Session) -> sqlx::Result<()> {
    // PostgreSQL has one key for all our tables, since two services may both find their schema
    // missing. Notices that a table exists are expected here.
    //
    // MySQL's named lock outlasts the commit that each DDL statement makes. It holds for the whole
    // server, so its name has the database's. The commit here lets each later statement see what
    // the last holder did.
    //
    // SQLite's `BEGIN` has locked the whole file.
    let schema = catalog::mysql_schema(tx.tables());
    let lock = || {
        sql("SELECT true, pg_advisory_xact_lock(hashtext('outbox'), hashtext('migrations')),
                 set_config('client_min_messages', 'warning', true)")
        .on(Dialect::MySql, "COMMIT; SET @outbox_lock = LEFT(CONCAT_WS(' ', 'outbox', {schema}), 64); SELECT GET_LOCK(@outbox_lock, 60)")
        .on(Dialect::Sqlite, "SELECT true")
        .with("{schema}", &schema)
    };
    while !tx.run(lock()).await?.value::<bool>()? {}
    Ok(())
}

fn foreign(tables: &TableNames, ending: &str, advice: Option<String>) -> Error {
    Error::Schema(format!(
        "table `{tables}{ending}` exists and was not made by these migrations, so it was left untouched; set another table name{}",
        advice
            .map(|advice| format!(". {advice}"))
            .unwrap_or_default()
    ))
}

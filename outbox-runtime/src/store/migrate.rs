//! Creates and upgrades our tables, and refuses those that are not ours.

use std::time::Duration;

use sqlx::{AssertSqlSafe, SqlSafeStr};

use super::connections::Connections;
use super::schema::{Component, FORMAT, Step};
use super::traits::schema::{SchemaStore, Scripts};
use crate::error::Error;
use crate::names::TableNames;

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

const VERSIONS: &str = "_migrations";
/// Apart from the versions, since the first release refuses that table with a further column.
const FORMATS: &str = "_compat";

/// Every step, in the order to run them.
pub fn steps<DB: SchemaStore>(tables: &TableNames, components: &[Component]) -> Vec<Migration> {
    components
        .iter()
        .flat_map(|component| steps_after::<DB>(tables, component, 0))
        .collect()
}

fn steps_after<DB: SchemaStore>(
    tables: &TableNames,
    component: &Component,
    applied: usize,
) -> Vec<Migration> {
    let numbered = (1..).zip(&component.steps).skip(applied);
    numbered
        .map(|(version, step)| Migration {
            name: format!("{}_{version}", component.name),
            sql: script(&DB::SCRIPTS, tables, step)
                .replace("{component}", component.name)
                .replace("{version}", &version.to_string()),
        })
        .collect()
}

fn script(scripts: &Scripts, tables: &TableNames, step: &Step) -> String {
    let mut sql = format!("{}\n\n{}\n", scripts.create_versions, step.sql);
    for (new, old) in step.grants {
        sql += &scripts
            .copy_grants
            .replace("{new}", &tables.qualified(new))
            .replace("{old}", &tables.qualified(old));
    }
    if let Some(format) = step.oldest_format {
        sql += &scripts
            .record_format
            .replace("{format}", &format.to_string());
    }
    tables.render(&format!("{sql}{}\n", scripts.record_version))
}

/// Building an index on a large table is slow, and so is waiting for another process that does.
const STEP_DEADLINE: Duration = Duration::from_hours(12);

/// Brings each component to its last version, in one transaction where DDL can be. With nothing
/// to do it only reads, so a role without DDL rights may call it at start-up.
pub async fn migrate<DB: SchemaStore>(
    connections: &Connections<DB>,
    tables: &TableNames,
    components: &[Component],
) -> Result<(), Error> {
    match check(connections, tables, components, "").await {
        Err(Error::Schema(_)) => {}
        checked => return checked,
    }
    let patient = Connections::new(connections.pool.clone());
    let mut tx = patient.begin(DB::begin).await?;
    patient.set_deadline(STEP_DEADLINE);
    let applied = tx
        .run(|on| async { Ok(apply::<DB>(on, tables, components).await) })
        .await?;
    if let Err(error) = applied {
        let _ = tx.rollback().await;
        return Err(error);
    }
    tx.commit().await?;
    check(connections, tables, components, "migrate again").await
}

async fn apply<DB: SchemaStore>(
    connection: &mut DB::Connection,
    tables: &TableNames,
    components: &[Component],
) -> Result<(), Error> {
    DB::lock_migrations(connection, tables).await?;
    DB::create_beside(connection, tables).await?;
    let applied = Applied::read::<DB>(connection, tables).await?;
    for component in components {
        let applied = applied.version::<DB>(connection, tables, component).await?;
        if applied == 0 {
            DB::create_schema(connection, tables).await?;
        }
        for step in steps_after::<DB>(tables, component, applied) {
            DB::run_script(connection, AssertSqlSafe(step.sql).into_sql_str()).await?;
        }
        check_columns::<DB>(connection, tables, component).await?;
    }
    Ok(())
}

/// Fails unless each component is at its last version, and then pins the tables to the schema
/// where they were found. `remedy` says how to migrate.
pub async fn check<DB: SchemaStore>(
    connections: &Connections<DB>,
    tables: &TableNames,
    components: &[Component],
    remedy: &str,
) -> Result<(), Error> {
    let mut session = connections.acquire().await?;
    let checked = session.run(|on| async {
        match check_on::<DB>(on, tables, components, remedy).await {
            Err(Error::Database(error)) => Err(error),
            checked => Ok(checked),
        }
    });
    checked.await?
}

async fn check_on<DB: SchemaStore>(
    connection: &mut DB::Connection,
    tables: &TableNames,
    components: &[Component],
    remedy: &str,
) -> Result<(), Error> {
    let applied = Applied::read::<DB>(connection, tables).await?;
    for component in components {
        let applied = applied.version::<DB>(connection, tables, component).await?;
        if applied < component.steps.len() {
            let state = if applied == 0 {
                "missing"
            } else {
                "out of date"
            };
            return Err(Error::Schema(format!(
                "the {} tables of `{tables}` are {state}; {remedy}",
                component.name
            )));
        }
        check_columns::<DB>(connection, tables, component).await?;
    }
    Ok(pin::<DB>(connection, tables).await?)
}

async fn pin<DB: SchemaStore>(
    connection: &mut DB::Connection,
    tables: &TableNames,
) -> sqlx::Result<()> {
    if tables.schema_name().is_none()
        && let Some(schema) = DB::schema_of(connection, tables).await?
    {
        tables.pin(schema);
    }
    Ok(())
}

/// The steps that have run, and what they ask of a build.
struct Applied {
    steps: Vec<(String, i32)>,
    formats: Vec<(String, i32, i32)>,
}

impl Applied {
    /// Fails if a step has run that needs a newer build, whether or not this one knows its component.
    async fn read<DB: SchemaStore>(
        connection: &mut DB::Connection,
        tables: &TableNames,
    ) -> Result<Self, Error> {
        let steps = match &DB::columns(connection, tables, VERSIONS).await?[..] {
            [] => Vec::new(),
            columns if columns == ["component", "version"] => {
                DB::applied_steps(connection, tables).await?
            }
            _ => return Err(foreign(tables, VERSIONS)),
        };
        let formats = match &DB::columns(connection, tables, FORMATS).await?[..] {
            [] => Vec::new(),
            columns if columns.iter().any(|name| name == "oldest_format") => {
                DB::oldest_formats(connection, tables).await?
            }
            _ => return Err(foreign(tables, FORMATS)),
        };
        match formats.iter().find(|(_, _, format)| *format > FORMAT) {
            Some((component, version, format)) => Err(Error::Schema(format!(
                "step {component}_{version} of `{tables}` needs format {format} or later, and this build has format {FORMAT}; upgrade it"
            ))),
            None => Ok(Self { steps, formats }),
        }
    }

    /// A version above this build's is no error if each of its steps has said that it is none.
    async fn version<DB: SchemaStore>(
        &self,
        connection: &mut DB::Connection,
        tables: &TableNames,
        component: &Component,
    ) -> Result<usize, Error> {
        let (name, known) = (component.name, component.steps.len());
        let mut applied = 0;
        for (_, version) in self.steps.iter().filter(|step| step.0 == name) {
            let allowed = self
                .formats
                .iter()
                .any(|step| step.0 == name && step.1 == *version);
            let version = usize::try_from(*version).unwrap_or(0);
            if version > known && !allowed {
                return Err(Error::Schema(format!(
                    "the {name} tables of `{tables}` are at version {version}, and this build knows {known}; upgrade it"
                )));
            }
            applied = applied.max(version);
        }
        // Where a step is not one transaction, version 0 says that it has begun to make its tables.
        if !self.steps.iter().any(|step| step.0 == name) {
            for (ending, _) in component.tables {
                let columns = DB::columns(connection, tables, ending).await?;
                #[cfg(any(feature = "mysql", feature = "postgres"))]
                if let Ok(guess) = crate::model::existing::guess::Guess::new(&columns)
                    && !DB::EMBEDDED
                    && !columns.iter().any(|column| column == "held")
                {
                    return Err(Error::Schema(format!(
                        "{}. To relay it as it stands, give --table {} {} in place of --service, or run `outbox init --table {1}`",
                        foreign(tables, ending),
                        tables.name(ending),
                        guess.flags()
                    )));
                }
                if !columns.is_empty() {
                    return Err(foreign(tables, ending));
                }
            }
        }
        Ok(applied)
    }
}

fn foreign(tables: &TableNames, ending: &str) -> Error {
    Error::Schema(format!(
        "table `{tables}{ending}` exists and was not made by these migrations, so it was left untouched; set another table name"
    ))
}

async fn check_columns<DB: SchemaStore>(
    connection: &mut DB::Connection,
    tables: &TableNames,
    component: &Component,
) -> Result<(), Error> {
    for (ending, wanted) in component.tables {
        let found = DB::columns(connection, tables, ending).await?;
        let lacks = |column: &&&str| !found.iter().any(|name| name == **column);
        if let Some(column) = wanted.iter().find(lacks) {
            return Err(Error::Schema(format!(
                "table `{tables}{ending}` was dropped or changed, and has no column `{column}`; restore it, or set another table name"
            )));
        }
    }
    Ok(())
}

//! Creates and upgrades our tables, and refuses those that are not ours.

use sqlx::{AssertSqlSafe, Pool, SqlSafeStr};

use crate::tables::TableNames;
use crate::{Database, Error};

/// Tables that are versioned together.
#[derive(Clone, Copy)]
pub struct Component {
    pub name: &'static str,
    /// The template for version 1, then 2, and so on. A released step never changes.
    pub steps: &'static [&'static str],
    /// The ending of each table's name, with the columns that it has at the last version.
    pub tables: &'static [(&'static str, &'static [&'static str])],
}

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

/// Every step, in the order to run them.
pub fn steps(tables: &TableNames, components: &[Component]) -> Vec<Migration> {
    let all = |component: &Component| steps_after(tables, *component, 0);
    components.iter().flat_map(all).collect()
}

fn steps_after(tables: &TableNames, component: Component, applied: usize) -> Vec<Migration> {
    let name = component.name;
    let numbered = (1..).zip(component.steps).skip(applied);
    numbered
        .map(|(version, step)| Migration {
            name: format!("{name}_{version}"),
            sql: tables.render(&format!(
                "CREATE TABLE IF NOT EXISTS {{table{VERSIONS}}} (\n    \
                 component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)\n);\n\n\
                 {step}\nINSERT INTO {{table{VERSIONS}}} (component, version) VALUES ('{name}', {version});\n"
            )),
        })
        .collect()
}

/// Brings each component to its last version, in one transaction. With nothing to do it only
/// reads, so a role without DDL rights may call it at start-up.
pub async fn migrate<DB: Database>(
    pool: &Pool<DB>,
    tables: &TableNames,
    components: &[Component],
) -> Result<(), Error> {
    let mut tx = pool.begin_with(DB::BEGIN).await?;
    DB::lock_migrations(&mut tx).await?;
    for component in components {
        let applied = applied_version::<DB>(&mut tx, tables, component).await?;
        if applied == 0 {
            DB::create_schema(&mut tx, tables).await?;
        }
        for step in steps_after(tables, *component, applied) {
            DB::run_script(&mut tx, AssertSqlSafe(step.sql).into_sql_str()).await?;
        }
        check_columns::<DB>(&mut tx, tables, component).await?;
    }
    Ok(tx.commit().await?)
}

/// Fails unless each component is at its last version. `remedy` says how to migrate.
pub async fn check<DB: Database>(
    pool: &Pool<DB>,
    tables: &TableNames,
    components: &[Component],
    remedy: &str,
) -> Result<(), Error> {
    let mut connection = pool.acquire().await?;
    for component in components {
        let applied = applied_version::<DB>(&mut connection, tables, component).await?;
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
        check_columns::<DB>(&mut connection, tables, component).await?;
    }
    Ok(())
}

async fn applied_version<DB: Database>(
    connection: &mut DB::Connection,
    tables: &TableNames,
    component: &Component,
) -> Result<usize, Error> {
    let columns = DB::columns(connection, tables, VERSIONS).await?;
    let applied = if columns.is_empty() {
        0
    } else if columns == ["component", "version"] {
        DB::applied_version(connection, tables, component.name).await?
    } else {
        return Err(foreign(tables, VERSIONS));
    };
    let applied = usize::try_from(applied).unwrap_or(0);
    if applied > component.steps.len() {
        return Err(Error::Schema(format!(
            "the {} tables of `{tables}` are at version {applied}, and this build knows {}; upgrade it",
            component.name,
            component.steps.len()
        )));
    }
    if applied == 0 {
        for (ending, _) in component.tables {
            if !DB::columns(connection, tables, ending).await?.is_empty() {
                return Err(foreign(tables, ending));
            }
        }
    }
    Ok(applied)
}

fn foreign(tables: &TableNames, ending: &str) -> Error {
    Error::Schema(format!(
        "table `{tables}{ending}` exists and was not made by these migrations, so it was left untouched; set another table name"
    ))
}

async fn check_columns<DB: Database>(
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

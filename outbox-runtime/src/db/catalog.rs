//! Asks a database about its tables. What PostgreSQL calls a schema, MySQL calls a database.

use std::collections::HashMap;

use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};

use super::mysql::literal;
use super::names::TableNames;
use super::statement::{sql, verbatim};
use super::store::{Session, Store};

/// The condition that picks a table's rows in MySQL's `information_schema`. Only a comparison with
/// text is looked up by name, and that one may ignore case where the server's tables do not.
pub fn describes(tables: &TableNames, ending: &str) -> String {
    let (schema, name) = (mysql_schema(tables), mysql_name(&tables.name(ending)));
    format!(
        "table_schema = {schema} AND table_name = {name}
         AND (@@lower_case_table_names > 0 OR CAST(table_name AS BINARY) = {name})"
    )
}

pub fn mysql_schema(tables: &TableNames) -> String {
    tables
        .schema_name()
        .map_or_else(|| "DATABASE()".to_owned(), mysql_name)
}

fn mysql_name(name: &str) -> String {
    format!("_utf8mb4 {}", literal(&name.into()))
}

/// The table's columns in order; none if there is no such table.
pub async fn columns(session: &mut Session, ending: &str) -> sqlx::Result<Vec<String>> {
    let tables = session.tables().clone();
    // Not to_regclass, whose cache may not yet know of a migration that we waited for.
    let columns = sql("SELECT attname::text FROM pg_attribute
         WHERE attnum > 0 AND NOT attisdropped AND attrelid = (
             SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE c.relname = $2 AND coalesce(n.nspname = $1, n.nspname = ANY (current_schemas(false)))
             ORDER BY array_position(current_schemas(false), n.nspname) LIMIT 1)
         ORDER BY attnum")
    .on(MySql, "SELECT column_name FROM information_schema.columns WHERE {it} ORDER BY ordinal_position")
    .on(Sqlite, "SELECT name FROM pragma_table_info($2) ORDER BY cid")
    .with("{it}", describes(&tables, ending))
    .bind(tables.schema_name())
    .bind(tables.name(ending));
    session.run(columns).await?.map(|row| row.at(0))
}

/// The schema in which a name without one finds our tables.
pub async fn schema_of(session: &mut Session) -> sqlx::Result<Option<String>> {
    // An existing table may lie elsewhere than ours that go with it, and then no one schema will do.
    let schema = sql(
        "SELECT CASE WHEN count(*) = 2 AND count(DISTINCT nspname) = 1 THEN min(nspname) END FROM (
             SELECT DISTINCT ON (c.relname) n.nspname::text
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE c.relname IN ($1, $2) AND n.nspname = ANY (current_schemas(false))
             ORDER BY c.relname, array_position(current_schemas(false), n.nspname)) found",
    )
    .on(MySql, "SELECT DATABASE()")
    .on(Sqlite, "SELECT NULL")
    .bind(session.tables().name(""))
    .bind(session.tables().name("_migrations"));
    session.run(schema).await?.value()
}

/// Makes the schema that the user has named, if it is missing. Where none is named, it has tables made
/// beside our earlier ones until the transaction ends.
pub async fn prepare_schema(session: &mut Session) -> sqlx::Result<()> {
    let dialect = session.dialect();
    let named = session
        .tables()
        .schema()
        .map(|schema| dialect.quote(schema.as_str()));
    match (dialect, named) {
        (Postgres, Some(schema)) => {
            // IF NOT EXISTS would ask for the right to create schemas even when there is one.
            let missing = sql("SELECT to_regnamespace($1) IS NULL").bind(&schema);
            if session.run(missing).await?.value()? {
                session
                    .execute(verbatim(format!("CREATE SCHEMA {schema}")))
                    .await?;
            }
            Ok(())
        }
        // It needs no right but the one to create tables in that database.
        (MySql, Some(schema)) => {
            session
                .execute(verbatim(format!("CREATE DATABASE IF NOT EXISTS {schema}")))
                .await
        }
        (Postgres, None) => {
            let beside = sql("SELECT set_config('search_path', quote_ident($1) || ', ' || current_setting('search_path'), true)
                 WHERE $1 <> current_schema()");
            let schema = schema_of(session).await?;
            session.execute(beside.bind(schema)).await
        }
        _ => Ok(()),
    }
}

/// The columns of each index of a MySQL table, in lower case, by the index's name.
pub async fn mysql_indexes(store: &Store) -> sqlx::Result<HashMap<String, Vec<String>>> {
    let parts = sql(
        "SELECT index_name, COALESCE(LOWER(column_name), '') FROM information_schema.statistics
         WHERE {it} ORDER BY seq_in_index",
    );
    let mut indexes: HashMap<String, Vec<String>> = HashMap::new();
    for row in store
        .read(parts.with("{it}", describes(&store.tables, "")))
        .await?
        .rows
    {
        indexes.entry(row.at(0)?).or_default().push(row.at(1)?);
    }
    Ok(indexes)
}

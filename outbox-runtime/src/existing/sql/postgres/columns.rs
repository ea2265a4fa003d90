//! Whether the table's columns have types that can be sent faithfully.

use std::collections::BTreeMap;

use crate::db::statement::sql;
use crate::db::store::Store;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::spec::TableSpec;

#[derive(Clone)]
pub struct ColumnType {
    name: String,
    /// As `varchar`. For a domain, that of its base.
    pub kind: String,
    category: String,
    /// It is in a table, whose rows have `xmin`, `cmin` and `ctid`, and not in a view.
    pub is_stored: bool,
}

impl ColumnType {
    pub fn is_number(&self) -> bool {
        matches!(&*self.kind, "int2" | "int4" | "int8" | "numeric")
    }

    pub fn is_text(&self) -> bool {
        self.category == "S"
    }

    pub fn is_time(&self) -> bool {
        matches!(&*self.kind, "timestamp" | "timestamptz" | "date")
    }
}

pub async fn read(store: &Store, spec: &TableSpec) -> Result<BTreeMap<Column, ColumnType>, Error> {
    let columns = sql("SELECT a.attname::text, b.typname::text, b.typcategory::text, c.relkind IN ('r', 'p')
               FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
               JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
               WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum");
    let mut found = Vec::new();
    for row in store
        .read(columns.bind(spec.tables.qualified("")))
        .await?
        .rows
    {
        let column = ColumnType {
            name: row.at(0)?,
            kind: row.at(1)?,
            category: row.at(2)?,
            is_stored: row.at(3)?,
        };
        found.push((column.name.clone(), column));
    }
    let columns = spec.find_columns(&found, |one, other| one == other)?;
    let is_serial = columns.get(&Column::Id).is_some_and(ColumnType::is_number);
    for (&part, found) in &columns {
        let fits = match part {
            Column::Id => found.is_number() || found.is_text() || found.kind == "uuid",
            Column::CreatedAt => is_serial || found.is_time(),
            // Marking a row on trial shows whether these will do.
            Column::PublishedAt | Column::Status => true,
            Column::Payload => {
                found.is_text() || matches!(&*found.kind, "json" | "jsonb" | "xml" | "bytea")
            }
            _ => found.category != "A" && !matches!(&*found.kind, "bytea" | "oid"),
        };
        if !fits {
            return Err(spec.wrong_type(&found.name, &found.kind, part));
        }
    }
    Ok(columns)
}

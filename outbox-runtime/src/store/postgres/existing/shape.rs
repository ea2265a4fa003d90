//! Whether the table is what its layout says.

use std::collections::BTreeMap;

use sqlx::{Postgres, Row as _};

use super::fragments::{Fragments, quoted};
use super::table::ExistingStore;
use crate::error::Error;
use crate::model::existing::{Column, Layout};
use crate::model::outbox_views::Check;
use crate::store::traits::schema::SchemaStore as _;

impl ExistingStore {
    pub(super) async fn check_shape(&self) -> Result<(), Error> {
        let (tables, layout) = (&self.table.tables, self.table.layout);
        let found = self
            .connections
            .acquire()
            .await?
            .run(|on| Postgres::columns(on, tables, ""))
            .await?;
        self.table
            .check_columns(&found, |one, other| one == other)?;
        if self.table.time_zone.is_some() || self.table.swapped_uuids {
            return Err(Error::Config(
                "a time zone and swapped UUIDs mean nothing on PostgreSQL; leave them out"
                    .to_owned(),
            ));
        }
        // Only the database can say whether the columns' types will do.
        let Fragments {
            id,
            pending,
            columns,
            ..
        } = &self.sql;
        let trial = format!(
            "SELECT {columns} FROM {{table}} e WHERE {pending} AND {id} = ANY ({}) LIMIT 0",
            self.ids([])
        );
        match self.connections.execute(self.statement(&trial)).await {
            Err(sqlx::Error::Database(error))
                if error
                    .code()
                    .is_some_and(|code| code.starts_with("428") || code.starts_with("22")) =>
            {
                Err(self.table.refusal(&format!(
                    "does not have the types of layout {layout}: {}; check the layout",
                    error.message()
                )))
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }

    /// Each event type that is pending, with the size of its largest payload.
    pub(super) async fn pending_types(&self) -> sqlx::Result<BTreeMap<String, u64>> {
        let (
            Fragments {
                event_type,
                pending,
                ..
            },
            payload,
        ) = (&self.sql, quoted(&self.table, Column::Payload));
        let sql = format!(
            "SELECT {event_type}, coalesce(max(octet_length({payload}::text)), 0)::bigint
             FROM {{table}} e WHERE {pending} GROUP BY 1"
        );
        let rows = self.connections.fetch_all(self.statement(&sql)).await?;
        rows.iter()
            .map(|row| Ok((row.try_get(0)?, i64::unsigned_abs(row.try_get(1)?))))
            .collect()
    }

    pub(super) async fn check_index(&self) -> sqlx::Result<Check> {
        let first = match self.table.layout {
            Layout::V1 => Column::Status,
            Layout::V2 => Column::CreatedAt,
        };
        let indexed = sqlx::query(
            "SELECT EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
                 WHERE i.indrelid = to_regclass($1) AND i.indisvalid
                   AND (i.indpred IS NOT NULL OR a.attnum = i.indkey[0] AND a.attname = $2))",
        )
        .bind(self.table.tables.qualified(""))
        .bind(self.table.column_name(first).as_str().to_owned());
        let indexed: bool = self.connections.fetch_one(indexed).await?.try_get(0)?;
        let create = format!(
            "CREATE INDEX CONCURRENTLY ON {{table}} ({}) WHERE {}",
            self.sql.order, self.sql.pending
        );
        let create = self.table.tables.render(&create.replace("e.\"", "\""));
        let problem = format!("there is none, so each poll reads the whole table; run: {create}");
        Ok(Check::new("pending index", (!indexed).then_some(problem)))
    }
}

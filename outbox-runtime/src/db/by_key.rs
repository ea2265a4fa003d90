//! Statements on the rows of a table that have the keys of given rows. The table is `e` in them.
//!
//! `WHERE key IN (…)` may scan a table that the planner takes for small. On MySQL it then also waits
//! for every row that another transaction has locked. These look up each key, and touch no other row.

use super::dialect::Dialect;
use super::statement::{Statement, sql};

#[derive(Clone, Copy)]
pub struct ByKey {
    /// Such as `{table_cursors}`.
    pub table: &'static str,
    /// The columns of a unique index, which on MySQL is the primary key.
    pub key: &'static [&'static str],
}

impl ByKey {
    /// `rest` may be a condition that starts with `AND`, and a locking clause.
    #[track_caller]
    pub fn select<'a>(self, columns: &str, rest: &str) -> Statement<'a> {
        let (table, matches) = (self.table, self.matches());
        sql(format!("SELECT {columns} FROM {} {rest}", self.join("CROSS JOIN")))
            .on(Dialect::MySql, format!("SELECT {columns} FROM {} {rest}", self.join("STRAIGHT_JOIN")))
            // The offset keeps the look-ups from being turned into a join.
            .on(Dialect::Postgres, format!(
                "SELECT e.* FROM {{given}}, LATERAL (SELECT {columns} FROM {table} AS e WHERE {matches} {rest} OFFSET 0) AS e"
            ))
            .planned_each_time()
    }

    #[track_caller]
    pub fn update<'a>(self, set: &str, condition: &str) -> Statement<'a> {
        let update = |matches| {
            format!(
                "UPDATE {} AS e SET {set} FROM {{given}} WHERE {matches} AND {condition}",
                self.table
            )
        };
        sql(update(self.matches()))
            .on(Dialect::Postgres, update(self.looks_up()))
            .on(
                Dialect::MySql,
                format!(
                    "UPDATE {} SET {set} WHERE {condition}",
                    self.join("STRAIGHT_JOIN")
                ),
            )
            .planned_each_time()
    }

    #[track_caller]
    pub fn delete<'a>(self, condition: &str) -> Statement<'a> {
        let (table, key, matches) = (self.table, self.key.join(", "), self.looks_up());
        sql(format!(
            "DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {} AND {condition})",
            self.join("CROSS JOIN")
        ))
        .on(
            Dialect::Postgres,
            format!("DELETE FROM {table} AS e USING {{given}} WHERE {matches} AND {condition}"),
        )
        .on(
            Dialect::MySql,
            format!(
                "DELETE e FROM {} WHERE {condition}",
                self.join("STRAIGHT_JOIN")
            ),
        )
        .planned_each_time()
    }

    fn matches(self) -> String {
        let equal = self
            .key
            .iter()
            .map(|column| format!("e.{column} = given_{column}"));
        Vec::from_iter(equal).join(" AND ")
    }

    /// The same in words for which PostgreSQL has no hash join, which would scan the table.
    fn looks_up(self) -> String {
        Vec::from_iter(
            self.key
                .iter()
                .map(|column| format!("e.{column} = ANY (ARRAY[given_{column}])")),
        )
        .join(" AND ")
    }

    /// With a kind of join that keeps the tables in the order written.
    fn join(self, kind: &str) -> String {
        format!(
            "{{given}} {kind} {} AS e {{index PRIMARY}} ON {}",
            self.table,
            self.matches()
        )
    }
}

/// Inserts those of the given rows whose keys are not taken, and counts only those as affected. On
/// MySQL, the caller must see to it that each value fits its column.
#[track_caller]
pub fn insert_new<'a>(table: &str) -> Statement<'a> {
    sql("INSERT INTO {into} {values} ON CONFLICT DO NOTHING")
        .on(Dialect::MySql, "INSERT IGNORE INTO {into} {values}")
        .with("{into}", table)
}

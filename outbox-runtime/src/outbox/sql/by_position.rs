//! Statements that name ranges of positions. Each walks an index, whatever the planner believes.

use crate::db::dialect::Dialect::{self, MySql, Postgres, Sqlite};
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::db::value::{array_literal, to_json};
use crate::outbox::cursor::Positions;

/// MySQL would give up on the index for many more.
pub const RANGES_AT_ONCE: usize = 5000;

/// A table, which is `e` in its statements, with the column of its positions and MySQL's index on that.
#[derive(Clone, Copy)]
pub struct ByPosition(&'static str, &'static str, &'static str);

pub const ROWS: ByPosition = ByPosition("{table}", "position", "by_position");
pub const EXCEPTIONS: ByPosition = ByPosition("{table_exceptions}", "position", "PRIMARY");
pub const CHECKPOINTS: ByPosition = ByPosition("{table_checkpoints}", "last_position", "PRIMARY");

impl ByPosition {
    /// `rest` is empty, or a condition that starts with `AND`. With a limit, it gives the first rows in order.
    pub fn select(
        self,
        dialect: Dialect,
        columns: &str,
        among: &Positions,
        rest: &str,
        limit: Option<usize>,
    ) -> String {
        let Self(table, key, index) = self;
        let limit = limit.map(|limit| first(dialect, limit)).unwrap_or_default();
        let in_order = if limit.is_empty() {
            String::new()
        } else {
            format!("ORDER BY e.{key} {limit}")
        };
        let given = || {
            numbers(
                dialect,
                &Vec::from_iter(among.ranges().map(|range| [*range.start(), *range.end()])),
            )
        };
        match dialect {
            // A lateral subquery with an offset can only run once for each range, in their order.
            Postgres => format!(
                "SELECT e.* FROM {}, LATERAL (
                     SELECT {columns} FROM {table} e WHERE e.{key} BETWEEN given_0 AND given_1 {rest} {in_order} OFFSET 0) e {limit}",
                given()
            ),
            Sqlite => format!(
                "SELECT {columns} FROM {} CROSS JOIN {table} e WHERE e.{key} BETWEEN given_0 AND given_1 {rest} {limit}",
                given()
            ),
            MySql => {
                let ranges = among.ranges().map(|range| format!("e.{key} BETWEEN {} AND {} OR ", range.start(), range.end()));
                let ranges = String::from_iter(ranges);
                format!("SELECT {columns} FROM {table} e FORCE INDEX ({index}) WHERE ({ranges}false) {rest} {in_order}")
            }
        }
    }

    /// In no order.
    pub async fn all(
        self,
        store: &Store,
        columns: &str,
        among: &Positions,
    ) -> sqlx::Result<Vec<Row>> {
        let mut rows = Vec::new();
        for part in parts(among) {
            let select = sql(self.select(store.dialect(), columns, &part, "", None));
            rows.extend(store.read(select.planned_each_time()).await?.rows);
        }
        Ok(rows)
    }

    pub async fn count(self, store: &Store, among: &Positions, rest: &str) -> sqlx::Result<u64> {
        let mut total = 0;
        for part in parts(among) {
            let rows = self.select(store.dialect(), "1 AS one", &part, rest, None);
            total += store
                .read(sql(format!("SELECT count(*) FROM ({rows}) found")).planned_each_time())
                .await?
                .value::<u64>()?;
        }
        Ok(total)
    }
}

/// From the lowest, and each small enough for one statement.
pub fn parts(positions: &Positions) -> impl Iterator<Item = Positions> + Send {
    let ranges = Vec::from_iter(positions.ranges());
    Vec::from_iter(
        ranges
            .chunks(RANGES_AT_ONCE)
            .map(|part| part.iter().cloned().collect()),
    )
    .into_iter()
}

/// The table `given`, whose columns are `given_0` and so on. It is text, so a script can have several.
pub fn numbers<const N: usize>(dialect: Dialect, rows: &[[i64; N]]) -> String {
    let each = |column: &dyn Fn(usize) -> String| Vec::from_iter((0..N).map(column)).join(", ");
    let json = || to_json(&Vec::from_iter(rows.iter().map(|row| &row[..])));
    match dialect {
        Postgres => format!(
            "unnest({}) AS given ({})",
            each(&|n| array_literal(rows.iter().map(|row| row[n]), "bigint")),
            each(&|n| format!("given_{n}"))
        ),
        MySql => format!(
            "JSON_TABLE('{}', '$[*]' COLUMNS ({})) AS given",
            json(),
            each(&|n| format!("given_{n} BIGINT PATH '$[{n}]'"))
        ),
        Sqlite => format!(
            "(SELECT {} FROM json_each('{}')) AS given",
            each(&|n| format!("value ->> {n} AS given_{n}")),
            json()
        ),
    }
}

/// For `IN`.
pub fn list(positions: &[i64]) -> String {
    Vec::from_iter(positions.iter().map(i64::to_string)).join(",")
}

/// PostgreSQL is not told the number, or it might sort a whole backlog that it believes to be no larger.
pub fn first(dialect: Dialect, limit: usize) -> String {
    match dialect {
        Postgres => format!("LIMIT (SELECT {limit})"),
        MySql | Sqlite => format!("LIMIT {limit}"),
    }
}

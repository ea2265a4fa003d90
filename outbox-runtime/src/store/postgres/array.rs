//! Statements that take many values.

use std::fmt::{Display, Write};

use sqlx::{AssertSqlSafe, RawSql};

/// One value of each row, to bind.
pub fn array_of<'r, R: 'r, T>(
    rows: impl IntoIterator<Item = &'r R>,
    value: impl Fn(&'r R) -> T,
) -> Vec<T> {
    rows.into_iter().map(value).collect()
}

/// Numbers or UUIDs, which need no quoting, as an SQL constant. One constant is parsed far faster
/// than a list of thousands.
pub fn array_literal(values: impl IntoIterator<Item: Display>, element_type: &str) -> String {
    let mut text = String::new();
    for value in values {
        let _ = write!(text, "{value},");
    }
    format!("'{{{}}}'::{element_type}[]", text.trim_end_matches(','))
}

/// A statement with its values written in, so that it is planned each time: a plan that was cached
/// while the table was small would scan all of a backlog. A user's text never goes into one.
pub fn planned(sql: String) -> RawSql {
    sqlx::raw_sql(AssertSqlSafe(sql))
}

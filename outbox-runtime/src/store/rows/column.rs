//! Reads a column by name, from a row of any database.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{ColumnIndex, Decode, Type};

use crate::model::time::Time;

pub trait Get<T> {
    fn read(&self, column: &str) -> sqlx::Result<T>;
}

impl<R: sqlx::Row, T> Get<T> for R
where
    T: for<'r> Decode<'r, R::Database> + Type<R::Database>,
    for<'c> &'c str: ColumnIndex<R>,
{
    fn read(&self, column: &str) -> sqlx::Result<T> {
        self.try_get(column)
    }
}

/// A row that gives every type which our tables hold.
pub trait Columns:
    Get<bool>
    + Get<i32>
    + Get<i64>
    + Get<Option<i64>>
    + Get<String>
    + Get<Option<String>>
    + Get<Option<Vec<u8>>>
    + Get<Time>
    + Get<Option<Time>>
{
}

impl<R> Columns for R where
    R: Get<bool>
        + Get<i32>
        + Get<i64>
        + Get<Option<i64>>
        + Get<String>
        + Get<Option<String>>
        + Get<Option<Vec<u8>>>
        + Get<Time>
        + Get<Option<Time>>
{
}

pub fn get<T>(row: &impl Get<T>, column: &str) -> sqlx::Result<T> {
    row.read(column)
}

/// A count or a sequence, which is never negative.
pub fn unsigned(row: &impl Columns, column: &str) -> sqlx::Result<u64> {
    get(row, column).map(i64::unsigned_abs)
}

pub fn optional_unsigned(row: &impl Columns, column: &str) -> sqlx::Result<Option<u64>> {
    get(row, column).map(|number: Option<i64>| number.map(i64::unsigned_abs))
}

/// NULL is read as JSON's `null`.
pub fn json<T: DeserializeOwned>(row: &impl Columns, column: &str) -> sqlx::Result<T> {
    let text: Option<String> = get(row, column)?;
    serde_json::from_str(text.as_deref().unwrap_or("null"))
        .map_err(|error| unreadable(column, error))
}

pub fn unreadable(column: &str, problem: impl ToString) -> sqlx::Error {
    sqlx::Error::ColumnDecode {
        index: column.to_owned(),
        source: problem.to_string().into(),
    }
}

/// What is stored here has only text for keys, so it always serializes.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

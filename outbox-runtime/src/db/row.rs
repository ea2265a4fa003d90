//! What a statement gives back, from any database.

use serde::de::DeserializeOwned;
use sqlx::{Column as _, Row as _};
use uuid::Uuid;

use crate::time::Time;

pub enum Row {
    #[cfg(feature = "postgres")]
    Postgres(sqlx::postgres::PgRow),
    #[cfg(feature = "mysql")]
    MySql(sqlx::mysql::MySqlRow),
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::sqlite::SqliteRow),
}

/// Evaluates the expression with the driver's own row.
macro_rules! with_row {
    ($row:expr, |$own:ident| $body:expr) => {
        match *$row {
            #[cfg(feature = "postgres")]
            Row::Postgres(ref $own) => $body,
            #[cfg(feature = "mysql")]
            Row::MySql(ref $own) => $body,
            #[cfg(feature = "sqlite")]
            Row::Sqlite(ref $own) => $body,
        }
    };
}

/// A column is read whatever its declared type. The databases give expressions different types, and
/// sqlx would refuse to read text from one of MySQL's binary columns.
pub trait FromColumn<'r>: Sized {
    fn read(row: &'r Row, index: usize) -> sqlx::Result<Self>;
}

macro_rules! from_column {
    ($($kind:ty),+) => {$(
        impl<'r> FromColumn<'r> for $kind {
            fn read(row: &'r Row, index: usize) -> sqlx::Result<Self> {
                with_row!(row, |row| row.try_get_unchecked(index))
            }
        }
    )+};
}

from_column!(
    bool,
    i32,
    i64,
    Option<i64>,
    Time,
    Option<Time>,
    Option<Vec<u8>>
);
from_column!(&'r str, Option<&'r str>, String, Option<String>);

/// A count or a sequence, which is never negative.
impl FromColumn<'_> for u64 {
    fn read(row: &Row, index: usize) -> sqlx::Result<Self> {
        row.at(index).map(i64::unsigned_abs)
    }
}

impl FromColumn<'_> for Option<u64> {
    fn read(row: &Row, index: usize) -> sqlx::Result<Self> {
        Ok(row.at::<Option<i64>>(index)?.map(i64::unsigned_abs))
    }
}

impl FromColumn<'_> for Uuid {
    fn read(row: &Row, index: usize) -> sqlx::Result<Self> {
        #[cfg(feature = "sqlite")]
        #[allow(irrefutable_let_patterns)]
        if let Row::Sqlite(row) = row {
            return row.try_get(index).map(uuid::fmt::Hyphenated::into_uuid);
        }
        with_row!(row, |row| row.try_get_unchecked(index))
    }
}

impl Row {
    pub fn columns(&self) -> usize {
        with_row!(self, |row| row.len())
    }

    pub fn at<'r, T: FromColumn<'r>>(&'r self, index: usize) -> sqlx::Result<T> {
        T::read(self, index)
    }

    pub fn get<'r, T: FromColumn<'r>>(&'r self, column: &str) -> sqlx::Result<T> {
        let index = with_row!(self, |row| row.try_column(column)?.ordinal());
        self.at(index).map_err(|error| match error {
            sqlx::Error::ColumnDecode { source, .. } => unreadable(column, source),
            error => error,
        })
    }

    /// NULL is read as JSON's `null`.
    pub fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        let text: Option<&str> = self.get(column)?;
        serde_json::from_str(text.unwrap_or("null")).map_err(|error| unreadable(column, error))
    }

    /// The variant of an enum that the column names.
    pub fn parse<T: std::str::FromStr>(&self, column: &str) -> sqlx::Result<T> {
        let name: &str = self.get(column)?;
        name.parse()
            .map_err(|_| unreadable(column, format!("{name:?} is not known")))
    }
}

fn unreadable(column: &str, problem: impl ToString) -> sqlx::Error {
    sqlx::Error::ColumnDecode {
        index: column.to_owned(),
        source: problem.to_string().into(),
    }
}

/// What all the statements of a call gave.
#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    /// The rows that were matched, whether or not they changed. PostgreSQL also counts selected ones.
    pub affected: u64,
}

impl Answer {
    pub fn first(&self) -> sqlx::Result<&Row> {
        self.rows.first().ok_or(sqlx::Error::RowNotFound)
    }

    /// The first column of the first row.
    pub fn value<'r, T: FromColumn<'r>>(&'r self) -> sqlx::Result<T> {
        self.first()?.at(0)
    }

    pub fn optional<T>(
        &self,
        read: impl FnOnce(&Row) -> sqlx::Result<T>,
    ) -> sqlx::Result<Option<T>> {
        self.rows.first().map(read).transpose()
    }

    pub fn map<T, C: FromIterator<T>>(
        &self,
        read: impl FnMut(&Row) -> sqlx::Result<T>,
    ) -> sqlx::Result<C> {
        self.rows.iter().map(read).collect()
    }
}

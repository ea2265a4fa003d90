//! Writes values into statements. Text and bytes go as hexadecimal, which means the same in every
//! `sql_mode` and character set, and in which nothing can end the literal.

use chrono::DateTime;
use uuid::Uuid;

use crate::model::time::Time;

pub trait Literal {
    fn sql(&self) -> String;
}

/// The values with commas between them.
macro_rules! values {
    ($($value:expr),+ $(,)?) => {
        [$($crate::store::mysql::literal::Literal::sql(&$value)),+].join(", ")
    };
}
pub(super) use values;

impl<T: Literal + ?Sized> Literal for &T {
    fn sql(&self) -> String {
        T::sql(self)
    }
}

impl<T: Literal> Literal for Option<T> {
    fn sql(&self) -> String {
        self.as_ref().map_or_else(|| "NULL".to_owned(), T::sql)
    }
}

impl Literal for [u8] {
    fn sql(&self) -> String {
        format!("x'{}'", hex::encode(self))
    }
}

impl Literal for str {
    fn sql(&self) -> String {
        self.as_bytes().sql()
    }
}

impl Literal for String {
    fn sql(&self) -> String {
        self.as_bytes().sql()
    }
}

impl Literal for Uuid {
    fn sql(&self) -> String {
        self.as_bytes().as_slice().sql()
    }
}

impl Literal for i64 {
    fn sql(&self) -> String {
        self.to_string()
    }
}

impl Literal for i32 {
    fn sql(&self) -> String {
        self.to_string()
    }
}

impl Literal for bool {
    fn sql(&self) -> String {
        self.to_string()
    }
}

impl Literal for Time {
    /// Within the years 1 to 9999, which are all that `DATETIME` holds.
    fn sql(&self) -> String {
        let micros = self.timestamp_micros();
        let micros = micros.clamp(-62_135_596_800_000_000, 253_402_300_799_999_999);
        let time = DateTime::from_timestamp_micros(micros).unwrap_or_default();
        time.format("'%Y-%m-%d %H:%M:%S%.6f'").to_string()
    }
}

/// The rows of `table`, as `e`, that have one of the keys in the columns of their primary key.
///
/// `WHERE key IN (…)` may scan a small table, and then waits for every row that another transaction
/// has locked. This join looks up each key, and touches no other row.
pub fn rows_by_key<K: AsRef<[u8]>, const N: usize>(
    table: &str,
    columns: [&str; N],
    keys: impl IntoIterator<Item = [K; N]>,
) -> String {
    let keys = keys.into_iter().map(|key| key.map(hex::encode).to_vec());
    let keys = serde_json::Value::from_iter(keys);
    let (parts, matches): (Vec<_>, Vec<_>) = (columns.iter().enumerate())
        .map(|(index, column)| {
            (
                format!("key_{index} VARCHAR(4096) CHARACTER SET ascii PATH '$[{index}]'"),
                format!("e.{column} = UNHEX(key_{index})"),
            )
        })
        .unzip();
    // MySQL refuses `FOR UPDATE` beside a bare `JSON_TABLE`, with error 3569.
    format!(
        "(SELECT * FROM JSON_TABLE('{keys}', '$[*]' COLUMNS ({})) given) wanted
         STRAIGHT_JOIN {table} e FORCE INDEX (PRIMARY) ON {}",
        parts.join(", "),
        matches.join(" AND ")
    )
}

/// As [`rows_by_key`], for a number in the column `id`.
pub fn rows_by_number(table: &str, ids: &[i64]) -> String {
    format!(
        "JSON_TABLE('{ids:?}', '$[*]' COLUMNS (key_0 BIGINT PATH '$')) wanted
         STRAIGHT_JOIN {table} e FORCE INDEX (PRIMARY) ON e.id = key_0"
    )
}

//! Gets values into MySQL's scripts, which can hold several statements but take no parameters.
//!
//! Numbers, times and UUIDs are written into the script. Text and bytes may come from a payload, and
//! sqlx logs a script, so they are first bound to session variables, which the script names. They
//! go as bytes, which mean the same in every `sql_mode` and character set.

use std::borrow::Cow;
use std::collections::HashMap;

use super::value::{GivenRow, Value};
use crate::time::Time;

/// Whatever changes one of these settings, or takes a named lock, first saves to these variables.
/// Without `+ 0`, MariaDB would give `autocommit` as the text "ON", which counts as 0.
pub const RESTORE_SESSION: &str = "SET SESSION autocommit = CAST(COALESCE(@outbox_autocommit, @@autocommit + 0) AS UNSIGNED),
        SESSION wait_timeout = CAST(COALESCE(@outbox_wait_timeout, @@wait_timeout) AS UNSIGNED),
        SESSION innodb_lock_wait_timeout = CAST(COALESCE(@outbox_lock_wait, @@innodb_lock_wait_timeout) AS UNSIGNED);
    DO IF(@outbox_lock IS NULL, NULL, RELEASE_LOCK(@outbox_lock));
    SET @outbox_autocommit = NULL, @outbox_wait_timeout = NULL, @outbox_lock_wait = NULL, @outbox_lock = NULL,
        @outbox_failed = NULL";

/// A longer `VARCHAR` could make a row of `JSON_TABLE` too wide.
const LONGEST_VARCHAR: usize = 4096;

enum Written {
    Null,
    Number(String),
    Hex(String),
    Time(String),
}

fn write(value: &Value<'_>) -> Written {
    match value {
        Value::Bool(value) => Written::Number(u8::from(*value).to_string()),
        Value::Integer(Some(number)) => Written::Number(number.to_string()),
        Value::Real(number) => Written::Number(number.to_string()),
        Value::Text(Some(text)) => Written::Hex(hex::encode(&**text)),
        Value::Bytes(Some(bytes)) => Written::Hex(hex::encode(bytes)),
        Value::Uuid(id) => Written::Hex(id.simple().to_string()),
        Value::Time(Some(time)) => Written::Time(datetime(*time)),
        Value::Integer(None) | Value::Text(None) | Value::Bytes(None) | Value::Time(None) => {
            Written::Null
        }
    }
}

/// For values that a log may show.
pub fn literal(value: &Value<'_>) -> String {
    match write(value) {
        Written::Null => "NULL".to_owned(),
        Written::Number(number) => number,
        Written::Hex(digits) => format!("x'{digits}'"),
        Written::Time(time) => format!("'{time}'"),
    }
}

/// The session variables that one script reads.
#[derive(Default)]
pub(super) struct Variables<'s> {
    pub values: Vec<Cow<'s, Value<'s>>>,
    /// The size of all the values.
    pub bytes: usize,
    names: HashMap<&'s [u8], String>,
}

impl<'s> Variables<'s> {
    /// What stands for the value in the script.
    pub fn place(&mut self, value: &'s Value<'s>) -> String {
        let Some(bytes) = value.as_bytes() else {
            return literal(value);
        };
        if let Some(name) = self.names.get(bytes) {
            return name.clone();
        }
        let name = self.add(Cow::Borrowed(value));
        self.names.insert(bytes, name.clone());
        name
    }

    /// The rows as the table `given`.
    pub fn given(&mut self, rows: &[GivenRow<'_>]) -> String {
        let mut values = rows.iter().flatten();
        let has_text = values.any(|(_, value)| value.as_bytes().is_some());
        json_table(rows, |json| match has_text {
            true => format!(
                "CONVERT({} USING utf8mb4)",
                self.add(Cow::Owned(json.into()))
            ),
            false => format!("'{json}'"),
        })
    }

    /// The statement that takes the values.
    pub fn assignment(&self) -> String {
        let each = (0..self.values.len()).map(|n| format!("@outbox_{n} = CAST(? AS BINARY)"));
        format!("SET {}", Vec::from_iter(each).join(", "))
    }

    fn add(&mut self, value: Cow<'s, Value<'s>>) -> String {
        self.bytes += value.size();
        self.values.push(value);
        format!("@outbox_{}", self.values.len() - 1)
    }
}

/// MySQL and MariaDB have no other way to write a table of rows in common.
fn json_table(rows: &[GivenRow<'_>], place: impl FnOnce(String) -> String) -> String {
    let in_json = |(_, value): &(_, Value<'_>)| match write(value) {
        Written::Null => "null".to_owned(),
        Written::Number(number) => number,
        Written::Hex(text) | Written::Time(text) => format!("\"{text}\""),
    };
    let json = rows
        .iter()
        .map(|row| Vec::from_iter(row.iter().map(in_json)).join(","));
    let (mut columns, mut selected) = (Vec::new(), Vec::new());
    for (index, (name, value)) in rows.iter().take(1).flatten().enumerate() {
        let longest = rows.iter().map(|row| row[index].1.size() * 2).max();
        let (kind, read) = match (value, longest.unwrap_or(0)) {
            (Value::Bool(_) | Value::Integer(_), _) => ("BIGINT".to_owned(), ""),
            (Value::Real(_), _) => ("DOUBLE".to_owned(), ""),
            (Value::Time(_), _) => ("DATETIME(6)".to_owned(), ""),
            (_, LONGEST_VARCHAR..) => ("MEDIUMTEXT CHARACTER SET ascii".to_owned(), "UNHEX"),
            (_, longest) => (
                format!("VARCHAR({}) CHARACTER SET ascii", longest + 1),
                "UNHEX",
            ),
        };
        columns.push(format!("value_{index} {kind} PATH '$[{index}]'"));
        selected.push(format!("{read}(value_{index}) AS given_{name}"));
    }
    format!(
        "(SELECT {} FROM JSON_TABLE({}, '$[*]' COLUMNS ({})) AS listed) AS given",
        selected.join(", "),
        place(format!("[[{}]]", Vec::from_iter(json).join("],["))),
        columns.join(", ")
    )
}

/// Within the years 1 to 9999, which are all that `DATETIME` holds.
pub(super) fn datetime(time: Time) -> String {
    let micros = time
        .timestamp_micros()
        .clamp(-62_135_596_800_000_000, 253_402_300_799_999_999);
    let time = Time::from_timestamp_micros(micros).unwrap_or_default();
    time.format("%Y-%m-%d %H:%M:%S%.6f").to_string()
}

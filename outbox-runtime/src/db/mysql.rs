//! Writes values into MySQL's statements, since only text can hold several statements and any number
//! of rows. Text and bytes go as hexadecimal, which means the same in every `sql_mode` and character
//! set, and in which nothing can end the literal.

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

pub fn literal(value: &Value<'_>) -> String {
    match write(value) {
        Written::Null => "NULL".to_owned(),
        Written::Number(number) => number,
        Written::Hex(digits) => format!("x'{digits}'"),
        Written::Time(time) => format!("'{time}'"),
    }
}

/// The rows as the table `given`, and the JSON that its `?` stands for.
/// MySQL and MariaDB have no other way to write one in common.
pub(super) fn given(rows: &[GivenRow<'_>]) -> (String, String) {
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
    let table = format!(
        "(SELECT {} FROM JSON_TABLE(?, '$[*]' COLUMNS ({})) AS listed) AS given",
        selected.join(", "),
        columns.join(", ")
    );
    (table, format!("[[{}]]", Vec::from_iter(json).join("],[")))
}

/// Within the years 1 to 9999, which are all that `DATETIME` holds.
pub(super) fn datetime(time: Time) -> String {
    let micros = time
        .timestamp_micros()
        .clamp(-62_135_596_800_000_000, 253_402_300_799_999_999);
    let time = Time::from_timestamp_micros(micros).unwrap_or_default();
    time.format("%Y-%m-%d %H:%M:%S%.6f").to_string()
}

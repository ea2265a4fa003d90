//! What a column's type means for the SQL that reads and compares it.

use crate::db::dialect::Dialect;
use crate::db::row::Row;

/// What [`ColumnType::read`] needs from `information_schema.columns`.
pub const DESCRIPTION: &str =
    "column_name AS name, LOWER(data_type) AS kind, character_octet_length AS bytes,
    character_set_name AS charset, collation_name AS rules, datetime_precision AS digits";

#[derive(Clone)]
pub struct ColumnType {
    pub name: String,
    /// Without its length, as `varchar`.
    pub kind: String,
    bytes: Option<i64>,
    /// The character set and the collation of a text column.
    text: Option<(String, String)>,
    /// Of a second, in a time.
    pub digits: Option<i64>,
}

impl ColumnType {
    pub fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            kind: row.get("kind")?,
            bytes: row.get("bytes")?,
            text: Option::zip(row.get("charset")?, row.get("rules")?),
            digits: row.get("digits")?,
        })
    }

    /// The column of the table as `e`.
    pub fn sql(&self) -> String {
        format!("e.{}", Dialect::MySql.quote(&self.name))
    }

    pub fn is_integer(&self) -> bool {
        self.kind.ends_with("int")
    }

    pub fn is_time(&self) -> bool {
        matches!(&*self.kind, "datetime" | "timestamp")
    }

    /// It holds the 16 bytes of a UUID, padded if it is longer.
    pub fn is_binary_uuid(&self) -> bool {
        matches!(
            (&*self.kind, self.bytes),
            ("binary", Some(16..)) | ("varbinary", Some(16))
        )
    }

    /// As text, its bytes are all that it means.
    pub fn can_be_payload(&self) -> bool {
        let is_bytes =
            self.kind.ends_with("blob") || self.kind == "varbinary" && !self.is_binary_uuid();
        is_bytes || self.kind == "json" || self.text.is_some()
    }

    pub fn can_hold_uuid(&self) -> bool {
        self.is_binary_uuid() || matches!(&*self.kind, "char" | "varchar" | "uuid")
    }

    /// The value as UTF-8 bytes, which compare exactly. With `swapped`, a binary UUID has its time
    /// first, as `UUID_TO_BIN(u, 1)` stores it.
    pub fn as_text(&self, swapped: bool) -> String {
        let column = self.sql();
        let text = if self.is_binary_uuid() {
            let starts = if swapped { [9, 5, 1] } else { [1, 9, 13] };
            let groups = starts.into_iter().zip([8, 4, 4]).chain([(17, 4), (21, 12)]);
            let groups =
                groups.map(|(start, length)| format!("MID(HEX({column}), {start}, {length})"));
            format!("LOWER(CONCAT({}))", Vec::from_iter(groups).join(", '-', "))
        } else if self.kind.ends_with("blob") || self.kind.ends_with("binary") {
            column
        } else {
            format!("CAST({column} AS CHAR CHARACTER SET utf8mb4)")
        };
        format!("CAST({text} AS BINARY)")
    }

    /// The reverse of [`Self::as_text`], for an id. A value of any other type or collation would
    /// match no row, or find it without the index.
    pub fn id_from_text(&self, text: &str, swapped: bool) -> String {
        if self.is_integer() {
            format!("CAST({text} AS SIGNED)")
        } else if self.is_binary_uuid() {
            let groups = match swapped {
                true => format!(
                    "CONCAT(MID({text}, 15, 4), MID({text}, 10, 4), LEFT({text}, 8), MID({text}, 20))"
                ),
                false => text.to_owned(),
            };
            let bytes = self.bytes.unwrap_or(16);
            format!("RPAD(UNHEX(REPLACE({groups}, '-', '')), {bytes}, x'00')")
        } else if let Some((charset, collation)) = &self.text {
            format!("CONVERT(CONVERT({text} USING ascii) USING {charset}) COLLATE {collation}")
        } else {
            format!("CONVERT({text} USING ascii)")
        }
    }
}

//! What a column's type means for the SQL that reads and compares it.

use crate::db::catalog::describes;
use crate::db::dialect::Dialect::{self, MySql, Postgres};
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Store;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    Integer,
    Boolean,
    Text,
    Uuid,
    Json,
    Bytes,
    Time,
    /// As text, it would be sent as its SQL spelling or its number.
    Unreadable,
    #[default]
    Other,
}

#[derive(Clone, Default)]
pub struct ColumnType {
    is_mysql: bool,
    pub name: String,
    /// Without its length, as `varchar`. For a domain, that of its base.
    pub kind: String,
    pub class: Class,
    /// As the catalog spells it.
    pub default: Option<String>,
    pub is_nullable: bool,
    /// It is the whole primary key.
    pub is_key: bool,
    /// If the database numbers the rows, whether it does so in the order of writing.
    pub is_serial: Option<bool>,
    /// Of a second, in a time.
    pub digits: Option<i64>,
    /// It is in a PostgreSQL table, whose rows have `xmin`, and not in a view.
    pub is_stored: bool,
    bytes: i64,
    /// The character set and the collation of MySQL's text.
    text: Option<(String, String)>,
}

pub async fn read(store: &Store) -> sqlx::Result<Vec<ColumnType>> {
    // Each session draws its own stretch from a sequence with a cache, and Hibernate does from one that skips.
    let columns = sql("SELECT a.attname::text, b.typname::text, b.typcategory::text, pg_get_expr(d.adbin, d.adrelid), NOT a.attnotnull,
            EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indnatts = 1 AND indkey[0] = a.attnum),
            (SELECT min((s.seqcache = 1 AND s.seqincrement = 1)::int)::bigint FROM pg_depend p JOIN pg_sequence s ON s.seqrelid IN (p.objid, p.refobjid)
             WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid OR p.deptype = 'i' AND (p.refobjid, p.refobjsubid) = (c.oid, a.attnum)),
            CASE WHEN b.typname = 'date' THEN 0 ELSE nullif(a.atttypmod, -1) END::bigint, c.relkind IN ('r', 'p'), NULL::bigint, NULL, NULL
        FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
        JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid) LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.oid, a.attnum)
        WHERE c.oid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum")
    .on(MySql, "SELECT column_name, LOWER(data_type), IF(character_set_name IS NULL, '', 'S'), NULLIF(column_default, 'NULL'), is_nullable = 'YES',
            column_key = 'PRI' AND SUM(column_key = 'PRI') OVER () = 1, IF(extra LIKE '%auto_increment%', 1, NULL),
            IF(data_type = 'date', 0, datetime_precision), false, character_octet_length, character_set_name, collation_name
        FROM information_schema.columns WHERE {it} ORDER BY ordinal_position")
    .with("{it}", describes(&store.tables, ""))
    .bind(store.tables.qualified(""));
    let column = |row: &Row| {
        Ok(ColumnType {
            is_mysql: store.dialect() == MySql,
            name: row.at(0)?,
            kind: row.at(1)?,
            class: class(row.at(1)?, row.at(2)?),
            default: row.at(3)?,
            is_nullable: row.at(4)?,
            is_key: row.at(5)?,
            is_serial: row
                .at::<Option<i64>>(6)?
                .map(|is_in_order| is_in_order == 1),
            digits: row.at(7)?,
            is_stored: row.at(8)?,
            bytes: row.at::<Option<i64>>(9)?.unwrap_or(0),
            text: Option::zip(row.at(10)?, row.at(11)?),
        })
    };
    store.read(columns).await?.map(column)
}

fn class(kind: &str, category: &str) -> Class {
    match (kind, category) {
        ("int2" | "int4" | "int8" | "numeric" | "decimal", _) => Class::Integer,
        ("tinyint" | "smallint" | "mediumint" | "int" | "bigint", _) => Class::Integer,
        ("bool" | "bit", _) => Class::Boolean,
        ("uuid", _) => Class::Uuid,
        ("json" | "jsonb" | "xml", _) => Class::Json,
        ("timestamp" | "timestamptz" | "datetime" | "date", _) => Class::Time,
        ("bytea" | "binary" | "varbinary", _) => Class::Bytes,
        _ if kind.ends_with("blob") => Class::Bytes,
        (_, "S") => Class::Text,
        (_, "A") | ("oid", _) => Class::Unreadable,
        _ => Class::Other,
    }
}

impl ColumnType {
    /// Where only its name is known.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            is_nullable: true,
            ..Self::default()
        }
    }

    fn dialect(&self) -> Dialect {
        if self.is_mysql { MySql } else { Postgres }
    }

    pub fn quoted(&self) -> String {
        self.dialect().quote(&self.name)
    }

    /// The column of the table as `e`.
    pub fn sql(&self) -> String {
        format!("e.{}", self.quoted())
    }

    /// It holds a time without a zone. MySQL's `TIMESTAMP` is read in UTC.
    pub fn is_wall_clock(&self) -> bool {
        matches!(
            (&*self.kind, self.is_mysql),
            ("date" | "datetime", _) | ("timestamp", false)
        )
    }

    /// MySQL pads it, or it is just long enough for a UUID.
    pub fn is_fixed_binary(&self) -> bool {
        self.kind == "binary" || self.kind == "varbinary" && self.bytes == 16
    }

    /// The value as text. On MySQL that is UTF-8 bytes, which compare exactly. With `swapped`, a binary
    /// UUID has its time first, as `UUID_TO_BIN(u, 1)` stores it.
    pub fn as_text(&self, swapped: bool) -> String {
        let column = self.sql();
        let text = match (self.dialect(), self.class) {
            (Postgres, Class::Bytes) => return format!("encode({column}, 'hex')"),
            (Postgres, Class::Boolean) => return format!("{column}::int::text"),
            (Postgres, _) => return format!("{column}::text"),
            _ if self.is_fixed_binary() => {
                let starts = if swapped { [9, 5, 1] } else { [1, 9, 13] };
                let groups = starts.into_iter().zip([8, 4, 4]).chain([(17, 4), (21, 12)]);
                let groups =
                    groups.map(|(start, length)| format!("MID(HEX({column}), {start}, {length})"));
                let (uuid, bytes) = (Vec::from_iter(groups).join(", '-', "), self.bytes.max(16));
                format!(
                    "LOWER(IF({column} = RPAD(LEFT({column}, 16), {bytes}, x'00'), CONCAT({uuid}), HEX({column})))"
                )
            }
            (_, Class::Bytes) => column,
            (_, Class::Boolean) => column + " + 0",
            _ => format!("CAST({column} AS CHAR CHARACTER SET utf8mb4)"),
        };
        format!("CAST({text} AS BINARY)")
    }

    /// The reverse of [`Self::as_text`], for an id. A value of any other type or collation would
    /// match no row, or find it without the index.
    pub fn id_from_text(&self, text: &str, swapped: bool) -> String {
        match (self.dialect(), self.class, &self.text) {
            (_, Class::Integer, _) => integer(self.dialect(), text),
            (Postgres, Class::Bytes, _) => format!("decode({text}, 'hex')"),
            (Postgres, ..) if ["uuid", "bpchar"].contains(&&*self.kind) => {
                format!("{text}::{}", self.kind)
            }
            _ if self.is_fixed_binary() => {
                let groups = match swapped {
                    true => format!(
                        "CONCAT(MID({text}, 15, 4), MID({text}, 10, 4), LEFT({text}, 8), MID({text}, 20))"
                    ),
                    false => text.to_owned(),
                };
                format!(
                    "RPAD(UNHEX(REPLACE({groups}, '-', '')), {}, x'00')",
                    self.bytes
                )
            }
            (.., Some((charset, collation))) => format!(
                "CONVERT(CONVERT({text} USING utf8mb4) USING {charset}) COLLATE {collation}"
            ),
            (MySql, Class::Uuid, _) => format!("CONVERT({text} USING ascii)"),
            _ => text.to_owned(),
        }
    }

    /// Whether [`Self::id_from_text`] can take it.
    pub fn can_hold(&self, id: &str) -> bool {
        match self.class {
            Class::Integer => id.parse::<i64>().is_ok(),
            Class::Uuid => id.parse::<uuid::fmt::Hyphenated>().is_ok(),
            Class::Bytes if self.dialect() == Postgres => hex::decode(id).is_ok(),
            _ => !id.contains('\0'),
        }
    }

    /// The time since 1970 that a value of this column stands for, on its own clock. The size of a number
    /// tells its unit.
    pub fn microseconds(&self, value: &str) -> String {
        let number = integer(self.dialect(), value);
        let micros = match (self.class, self.dialect()) {
            (Class::Time, Postgres) => format!("CASE WHEN isfinite({value}) THEN extract(epoch FROM {value}) * 1000000 END"),
            (Class::Time, _) => format!("TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {value})"),
            (Class::Integer, _) => format!(
                "CASE WHEN {value} < 1e11 THEN {number} * 1000000 WHEN {value} < 1e14 THEN {number} * 1000
                      WHEN {value} < 1e17 THEN {number} ELSE {number} / 1000 END"
            ),
            _ => "NULL".to_owned(),
        };
        integer(self.dialect(), &micros)
    }
}

pub fn integer(dialect: Dialect, value: &str) -> String {
    format!(
        "CAST({value} AS {})",
        if dialect == MySql { "SIGNED" } else { "bigint" }
    )
}

//! The description joined with the table's real columns, and the SQL for each part of a row.

use std::collections::BTreeMap;

use chrono::{FixedOffset, Offset as _, TimeDelta, Utc};
use chrono_tz::Tz;
use strum::VariantArray as _;

use super::columns::{Class, ColumnType, integer};
use crate::db::catalog::mysql_indexes;
use crate::db::dialect::Dialect::{self, MySql, Postgres};
use crate::db::store::Store;
use crate::error::Error;
use crate::existing::ids::Ids;
use crate::existing::layout::Column::{
    self, AggregateId, AggregateType, CreatedAt, EventId, EventType, Headers, Id, PartitionKey,
    Payload, PublishedAt,
};
use crate::existing::spec::TableSpec;
use crate::time::Time;

/// Matches bytes that are UTF-8, in a database where each byte is a character.
const VALID_UTF8: &str = r"E'^([\\x01-\\x7f]|[\\xc2-\\xdf][\\x80-\\xbf]|(\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|(\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3][\\x80-\\xbf])[\\x80-\\xbf])[\\x80-\\xbf])*$'";

enum Zone {
    Fixed(FixedOffset),
    Named(Tz),
}

pub struct Shape {
    pub store: Store,
    pub spec: TableSpec,
    pub ids: Ids,
    /// Every column of the table, in use or not.
    pub all: Vec<ColumnType>,
    pub id: ColumnType,
    columns: BTreeMap<Column, ColumnType>,
    /// On MySQL, the index that finds a row by its id.
    id_index: String,
    zone: Zone,
}

impl Shape {
    /// Fails unless the table has the columns that are in use, with types that can be sent faithfully.
    pub async fn of(store: &Store, spec: &TableSpec, all: Vec<ColumnType>) -> Result<Self, Error> {
        let (is_mysql, mut columns) = (store.dialect() == MySql, BTreeMap::new());
        for (part, name) in Column::VARIANTS
            .iter()
            .filter_map(|part| Some((*part, spec.name(*part)?)))
        {
            let is_it = |column: &&ColumnType| {
                column.name == name || is_mysql && column.name.eq_ignore_ascii_case(name)
            };
            let found = all.iter().find(is_it).ok_or_else(|| {
                let names = Vec::from_iter(all.iter().map(|column| &*column.name)).join(", ");
                spec.refusal(&format!(
                    "has no column `{name}`; run `outbox init`, or map `{part}` to one of: {names}"
                ))
            })?;
            if let Some(wanted) = unfit(part, found) {
                return Err(spec.refusal(&format!(
                    "does not have the types of layout {}: `{name}` is a {}, where `{part}` must be {wanted}; map it to another column",
                    spec.layout, found.kind
                )));
            }
            columns.insert(part, found.clone());
        }
        let id = columns
            .get(&Id)
            .cloned()
            .ok_or_else(|| spec.refusal("has no id"))?;
        let mut id_index = String::new();
        if is_mysql {
            let indexes = mysql_indexes(store).await?.into_iter();
            let by_id = indexes.filter(|(_, parts)| parts.first() == Some(&id.name.to_lowercase()));
            (id_index, _) = by_id.min_by_key(|(name, _)| name != "PRIMARY").ok_or_else(|| {
                spec.refusal(&format!("has no index on `{}`, so each mark would wait for every writer; make it the primary key", id.name))
            })?;
        }
        let zone = spec.time_zone.as_deref().unwrap_or("UTC");
        let named = zone.parse().map(Zone::Named).ok();
        let zone = named.or(zone.parse().map(Zone::Fixed).ok()).ok_or_else(|| {
            Error::Config(format!("{zone:?} is no time zone; give a name such as Asia/Seoul, or an offset such as +09:00"))
        })?;
        Ok(Self {
            store: store.clone(),
            spec: spec.clone(),
            ids: Ids::default(),
            all,
            id,
            columns,
            id_index,
            zone,
        })
    }

    pub fn dialect(&self) -> Dialect {
        self.store.dialect()
    }

    pub fn column(&self, part: Column) -> Option<&ColumnType> {
        self.columns.get(&part)
    }

    /// The table as `e`.
    pub fn table(&self) -> String {
        format!("{} e", self.store.tables.qualified(""))
    }

    /// A column as text, and NULL for one that the table lacks.
    pub fn text(&self, part: Column) -> String {
        self.column(part).map_or("NULL".to_owned(), |column| {
            column.as_text(self.spec.swapped_uuids)
        })
    }

    /// PostgreSQL gives its bytes in another way than text.
    pub fn is_bytea(&self, part: Column) -> bool {
        part != EventId
            && self
                .column(part)
                .is_some_and(|column| column.kind == "bytea")
    }

    /// A column as it is sent.
    pub fn content(&self, part: Column) -> String {
        self.column(part)
            .filter(|_| self.is_bytea(part))
            .map_or_else(|| self.text(part), ColumnType::sql)
    }

    /// Text that can be read and can name a block, whatever bytes the column holds.
    pub fn valid_text(&self, part: Column) -> String {
        let text = self.text(part);
        match self.dialect() {
            _ if !self.spec.has(part) => "''".to_owned(),
            Postgres => format!(
                "CASE WHEN (SELECT getdatabaseencoding() = 'SQL_ASCII') AND {text} !~ {VALID_UTF8}
                      THEN encode(convert_to({text}, 'SQL_ASCII'), 'escape') ELSE coalesce({text}, '') END"
            ),
            _ => format!(
                "CAST(LEFT(COALESCE(CONVERT({text} USING utf8mb4), HEX({text}), ''), {}) AS BINARY)",
                if matches!(part, AggregateType | EventType) { 256 } else { 512 }
            ),
        }
    }

    /// The columns of an aggregate's type and id. A table with neither is one aggregate.
    pub fn aggregate(&self) -> [Column; 2] {
        match self.spec.has(AggregateId) {
            true => [AggregateType, AggregateId],
            false => [AggregateType, PartitionKey],
        }
    }

    /// Exactly, whatever the collation. The text is written into the statement, which sqlx logs.
    pub fn equals(&self, part: Column, text: &str) -> String {
        let text = self.unhex(&format!(
            "'{}'",
            hex::encode(text.replace('\0', "\u{fffd}"))
        ));
        format!("COALESCE({}, '') = {text}", self.text(part))
    }

    /// Users' text gets into a statement only in hexadecimal.
    fn unhex(&self, digits: &str) -> String {
        match self.dialect() {
            Postgres => {
                format!("(convert_from(decode({digits}, 'hex'), 'UTF8') COLLATE \"default\")")
            }
            _ => format!("UNHEX({digits})"),
        }
    }

    pub fn id_from_text(&self, text: &str) -> String {
        self.id.id_from_text(text, self.spec.swapped_uuids)
    }

    pub fn has_id(&self, id: &str) -> String {
        format!(
            "{} = {}",
            self.id.sql(),
            self.id_from_text(&self.unhex(&format!("'{}'", hex::encode(id))))
        )
    }

    /// What to select from, and the condition, to get these rows by the index and lock no other.
    pub fn among(&self, ids: &[String]) -> (String, String) {
        let ids = Vec::from_iter(
            ids.iter()
                .filter(|id| self.id.can_hold(id))
                .map(hex::encode),
        );
        let (id, wanted) = (self.id.sql(), self.id_from_text(&self.unhex("wanted_id")));
        if self.dialect() == Postgres {
            let all = format!(
                "SELECT {wanted} FROM unnest('{{{}}}'::text[]) wanted_id",
                ids.join(",")
            );
            return (self.table(), format!("{id} = ANY (ARRAY({all}))"));
        }
        let from = format!(
            "JSON_TABLE('{ids:?}', '$[*]' COLUMNS (wanted_id VARCHAR({}) CHARACTER SET ascii PATH '$')) wanted
             STRAIGHT_JOIN {} FORCE INDEX ({}) ON {id} = {wanted}",
            ids.iter().map(String::len).max().unwrap_or(0) + 1,
            self.table(),
            MySql.quote(&self.id_index),
        );
        (from, "true".to_owned())
    }

    /// A time since 1970, on the column's own clock.
    pub fn microseconds(&self, part: Column) -> String {
        let none = || integer(self.dialect(), "NULL");
        self.column(part)
            .map_or_else(none, |column| column.microseconds(&column.sql()))
    }

    /// The moment that [`Self::microseconds`] stands for.
    pub fn time(&self, part: Column, microseconds: Option<i64>) -> Option<Time> {
        let clock = Time::from_timestamp_micros(microseconds?)?;
        let back = |about| clock.checked_sub_signed(TimeDelta::seconds(self.offset(part, about)));
        back(back(clock)?)
    }

    pub fn is_before(&self, part: Column, time: Time) -> String {
        let clock = time.timestamp_micros() + self.offset(part, time) * 1_000_000;
        format!("{} < {clock}", self.microseconds(part))
    }

    /// This moment as the writers would put it in the column. A new MySQL server knows no zone by name.
    pub fn now(&self, part: Column) -> String {
        let (offset, micros) = (self.offset(part, Utc::now()), Utc::now().timestamp_micros());
        let written = self
            .column(CreatedAt)
            .filter(|time| time.class == Class::Integer && part != CreatedAt);
        match (self.column(part), self.dialect()) {
            (Some(column), _) if column.class == Class::Integer => {
                match written.map(ColumnType::sql) {
                    Some(written) => format!(
                        "FLOOR({micros}.0 * {written} / NULLIF({}, 0))",
                        self.microseconds(CreatedAt)
                    ),
                    None if ["int", "int4"].contains(&&*column.kind) => {
                        (micros / 1_000_000).to_string()
                    }
                    None => (micros / 1000).to_string(),
                }
            }
            (Some(column), Postgres) if column.is_wall_clock() => {
                format!("(now() AT TIME ZONE 'UTC' + interval '{offset} seconds')")
            }
            (Some(column), _) if column.is_wall_clock() => {
                format!("(UTC_TIMESTAMP(6) + INTERVAL {offset} SECOND)")
            }
            _ => "CURRENT_TIMESTAMP(6)".to_owned(),
        }
    }

    /// By how many seconds the column's clock was ahead of UTC.
    fn offset(&self, part: Column, time: Time) -> i64 {
        i64::from(match self.zone {
            _ if !self.column(part).is_some_and(ColumnType::is_wall_clock) => 0,
            Zone::Fixed(offset) => offset.local_minus_utc(),
            Zone::Named(zone) => time.with_timezone(&zone).offset().fix().local_minus_utc(),
        })
    }
}

/// What the column would have to be for this part, unless it is.
fn unfit(part: Column, column: &ColumnType) -> Option<&'static str> {
    use Class::{Bytes, Integer, Json, Text, Unreadable, Uuid};
    let (fits, wanted) = match part {
        Id => (
            matches!(column.class, Integer | Text | Uuid | Bytes),
            "a number, a UUID, text or bytes",
        ),
        Payload | Headers => (
            matches!(column.class, Text | Json | Bytes) && !column.is_fixed_binary(),
            "text, JSON or bytes",
        ),
        PublishedAt => (
            column.class != Class::Boolean,
            "a time, as a flag is a `status`",
        ),
        _ => (column.class != Unreadable, "text, a number or a UUID"),
    };
    (!fits).then_some(wanted)
}

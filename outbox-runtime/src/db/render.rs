//! Turns a statement into the messages that one database takes.
//!
//! PostgreSQL gets rows as an array for each column, SQLite as parameters, and MySQL as literals and variables.

use std::borrow::Cow;
use std::panic::Location;

use super::deadline::CallSite;
use super::dialect::Dialect;
use super::mysql::Variables;
use super::names::TableNames;
use super::statement::{Planning, Statement};
use super::value::{GivenRow, Value};

/// Below SQLite's limit on parameters.
const VALUES_AT_ONCE: usize = 10_000;

/// Well below MySQL's `max_allowed_packet`, which is 16 MiB on MariaDB unless it is changed.
const MESSAGE_BYTES: usize = 1 << 20;

/// A script of this size takes no further statement, which also keeps it below MySQL's limit on parameters.
const SHARED_BYTES: usize = MESSAGE_BYTES / 4;

/// Each number of variables takes a place in the connection's cache of statements.
const CACHED_VARIABLES: usize = 8;

pub struct Message<'s> {
    pub sql: String,
    pub values: Vec<Cow<'s, Value<'s>>>,
    /// Only for PostgreSQL, which binds their columns after the values.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub rows: &'s [GivenRow<'s>],
    pub planning: Planning,
    pub site: CallSite,
}

/// They must all go over one connection. On MySQL, statements share a message as far as they fit.
pub fn messages<'s>(tables: &TableNames, statements: &'s [Statement<'s>]) -> Vec<Message<'s>> {
    let mut messages: Vec<(Message<'s>, Variables<'s>)> = Vec::new();
    for statement in statements {
        let shares = tables.dialect() == Dialect::MySql && !statement.is_prepared;
        for rows in parts(tables.dialect(), statement) {
            match messages.last_mut() {
                Some((last, variables))
                    if shares
                        && last.planning == Planning::Script
                        && last.sql.len() + variables.bytes < SHARED_BYTES =>
                {
                    let message = render(tables, statement, rows, variables);
                    last.sql.extend([";\n", &message.sql]);
                }
                _ => {
                    let mut variables = Variables::default();
                    messages.push((render(tables, statement, rows, &mut variables), variables));
                }
            }
        }
    }
    let in_order = |(message, variables)| assign(variables).into_iter().chain([message]);
    messages.into_iter().flat_map(in_order).collect()
}

fn assign(variables: Variables<'_>) -> Option<Message<'_>> {
    let planning = match variables.values.len() {
        0 => return None,
        1..=CACHED_VARIABLES => Planning::Cached,
        _ => Planning::EachTime,
    };
    Some(Message {
        sql: variables.assignment(),
        values: variables.values,
        rows: &[],
        planning,
        // Not the script's, whose deadline a quick answer would shorten.
        site: Location::caller(),
    })
}

/// The rows for each run of the statement.
fn parts<'s>(dialect: Dialect, statement: &'s Statement<'s>) -> Vec<&'s [GivenRow<'s>]> {
    let Some(mut rest) = statement.rows.as_deref() else {
        return vec![&[]];
    };
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (mut values, mut bytes) = (0, 0);
        let is_full = |row: &GivenRow<'_>| {
            values += row.len();
            bytes += row.iter().map(|(_, value)| value.size()).sum::<usize>();
            dialect != Dialect::Postgres && (values > VALUES_AT_ONCE || bytes * 2 > MESSAGE_BYTES)
        };
        let end = rest.iter().position(is_full).unwrap_or(rest.len());
        let (part, later) = rest.split_at(end.max(1));
        parts.push(part);
        rest = later;
    }
    parts
}

fn render<'s>(
    tables: &TableNames,
    statement: &'s Statement<'s>,
    rows: &'s [GivenRow<'s>],
    variables: &mut Variables<'s>,
) -> Message<'s> {
    let mut writer = Writer {
        tables,
        statement,
        rows,
        bound: Vec::new(),
        variables,
    };
    let template = statement.template(tables.dialect());
    let sql = match statement.planning {
        Planning::Verbatim => template,
        _ => writer.fill(&template),
    };
    let arrays = if writer.bound.is_empty() { rows } else { &[] };
    let (values, planning) = match tables.dialect() {
        Dialect::Postgres => (
            statement.values.iter().chain(writer.bound).collect(),
            statement.planning,
        ),
        Dialect::MySql if statement.is_prepared => (writer.bound, Planning::EachTime),
        Dialect::MySql => (Vec::new(), Planning::Script),
        // Each number of rows would be a statement of its own in the cache.
        Dialect::Sqlite if rows.len() > 1 => (writer.bound, Planning::EachTime),
        Dialect::Sqlite => (writer.bound, Planning::Cached),
    };
    Message {
        sql,
        values: values.into_iter().map(Cow::Borrowed).collect(),
        rows: arrays,
        planning,
        site: statement.site,
    }
}

struct Writer<'t, 's> {
    tables: &'t TableNames,
    statement: &'s Statement<'s>,
    rows: &'s [GivenRow<'s>],
    /// For SQLite and MySQL, in the order of their places. For PostgreSQL, those of a single row.
    bound: Vec<&'s Value<'s>>,
    variables: &'t mut Variables<'s>,
}

impl<'s> Writer<'_, 's> {
    /// In one pass, so that nothing which is filled in is read again. Other braces stay.
    fn fill(&mut self, mut template: &str) -> String {
        let mut sql = String::with_capacity(template.len() * 2);
        while let Some(start) = template.find(['{', '$']) {
            let (plain, rest) = template.split_at(start);
            let (filled, rest) = self
                .word(rest)
                .or_else(|| self.parameter(rest))
                .unwrap_or_else(|| (rest[..1].to_owned(), &rest[1..]));
            sql.extend([plain, &filled]);
            template = rest;
        }
        sql + template
    }

    fn parameter<'t>(&mut self, text: &'t str) -> Option<(String, &'t str)> {
        let text = text.strip_prefix('$')?;
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = text[..text.len() - rest.len()].parse().ok()?;
        let value = self.statement.values.get(number.checked_sub(1)?)?;
        match self.tables.dialect() {
            Dialect::Postgres => Some((format!("${number}"), rest)),
            _ => Some((self.place(value), rest)),
        }
    }

    fn place(&mut self, value: &'s Value<'s>) -> String {
        if self.tables.dialect() == Dialect::MySql && !self.statement.is_prepared {
            return self.variables.place(value);
        }
        self.bound.push(value);
        "?".to_owned()
    }

    fn word<'t>(&mut self, text: &'t str) -> Option<(String, &'t str)> {
        use Dialect::{MySql, Postgres, Sqlite};
        let (word, rest) = text.strip_prefix('{')?.split_once('}')?;
        let (name, argument) = word.split_once(' ').unwrap_or((word, ""));
        let seconds = argument
            .strip_prefix("+ ")
            .map(|seconds| self.fill(seconds));
        let filled = match (name, self.tables.dialect(), seconds) {
            ("now", Postgres, None) => "now()".to_owned(),
            ("now", MySql, None) => "UTC_TIMESTAMP(6)".to_owned(),
            ("now", Postgres, Some(seconds)) => {
                format!("(now() + make_interval(secs => {seconds}))")
            }
            ("now", MySql, Some(seconds)) => {
                format!("(UTC_TIMESTAMP(6) + INTERVAL ROUND(({seconds}) * 1000000) MICROSECOND)")
            }
            // RFC 3339 text in UTC, as sqlx stores a time, which sorts as the times do.
            ("now", Sqlite, seconds) => format!(
                "strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', ({}) || ' seconds')",
                seconds.as_deref().unwrap_or("0")
            ),
            ("upsert", MySql, _) => "ON DUPLICATE KEY UPDATE".to_owned(),
            ("upsert", ..) => format!("ON CONFLICT ({argument}) DO UPDATE SET"),
            ("new", MySql, _) => format!("VALUES({argument})"),
            ("new", ..) => format!("excluded.{argument}"),
            ("find", Postgres, _) => "strpos".to_owned(),
            ("find", ..) => "instr".to_owned(),
            ("index", MySql, _) => format!("FORCE INDEX ({argument})"),
            ("index", ..) => String::new(),
            // The server would plan it anew each time, since it expects more from an array.
            ("values", Postgres, _) if self.rows.len() == 1 => {
                self.bound
                    .extend(self.rows[0].iter().map(|(_, value)| value));
                format!(
                    "({}) VALUES ({})",
                    self.columns(""),
                    self.column_parameters()
                )
            }
            ("values", Postgres, _) => {
                format!("({}) SELECT * FROM {}", self.columns(""), self.arrays())
            }
            ("values", ..) => format!("({}) {}", self.columns(""), self.values()),
            ("given", Postgres, _) => {
                format!("{} AS given ({})", self.arrays(), self.columns("given_"))
            }
            ("given", MySql, _) => self.variables.given(self.rows),
            ("given", Sqlite, _) => format!(
                "(WITH given ({}) AS ({}) SELECT * FROM given) AS given",
                self.columns("given_"),
                self.values()
            ),
            ("first_array", MySql, _) => {
                let firsts = self.rows.iter().filter_map(|row| row.first());
                Vec::from_iter(firsts.map(|(_, value)| self.place(value))).join(", ")
            }
            _ => self.tables.word(word)?,
        };
        Some((filled, rest))
    }

    fn columns(&self, prefix: &str) -> String {
        let first = self.rows.iter().take(1).flatten();
        Vec::from_iter(first.map(|(name, _)| [prefix, name].concat())).join(", ")
    }

    fn arrays(&self) -> String {
        format!("unnest({})", self.column_parameters())
    }

    fn column_parameters(&self) -> String {
        let numbers =
            (self.statement.values.len() + 1..).take(self.rows.first().map_or(0, Vec::len));
        Vec::from_iter(numbers.map(|number| format!("${number}"))).join(", ")
    }

    fn values(&mut self) -> String {
        let rows = self
            .rows
            .iter()
            .map(|row| Vec::from_iter(row.iter().map(|(_, value)| self.place(value))).join(", "));
        format!("VALUES ({})", Vec::from_iter(rows).join("), ("))
    }
}

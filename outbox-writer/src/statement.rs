//! The call of the table's own functions, in a form that any driver can make: it takes texts, and gives one.

use chrono::{DateTime, Utc};
use serde_json::{Map, Value, json};

use crate::row::{AppendOutcome, NewEvent, Refusal};

/// A function's argument: its name, its type, and its value for a row.
type Argument = (&'static str, &'static str, fn(&NewEvent) -> Value);

/// What every function takes, in their order.
const EVENT: [Argument; 14] = [
    ("id", "uuid", |row| json!(row.id)),
    ("topic", "text", |row| json!(row.topic)),
    ("aggregate_type", "text", |row| json!(row.aggregate_type)),
    ("aggregate_id", "text", |row| json!(row.aggregate_id)),
    ("partition_key", "text", |row| json!(row.partition_key)),
    ("event_type", "text", |row| json!(row.event_type)),
    ("event_version", "bigint", |row| json!(row.event_version)),
    ("payload", "text", |row| json!(row.payload)),
    ("occurred_at", "timestamptz", |row| {
        json!(row.occurred_at.and_then(to_micros))
    }),
    ("actor_id", "text", |row| json!(row.actor_id)),
    ("traceparent", "text", |row| json!(row.traceparent)),
    ("tracestate", "text", |row| json!(row.tracestate)),
    ("headers", "text", |row| json!(row.headers)),
    ("extra", "text", |row| json!(row.extra)),
];
const SEQUENCED: Argument = ("sequenced", "boolean", |row| json!(row.is_sequenced));
const EXPECTED: Argument = ("expected", "bigint", |row| json!(row.expected));
const TWIN: Argument = ("twin", "boolean", |row| json!(row.is_twin));

/// PostgreSQL would round, which can reach the year 10000.
fn to_micros(time: DateTime<Utc>) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp_micros(time.timestamp_micros())
}

/// SQL, and the texts that are bound to it.
#[derive(Debug)]
pub struct Call {
    pub sql: String,
    pub parameters: Vec<String>,
}

impl Call {
    /// With no `FROM`, and no parameter for a null, it is quick to plan, which some drivers have the server
    /// do each time.
    pub(crate) fn of(
        function: &str,
        arguments: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Self {
        let mut parameters = Vec::new();
        let place = |(sql_type, value): (&str, Value)| {
            parameters.push(match value {
                Value::Null => return "NULL".to_owned(),
                Value::String(text) => text,
                other => other.to_string(),
            });
            format!("${}::text::{sql_type}", parameters.len())
        };
        let places = Vec::from_iter(arguments.into_iter().map(place));
        Self {
            sql: format!("SELECT to_json({function}({}))::text", places.join(", ")),
            parameters,
        }
    }
}

/// What `_append` gives for one row, and `_append_twins` for several.
#[derive(serde::Deserialize)]
pub struct Appended {
    outcome: String,
    number: Option<i64>,
    numbers: Option<Vec<Option<i64>>>,
}

impl Appended {
    pub fn outcome(self) -> AppendOutcome {
        outcome(&self.outcome, self.numbers.unwrap_or(vec![self.number]))
    }
}

/// `function` gives the quoted name for an ending such as `_append`.
pub fn append(rows: &[NewEvent], function: impl Fn(&str) -> String) -> Call {
    if let [row] = rows {
        let arguments = EVENT.into_iter().chain([SEQUENCED, EXPECTED]);
        return Call::of(
            &function("_append"),
            arguments.map(|(_, sql_type, value)| (sql_type, value(row))),
        );
    }
    // The arrays go as one JSON object, since each driver binds an array in its own way.
    let (mut names, mut columns, mut values) = (Vec::new(), Vec::new(), Map::new());
    let mut pass = |name: &'static str, sql_type: &str, value: Value| {
        names.push(name);
        columns.push(format!("{name} {sql_type}[]"));
        values.insert(name.to_owned(), value);
    };
    let Counters { types, ids, slots } = counters(rows);
    pass("counter_type", "text", json!(types));
    pass("counter_id", "text", json!(ids));
    pass("slot", "integer", json!(slots));
    for (name, sql_type, value) in EVENT.into_iter().chain([EXPECTED, TWIN]) {
        pass(name, sql_type, rows.iter().map(value).collect());
    }
    let sql = format!(
        "SELECT to_json({}({}))::text FROM json_to_record($1::json) AS given ({})",
        function("_append_twins"),
        names.join(", "),
        columns.join(", ")
    );
    Call {
        sql,
        parameters: vec![Value::Object(values).to_string()],
    }
}

/// The aggregates that a batch locks. They are sorted, so that two batches cannot deadlock.
pub struct Counters<'a> {
    pub types: Vec<&'a str>,
    pub ids: Vec<&'a str>,
    /// For each row, which of them is its own, counted from 1.
    pub slots: Vec<Option<i32>>,
}

/// The counters that the rows draw their numbers from.
pub fn counters(rows: &[NewEvent]) -> Counters<'_> {
    fn counter(row: &NewEvent) -> Option<(&str, &str)> {
        let aggregate = (&*row.aggregate_type, row.aggregate_id.as_str());
        row.is_sequenced.then_some(aggregate)
    }

    let mut counters: Vec<_> = rows.iter().filter_map(counter).collect();
    counters.sort_unstable();
    counters.dedup();
    let slot = |row| {
        let index = counters.binary_search(&counter(row)?).ok()?;
        i32::try_from(index + 1).ok()
    };
    let slots = rows.iter().map(slot).collect();
    let (types, ids) = counters.into_iter().unzip();
    Counters { types, ids, slots }
}

/// From a function's answer, whose numbers stop at the row that was refused.
pub fn outcome(outcome: &str, numbers: Vec<Option<i64>>) -> AppendOutcome {
    let index = numbers.len().saturating_sub(1);
    match outcome {
        "written" => Ok(numbers),
        "duplicate" => Err((index, Refusal::Duplicate)),
        _ => {
            let actual = numbers.last().copied().flatten().unwrap_or(0);
            Err((index, Refusal::Conflict { actual }))
        }
    }
}

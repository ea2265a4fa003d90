//! What the tests share.

use outbox_contracts::compare::{Comparison, Report};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Each finding as `direction rule path`.
pub fn summary(report: &Report) -> Vec<String> {
    let findings = report.findings().iter();
    findings
        .map(|f| {
            format!("{} {} {}", f.direction, f.rule, f.path)
                .trim()
                .to_owned()
        })
        .collect()
}

#[track_caller]
pub fn expect(report: &Report, expected: &[&str]) {
    assert_eq!(summary(report), expected, "{report}");
}

#[track_caller]
pub fn check(old: &Value, new: &Value, expected: &[&str]) -> Report {
    let report = Comparison::new().schemas(old, new).unwrap();
    expect(&report, expected);
    report
}

#[track_caller]
pub fn check_strict(old: &Value, new: &Value, expected: &[&str]) {
    expect(
        &Comparison::new().strict(true).schemas(old, new).unwrap(),
        expected,
    );
}

/// Makes a schema into an event's contract.
pub fn event(mut schema: Value) -> Value {
    schema["x-outbox"] = json!({
        "topic": "order.order.placed", "eventType": "OrderPlaced", "version": 1,
        "aggregateType": "order", "partitionKey": ["id"], "aggregateId": ["id"],
        "aliases": [], "sequenced": true,
    });
    schema
}

/// A type's contract, with what it reads and what it writes.
pub fn contract<T: JsonSchema>() -> Value {
    let schema =
        |settings: SchemaSettings| settings.into_generator().root_schema_for::<T>().to_value();
    let mut contract = event(schema(SchemaSettings::draft2020_12().for_deserialize()));
    contract["x-outbox"]["writes"] = schema(SchemaSettings::draft2020_12().for_serialize());
    contract
}

/// Compares two types, and has serde confirm that each example is one type's and not the other's.
#[track_caller]
pub fn evolve<Old, New>(expected: &[&str]) -> Report
where
    Old: JsonSchema + Serialize + DeserializeOwned,
    New: JsonSchema + Serialize + DeserializeOwned,
{
    let report = check(&contract::<Old>(), &contract::<New>(), expected);
    for finding in report.findings() {
        let example = finding.example.as_ref().unwrap().to_string();
        let old = serde_json::from_str::<Old>(&example).is_ok();
        let new = serde_json::from_str::<New>(&example).is_ok();
        let backward = finding.direction.to_string() == "backward";
        assert_eq!((old, new), (backward, !backward), "{finding}");
    }
    report
}

/// Derives what an event's type needs.
macro_rules! types {
    ($($item:item)+) => {
        $(#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)] $item)+
    };
}
pub(crate) use types;

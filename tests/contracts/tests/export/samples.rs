//! Events that use much of what serde offers. Their export is committed in `snapshot/`.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use outbox_contracts::{Encode, EncodedEvent, Envelope, OutboxEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{contents, events, json, snapshot};

events! {
    /// A parcel was packed.
    ///
    /// It has not left yet.
    #[topic = "sample.parcel.packed"]
    #[outbox(alias = "ParcelBoxed")]
    #[serde(rename_all = "camelCase")]
    struct Packed {
        #[partition_key]
        #[serde(rename = "depot")]
        depot_code: String,
        /// Printed on the label.
        #[aggregate_id]
        parcel_id: Uuid,
        #[schemars(range(min = 1, max = 30_000))]
        weight_grams: u32,
        note: Option<String>,
        size: (u16, u16),
        stamps: BTreeMap<String, Option<i64>>,
        carrier: Carrier,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        inner: Vec<Packed>,
        #[serde(flatten)]
        audit: Audit,
    }

    #[topic = "sample.parcel.ended"]
    #[serde(tag = "outcome", deny_unknown_fields)]
    enum Ended {
        /// Handed over.
        Delivered { #[partition_key] parcel: u64, signed: bool },
        Lost { #[partition_key] id: u64 },
    }

    /// Shares its topic with the first version.
    #[topic = "sample.parcel.ended"]
    #[outbox(event_type = "Ended", version = 2, unsequenced, partition_key = Self::key)]
    struct EndedV2(u64, String);
}

impl EndedV2 {
    fn key(&self) -> u64 {
        self.0
    }
}

/// <script>alert(1)</script> | *not bold* [not a link](x) &amp;
///
/// # Not a heading
///
/// 1. not a list
#[derive(Serialize, JsonSchema, OutboxEvent)]
#[topic = "sample.odd"]
#[outbox(custom_topic, aggregate = "../up", event_type = "<b>a/b|c</b>")]
struct Odd<'a> {
    #[partition_key]
    #[serde(rename = "`a|b`")]
    id: &'a str,
}

/// Who takes it away.
#[derive(Serialize, Deserialize, JsonSchema)]
enum Carrier {
    Post,
    Courier { name: String },
    Relay(Vec<Carrier>),
}

/// All defaults but the last differ from run to run.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Audit {
    #[serde(default = "Utc::now")]
    at: DateTime<Utc>,
    #[serde(default = "Uuid::new_v4")]
    default: Uuid,
    #[serde(default = "all_checks")]
    checks: HashSet<u8>,
}

fn all_checks() -> HashSet<u8> {
    (1..=3).collect()
}

/// One or more real events of each type, with the file of its contract.
fn encoded() -> Vec<(&'static str, EncodedEvent)> {
    let packed = |carrier, inner| Packed {
        depot_code: "north".into(),
        parcel_id: Uuid::new_v4(),
        weight_grams: 1,
        note: None,
        size: (1, 2),
        stamps: [("a".into(), None), ("b".into(), Some(-1))].into(),
        carrier,
        inner,
        audit: serde_json::from_str("{}").unwrap(),
    };
    let relay = Carrier::Relay(vec![Carrier::Courier { name: "a".into() }]);
    let nested = packed(relay, vec![packed(Carrier::Post, Vec::new())]);
    let events: [(_, &dyn Fn() -> _); 5] = [
        ("parcel/Packed.v1.json", &|| nested.encode()),
        ("parcel/Ended.v1.json", &|| Ended::Lost { id: 1 }.encode()),
        ("parcel/Ended.v1.json", &|| {
            Ended::Delivered {
                parcel: 1,
                signed: true,
            }
            .encode()
        }),
        ("parcel/Ended.v2.json", &|| {
            EndedV2(1, "lost".into()).encode()
        }),
        ("%2E%2E%2Fup/%3Cb%3Ea%2Fb%7Cc%3C%2Fb%3E.v1.json", &|| {
            Odd { id: "1" }.encode()
        }),
    ];
    events
        .map(|(file, encode)| (file, encode().unwrap()))
        .into()
}

#[track_caller]
fn assert_judges(schema: &Value, valid: &Value, invalid: &Value) {
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .unwrap();
    validator.validate(valid).unwrap();
    assert!(!validator.is_valid(invalid), "{invalid} passed");
}

#[test]
fn real_payloads_validate_against_both_schemas() {
    for (file, event) in encoded() {
        let payload = serde_json::from_str(&event.payload).unwrap();
        let contract = json(snapshot().join(file));
        assert!(jsonschema::draft202012::meta::is_valid(&contract));
        assert_judges(&contract, &payload, &json!({}));
        if let Some(writes) = contract["x-outbox"].get("writes") {
            assert_judges(writes, &payload, &json!({}));
        }
    }
}

#[test]
fn real_records_validate_against_the_envelope_and_their_asyncapi_message() {
    let document = json(snapshot().join("asyncapi.json"));
    for (_, event) in encoded() {
        let info = event.info;
        let payload: Value = serde_json::from_str(&event.payload).unwrap();
        let mut envelope = Envelope::new(Uuid::new_v4(), info.event_type(), payload);
        envelope.event_version = info.version();
        envelope.aggregate_type = info.aggregate_type().into();
        envelope.occurred_at = Some(Utc::now());
        let record = json!(envelope);
        assert_judges(&json(snapshot().join("envelope.json")), &record, &json!({}));

        let channel = &document["channels"][info.topic().as_str()];
        assert_eq!(channel["bindings"]["kafka"]["topic"], info.topic().as_str());
        let messages: Vec<_> = (channel["messages"].as_object().unwrap().values())
            .map(
                |message| json!({"$ref": format!("{}/payload", message["$ref"].as_str().unwrap())}),
            )
            .collect();
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "oneOf": messages,
            "components": document["components"],
        });
        assert_judges(&schema, &record, &json!(envelope.with_payload(json!({}))));
    }
}

#[test]
fn a_contract_carries_the_topic_keys_and_doc_comments() {
    let mut contract = json(snapshot().join("parcel/Packed.v1.json"));
    let writes = contract["x-outbox"]
        .as_object_mut()
        .unwrap()
        .remove("writes")
        .unwrap();
    let expected = json!({
        "topic": "sample.parcel.packed", "eventType": "Packed", "version": 1,
        "aggregateType": "parcel", "partitionKey": ["depot"], "aggregateId": ["parcelId"],
        "aliases": ["ParcelBoxed"], "sequenced": true,
    });
    assert_eq!(contract["x-outbox"], expected);
    assert_eq!(
        contract["properties"]["parcelId"]["description"],
        "Printed on the label."
    );

    // `note` is always written, and may be left out when read.
    let requires_note = |schema: &Value| {
        schema["required"]
            .as_array()
            .unwrap()
            .contains(&json!("note"))
    };
    assert!(requires_note(&writes) && !requires_note(&contract));
}

#[test]
fn one_schema_is_enough_where_reading_and_writing_agree() {
    let facts = &json(snapshot().join("parcel/Ended.v2.json"))["x-outbox"];
    assert_eq!(facts.get("writes"), None);
    assert_eq!(facts["partitionKey"], json!(["(computed)"]));
}

#[test]
fn only_defaults_that_stay_the_same_are_recorded() {
    let fields = &json(snapshot().join("parcel/Packed.v1.json"))["properties"];
    assert_eq!(fields["at"].get("default"), None);
    assert_eq!(
        fields["default"],
        json!({"type": "string", "format": "uuid"})
    );
    assert_eq!(fields["checks"]["default"], json!([1, 2, 3]));
}

#[test]
fn files_are_grouped_by_aggregate_and_no_name_leaves_the_folder() {
    let mut expected: Vec<_> = encoded().into_iter().map(|(file, _)| file).collect();
    expected.extend([
        "asyncapi.json",
        "catalog.md",
        "envelope.json",
        "outbox-export-tests.service.json",
    ]);
    expected.extend([
        "parcel/Ended.v1.samples.json",
        "parcel/Ended.v2.samples.json",
        "parcel/Packed.v1.samples.json",
    ]);
    expected.sort_unstable();
    expected.dedup();
    assert_eq!(contents(snapshot()).keys().collect::<Vec<_>>(), expected);
}

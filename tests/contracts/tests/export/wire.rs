//! What the AsyncAPI document gives to code generators. The shop's tests try real records on it.

use serde_json::{Value, json};

use crate::support::{events, export, folder, json};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(tag = "by")]
enum Paid {
    Card { last: u8 },
}

events! {
    #[topic = "generated.order.placed"]
    struct Placed { #[partition_key] id: u64, count: Option<u32>, extra: Value, paid: Paid }
}

#[test]
fn integers_have_a_width_that_java_knows_classes_have_titles_and_no_schema_is_a_boolean() {
    let folder = folder();
    export!(folder, "generated.").write().unwrap();
    let components = &json(folder.path().join("asyncapi.json"))["components"];
    let (schemas, placed) = (
        &components["schemas"],
        &components["schemas"]["order.Placed.v1"],
    );
    assert_eq!(placed["properties"]["id"]["format"], "int64");
    assert_eq!(placed["properties"]["count"]["format"], "int64");
    assert_eq!(placed["properties"]["count"]["maximum"], u32::MAX);
    assert_eq!(
        schemas["Envelope"]["properties"]["sequence"]["format"],
        "int64"
    );
    assert_eq!(placed["properties"]["extra"], json!({}));
    assert_eq!(placed["definitions"]["Paid"]["title"], "Paid");
    assert_eq!(
        placed["definitions"]["Paid"]["oneOf"][0]["title"],
        "Paid Card"
    );
    assert_eq!(
        components["messages"]["order.Placed.v1"]["payload"]["title"],
        "Placed v1 record"
    );
}

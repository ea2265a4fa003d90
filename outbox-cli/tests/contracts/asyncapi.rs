//! AsyncAPI of both versions and bare schemas, in `generate` and `diff`.

use serde_json::{Value, json};

use crate::folder::Folder;

const VERSION_2: &str = "
asyncapi: 2.6.0
channels:
  shop.{region}.orders:
    parameters:
      region: {schema: {type: string}}
    publish:
      message: {$ref: '#/components/messages/Placed'}
    subscribe:
      message:
        oneOf:
          - $ref: '#/components/messages/Placed'
          - $ref: 'parts.yaml#/Changed'
  shop/audit:
    subscribe:
      message: {messageId: Audited, payload: {$ref: 'file://order.json'}}
components:
  messages:
    Placed:
      payload: {$ref: 'file://order.json'}
";
const PARTS: &str = "
Changed:
  payload:
    required: [eventType, payload]
    properties:
      eventType: {enum: [order.paid, order.shipped]}
      payload: {$ref: order.json}
";

fn order(id: &str) -> Value {
    json!({"title": "Order", "type": "object", "required": ["id"], "properties": {"id": {"type": id}}})
}

/// Each event's name and topic.
fn events(folder: &Folder, arguments: &str) -> Vec<String> {
    let [code, _] = folder.output("generate", &Vec::from_iter(arguments.split(' ')), 0);
    let event = |item: &str| {
        Some(format!(
            "{} {}",
            item.split("pub struct ").nth(1)?.split(' ').next()?,
            item.split('"').next()?
        ))
    };
    code.split("#[topic = \"")
        .skip(1)
        .filter_map(event)
        .collect()
}

#[test]
fn version_2_gives_code_with_flags_for_what_it_leaves_open() {
    let folder = Folder::with(&[
        ("api.yaml", VERSION_2),
        ("parts.yaml", PARTS),
        ("order.json", &order("string").to_string()),
    ]);
    let said = folder.run("generate", &["api.yaml"], 2);
    assert!(
        said.contains("--parameter region=VALUE") && said.contains("--address shop/audit=TOPIC"),
        "{said}"
    );
    assert_eq!(
        events(
            &folder,
            "api.yaml --parameter region=eu --address shop/audit=audit --event-type Placed=order.placed"
        ),
        [
            "Audited audit",
            "OrderPaid shop.eu.orders",
            "OrderPlaced shop.eu.orders",
            "OrderShipped shop.eu.orders"
        ]
    );
}

#[test]
fn version_3_may_list_a_message_twice_and_lack_an_address() {
    let placed = json!({"$ref": "#/components/messages/Placed"});
    let api = json!({"asyncapi": "3.0.0", "components": {"messages": {"Placed": {"payload": order("string")}}},
        "channels": {"in": {"messages": {"a": placed, "b": placed}}, "out": {"address": "orders", "messages": {"c": placed}}}});
    let folder = Folder::with(&[("api.json", &api.to_string())]);
    assert!(
        folder
            .run("generate", &["api.json"], 2)
            .contains("--address in=TOPIC")
    );
    assert_eq!(
        events(&folder, "api.json --address in=orders"),
        ["Placed orders"]
    );
}

#[test]
fn a_bare_schema_of_a_payload_an_envelope_or_flat_records_takes_its_topic_from_a_flag() {
    let envelope = json!({"properties": {"event_type": {"const": "order.paid"}, "payload": {"$ref": "file://order.json"}}});
    let flat = |name: &str| json!({"properties": {"event_type": {"const": name}, name: {"type": "string"}}});
    let folder = Folder::with(&[
        ("order.json", &order("string").to_string()),
        ("envelope.json", &envelope.to_string()),
        (
            "flat.json",
            &json!({"oneOf": [flat("Made"), flat("Sold")]}).to_string(),
        ),
    ]);
    assert!(
        folder
            .run("generate", &["order.json"], 2)
            .contains("--topic")
    );
    assert_eq!(
        events(&folder, "order.json --topic orders"),
        ["Order orders"]
    );
    assert_eq!(
        events(&folder, "envelope.json --topic orders"),
        ["OrderPaid orders"]
    );
    assert_eq!(
        events(&folder, "flat.json --topic orders"),
        ["Made orders", "Sold orders"]
    );
}

#[test]
fn documents_are_compared_message_by_message_in_files_folders_and_git() {
    let folder = Folder::with(&[]);
    let write = |side: &str, api: &str, parts: &str| {
        let files = [
            ("api.yaml", api),
            ("parts.yaml", parts),
            ("order.json", &order("string").to_string()),
        ];
        files
            .iter()
            .for_each(|(name, text)| folder.write(&format!("{side}/{name}"), text));
    };
    write("old", VERSION_2, PARTS);
    write("new", VERSION_2, PARTS);
    folder.commit();
    let own =
        |payload: &str| VERSION_2.replace("      payload: {$ref: 'file://order.json'}", payload);
    for (api, parts, rule) in [
        (
            own(
                "      payload: {type: object, required: [id], properties: {id: {type: string, description: Its id}}}",
            ),
            PARTS.to_owned(),
            None,
        ),
        (
            own("      payload: {type: object, required: [id], properties: {id: {type: integer}}}"),
            PARTS.to_owned(),
            Some("type_changed"),
        ),
        (
            own(
                "      payload: {type: object, required: [id], properties: {id: {type: string, nullable: true}}}",
            ),
            PARTS.to_owned(),
            Some("nullable_added"),
        ),
        (
            own(
                "      payload: {$ref: order.json}\n      headers: {type: object, required: [tenant]}",
            ),
            PARTS.to_owned(),
            Some("required_field_added"),
        ),
        (
            own("      payload: {type: record}\n      schemaFormat: application/vnd.apache.avro"),
            PARTS.to_owned(),
            Some("undecided"),
        ),
        (
            VERSION_2.replace("shop/audit", "shop/log"),
            PARTS.to_owned(),
            Some("event_removed"),
        ),
        (
            VERSION_2.to_owned(),
            PARTS.replace(", order.shipped", ""),
            Some("enum_variant_removed"),
        ),
    ] {
        write("new", &api, &parts);
        for arguments in [
            &["old", "new"][..],
            &["old/api.yaml", "new/api.yaml"],
            &["--since", "HEAD", "new"],
            &["--since", "HEAD", "new/api.yaml"],
        ] {
            let said = folder.diff(arguments, i32::from(rule.is_some()));
            assert!(
                said.contains(rule.unwrap_or("compatible")),
                "{arguments:?}: {said}"
            );
        }
    }

    let message = |name: &str| json!({"name": name, "payload": {"$ref": "order.json"}});
    let version_3 = |name| json!({"asyncapi": "3.0.0", "channels": {"c": {"address": "orders", "messages": {"m": message(name)}}}});
    folder.write("old/two.json", json!({"asyncapi": "2.0.0", "channels": {"orders": {"publish": {"message": message("Placed")}}}}).to_string());
    for (name, code) in [("Placed", 0), ("Made", 1)] {
        folder.write("old/three.json", version_3(name).to_string());
        folder.diff(&["old/two.json", "old/three.json"], code);
    }
}

#[test]
fn a_file_that_has_changed_and_cannot_be_compared_is_not_passed() {
    for (name, old, new) in [
        ("a.avsc", "{}", "{ }"),
        ("rest.yaml", "openapi: 3.0.0", "openapi: 3.1.0"),
        ("b.json", r#"{"sku": 1}"#, r#"{"sku": 2}"#),
    ] {
        let folder = Folder::with(&[
            ("old/s.json", "{}"),
            ("new/s.json", "{}"),
            (&format!("old/{name}"), old),
            (&format!("new/{name}"), old),
        ]);
        folder.diff(&["old", "new"], 0);
        folder.write(&format!("new/{name}"), new);
        assert!(
            folder
                .diff(&["old", "new"], 1)
                .contains(&format!("{name}: the file may have changed"))
        );
    }
}

//! What `outbox contracts diff` takes for a schema: YAML, drafts and other files, but no payload.

use serde_json::json;

use crate::folder::Folder;

const CENTS: &str = r#"{"type": "integer"}"#;
const FEWER_CENTS: &str = r#"{"type": "integer", "maximum": 9}"#;

#[track_caller]
fn assert_narrowed(folder: &Folder, arguments: &[&str]) {
    let report = folder.json(arguments, 1);
    assert_eq!(report["findings"][0]["rule"], "range_narrowed", "{report}");
}

#[test]
fn yaml_means_the_same_as_json() {
    let json = json!({"type": "object", "properties": {
        "from": {"enum": ["NO", "on", "2026-01-31", "12:30", "007", 1.5, null]},
        "to": {"enum": ["NO", "on", "2026-01-31", "12:30", "007", 1.5, null]},
        "200": {"type": "integer", "maximum": u64::MAX},
    }});
    let yaml = "---\r\n# An order\r\ntype: object\r\nproperties:\r\n  \
        from: &place {enum: [NO, on, 2026-01-31, 12:30, '007', 1.5, ~]}\r\n  to: *place\r\n  \
        200:\r\n    <<: {type: integer}\r\n    maximum: 18446744073709551615\r\n";
    let folder = Folder::with(&[("old/a.json", &json.to_string())]);
    for name in ["new/a.yaml", "a.YML", "piped"] {
        folder.write(name, format!("\u{feff}{yaml}"));
        folder.diff(&["old/a.json", name, "--strict"], 0);
    }
    folder.diff(&["old", "new", "--strict"], 0);
    folder.commit();
    folder.write("new/a.yaml", yaml.replace("615", "614"));
    assert_narrowed(&folder, &["old", "new"]);
    assert_narrowed(&folder, &["--since", "HEAD", "new"]);
    assert_narrowed(&folder, &["--since", "HEAD", "new/a.yaml"]);
}

#[test]
fn yaml_that_is_malformed_or_over_a_limit_exits_2() {
    let repeated = |first: &str, levels: usize| {
        let mut text = format!("type: object\na0: &a0 {first}\n");
        for level in 1..=levels {
            let aliases = vec![format!("*a{}", level - 1); 10].join(", ");
            text += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        text
    };
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(100), "]".repeat(100));
    let (large, deep) = ("is too large once its aliases", "is nested more than 127");
    let folder = Folder::with(&[("old.json", CENTS)]);
    for (text, cause) in [
        ("type: [object".to_owned(), "is not valid YAML"),
        ("type: string\ntype: object".to_owned(), "is not valid YAML"),
        ("items: !include b.yaml".to_owned(), "is not valid YAML"),
        ("maximum: .inf".to_owned(), "is not valid YAML"),
        ("items: &a {items: *a}".to_owned(), "is not valid YAML"),
        (
            "type: string\n---\ntype: object".to_owned(),
            "holds several",
        ),
        (
            "# Nothing yet".to_owned(),
            "does not look like a JSON Schema",
        ),
        (repeated("a", 12), large),
        (repeated(&"a".repeat(100_000), 4), large),
        ("- ".repeat(50_000), deep),
        (format!("a: &a {}\nb: {}", nested("1"), nested("*a")), deep),
    ] {
        folder.write("new.yaml", text);
        folder.fails(&["old.json", "new.yaml"], &format!("new.yaml: {cause}"));
    }
}

#[test]
fn draft_names_the_draft_of_a_vendors_schema() {
    let vendors = |rest: &str| format!("$schema: https://vendor.invalid/self-desc#\n{rest}");
    let folder = Folder::with(&[
        ("old/a.yaml", &vendors("$ref: b.yaml")),
        ("new/a.yaml", &vendors("$ref: b.yaml")),
        ("old/b.yaml", &vendors("minimum: 1")),
        ("new/b.yaml", &vendors("minimum: 1\nexclusiveMinimum: true")),
    ]);
    for [old, new] in [
        ["old/a.yaml", "new/a.yaml"],
        ["old/b.yaml", "new/b.yaml"],
        ["old", "new"],
    ] {
        folder.fails(
            &[old, new],
            "name the draft that it builds on with `--draft`",
        );
        assert_narrowed(&folder, &[old, new, "--draft", "4"]);
    }
    folder.fails(&["old", "new", "--draft", "7"], "not a valid JSON Schema");
}

#[test]
fn draft_applies_to_a_schema_that_names_none_and_to_no_other() {
    // Draft 7 ignores what stands beside a `$ref`.
    let beside = "{$ref: '#/definitions/a', definitions: {a: {type: integer}}, maximum: 9";
    let named = format!("{beside}, $schema: 'https://json-schema.org/draft/2020-12/schema'}}");
    let folder = Folder::with(&[
        ("old", CENTS),
        ("new.yaml", &format!("{beside}}}")),
        ("named.yaml", &named),
    ]);
    folder.diff(&["old", "new.yaml", "--draft", "7"], 0);
    assert_narrowed(&folder, &["old", "new.yaml", "--draft", "2019-09"]);
    assert_narrowed(&folder, &["old", "named.yaml", "--draft", "7"]);
}

#[test]
fn a_change_in_a_file_that_a_schema_refers_to_is_found() {
    for id in ["", "$id: https://shop.invalid/schemas/events/order.yaml"] {
        // Two files have one name, and one of them refers back.
        let order = format!(
            "{id}\nproperties: {{a: {{$ref: money.json}}, b: {{$ref: '../money.json#/$defs/b'}}}}"
        );
        let money = r#"{"$defs": {"b": {"$ref": "my%20types/cents.json"}}, "items": {"$ref": "events/order.yaml"}}"#;
        let folder = Folder::with(&[]);
        for side in ["old", "new"] {
            folder.write(&format!("{side}/events/order.yaml"), &order);
            folder.write(&format!("{side}/events/money.json"), CENTS);
            folder.write(&format!("{side}/money.json"), money);
            folder.write(&format!("{side}/my types/cents.json"), CENTS);
        }
        folder.commit();
        let runs: [&[&str]; 4] = [
            &["old/events/order.yaml", "new/events/order.yaml"],
            &["old/events", "new/events"],
            &["--since", "HEAD", "new/events/order.yaml"],
            &["--since", "HEAD", "new/events"],
        ];
        for arguments in runs {
            folder.write("new/my types/cents.json", CENTS);
            folder.diff(arguments, 0);
            folder.write("new/my types/cents.json", FEWER_CENTS);
            let findings = folder.json(arguments, 1)["findings"].take();
            assert_eq!(findings.as_array().unwrap().len(), 1, "{findings}");
            assert_eq!(findings[0]["path"], "/b");
        }
    }
}

#[test]
fn a_reference_to_a_file_that_cannot_be_used_exits_2_and_shows_none_of_it() {
    let folder = Folder::with(&[("old", CENTS), ("notes.txt", "{private"), ("bad.json", "{")]);
    let whole = folder.0.path().join("old").display().to_string();
    for (reference, cause) in [
        (
            "gone.json",
            "refers to `gone.json`: gone.json: no such file",
        ),
        (
            "bad.json",
            "refers to `bad.json`: bad.json: is not valid JSON",
        ),
        (
            "notes.txt",
            "notes.txt: is not a `.json`, `.yaml` or `.yml` file",
        ),
        (&whole, "references are never fetched"),
        (&format!("file://{whole}"), "references are never fetched"),
    ] {
        folder.write("new", json!({"$ref": reference}).to_string());
        folder.fails(&["old", "new"], cause);
        // In an example it is only data.
        folder.write(
            "new",
            json!({"type": "integer", "examples": [{"$ref": reference}]}).to_string(),
        );
        folder.diff(&["old", "new"], 0);
    }
}

#[test]
fn a_chain_of_more_than_a_thousand_files_exits_2() {
    let folder = Folder::with(&[("old", CENTS)]);
    for n in 0..1010 {
        let next = json!({"items": {"$ref": format!("{}.json", n + 1)}});
        folder.write(&format!("{n}.json"), next.to_string());
    }
    folder.fails(&["old", "0.json"], "more than 1000 files are referred to");
}

#[test]
fn two_payloads_or_two_openapi_documents_are_never_compatible() {
    let payload = "does not look like a JSON Schema";
    let folder = Folder::with(&[("any.json", "{}")]);
    for (text, cause) in [
        ("openapi: 3.1.0", "is an OpenAPI document"),
        (r#"{"orderId": 7, "total": 5}"#, payload),
        (r#"{"id": "a7"}"#, payload),
        (r#"{"items": [{"sku": "a"}]}"#, payload),
        (
            r#"{"eventType": "Paid", "format": "pdf", "payload": {}}"#,
            payload,
        ),
        (
            r#"{"type": "record", "name": "Avro", "fields": []}"#,
            payload,
        ),
        (r#"[{"orderId": 7}]"#, payload),
        ("Some notes", payload),
    ] {
        folder.write("a", text);
        folder.commit();
        folder.fails(&["a", "a"], cause);
        folder.fails(&["a", "a", "--draft", "7"], cause);
        folder.fails(&["a", "any.json"], cause);
        folder.fails(&["any.json", "a"], cause);
        folder.fails(&["--since", "HEAD", "a"], cause);
    }
    folder.write("a", r#"{"title": "Dune", "description": "A novel"}"#);
    folder.fails(&["a", "a"], payload);
    folder.diff(&["a", "any.json"], 0);
}

//! `outbox contracts diff`: verdicts, output and errors.

use std::fs;

use serde_json::{Value, json};

use crate::folder::Folder;

const ORDER: &str = r#"{"type": "object", "properties": {"é": {"type": "string"}}}"#;
const WITH_NOTE: &str =
    r#"{"type": "object", "properties": {"é": {"type": "string"}, "note": {"type": "string"}}}"#;
const WITH_TOTAL: &str = r#"{"type": "object", "properties": {"é": {"type": "string"}, "total": {"type": "integer"}}, "required": ["total"]}"#;

#[test]
fn a_compatible_change_exits_0_unless_strict_finds_more() {
    let folder = Folder::with(&[("old", ORDER), ("new", WITH_NOTE)]);
    assert_eq!(folder.diff(&["old", "new"], 0), "compatible\n");
    assert_eq!(
        folder.json(&["old", "new"], 0),
        json!({"verdict": "compatible", "findings": []})
    );
    assert_eq!(
        folder.json(&["old", "new", "--strict"], 1)["findings"][0]["rule"],
        "optional_field_added"
    );
}

#[test]
fn a_break_exits_1_with_its_rule_path_and_example() {
    let folder = Folder::with(&[("old", ORDER), ("new", WITH_TOTAL)]);
    let message = "new readers require `total`, which old writers do not send";
    let text = format!(
        "required_field_added (backward) at /total\n  {message}\n  example: {{}}\n\nbreaking: 1 finding\n"
    );
    assert_eq!(folder.diff(&["old", "new"], 1), text);
    let finding = json!({"rule": "required_field_added", "direction": "backward", "path": "/total", "message": message, "example": {}});
    assert_eq!(
        folder.json(&["old", "new"], 1),
        json!({"verdict": "breaking", "findings": [finding]})
    );
}

#[test]
fn only_the_direction_asked_for_counts() {
    let folder = Folder::with(&[("a", ORDER), ("b", WITH_TOTAL)]);
    for (direction, added, removed) in [("backward", 1, 0), ("forward", 0, 1), ("full", 1, 1)] {
        folder.diff(&["a", "b", "--direction", direction], added);
        folder.diff(&["b", "a", "--direction", direction], removed);
    }
}

#[test]
fn undecided_fails_the_check() {
    let folder = Folder::with(&[
        ("old", r#"{"type": "string"}"#),
        ("new", r#"{"type": "string", "format": "iban"}"#),
    ]);
    let report = folder.json(&["old", "new"], 1);
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["example"]),
        (&json!("undecided"), &Value::Null)
    );
}

#[test]
fn folders_are_compared_file_by_file() {
    let folder = Folder::with(&[
        ("old/order/placed.json", ORDER),
        ("old/order/paid.json", ORDER),
        ("old/catalog.md", "# Events"),
        ("new/order/placed.json", WITH_TOTAL),
        ("new/order/shipped.json", ORDER),
        ("new/asyncapi.json", r#"{"asyncapi": "3.0.0"}"#),
        ("new/.vscode/settings.json", "// not JSON"),
    ]);
    let report = folder.json(&["old", "new"], 1);
    let [removed, changed] = &report["findings"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(
        (&removed["rule"], &removed["example"]),
        (&json!("event_removed"), &Value::Null)
    );
    assert!(
        changed["message"]
            .as_str()
            .unwrap()
            .starts_with("order/placed.json: new readers")
    );
}

#[test]
fn a_folder_or_file_is_compared_with_a_git_ref() {
    let name = "my specs/é [1]*.json";
    let folder = Folder::with(&[
        (name, ORDER),
        ("my specs/sub/b.json", ORDER),
        ("elsewhere.json", "{"),
    ]);
    folder.commit();
    for path in ["my specs", name] {
        folder.write(name, WITH_NOTE);
        folder.diff(&["--since", "HEAD", path], 0);
        folder.write(name, WITH_TOTAL);
        assert!(
            folder
                .diff(&["--since", "HEAD", path], 1)
                .contains("required_field_added")
        );
    }
    folder.commit();
    folder.diff(&["--since", "HEAD", "my specs"], 0);
    folder.diff(&["--since", "HEAD~1", "my specs"], 1);
    folder.write("top.json", ORDER);
    folder.commit();
    folder.diff(&["--since", "HEAD", "top.json"], 0);
    fs::remove_dir_all(folder.0.path().join("my specs/sub")).unwrap();
    assert!(
        folder
            .diff(&["--since", "HEAD", "my specs"], 1)
            .contains("sub/b.json: the schema was removed")
    );
}

#[test]
fn trouble_with_git_exits_2() {
    let folder = Folder::with(&[("specs/a.json", "{")]);
    folder.fails(&["--since", "HEAD", "specs"], "not a git repository");
    folder.commit();
    folder.write("specs/a.json", ORDER);
    folder.write("moved/a.json", ORDER);
    folder.fails(
        &["--since", "HEAD", "specs"],
        "HEAD:specs/a.json: is not valid JSON",
    );
    folder.fails(
        &["--since", "HEAD", "moved"],
        "HEAD:moved: does not exist at that ref",
    );
    folder.fails(&["--since", "main2", "specs"], "main2: no such git ref");
    folder.fails(&["--since=--all", "specs"], "--all: no such git ref");
}

#[test]
fn wrong_paths_exit_2() {
    let folder = Folder::with(&[("a.json", ORDER), ("notes/a.yaml", "name: notes")]);
    folder.fails(
        &["a.json", "gone.json"],
        "gone.json: no such file or folder",
    );
    folder.fails(
        &["a.json", "notes"],
        "notes: is a folder, but a.json is a file",
    );
    folder.fails(&["notes", "notes"], "notes: holds no JSON Schema");
    folder.fails(&["a.json"], "<NEW>");
    folder.fails(
        &["a.json", "a.json", "--since", "HEAD"],
        "cannot be used with",
    );
}

#[test]
fn a_bad_file_exits_2_and_is_named_with_the_cause() {
    let folder = Folder::with(&[("old/a.json", ORDER)]);
    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (
            b"{\n\"type\": }".to_vec(),
            "is not valid JSON: expected value at line 2 column 9",
        ),
        (
            br#"{"type": "string", "type": "object"}"#.to_vec(),
            "is not valid JSON: duplicate key `type` at line 1",
        ),
        (b"{\"title\": \"\xe9\"}".to_vec(), "is not UTF-8 text"),
        (
            br#"{"required": "id"}"#.to_vec(),
            "not a valid JSON Schema at `#/required`",
        ),
        (br#"{"$ref": "b.json"}"#.to_vec(), "refers to `b.json`"),
        (vec![b' '; (8 << 20) + 1], "is larger than 8 MiB"),
        (vec![b'['; 100_000], "is nested more than 127 levels deep"),
    ] {
        folder.write("new/a.json", bytes);
        folder.fails(
            &["old/a.json", "new/a.json"],
            &format!("new/a.json: {cause}"),
        );
        folder.fails(&["old", "new"], &format!("new/a.json: {cause}"));
    }
}

#[test]
fn files_as_windows_saves_them_are_read_alike() {
    let folder = Folder::with(&[("old", ORDER)]);
    let text = format!("\u{feff}{}", ORDER.replace(", ", ",\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [
        text.as_bytes().to_vec(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        folder.write("new", bytes);
        folder.diff(&["old", "new", "--strict"], 0);
    }
}

#[test]
fn a_reference_to_a_server_is_not_fetched() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/order.json", server.local_addr().unwrap());
    let folder = Folder::with(&[("old", ORDER), ("new", &json!({"$ref": url}).to_string())]);
    folder.fails(
        &["old", "new"],
        &format!("refers to `{url}`, and references are never fetched"),
    );
    server.set_nonblocking(true).unwrap();
    assert_eq!(
        server.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
}

#[test]
fn control_characters_in_a_name_are_shown_and_not_sent_to_the_terminal() {
    let folder = Folder::with(&[
        (
            "old",
            r#"{"type": "object", "required": ["\u001b[2J\u009b"]}"#,
        ),
        ("new", r#"{"type": "object"}"#),
    ]);
    let text = folder.diff(&["old", "new"], 1);
    assert!(
        text.contains(r"at /\u001b[2J\u009b") && !text.contains(['\u{1b}', '\u{9b}']),
        "{text:?}"
    );
    assert_eq!(
        folder.json(&["old", "new"], 1)["findings"][0]["path"],
        "/\u{1b}[2J\u{9b}"
    );
    folder.fails(&["old", "\u{1b}[2J"], r"\u001b[2J: no such file");
}

#[test]
fn github_gets_one_annotation_for_each_finding_on_its_file() {
    let odd = r#"{"type": "object", "required": ["100%\n::notice::hi"]}"#;
    let folder = Folder::with(&[
        ("old/a.json", ORDER),
        ("new/a.json", WITH_TOTAL),
        ("old/b,\nc:.json", ORDER),
        ("new/b,\nc:.json", odd),
    ]);
    let github = |old, new, code| folder.diff(&[old, new, "--format", "github"], code);
    assert_eq!(
        github("old/a.json", "./new/a.json", 1),
        "::error file=new/a.json,title=required_field_added::required_field_added (backward) at /total%0A  \
         new readers require `total`, which old writers do not send%0A  example: {}\nbreaking\n"
    );
    assert_eq!(github("old", "old", 0), "compatible\n");

    let text = github("old", "new", 1);
    let findings = folder.json(&["old", "new"], 1)["findings"].take();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(
        lines.len(),
        findings.as_array().unwrap().len() + 1,
        "{text}"
    );
    assert!(lines[0].starts_with("::error file=new/a.json,"), "{text}");
    assert!(
        lines[1].starts_with(r"::error file=new/b%2C\nc%3A.json,"),
        "{text}"
    );
    assert!(lines[1].contains(r"100%25\u000a"), "{text}");
}

#[test]
fn no_line_is_long_whatever_the_schemas_hold() {
    let long = "é".repeat(20_000);
    let many: Vec<_> = (0..2000).map(|n| format!("value {n}")).collect();
    let folder = Folder::with(&[]);
    for (old, new, code) in [
        (json!({"type": "object"}), json!({"required": [long]}), 1),
        (json!({"enum": many}), json!({"enum": ["a"]}), 1),
        (
            json!({"type": "string", "minLength": 20_000}),
            json!({"type": "null"}),
            1,
        ),
        (json!({}), json!({"$ref": format!("#/{long}")}), 2),
        (
            json!({}),
            json!({"$ref": format!("urn:{}", "a".repeat(20_000))}),
            2,
        ),
        (json!({}), json!({"properties": {&long: {"type": 1}}}), 2),
    ] {
        folder.write("old", old.to_string());
        folder.write("new", new.to_string());
        for (format, most) in [("text", 1100), ("github", 3300)] {
            let said = folder.diff(&["old", "new", "--format", format], code);
            let longest = said.lines().map(|line| line.chars().count()).max();
            assert!(longest.unwrap() < most, "{said}");
        }
    }
}

#[test]
fn json_keeps_a_long_example_whole() {
    let folder = Folder::with(&[
        ("old", r#"{"type": "string", "minLength": 5000}"#),
        ("new", r#"{"type": "null"}"#),
    ]);
    let report = folder.json(&["old", "new"], 1);
    let example = report["findings"][0]["example"].as_str().unwrap();
    assert!(example.len() >= 5000);
}

#[test]
fn small_schemas_need_little_address_space() {
    let folder = Folder::with(&[("old", ORDER), ("new", WITH_NOTE)]);
    let mut limited = folder.command("sh");
    limited.args([
        "-c",
        "ulimit -v 1048576 && exec $0 contracts diff old new",
        env!("CARGO_BIN_EXE_outbox"),
    ]);
    let output = limited.output().unwrap();
    assert_eq!(output.stdout, b"compatible\n", "{output:?}");
}

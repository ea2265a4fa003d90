//! `outbox contracts diff`, through the binary.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const ORDER: &str = r#"{"type": "object", "properties": {"é": {"type": "string"}}}"#;
const WITH_NOTE: &str =
    r#"{"type": "object", "properties": {"é": {"type": "string"}, "note": {"type": "string"}}}"#;
const WITH_TOTAL: &str = r#"{"type": "object", "properties": {"é": {"type": "string"}, "total": {"type": "integer"}}, "required": ["total"]}"#;

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// A command that sees neither the caller's git settings nor a checkout above this folder.
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.0)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        command
    }

    fn commit(&self) {
        for arguments in [
            "init -q",
            "add -A",
            "-c user.name=a -c user.email=a@example.com commit -qm contracts",
        ] {
            assert!(
                self.command("git")
                    .args(arguments.split(' '))
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    /// Standard output or, for exit code 2, standard error. The other must be empty.
    #[track_caller]
    fn diff(&self, arguments: &[&str], code: i32) -> String {
        let mut command = self.command(env!("CARGO_BIN_EXE_outbox"));
        let output = command
            .args(["contracts", "diff"])
            .args(arguments)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
        let (said, silent) = if code == 2 {
            (stderr, stdout)
        } else {
            (stdout, stderr)
        };
        assert_eq!(silent, "");
        said
    }

    #[track_caller]
    fn json(&self, arguments: &[&str], code: i32) -> Value {
        serde_json::from_str(&self.diff(&[arguments, &["--format", "json"]].concat(), code))
            .unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &[&str], message: &str) {
        let said = self.diff(arguments, 2);
        assert!(
            said.starts_with("error: ") && said.contains(message),
            "{said}"
        );
    }
}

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
    let folder = Folder::with(&[("a.json", ORDER), ("notes/a.yaml", "type: object")]);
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

//! The AsyncAPI documents, as the specification's own parser reads them.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::{folder, json, snapshot};

/// Prints the errors and the number of messages for each file.
const SCRIPT: &str = "
const { Parser } = require('@asyncapi/parser');
const parse = async (file) => {
  const { document, diagnostics } = await new Parser().parse(require('fs').readFileSync(file, 'utf8'));
  const errors = diagnostics.filter((found) => found.severity === 0);
  return { errors: errors.map((e) => `${e.path.join('/')}: ${e.message}`), messages: document?.allMessages().length };
};
Promise.all(process.argv.slice(1).map(parse)).then((all) => console.log(JSON.stringify(all)));
";

fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| {
        let program = command.get_program();
        panic!("cannot run {program:?}: {error}; install it with `apt-get install nodejs npm`")
    });
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// The parser's `node_modules`, in the cache that the scripts use.
fn installed_parser() -> String {
    let fetch = r#"source "$0/common.sh" && source "$0/npm.sh" && asyncapi_parser"#;
    let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/lib");
    let output = run(Command::new("bash").args(["-c", fetch, scripts]));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

#[test]
fn the_parser_accepts_our_documents_and_refuses_a_spoilt_one() {
    let shop = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../specs/contracts/events");
    let shared = crate::workspace::shared();
    let documents =
        [snapshot(), shop, shared.path().into()].map(|folder| folder.join("asyncapi.json"));

    let folder = folder();
    let spoilt = folder.path().join("spoilt.json");
    let mut document = json(&documents[0]);
    document["components"]["schemas"]["parcel.Packed.v1"]["type"] = json!("parcel");
    fs::write(&spoilt, document.to_string()).unwrap();

    let output = run(Command::new("node")
        .env("NODE_PATH", installed_parser())
        .args(["--eval", SCRIPT])
        .args(&documents)
        .arg(spoilt));
    let verdicts: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    for (path, verdict) in documents.iter().zip(&verdicts) {
        let messages = json(path)["components"]["messages"]
            .as_object()
            .unwrap()
            .len();
        assert_eq!(
            *verdict,
            json!({"errors": [], "messages": messages}),
            "{path:?}"
        );
    }
    assert_ne!(verdicts[documents.len()]["errors"], json!([]));
}

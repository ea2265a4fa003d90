//! Runs the files in `programs/`, with their libraries from the cache that the scripts use.

use outbox_tests::within_deadline;
use serde_json::Value;
use tokio::process::Command;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/lib");
pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/programs");

/// Runs a Java source file, which prints a JSON array.
pub async fn java(program: &str, arguments: &[&str]) -> Vec<Value> {
    let jars = fetch("jars.sh", "interop_jars").await;
    let mut java = Command::new("java");
    // These live for seconds, so the optimising compiler would only compete for the cores.
    java.args(["-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"])
        .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        .args(["-cp", &format!("{jars}/*"), program])
        .args(arguments);
    serde_json::from_str(&output(java, "default-jdk-headless").await).unwrap()
}

/// Runs a Node script, and gives what it prints.
pub async fn node(program: &str, arguments: &[&str]) -> String {
    let modules = fetch("npm.sh", "kafkajs").await;
    let mut node = Command::new("node");
    node.env("NODE_PATH", modules).arg(program).args(arguments);
    output(node, "nodejs").await
}

/// What a function of the scripts prints.
pub async fn fetch(library: &str, call: &str) -> String {
    let script = format!(r#"source "$0/common.sh" && source "$0/{library}" && {call}"#);
    let mut bash = Command::new("bash");
    bash.args(["-c", &script, SCRIPTS]);
    output(bash, "bash").await.trim_end().to_owned()
}

async fn output(mut command: Command, package: &str) -> String {
    let program = command.as_std().get_program().display().to_string();
    let ended = command.current_dir(PROGRAMS).kill_on_drop(true).output();
    let output = within_deadline(&format!("{program} to end"), ended).await;
    let output = output.unwrap_or_else(|error| {
        panic!("cannot run {program}: {error}; install it with `apt-get install {package}`")
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{program} failed: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

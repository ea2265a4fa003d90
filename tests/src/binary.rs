use std::process::Stdio;

use tokio::process::Command;

use crate::within_deadline;

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    /// The exit code; -1 after a signal.
    pub code: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Output {
    /// Fails the test on any other exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}

/// The `outbox` binary on the given database. It is killed when its child handle is dropped.
///
/// `cargo test --test suites` does not rebuild it; run `cargo build --workspace` first.
pub fn outbox(database_url: &str) -> Command {
    // Cargo tells only a package's own tests where its binary is.
    let tests = std::env::current_exe().expect("the test has a path");
    let path = tests.ancestors().nth(2).expect("tests lie in deps/");
    let path = path.join("outbox");
    assert!(path.exists(), "no binary; run cargo build --workspace");
    let mut command = Command::new(path);
    command
        .env("DATABASE_URL", database_url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    command
}

/// A program such as `promtool`: the one on `PATH`, or else Debian's, which is fetched once.
pub fn program(name: &str) -> Command {
    let script = r#"set -e; shopt -s inherit_errexit; source "$0/common.sh"; source "$0/downloads.sh"; exec_program "$@""#;
    let mut command = Command::new("bash");
    command.args([
        "-c",
        script,
        concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/lib"),
        name,
    ]);
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Runs a command to its end.
pub async fn run(command: &mut Command) -> Output {
    let what = format!("{:?} to end", command.as_std().get_args());
    let output = within_deadline(&what, command.output()).await;
    let output = output.expect("the command starts");
    Output {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

//! What `scripts/faults` gives the harness: its servers, and the programs that act on them.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name)
        .with_context(|| format!("{name} is not set; run this through scripts/faults"))
}

pub async fn crash(node: &str) -> Result<()> {
    services("crash", &[node]).await.map(drop)
}

pub async fn crash_for(node: &str, time: Duration) -> Result<()> {
    crash(node).await?;
    tokio::time::sleep(time).await;
    services("revive", &[node]).await.map(drop)
}

/// Starts a streaming replica, and gives its URL.
pub async fn replicate(primary: &str, replica: &str) -> Result<String> {
    services("replicate", &[primary, replica]).await
}

async fn services(action: &str, nodes: &[&str]) -> Result<String> {
    let mut command = Command::new(variable("SERVICES_SCRIPT")?);
    let outcome = run(command
        .args([action, &variable("SERVICES_SET")?])
        .args(nodes))
    .await;
    outcome.with_context(|| format!("could not {action} {}", nodes[0]))
}

/// A client program of the server's own version, from the folder that a variable names.
pub fn client(folder: &str, name: &str) -> Result<Command> {
    Ok(Command::new(Path::new(&variable(folder)?).join(name)))
}

/// Gives what the program printed, or fails with its messages.
pub async fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().await?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", messages.trim_end());
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

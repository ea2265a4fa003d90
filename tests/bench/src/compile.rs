//! Building a crate of events from nothing, once its dependencies are built.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::figures::{Figures, Metric};

/// Both variants have the same dependencies, so only the derive differs.
const MANIFEST: &str = r#"
[package]
name = "events"
edition = "2024"

[dependencies]
outbox-contracts = { path = '{root}/contracts' }
schemars = "1"
serde = { version = "1", features = ["derive"] }

[workspace]
"#;

const FIELDS: &str = "
    pub order_id: String,
    pub customer: String,
    pub total_cents: u64,
    pub lines: Vec<String>,
    pub note: Option<String>,
    pub is_gift: bool,
";

pub async fn events(count: usize, has_derive: bool) -> Result<Figures> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()?;
    let folder = std::env::current_exe()?.with_file_name("bench-events");
    fs::create_dir_all(folder.join("src"))?;
    fs::write(
        folder.join("Cargo.toml"),
        MANIFEST.replace("{root}", &root.to_string_lossy()),
    )?;
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock"))?;

    build(&folder, "").await?;
    let source = source(count, has_derive)?;
    let start = Instant::now();
    build(&folder, &source).await?;
    Ok(vec![(Metric::BuildTime, start.elapsed().as_secs_f64())])
}

fn source(count: usize, has_derive: bool) -> Result<String> {
    let mut source = String::new();
    for index in 0..count {
        source += "#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]\n";
        let mut key = "";
        if has_derive {
            source += "#[derive(outbox_contracts::OutboxEvent)]\n";
            writeln!(source, "#[topic = \"bench.order.event{index}\"]")?;
            key = "#[partition_key]";
        }
        writeln!(source, "pub struct Event{index} {{ {key} {FIELDS} }}")?;
    }
    Ok(source)
}

async fn build(folder: &Path, source: &str) -> Result<()> {
    fs::write(folder.join("src/lib.rs"), source)?;
    let output = Command::new("cargo")
        .args(["build", "--offline", "--target-dir", "target"])
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_TERM_COLOR", "never")
        .current_dir(folder)
        .output()
        .await?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "the crate of events did not build: {log}"
    );
    ensure!(
        log.contains("Compiling events"),
        "cargo did not rebuild the crate of events: {log}"
    );
    Ok(())
}

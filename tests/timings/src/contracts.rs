//! The export of a crate of events, and the commands that read what it wrote.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::lab::{finish, outbox};
use crate::sheet::Sheet;

const MANIFEST: &str = r#"
[package]
name = "events"
edition = "2024"

[dependencies]
outbox-contracts = { path = '{root}/contracts', features = ["export"] }
schemars = "1"
serde = { version = "1", features = ["derive"] }

[workspace]
"#;

const DERIVES: &str = "serde::Serialize, serde::Deserialize, schemars::JsonSchema";

pub async fn time(folder: &Path) -> Result<Sheet> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()?;
    let mut sheet = Sheet::new("A crate of events, in a debug build");
    for count in [30, 300] {
        sheet.begin_column(format!("{count} events"));
        let folder = folder.join(format!("events-{count}"));
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            MANIFEST.replace("{root}", &root.to_string_lossy()),
        )?;
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        let target = std::env::current_exe()?.with_file_name("timings-events");
        let cargo = async |arguments: &str, mode: &str| {
            let mut cargo = Command::new("cargo");
            cargo
                .args(arguments.split(' '))
                .current_dir(&folder)
                .env("CARGO_TARGET_DIR", &target);
            let output = cargo
                .env("CARGO_INCREMENTAL", "0")
                .env("OUTBOX_CONTRACTS", mode)
                .output()
                .await
                .context("cargo")?;
            ensure!(output.status.success(), "{output:?}");
            Ok(())
        };
        fs::write(folder.join("src/lib.rs"), "")?;
        cargo("test --offline --lib --no-run", "check").await?;
        fs::write(folder.join("src/lib.rs"), source(count)?)?;
        sheet
            .once(
                "compiling its tests",
                cargo("test --offline --lib --no-run", "check"),
            )
            .await?;
        sheet
            .once(
                "the export, writing",
                cargo("test --offline --lib", "write"),
            )
            .await?;
        sheet
            .thrice("the export, checking", async || {
                cargo("test --offline --lib", "check").await
            })
            .await?;
        for (name, arguments) in [
            (
                "`contracts diff`",
                "contracts diff specs/contracts/events specs/contracts/events",
            ),
            (
                "`contracts generate`",
                "contracts generate specs/contracts/events",
            ),
        ] {
            sheet
                .thrice(name, async || {
                    finish(outbox(arguments)?.current_dir(&folder)).await
                })
                .await?;
        }
    }
    Ok(sheet)
}

fn source(count: usize) -> Result<String> {
    let mut source = format!(
        "outbox_contracts::check_contracts!();
        #[derive({DERIVES})] pub struct Line {{ pub sku: String, pub quantity: u32 }}
        #[derive({DERIVES})] pub enum Payment {{ Card {{ last_digits: u16 }}, Invoice }}"
    );
    for index in 0..count {
        write!(
            source,
            "#[derive({DERIVES}, outbox_contracts::OutboxEvent)] #[topic = \"shop.order.event{index}\"]
            pub struct Event{index} {{ #[partition_key] pub order: String, pub lines: Vec<Line>, pub payment: Option<Payment> }}"
        )?;
    }
    Ok(source)
}

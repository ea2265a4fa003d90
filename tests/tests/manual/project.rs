//! A user's shell and project outside the checkout, built from what the workspace has built.
//!
//! Cargo reuses a dependency only if its version, features and profile are the same, and the
//! workspace turns on more features than a small project does. So the project gets the workspace's
//! `Cargo.lock`, and one more dependency that asks for the workspace's features. Only our own crates
//! are compiled again. The price is that a missing feature of another crate goes unnoticed.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use crate::manual::markdown::checkout;

pub struct Project {
    home: TempDir,
    /// The shell's working directory.
    pub folder: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().to_owned();
        Self { home, folder }
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        // Cargo sets these for the test. A build script that watches one would run again.
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                command.env_remove(name);
            }
        }
        // Cargo does not hold its lock on this folder while tests run.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        command
            .args(["-o", "pipefail", "-c", line])
            .current_dir(&self.folder)
            .env("OUTBOX", checkout())
            .env("LC_ALL", "C")
            .env("CARGO_TARGET_DIR", target)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_TERM_COLOR", "never")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Goes into a package that `cargo new` has just made, and lets it reuse the workspace's builds.
    pub fn enter(&mut self, package: &str) {
        self.folder.push(package);
        let features = self.home.path().join("workspace-features");
        fs::create_dir_all(features.join("src")).unwrap();
        fs::write(features.join("src/lib.rs"), "").unwrap();
        fs::write(features.join("Cargo.toml"), features_manifest()).unwrap();

        let manifest = self.folder.join("Cargo.toml");
        let mut text = fs::read_to_string(&manifest).unwrap();
        assert!(text.ends_with("[dependencies]\n"), "{text}");
        text += "workspace-features = { path = \"../workspace-features\" }\n";
        fs::write(manifest, text).unwrap();
        let lock = "Cargo.lock";
        fs::copy(checkout().join(lock), self.folder.join(lock)).unwrap();
    }
}

/// Cargo resolves features apart for what is linked and for what runs at build time.
fn features_manifest() -> String {
    let linked = crates("normal,dev,no-proc-macro");
    let build_time = &crates("normal,build,dev") - &linked;
    let mut text = "[package]\nname = \"workspace-features\"\nedition = \"2024\"\n".to_owned();
    for (table, crates) in [("dependencies", linked), ("build-dependencies", build_time)] {
        writeln!(text, "[{table}]").unwrap();
        text.extend(crates);
    }
    text
}

/// The registry crates under the runtime, which cover all that the manual uses, as manifest lines.
fn crates(edges: &str) -> BTreeSet<String> {
    // `--package` would leave out the features that other members add.
    let output = std::process::Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--workspace", "--all-features"])
        .args(["--color=never", "--prefix=none", "--format={p}|{f}|"])
        .args(["--no-dedupe", "--edges", edges])
        // The manual has no use for these, and their macros would have them compiled again.
        .args(["--prune=sea-orm", "--prune=diesel", "--prune=diesel-async"])
        .current_dir(checkout())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let trees = String::from_utf8(output.stdout).unwrap();
    let root = "outbox-runtime ";
    let ours = trees.split("\n\n").find(|tree| tree.starts_with(root));
    ours.unwrap().lines().filter_map(dependency).collect()
}

/// From a line such as `serde v1.0.200|default,std|`. One of our own crates also has its path.
fn dependency(line: &str) -> Option<String> {
    let mut parts = line.split('|');
    let package = parts.next().filter(|package| !package.contains('/'))?;
    let features: Vec<_> = parts.next()?.split_terminator(',').collect();
    let (name, rest) = package.split_once(" v")?;
    let version = rest.split([' ', '+']).next()?;
    let key = format!("{name}-{}", version.replace('.', "-"));
    Some(format!(
        "{key} = {{ package = \"{name}\", version = \"={version}\", default-features = false, features = {features:?} }}\n"
    ))
}

//! The programs of one build, and their processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use outbox_rig::PATIENCE;
use tokio::process::{Child, Command};
use tokio::time::timeout;

/// The `outbox` command and the service, of the release or of today.
pub struct Build {
    pub name: &'static str,
    folder: PathBuf,
}

impl Build {
    pub fn new(name: &'static str, folder: PathBuf) -> Self {
        Self { name, folder }
    }

    pub fn outbox(&self) -> Command {
        self.program("outbox")
    }

    pub fn service(&self) -> Command {
        let mut command = self.program("outbox-compat-service");
        command.args(["--build", self.name]);
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.folder.join(name));
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

/// Runs a command that must succeed, and gives what it printed.
pub async fn output(command: &mut Command) -> Result<String> {
    let plain = command.as_std();
    let words = std::iter::once(plain.get_program()).chain(plain.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ");
    let output = timeout(PATIENCE, command.output())
        .await
        .with_context(|| format!("`{line}` did not end"))?
        .with_context(|| format!("cannot run `{line}`"))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let status = output.status;
    ensure!(
        status.success(),
        "`{line}` ended with {status}: {}{}",
        stdout,
        stderr.trim()
    );
    Ok(stdout.into_owned())
}

/// A process of the service. Dropping it kills it.
pub struct Process {
    pub name: String,
    child: Child,
}

impl Process {
    pub fn start(name: String, command: &mut Command, logs: &Path) -> Result<Self> {
        let log = logs.join(format!("{name}.log"));
        let log = File::options().create(true).append(true).open(log)?;
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = command.stderr(log).spawn()?;
        Ok(Self { name, child })
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("{} ended by itself, with {status}", self.name),
            None => Ok(()),
        }
    }

    /// Stops it in good order, by closing its standard input, and gives what it printed.
    pub async fn stop(self) -> Result<String> {
        let Self { name, child } = self;
        let output = timeout(PATIENCE, child.wait_with_output())
            .await
            .with_context(|| format!("{name} did not stop"))??;
        let status = output.status;
        ensure!(status.success(), "{name} stopped with {status}");
        Ok(String::from_utf8(output.stdout)?)
    }

    pub async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }
}

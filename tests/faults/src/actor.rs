//! A process under test, which can be killed and frozen.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Writer,
    Relay,
    Consumer,
}

pub struct Actor {
    name: String,
    command: Command,
    child: Child,
    /// Each time that it ended without being killed, which no fault should make it do.
    pub collapses: Vec<String>,
}

impl Actor {
    /// Starts the command, with its output in a file under `logs`.
    pub fn start(name: String, mut command: Command, logs: &Path) -> Result<Self> {
        let log = File::create(logs.join(format!("{name}.log")))?;
        // It exits when its standard input closes, so it cannot outlive the harness.
        command
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true);
        Ok(Self {
            name,
            child: command.spawn()?,
            command,
            collapses: Vec::new(),
        })
    }

    pub fn pid(&self) -> Option<i32> {
        self.child.id().map(u32::cast_signed)
    }

    pub async fn kill(&mut self) -> Result<()> {
        // `wait` closes standard input, on which the process might exit before the signal lands.
        let _input = self.child.stdin.take();
        self.child.start_kill()?;
        let status = self.child.wait().await?;
        if status.signal() != Some(Signal::KILL.as_raw()) {
            self.note_collapse(status);
        }
        Ok(())
    }

    pub fn check_alive(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            self.note_collapse(status);
        }
        Ok(())
    }

    fn note_collapse(&mut self, status: ExitStatus) {
        self.collapses
            .push(format!("{} ended by itself, with {status}", self.name));
    }

    pub async fn kill_for(&mut self, time: Duration) -> Result<()> {
        eprintln!("           {} is killed", self.name);
        self.kill().await?;
        tokio::time::sleep(time).await;
        self.restart()
    }

    /// After a kill.
    pub fn restart(&mut self) -> Result<()> {
        self.child = self.command.spawn()?;
        Ok(())
    }

    /// Takes effect when it next starts.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.command.env(name, value);
    }

    pub fn freeze(&mut self) -> Result<Frozen<'_>> {
        let pid = self.pid().and_then(Pid::from_raw);
        let pid = pid.with_context(|| format!("{} is not running", self.name))?;
        eprintln!("           {} is frozen", self.name);
        kill_process(pid, Signal::STOP)?;
        Ok(Frozen(self))
    }
}

/// The process goes on when this is dropped.
#[must_use]
pub struct Frozen<'a>(&'a mut Actor);

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        if let Some(pid) = self.0.pid().and_then(Pid::from_raw) {
            // It can fail only if the process has ended, which `kill` reports.
            let _ = kill_process(pid, Signal::CONT);
        }
    }
}

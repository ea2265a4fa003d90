//! The running processes of both builds, and what an operator does to them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use outbox_rig::{PATIENCE, wait_until};
use tokio::process::Command;

use crate::build::{Build, Process, output};
use crate::checks;
use crate::database::{CONSUMER, Database, RELAY, WRITER};
use crate::topics::Topics;

/// How many events show that a process takes part.
const ENOUGH: i64 = 30;

#[derive(Clone, Copy, Debug)]
pub enum Role {
    Writer,
    Relay,
    Consumer,
}

pub const EVERY_ROLE: [Role; 3] = [Role::Writer, Role::Relay, Role::Consumer];

pub struct Deployment<'a> {
    pub database: &'a Database,
    pub topics: &'a Topics,
    pub logs: PathBuf,
    group: String,
    running: Vec<Process>,
}

fn process_name(build: &Build, role: Role) -> String {
    format!("{}-{role:?}", build.name).to_lowercase()
}

impl<'a> Deployment<'a> {
    pub fn new(database: &'a Database, topics: &'a Topics, logs: &Path) -> Result<Self> {
        let logs = logs.join(database.kind());
        std::fs::create_dir_all(&logs)?;
        Ok(Self {
            database,
            topics,
            logs,
            group: format!("{}-{}", topics.prefix, database.kind()),
            running: Vec::new(),
        })
    }

    fn connect(&self, mut command: Command, user: &str) -> Command {
        command.env("DATABASE_URL", self.database.url(user));
        command.env("KAFKA_BROKERS", &self.topics.brokers);
        command
    }

    /// Runs a program to its end, as a user of the database.
    pub async fn run(&self, program: Command, user: &str, arguments: &str) -> Result<String> {
        output(self.connect(program, user).args(arguments.split(' '))).await
    }

    pub fn start(&mut self, build: &Build, roles: &[Role]) -> Result<()> {
        for &role in roles {
            let (user, arguments) = match role {
                Role::Writer => (WRITER, &["writer"][..]),
                Role::Relay => (RELAY, &["relay"][..]),
                Role::Consumer => (CONSUMER, &["consumer", &self.group][..]),
            };
            let mut command = self.connect(build.service(), user);
            let name = process_name(build, role);
            let process = Process::start(name, command.args(arguments), &self.logs)?;
            self.running.push(process);
        }
        Ok(())
    }

    fn take(&mut self, build: &Build, role: Role) -> Result<Process> {
        let name = process_name(build, role);
        let index = self.running.iter().position(|found| found.name == name);
        let index = index.with_context(|| format!("{name} was not started"))?;
        Ok(self.running.remove(index))
    }

    /// Stops processes in good order. A relay must have sent something.
    pub async fn stop(&mut self, build: &Build, roles: &[Role]) -> Result<()> {
        for &role in roles {
            let printed = self.take(build, role)?.stop().await?;
            if let Role::Relay = role {
                let sent: u64 = printed.trim().parse()?;
                ensure!(sent > 0, "{}-relay sent nothing", build.name);
            }
        }
        Ok(())
    }

    pub async fn kill(&mut self, build: &Build) -> Result<()> {
        for role in EVERY_ROLE {
            self.take(build, role)?.kill().await?;
        }
        Ok(())
    }

    /// Waits for a condition, and fails early if a process ends or the database refuses one.
    pub async fn until(
        &mut self,
        what: &str,
        mut condition: impl AsyncFnMut() -> Result<bool>,
    ) -> Result<()> {
        wait_until(what, PATIENCE, async || {
            checks::logs(&self.logs)?;
            for process in &mut self.running {
                process.ensure_running()?;
            }
            condition().await
        })
        .await
    }

    /// Waits until `FROM` this gives so many rows.
    pub async fn until_count(&mut self, what: &str, from: &str, count: i64) -> Result<()> {
        let database = self.database;
        self.until(what, async || Ok(database.count(from).await? == count))
            .await
    }

    /// Waits until each of these builds has handled new events of each one's writer.
    pub async fn until_events_flow(&mut self, builds: &[&Build]) -> Result<()> {
        let database = self.database;
        let mark = database.number("SELECT coalesce(max(n), 0) FROM written");
        let mark = mark.await?;
        for writer in builds.iter().map(|build| build.name) {
            for consumer in builds.iter().map(|build| build.name) {
                let what = format!("{consumer}-consumer handles events of {writer}-writer");
                let handled = format!(
                    "effects e JOIN written w USING (id)
                     WHERE w.n > {mark} AND w.build = '{writer}' AND e.build = '{consumer}'"
                );
                self.until(
                    &what,
                    async || Ok(database.count(&handled).await? >= ENOUGH),
                )
                .await?;
            }
        }
        Ok(())
    }

    /// Sends every published event again, and waits until the consumers have read them all.
    /// No writer may run.
    pub async fn replay(&mut self, build: &Build) -> Result<()> {
        let (topics, group) = (self.topics, self.group.clone());
        let pending = "order_outbox WHERE published_at IS NULL";
        self.until_count("all is sent", pending, 0).await?;
        let rows = self.database.count("order_outbox").await?;
        let expected = topics.records()? + rows.unsigned_abs();
        let arguments = "replay --service order --since 1d --yes";
        self.run(build.outbox(), RELAY, arguments).await?;
        self.until("all is sent again", async || {
            Ok(topics.records()? >= expected)
        })
        .await?;
        self.until("all is read again", async || Ok(topics.lag(&group)? == 0))
            .await
    }
}

//! An empty outbox in a database of its own, with topics of its own.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};
use outbox_rig::KafkaTopic;
use outbox_runtime::{Draft, Inbox, Kafka, Outbox, OutboxEvent};
use sqlx::Pool;
use sqlx::pool::PoolOptions;
use tokio::process::Command;

use crate::engine::{Engine, variable};
use crate::event::Noted;

/// For anything that works through a backlog.
pub const LONGEST: Duration = Duration::from_secs(900);

pub struct Lab<DB: Engine> {
    pub url: String,
    pub pool: Pool<DB>,
    pub outbox: Outbox<DB>,
    pub kafka: Kafka,
    pub topic: KafkaTopic,
    prefix: String,
}

impl<DB: Engine> Lab<DB> {
    pub async fn new(folder: &Path) -> Result<Self> {
        let (url, brokers) = (
            DB::empty_database(folder).await?,
            variable("KAFKA_BROKERS")?,
        );
        // The ping before each use would add a round trip to some ways of publishing, and not to others.
        let pool = PoolOptions::new()
            .test_before_acquire(false)
            .connect(&url)
            .await?;
        let (outbox, prefix) = (
            Outbox::new("shop", pool.clone())?,
            format!("t{}.", fastrand::u32(..)),
        );
        outbox.migrate().await?;
        let topic =
            KafkaTopic::create(&brokers, &format!("{prefix}{}", Noted::TOPIC), 6, &[]).await?;
        let lab = Self {
            kafka: Kafka::new(brokers).topic_prefix(&prefix)?,
            url,
            pool,
            outbox,
            topic,
            prefix,
        };
        lab.execute(DB::PLAIN_TABLE).await?;
        Ok(lab)
    }

    pub async fn execute(&self, statements: &str) -> Result<()> {
        Ok(DB::execute(&mut *self.pool.acquire().await?, statements, &[]).await?)
    }

    pub async fn count_rows(&self, query: &str) -> Result<usize> {
        DB::count_rows(&mut *self.pool.acquire().await?, query).await
    }

    /// With one `publish_all` for each transaction of so many events.
    pub async fn fill(&self, events: impl Iterator<Item = Draft>, at_once: usize) -> Result<()> {
        let mut events = events.peekable();
        while events.peek().is_some() {
            let mut tx = self.pool.begin().await?;
            self.outbox
                .publish_all(&mut tx, events.by_ref().take(at_once))
                .await?;
            self.outbox.commit(tx).await?;
        }
        Ok(())
    }

    pub fn group(&self, consumer: &str) -> String {
        format!("{}{consumer}", self.prefix)
    }

    pub fn inbox(&self, name: &str) -> Result<Inbox<DB>> {
        Ok(Inbox::new(name, self.pool.clone())?
            .group(self.group(name))
            .no_dead_letters())
    }

    pub fn command(&self, arguments: &str) -> Result<Command> {
        let mut command = outbox(arguments)?;
        command
            .env("DATABASE_URL", &self.url)
            .env("OUTBOX_TOPIC_PREFIX", &self.prefix);
        Ok(command)
    }

    pub async fn run(&self, arguments: &str) -> Result<()> {
        finish(&mut self.command(arguments)?).await
    }
}

/// The command as it ships, which was built beside this program.
pub fn outbox(arguments: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("outbox"));
    command
        .args(arguments.split(' '))
        .env("RUST_LOG", "error")
        .stdout(Stdio::null())
        .kill_on_drop(true);
    Ok(command)
}

/// Exit 1 is a finding, which is no failure here.
pub async fn finish(command: &mut Command) -> Result<()> {
    let output = command.output().await?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{:?} failed: {}",
        Vec::from_iter(command.as_std().get_args()),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

//! `outbox forward`: an inbox whose handler posts each event to a URL.

mod cloud_event;
mod endpoint;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use outbox_host::{Probe, Stopping};
use outbox_runtime::inbox::Retry;
use outbox_runtime::sqlx::Pool;
use outbox_runtime::{Database, Error, Inbox};

use self::endpoint::Endpoint;
use crate::connect::{Db, Servers, unreachable, with_pool};
use crate::listen;
use crate::print::Format;

/// Beyond the request's own timeout, so that it is that one which reports.
const HANDLER_GRACE: Duration = Duration::from_secs(2);
const MIGRATE_AGAIN: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(
    after_help = "The variable OUTBOX_FORWARD_HEADER gives each request a secret header, as in `Authorization: Bearer …`."
)]
pub struct Args {
    /// The inbox's name, after which its tables are named
    #[arg(long, value_name = "NAME")]
    consumer: String,
    /// The consumer group [default: the consumer]
    #[arg(long)]
    group: Option<String>,
    /// The topics whose events are posted
    #[arg(long, num_args = 1.., required = true)]
    topic: Vec<String>,
    /// Where they are posted: http://… or https://…
    #[arg(long, value_name = "URL")]
    to: String,
    /// How many requests may be open at once, each for another aggregate; on SQLite, one
    #[arg(long, value_name = "REQUESTS", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=1000))]
    concurrency: u32,
    /// How long to wait for an answer
    #[arg(long, value_name = "PERIOD", default_value = "30s", value_parser = timeout)]
    timeout: Duration,
    /// How often an event that is refused is tried again before it is dead
    #[arg(long, value_name = "TIMES", default_value_t = 5)]
    retries: u32,
    /// Where a copy of each dead event goes, or `none`
    #[arg(long, value_name = "TOPIC", default_value = "{topic}.dlq")]
    dead_letter_topic: String,
    /// Gives up on history from before this consumer began, after waiting so long for it
    #[arg(long, value_name = "PERIOD", value_parser = humantime::parse_duration)]
    join_mid_history: Option<Duration>,
    /// A topic whose records name no type; the topic's name stands for it
    #[arg(long, value_name = "TOPIC")]
    one_type: Vec<String>,
    /// A topic whose records have no id; their log and offset stand for it
    #[arg(long, value_name = "TOPIC")]
    without_ids: Vec<String>,
    /// A topic whose producer does not number each aggregate by itself
    #[arg(long, value_name = "TOPIC")]
    ignore_sequence: Vec<String>,
    /// A topic whose producer gives an aggregate's first event the sequence 0
    #[arg(long, value_name = "TOPIC")]
    counts_from_zero: Vec<String>,
    /// The schema of the inbox's tables
    #[arg(long)]
    schema: Option<String>,
    /// Its table, if that is not named after the consumer
    #[arg(long)]
    table: Option<String>,
    /// Serves /metrics, /live, /ready and /health; on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = listen::address)]
    listen: Option<std::net::SocketAddr>,
}

fn timeout(text: &str) -> anyhow::Result<Duration> {
    let period = humantime::parse_duration(text)?;
    anyhow::ensure!(
        !period.is_zero() && period <= Duration::from_hours(1),
        "give a period above zero, and of at most an hour"
    );
    Ok(period)
}

impl Args {
    pub async fn run(self, servers: &Servers, log: Format) -> anyhow::Result<ExitCode> {
        let endpoint = Endpoint::new(&self.to, self.timeout)?;
        let mut named = [
            &self.one_type,
            &self.without_ids,
            &self.ignore_sequence,
            &self.counts_from_zero,
        ]
        .into_iter()
        .flatten();
        if let Some(topic) = named.find(|topic| !self.topic.contains(topic)) {
            anyhow::bail!(
                "topic {topic:?} is described but not forwarded; correct its name, or add it to --topic"
            );
        }
        // Each request has a transaction, and the inbox's own tasks need connections too.
        let db = Db::with_connections(&servers.url()?, true, self.concurrency + 2)?;
        with_pool!(db, |pool| self
            .forward(self.inbox(pool.clone(), endpoint)?, &db, servers, log)
            .await)?;
        Ok(ExitCode::SUCCESS)
    }

    fn inbox<DB: Database>(&self, pool: Pool<DB>, endpoint: Endpoint) -> Result<Inbox<DB>, Error> {
        let endpoint = Arc::new(endpoint);
        let mut inbox = Inbox::new(&self.consumer, pool)?
            .on_any(&self.topic, async move |_, event| {
                endpoint.post(&event).await
            })
            .concurrency(self.concurrency as usize)
            .handler_timeout(self.timeout + HANDLER_GRACE)
            .retry(Retry::default().times(self.retries));
        inbox = match &*self.dead_letter_topic {
            "none" => inbox.no_dead_letters(),
            topic => inbox.dead_letter_topic(topic),
        };
        inbox = self.group.iter().fold(inbox, Inbox::group);
        inbox = self
            .join_mid_history
            .into_iter()
            .fold(inbox, Inbox::join_mid_history);
        inbox = self
            .one_type
            .iter()
            .map(String::as_str)
            .fold(inbox, Inbox::one_type);
        inbox = self
            .without_ids
            .iter()
            .map(String::as_str)
            .fold(inbox, Inbox::without_ids);
        inbox = self
            .ignore_sequence
            .iter()
            .map(String::as_str)
            .fold(inbox, Inbox::ignore_sequence);
        inbox = self
            .counts_from_zero
            .iter()
            .map(String::as_str)
            .fold(inbox, Inbox::counts_from_zero);
        inbox = self
            .schema
            .as_deref()
            .into_iter()
            .try_fold(inbox, Inbox::schema)?;
        inbox = self
            .table
            .as_deref()
            .into_iter()
            .try_fold(inbox, Inbox::table)?;
        inbox.validate().map(|()| inbox)
    }

    async fn forward<DB: Database>(
        &self,
        inbox: Inbox<DB>,
        db: &Db,
        servers: &Servers,
        log: Format,
    ) -> anyhow::Result<()> {
        let (signal, kafka, health) = (
            outbox_runtime::shutdown_signal()?,
            servers.kafka()?,
            inbox.health(),
        );
        let probe = Probe::new(move || health.problem().map_or(Ok("forwarding"), Err));
        let forward = async |mut stop: Stopping| {
            tokio::select! {
                migrated = migrate(&inbox, db) => migrated?,
                () = &mut stop => return anyhow::Ok(()),
            }
            Ok(inbox.run(kafka.clone(), stop).await?)
        };
        let mut denial = Ok(());
        let shutdown = async {
            tokio::select! {
                () = signal => {}
                Err(error) = kafka.check_credentials() => denial = Err(error),
            }
        };
        let host = listen::host(self.listen, log).await?;
        host.part(&self.consumer, probe, forward)
            .run_until(shutdown)
            .await?;
        Ok(denial?)
    }
}

/// It waits for a database that is down, but not for one that turns it away.
async fn migrate<DB: Database>(inbox: &Inbox<DB>, db: &Db) -> anyhow::Result<()> {
    loop {
        match db.ping().await.map_err(Error::from) {
            Err(error) if error.is_retryable() => {
                tracing::warn!("the inbox waits for its database: {error}")
            }
            Err(Error::Database(error)) => return Err(unreachable(error)),
            _ => return Ok(inbox.migrate().await?),
        }
        tokio::time::sleep(MIGRATE_AGAIN).await;
    }
}

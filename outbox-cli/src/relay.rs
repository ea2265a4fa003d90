//! `outbox relay`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::FutureExt as _;
use futures_util::future::join_all;
use outbox_runtime::{Error, Kafka, Relay, RelaySummary, Retention, WireFormat};
use tokio::sync::watch;

use crate::connect::{Db, Servers, unreachable};
use crate::print::{self, Format};
use crate::target::Target;
use crate::{logging, serve};

#[derive(clap::Args)]
pub struct Args {
    /// Ends once nothing sendable is left; exits 1 if something is blocked
    #[arg(long)]
    until_empty: bool,
    /// How events look in Kafka [default: the table's own, or envelope]
    #[arg(long, conflicts_with = "layout")]
    wire_format: Option<Wire>,
    /// The events' source [default: the table's own, or the service]
    #[arg(long, conflicts_with = "layout")]
    source: Option<String>,
    /// How long published rows are kept: a period such as 36h, `forever`, or `none` to delete them
    /// on acknowledgement [default: 14d, or for ever with history]
    #[arg(long, value_name = "PERIOD", value_parser = retention, conflicts_with = "layout")]
    retention: Option<Retention>,
    /// The time between two looks at an idle table [default: 100ms]
    #[arg(long, value_name = "PERIOD", value_parser = humantime::parse_duration)]
    poll_interval: Option<Duration>,
    /// The most rows in one read [default: 4000]
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    batch_size: Option<u32>,
    /// How long a standby waits for a silent leader [default: 10s]
    #[arg(long, value_name = "PERIOD", value_parser = humantime::parse_duration)]
    lease: Option<Duration>,
    /// How records are compressed. KafkaJS reads only none and gzip without a plug-in [default: lz4, or none
    /// for another program's table]
    #[arg(long, value_parser = ["none", "gzip", "snappy", "lz4", "zstd"])]
    compression: Option<String>,
    /// Serves /metrics, /live, /ready and /health; on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = serve::address)]
    listen: Option<std::net::SocketAddr>,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Wire {
    Envelope,
    SnakeCase,
    Cloudevents,
}

impl From<Wire> for WireFormat {
    fn from(wire: Wire) -> Self {
        match wire {
            Wire::Envelope => Self::Envelope,
            Wire::SnakeCase => Self::SnakeCase,
            Wire::Cloudevents => Self::CloudEvents,
        }
    }
}

fn retention(text: &str) -> Result<Retention, humantime::DurationError> {
    match text {
        "forever" => Ok(Retention::Forever),
        "none" => Ok(Retention::DeleteOnAck),
        period => humantime::parse_duration(period).map(Retention::For),
    }
}

/// Relays every table until a signal comes, or one of them cannot go on.
pub async fn run(
    first: Args,
    others: Vec<Args>,
    servers: &Servers,
    log: Format,
) -> anyhow::Result<ExitCode> {
    let (signal, kafka) = (outbox_runtime::shutdown_signal()?, servers.kafka()?);
    let (listen, is_one) = (first.listen, others.is_empty());
    let mut tables = Vec::new();
    for args in std::iter::once(first).chain(others) {
        // A pool for each, so that one table's backlog cannot keep another waiting.
        let db = servers.unconnected(false)?;
        tables.push((args.relay(&db, kafka.clone())?, (args, db)));
    }
    let (relays, tables): (Vec<_>, Vec<_>) = tables.into_iter().unzip();
    let stop = watch::Sender::new(false);
    if let Some(address) = listen {
        serve::start(
            address,
            relays.iter().map(probe).collect(),
            stop.subscribe(),
            log,
        )
        .await?;
    }

    let running = relays
        .into_iter()
        .zip(&tables)
        .map(async |(relay, (args, db))| {
            let outcome = args.run(relay, db, stop.subscribe()).await;
            outcome.inspect_err(|_| _ = stop.send_replace(true))
        });
    let (mut denial, mut interrupted) = (None, false);
    let watch = async {
        tokio::select! {
            () = signal => interrupted = true,
            Err(error) = kafka.check_credentials() => denial = Some(error),
        }
        stop.send_replace(true);
        std::future::pending().await
    };
    let outcomes = tokio::select! {
        outcomes = join_all(running) => outcomes,
        never = watch => never,
    };
    let mut summaries = Vec::new();
    for (outcome, (args, _)) in outcomes.into_iter().zip(&tables) {
        summaries.push(match is_one {
            true => outcome?,
            false => outcome.with_context(|| args.target.name().to_owned())?,
        });
    }
    denial.map_or(Ok(()), Err)?;
    let published: u64 = summaries.iter().map(|summary| summary.published).sum();
    match log {
        Format::Text => print::line(&format!("published {published} events"))?,
        Format::Json => tracing::info!(target: logging::NOTES, "published {published} events"),
    }
    let mut is_blocked = false;
    for (summary, (args, db)) in summaries.iter().zip(&tables) {
        if args.until_empty && (interrupted || summary.blocked > 0) {
            is_blocked |= args.report_what_is_left(db, interrupted).await?;
        }
    }
    Ok(print::exit_code(is_blocked))
}

fn probe(relay: &Relay) -> (String, serve::Probe) {
    let health = relay.health();
    let state = move || match health.problem() {
        Some(problem) => Err(problem),
        None if health.is_leader() => Ok("leading"),
        None => Ok("standing by"),
    };
    (relay.table(), Arc::new(state))
}

impl Args {
    fn relay(&self, db: &Db, mut kafka: Kafka) -> anyhow::Result<Relay> {
        if self.target.lacks_routes() {
            bail!("no event could be sent without a route; give --route TYPE=TOPIC");
        }
        if let Some(compression) = &self.compression {
            kafka = kafka.set("compression.type", compression)?;
        }
        Ok(self.configure(self.target.relay(db, kafka)?))
    }

    async fn run(
        &self,
        relay: Relay,
        db: &Db,
        mut stop: watch::Receiver<bool>,
    ) -> anyhow::Result<RelaySummary> {
        // A lasting relay waits for a database that is down, but not for one that turns it away.
        match db.ping().await.map_err(Error::from) {
            Err(error) if error.is_retryable() && !self.until_empty => {}
            Err(Error::Database(error)) => return Err(unreachable(error)),
            _ => {}
        }
        Ok(relay.run(stop.wait_for(|stop| *stop).map(drop)).await?)
    }

    /// Says whether something is blocked.
    async fn report_what_is_left(&self, db: &Db, interrupted: bool) -> anyhow::Result<bool> {
        let status = self.target.admin_on(db, None)?.status().await?;
        if interrupted && status.pending > status.held {
            bail!(
                "stopped with {} events still to send; run it again",
                status.pending - status.held
            );
        }
        crate::inspect::print_blocked(&status)?;
        Ok(status.blocked_count > 0)
    }

    fn configure(&self, mut relay: Relay) -> Relay {
        if self.until_empty {
            relay = relay.until_empty();
        }
        if let Some(wire) = self.wire_format {
            relay = relay.format(wire.into());
        }
        if let Some(source) = &self.source {
            relay = relay.source(source);
        }
        if let Some(retention) = self.retention {
            relay = relay.retention(retention);
        }
        if let Some(interval) = self.poll_interval {
            relay = relay.poll_interval(interval);
        }
        if let Some(rows) = self.batch_size {
            relay = relay.batch_size(rows as usize);
        }
        if let Some(lease) = self.lease {
            relay = relay.lease(lease);
        }
        relay
    }
}

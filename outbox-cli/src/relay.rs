//! `outbox relay`.

use std::convert::Infallible;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::bail;
use outbox_host::Stopping;
use outbox_runtime::{Error, Kafka, Relay, RelaySummary, Retention, WireFormat};

use crate::connect::{Db, Servers, unreachable};
use crate::print::{self, Format};
use crate::target::Target;
use crate::{listen, logging};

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
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = listen::address)]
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

/// A table, while the command runs.
struct Relayed {
    args: Args,
    db: Db,
    outcome: OnceLock<anyhow::Result<RelaySummary>>,
}

/// Relays every table until a signal comes. A lone table that cannot go on ends the command. One of several is
/// reported, and stops no other.
pub async fn run(
    first: (Args, Servers),
    others: Vec<(Args, Servers)>,
    log: Format,
) -> anyhow::Result<ExitCode> {
    let (signal, kafka) = (outbox_runtime::shutdown_signal()?, first.1.kafka()?);
    let (listen, is_one) = (first.0.listen, others.is_empty());
    let named = |args: &Args, error: anyhow::Error| {
        if is_one {
            error
        } else {
            error.context(args.target.label())
        }
    };
    let (mut relays, mut tables) = (Vec::new(), Vec::new());
    for (args, servers) in std::iter::once(first).chain(others) {
        // A pool for each, so that one table's backlog cannot keep another waiting.
        let db = servers
            .unconnected(false)
            .map_err(|error| named(&args, error))?;
        relays.push(
            args.relay(&db, kafka.clone())
                .map_err(|error| named(&args, error))?,
        );
        tables.push(Relayed {
            args,
            db,
            outcome: OnceLock::new(),
        });
    }
    let mut host = listen::host(listen, log).await?;
    for (relay, table) in relays.into_iter().zip(&tables) {
        let name = table
            .args
            .target
            .given_name()
            .map_or_else(|| relay.table(), String::from);
        host = host.part(name, relay.health(), async move |stop| {
            let _ = table
                .outcome
                .set(table.args.run(relay, &table.db, is_one, stop).await);
            Ok::<(), Infallible>(())
        });
    }
    let (mut denial, mut interrupted) = (None, false);
    let shutdown = async {
        tokio::select! {
            () = signal => interrupted = true,
            Err(error) = kafka.check_credentials() => denial = Some(error),
        }
    };
    host.run_until(shutdown).await?;

    let (mut ended, mut failures) = (Vec::new(), Vec::new());
    for Relayed { args, db, outcome } in tables {
        match outcome.into_inner() {
            Some(Ok(summary)) => ended.push((summary, args, db)),
            Some(Err(error)) => failures.push(named(&args, error)),
            None => {}
        }
    }
    failures.extend(denial.map(anyhow::Error::from));
    let published: u64 = ended.iter().map(|(summary, ..)| summary.published).sum();
    match log {
        _ if is_one && !failures.is_empty() => {}
        Format::Text => print::line(&format!("published {published} events"))?,
        Format::Json => tracing::info!(target: logging::NOTES, "published {published} events"),
    }
    let mut is_blocked = false;
    for (summary, args, db) in &ended {
        if args.until_empty && (interrupted || summary.blocked > 0) {
            match args.report_what_is_left(db, interrupted).await {
                Ok(has_blocks) => is_blocked |= has_blocks,
                Err(error) => failures.push(named(args, error)),
            }
        }
    }
    print::fail_with_all(failures)?;
    Ok(print::exit_code(is_blocked))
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
        is_alone: bool,
        stop: Stopping,
    ) -> anyhow::Result<RelaySummary> {
        let waits = !is_alone && !self.until_empty;
        let beside = async {
            if waits {
                db.warn_if_unreachable(&self.target.label()).await;
            }
            // As many as the relay takes turns on.
            db.close_spare_connections(if self.target.is_existing() { 2 } else { 1 })
                .await
        };
        // A lasting relay waits for a database that is down, but alone not for one that turns it away.
        if !waits {
            match db.ping().await.map_err(Error::from) {
                Err(error) if error.is_retryable() && !self.until_empty => {}
                Err(Error::Database(error)) => return Err(unreachable(error)),
                _ => {}
            }
        }
        tokio::select! {
            ended = if waits { relay.wait_for_table() } else { relay }.run(stop) => Ok(ended?),
            never = beside => match never {},
        }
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
        crate::status::print_blocked(&status)?;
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

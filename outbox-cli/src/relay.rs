//! `outbox relay`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use outbox_runtime::{Error, Relay, Retention, WireFormat};

use crate::connect::{Servers, unreachable};
use crate::target::Target;
use crate::{print, serve};

#[derive(clap::Args)]
pub struct Args {
    /// Ends once nothing sendable is left; exits 1 if something is blocked
    #[arg(long)]
    until_empty: bool,
    /// How events look in Kafka [default: envelope]
    #[arg(long, conflicts_with = "layout")]
    wire_format: Option<Wire>,
    /// The events' source [default: the service]
    #[arg(long, conflicts_with = "layout")]
    source: Option<String>,
    /// How long published rows are kept: a period such as 36h, `forever`, or `none` to delete them
    /// on acknowledgement [default: 7d, or for ever with history]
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
    /// Serves /metrics and /health; on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = serve::address)]
    listen: Option<std::net::SocketAddr>,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Wire {
    Envelope,
    SnakeCase,
    Cloudevents,
}

fn retention(text: &str) -> Result<Retention, humantime::DurationError> {
    match text {
        "forever" => Ok(Retention::Forever),
        "none" => Ok(Retention::DeleteOnAck),
        period => humantime::parse_duration(period).map(Retention::For),
    }
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        if self.target.is_existing() && !self.target.has_routes() {
            bail!("no event could be sent without a route; give --route TYPE=TOPIC");
        }
        let stop = outbox_runtime::shutdown_signal()?;
        let (db, kafka) = (servers.unconnected(false)?, servers.kafka()?);
        let relay = self.configure(self.target.relay(&db, kafka.clone())?);
        if let Some(address) = self.listen {
            serve::start(address, relay.health()).await?;
        }
        // A lasting relay waits for a database that is down, but not for one that turns it away.
        match db.ping().await.map_err(Error::from) {
            Err(error) if error.is_retryable() && !self.until_empty => {}
            Err(Error::Database(error)) => return Err(unreachable(error)),
            _ => {}
        }
        let (mut denial, mut interrupted) = (None, false);
        let stop = async {
            tokio::select! {
                () = stop => interrupted = true,
                Err(error) = kafka.check_credentials() => denial = Some(error),
            }
        };
        let summary = relay.run(stop).await?;
        if let Some(error) = denial {
            return Err(error.into());
        }
        print::line(&format!("published {} events", summary.published))?;
        if !self.until_empty || !interrupted && summary.blocked == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        let status = self.target.admin_on(db, None)?.status().await?;
        if interrupted && status.pending > status.held {
            bail!(
                "stopped with {} events still to send; run it again",
                status.pending - status.held
            );
        }
        crate::inspect::print_blocked(&status)?;
        Ok(print::exit_code(status.blocked_count > 0))
    }

    fn configure(&self, mut relay: Relay) -> Relay {
        if self.until_empty {
            relay = relay.until_empty();
        }
        if let Some(wire) = self.wire_format {
            relay = relay.format(match wire {
                Wire::Envelope => WireFormat::Envelope,
                Wire::SnakeCase => WireFormat::SnakeCase,
                Wire::Cloudevents => WireFormat::CloudEvents,
            });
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

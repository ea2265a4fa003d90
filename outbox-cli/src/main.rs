//! The `outbox` command. It exits 0 for success, 1 for a finding, and 2 when it could not run.

mod connect;
mod contracts;
mod filter;
mod inbox;
mod inspect;
mod migrate;
mod print;
mod relay;
mod repair;
mod serve;
mod target;
mod trace;

use std::io::{ErrorKind, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

use crate::connect::Servers;

/// Sends what changed in a database to Kafka, and shows and fixes what is stuck.
#[derive(Parser)]
#[command(
    name = "outbox",
    version,
    after_help = "Exits 0 for success, 1 for a finding, and 2 when it could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    servers: Servers,
}

#[derive(Subcommand)]
enum Command {
    /// Creates or upgrades an outbox's tables
    Migrate(migrate::Args),
    /// Sends events to Kafka until it is stopped
    Relay(relay::Args),
    /// Shows what is pending and blocked; exits 1 when something is blocked
    Status(inspect::Status),
    /// Lists events
    List(inspect::List),
    /// Shows one event
    Show(inspect::Show),
    /// Shows what became of an event, or of an aggregate's events, here and at each consumer
    Trace(trace::Args),
    /// Has the relay try blocked events now
    Retry(repair::Retry),
    /// Gives up on an unpublished event, and sends a placeholder in its place
    Discard(repair::Discard),
    /// Sends published events again
    Replay(repair::Replay),
    /// Deletes old published events
    Purge(repair::Purge),
    /// Checks the database and Kafka, and gives the remedy for each problem
    Doctor(inspect::Doctor),
    /// Looks in Kafka for each published event, and for events that the database has lost; exits 1 on any
    /// finding but a repeat
    Audit(inspect::Audit),
    /// Shows and fixes what a consumer holds
    Inbox(inbox::Args),
    /// Compares event contracts, and generates Rust events from them
    #[command(subcommand)]
    Contracts(contracts::Command),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let _flush = start_logging();
    run(cli).unwrap_or_else(|error| {
        // As in `outbox list | head`.
        let kind = error.downcast_ref().map(std::io::Error::kind);
        if kind != Some(ErrorKind::BrokenPipe) {
            print::note(&format!("error: {}", print::explain(&error)));
        }
        ExitCode::from(2)
    })
}

fn run(Cli { command, servers }: Cli) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Migrate(args) => args.run(&servers).await,
            Command::Relay(args) => args.run(&servers).await,
            Command::Status(args) => args.run(&servers).await,
            Command::List(args) => args.run(&servers).await,
            Command::Show(args) => args.run(&servers).await,
            Command::Trace(args) => args.run(&servers).await,
            Command::Retry(args) => args.run(&servers).await,
            Command::Discard(args) => args.run(&servers).await,
            Command::Replay(args) => args.run(&servers).await,
            Command::Purge(args) => args.run(&servers).await,
            Command::Doctor(args) => args.run(&servers).await,
            Command::Audit(args) => args.run(&servers).await,
            Command::Inbox(args) => args.run(&servers).await,
            Command::Contracts(command) => contracts::run(command),
        }
    });
    // Longer than any call that may still wait for a broker: exit handlers must not run beside one.
    runtime.shutdown_timeout(Duration::from_secs(12));
    outcome
}

/// Lines that standard error will not take are dropped, so that a relay never waits for its log.
fn start_logging() -> WorkerGuard {
    let wanted = std::env::var("RUST_LOG");
    let wanted = wanted
        .as_deref()
        .unwrap_or("warn,outbox_runtime=info,sqlx=error");
    // sqlx would log a URL's unknown parameters, and a line of .pgpass that it cannot read.
    let filter = EnvFilter::new(format!("{wanted},sqlx_postgres::options=off"));
    let (writer, flush) = NonBlockingBuilder::default()
        .buffered_lines_limit(10_000)
        .finish(std::io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    flush
}

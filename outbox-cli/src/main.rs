//! The `outbox` command. It exits 0 for success, 1 for a finding, and 2 when it could not run.

mod configure;
mod connect;
mod contracts;
mod erase;
mod filter;
mod forward;
mod inbox;
mod init;
mod inspect;
mod logging;
mod migrate;
mod nearest;
mod print;
mod relay;
mod repair;
mod serve;
mod settings;
mod target;
mod trace;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::connect::Servers;
use crate::print::Format;

/// librdkafka uses it too. With the system's allocator, a fifth of a drain goes to allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// A TOML file with a key for each flag of `relay` or `forward` that you want to set
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How log lines are written
    #[arg(
        long,
        global = true,
        value_enum,
        default_value_t,
        value_name = "FORMAT"
    )]
    log_format: Format,
    #[command(flatten)]
    servers: Servers,
}

#[derive(Subcommand)]
enum Command {
    /// Looks at a table that another program writes, and prints the settings that fit it
    Init(init::Args),
    /// Creates or upgrades an outbox's tables
    Migrate(migrate::Args),
    /// Sends events to Kafka until it is stopped
    Relay(relay::Args),
    /// Runs an inbox that posts each event to a URL, in the order of its aggregate, until it is stopped
    Forward(forward::Args),
    /// Shows or changes the source, topic prefix and wire format that every relay of the table uses
    Configure(configure::Args),
    /// Shows what is pending and blocked; exits 1 when something needs a person
    Status(inspect::Status),
    /// Lists events
    List(inspect::List),
    /// Shows one event
    Show(inspect::Show),
    /// Shows what became of an event, or of those of an aggregate or a flow, here and at each consumer
    Trace(trace::Args),
    /// Has the relay try blocked events now
    Retry(repair::Retry),
    /// Gives up on an unpublished event, and sends a placeholder in its place
    Discard(repair::Discard),
    /// Takes back a scheduled event
    Cancel(repair::Cancel),
    /// Sends published events again
    Replay(repair::Replay),
    /// Deletes old published events
    Purge(repair::Purge),
    /// Removes the payloads, headers and errors of one aggregate, and keeps its numbering
    Erase(erase::OfOutbox),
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
    /// Prints the script with which a shell completes this command
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let (cli, other_tables) = match parse() {
        Ok(parsed) => parsed,
        Err(error) => return fail(&error, Format::Text),
    };
    let (format, _flush) = (cli.log_format, logging::start(cli.log_format));
    run(cli, other_tables).unwrap_or_else(|error| fail(&error, format))
}

fn fail(error: &anyhow::Error, format: Format) -> ExitCode {
    // As in `outbox list | head`.
    if error.downcast_ref().map(std::io::Error::kind) != Some(ErrorKind::BrokenPipe) {
        match format {
            Format::Text => print::note(&format!("error: {}", print::explain(error))),
            Format::Json => tracing::error!(target: logging::NOTES, "{}", print::explain(error)),
        }
    }
    ExitCode::from(2)
}

/// Gives the command, and the further tables of a relay that has several.
fn parse() -> anyhow::Result<(Cli, Vec<relay::Args>)> {
    let (command, typed) = (
        settings::with_variables(Cli::command()),
        Vec::from_iter(std::env::args_os()),
    );
    let parse = |line: Vec<_>| {
        let matches = command.clone().try_get_matches_from(&line);
        matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
            if error.use_stderr() && line != typed {
                print::note("note: some of these flags come from OUTBOX_ variables, or from the settings file");
            }
            error.exit()
        })
    };
    let mut parsed = settings::command_lines(command.clone(), typed.clone())?
        .into_iter()
        .map(parse);
    let first = parsed.next().unwrap_or_else(|| parse(typed.clone()));
    let others = parsed.filter_map(|cli| match cli.command {
        Command::Relay(args) => Some(args),
        _ => None,
    });
    Ok((first, others.collect()))
}

fn run(cli: Cli, other_tables: Vec<relay::Args>) -> anyhow::Result<ExitCode> {
    let Cli {
        command,
        servers,
        log_format,
        ..
    } = cli;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Migrate(args) => args.run(&servers).await,
            Command::Init(args) => args.run(&servers).await,
            Command::Relay(args) => relay::run(args, other_tables, &servers, log_format).await,
            Command::Forward(args) => args.run(&servers, log_format).await,
            Command::Cancel(args) => args.run(&servers).await,
            Command::Erase(args) => args.run(&servers).await,
            Command::Configure(args) => args.run(&servers).await,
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
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "outbox", &mut script);
                print::raw(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
            }
        }
    });
    // Longer than any call that may still wait for a broker: exit handlers must not run beside one.
    runtime.shutdown_timeout(Duration::from_secs(12));
    outcome
}

//! The `outbox` command. It exits 0 for success, 1 for a finding, and 2 when it could not run.

mod configure;
mod connect;
mod console;
mod contracts;
mod doctor;
mod erase;
mod filter;
mod fleet;
mod forward;
mod inbox;
mod init;
mod inspect;
mod listen;
mod logging;
mod migrate;
mod nearest;
mod print;
mod relay;
mod repair;
mod settings;
mod status;
mod target;
mod trace;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::Resettable;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::connect::Servers;
use crate::fleet::{Consumer, Fleet, Table};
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
    /// A TOML file with a key for each flag of `relay` or `forward` that you want to set, and any [[tables]] and [[consumers]]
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
    Status(status::Args),
    /// Shows outboxes and consumers in a browser, until it is stopped
    Console(console::Args),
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
    Doctor(doctor::Args),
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
    let (cli, rest) = match parse() {
        Ok(parsed) => parsed,
        Err(error) => return fail(&error, Format::Text),
    };
    let (format, _flush) = (cli.log_format, logging::start(cli.log_format));
    run(cli, rest).unwrap_or_else(|error| fail(&error, format))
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

/// What a settings file adds to the command.
struct Rest {
    /// The command again, for each further table.
    others: Vec<Cli>,
    fleet: Fleet,
}

fn parse() -> anyhow::Result<(Cli, Rest)> {
    let (mut command, typed) = (
        settings::with_variables(Cli::command()),
        Vec::from_iter(std::env::args_os()),
    );
    let plan = settings::plan(command.clone(), typed.clone())?;
    // Consumers alone are enough for these.
    let names: &[&str] = if plan.consumers.is_empty() {
        &["console"]
    } else {
        &["console", "status", "doctor"]
    };
    for name in names {
        command = command.mut_subcommand(name, |command| {
            command.mut_arg("service", |arg| {
                arg.required_unless_present(Resettable::Reset)
            })
        });
    }
    let parse = |(line, place): (Vec<_>, _)| {
        let matches = command.clone().try_get_matches_from(&line);
        let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
            if error.use_stderr() && line != typed {
                print::note("note: some of these flags come from OUTBOX_ variables, or from the settings file");
            }
            error.exit()
        });
        Cli {
            servers: cli.servers.at(place),
            ..cli
        }
    };
    let mut parsed = plan.lines.into_iter().map(parse);
    let (first, others) = (
        parsed
            .next()
            .unwrap_or_else(|| parse((typed.clone(), None))),
        Vec::from_iter(parsed),
    );

    let tables = Vec::from_iter(
        std::iter::once(&first)
            .chain(&others)
            .filter_map(Cli::table),
    );
    let consumer = |entry: settings::Entry| Consumer {
        name: entry.name(),
        consumer: entry.get("consumer").unwrap_or_default().to_owned(),
        schema: entry.get("schema").map(String::from),
        table: entry.get("table").map(String::from),
        servers: first.servers.at(entry.place),
    };
    let is_about_tables =
        plan.is_picked && matches!(first.command, Command::Status(_) | Command::Doctor(_));
    let consumers = Vec::from_iter(
        plan.consumers
            .into_iter()
            .filter(|_| !is_about_tables)
            .map(consumer),
    );
    let is_one_table = tables.len() == 1 && consumers.is_empty();
    Ok((
        first,
        Rest {
            others,
            fleet: Fleet {
                tables,
                consumers,
                is_one_table,
            },
        },
    ))
}

impl Cli {
    /// That of a command which can have several.
    fn table(&self) -> Option<Table> {
        let target = match &self.command {
            Command::Status(args) => &args.target,
            Command::Doctor(args) => &args.target,
            Command::Trace(args) => &args.target,
            Command::Console(args) => &args.target,
            _ => return None,
        };
        (!target.name().is_empty()).then(|| Table {
            target: target.clone(),
            servers: self.servers.clone(),
        })
    }
}

fn run(cli: Cli, Rest { others, mut fleet }: Rest) -> anyhow::Result<ExitCode> {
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
            Command::Relay(args) => {
                let others = others.into_iter().filter_map(|cli| match cli.command {
                    Command::Relay(args) => Some((args, cli.servers)),
                    _ => None,
                });
                relay::run((args, servers), others.collect(), log_format).await
            }
            Command::Console(args) => args.run(fleet, &servers, log_format).await,
            Command::Forward(args) => args.run(&servers, log_format).await,
            Command::Cancel(args) => args.run(&servers).await,
            Command::Erase(args) => args.run(&servers).await,
            Command::Configure(args) => args.run(&servers).await,
            Command::Status(args) => args.run(fleet).await,
            Command::List(args) => args.run(&servers).await,
            Command::Show(args) => args.run(&servers).await,
            Command::Trace(args) => args.run(fleet, &servers).await,
            Command::Retry(args) => args.run(&servers).await,
            Command::Discard(args) => args.run(&servers).await,
            Command::Replay(args) => args.run(&servers).await,
            Command::Purge(args) => args.run(&servers).await,
            Command::Doctor(args) => args.run(fleet).await,
            Command::Audit(args) => args.run(&servers).await,
            Command::Inbox(args) => args.run(fleet.consumers.pop(), &servers).await,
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

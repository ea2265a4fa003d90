//! `outbox inbox`: shows and fixes what a consumer holds.

mod list;
mod offsets;
mod rebuild;
mod repair;

use std::process::ExitCode;

use anyhow::Context;
use outbox_runtime::{Database, Error, Inbox};

use self::list::{List, print_skips, show};
use self::offsets::{Acknowledge, Seek, print_status};
use self::rebuild::Rebuild;
use self::repair::{Repair, SkipGap};
use crate::connect::{Servers, with_pool};
use crate::erase::Erase;
use crate::fleet::Consumer;
use crate::migrate::print_steps;
use crate::print::{self, Output, exit_code};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The inbox's name, as given to Inbox::new
    #[arg(long, global = true, value_name = "NAME")]
    consumer: Option<String>,
    /// The schema of its tables
    #[arg(long, global = true)]
    schema: Option<String>,
    /// Its table, if that is not named after the consumer
    #[arg(long, global = true)]
    table: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Creates or upgrades an inbox's tables
    Migrate {
        /// Prints the SQL for your own migration tool, and connects to nothing
        #[arg(long)]
        print: bool,
    },
    /// Counts the held events, and names outages, unread records and unhandled types; exits 1 when something
    /// needs an operator
    Status(Output),
    /// Lists held events, oldest first, with the reason for each
    List(List),
    /// Shows a held event and its record
    Show {
        /// As `list` shows it
        id: i64,
        #[command(flatten)]
        output: Output,
    },
    /// Has dead, late or failing events tried now: one by its id, or all that match
    Retry(Repair),
    /// Gives up held events for good: one by its id, or all that match
    Skip(Repair),
    /// Gives up on the missing events that a parked or stalled event waits for
    SkipGap(SkipGap),
    /// Removes the records and errors of one aggregate's held events, which then count as skipped
    Erase(Erase),
    /// Ends the reports of unread records, and of handlers that never matched
    Acknowledge(Acknowledge),
    /// Moves the consumer to another offset
    Seek(Seek),
    /// Has the consumer forget its progress and handle every event again
    Rebuild(Rebuild),
    /// Lists what has been skipped, newest first
    Skips {
        /// At most so many
        #[arg(long, default_value_t = 100)]
        limit: u32,
        #[command(flatten)]
        output: Output,
    },
}

impl Args {
    /// `listed` is the consumer's entry in the settings file.
    pub async fn run(
        self,
        listed: Option<Consumer>,
        servers: &Servers,
    ) -> anyhow::Result<ExitCode> {
        let named = self.consumer.map(|name| Consumer {
            consumer: name.clone(),
            name,
            schema: None,
            table: None,
            servers: servers.clone(),
        });
        let mut consumer = listed
            .or(named)
            .context("no inbox is named; give --consumer")?;
        (consumer.schema, consumer.table) = (
            self.schema.or(consumer.schema),
            self.table.or(consumer.table),
        );
        let servers = &consumer.servers;
        let db = match self.command {
            Command::Migrate { print } => servers.to_migrate(print).await?,
            _ => servers.database().await?,
        };
        let outcome = with_pool!(db, |pool| self
            .command
            .run(&consumer.inbox(pool.clone())?, servers)
            .await);
        // As with an outbox's events, one that is not there, or not in that state, is a finding.
        outcome.or_else(|error| match error.downcast_ref() {
            Some(Error::Refused(why)) => {
                print::note(why);
                Ok(exit_code(true))
            }
            _ => Err(error),
        })
    }
}

impl Command {
    async fn run<DB: Database>(
        &self,
        inbox: &Inbox<DB>,
        servers: &Servers,
    ) -> anyhow::Result<ExitCode> {
        match self {
            Self::Migrate { print: true } => print_steps(&inbox.migrations())?,
            Self::Migrate { print: false } => {
                inbox.migrate().await?;
                print::line("the tables are up to date")?;
            }
            Self::Status(output) => {
                return print_status(&inbox.admin().status().await?, output.format);
            }
            Self::Erase(args) => return args.in_inbox(&inbox.admin()).await,
            Self::Acknowledge(args) => args.run(&inbox.admin()).await?,
            Self::Seek(args) => args.run(inbox, servers).await?,
            Self::List(list) => list.run(&inbox.admin()).await?,
            Self::Show { id, output } => show(&inbox.admin(), *id, output.format).await?,
            Self::Retry(args) => args.retry(&inbox.admin()).await?,
            Self::Skip(args) => args.skip(&inbox.admin()).await?,
            Self::SkipGap(args) => args.run(&inbox.admin()).await?,
            Self::Rebuild(args) => args.run(inbox, servers).await?,
            Self::Skips { limit, output } => {
                let skips = inbox.admin().skips(*limit).await?;
                output.format.show(&skips, || print_skips(&skips))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

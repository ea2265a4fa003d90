//! `outbox inbox`: shows and fixes what a consumer holds.

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use outbox_runtime::inbox::{Filter, Held, Skip, State};
use outbox_runtime::sqlx::{PgPool, Pool, postgres::PgConnectOptions};
use outbox_runtime::{Database, Error, Inbox};

use crate::connect::{Db, Servers, unreachable, with_pool};
use crate::inbox_offsets::{Acknowledge, Seek, print_status};
use crate::migrate::print_steps;
use crate::print::{self, Format, exit_code, or_dash};
use crate::repair::Consent;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The inbox's name, as given to Inbox::new
    #[arg(long, global = true, value_name = "NAME")]
    consumer: Option<String>,
    /// The PostgreSQL schema of its tables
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
    /// Counts the held events, and names unread records and unhandled types; exits 1 when something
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
    /// Has a dead, late or failing event tried now
    Retry {
        /// As `list` shows it
        id: i64,
    },
    /// Gives up a held event for good
    Skip(GiveUp),
    /// Gives up on the missing events that a parked or stalled event waits for
    SkipGap(GiveUp),
    /// Ends the reports of unread records, and of handlers that never matched
    Acknowledge(Acknowledge),
    /// Moves the consumer to another offset
    Seek(Seek),
    /// Lists what has been skipped, newest first
    Skips {
        /// At most so many
        #[arg(long, default_value_t = 100)]
        limit: u32,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Args)]
struct Output {
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
struct List {
    /// Only events in this state
    #[arg(long, value_parser = state_parser())]
    state: Option<State>,
    /// Only events of the aggregate with this id, or with this key
    #[arg(long, value_name = "ID")]
    aggregate: Option<String>,
    /// Only events after this one in the list
    #[arg(long, value_name = "ID", default_value_t = 0)]
    after: i64,
    /// At most so many
    #[arg(long, default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct GiveUp {
    /// As `list` shows it
    id: i64,
    #[command(flatten)]
    consent: Consent,
}

fn state_parser() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.iter().map(|state| state.as_str()))
        .try_map(|name| State::named(&name).ok_or("no such state"))
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let db = match self.command {
            Command::Migrate { print: true } if !servers.names_a_database() => {
                Db::Postgres(PgPool::connect_lazy_with(PgConnectOptions::new()))
            }
            Command::Migrate { .. } => servers.unconnected(true)?,
            _ => servers.unconnected(false)?,
        };
        if !matches!(self.command, Command::Migrate { print: true }) {
            db.ping().await.map_err(unreachable)?;
        }
        let outcome = with_pool!(db, |pool| self
            .command
            .run(&self.inbox(pool)?, servers)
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

    fn inbox<DB: Database>(&self, pool: Pool<DB>) -> anyhow::Result<Inbox<DB>> {
        let Some(consumer) = &self.consumer else {
            anyhow::bail!("no inbox is named; give --consumer");
        };
        let mut inbox = Inbox::new(consumer, pool)?;
        if let Some(schema) = &self.schema {
            inbox = inbox.schema(schema)?;
        }
        if let Some(table) = &self.table {
            inbox = inbox.table(table)?;
        }
        Ok(inbox)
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
            Self::Acknowledge(args) => args.run(&inbox.admin()).await?,
            Self::Seek(args) => args.run(inbox, servers).await?,
            Self::List(list) => list.run(inbox).await?,
            Self::Show { id, output } => show(&inbox.held_by_id(*id).await?, output.format)?,
            Self::Retry { id } => {
                let passed = inbox.held_by_id(*id).await?.passed;
                inbox.retry_held(*id).await?;
                let order = if passed { ", out of order" } else { "" };
                print::line(&format!("a running inbox will try it now{order}"))?;
            }
            Self::Skip(give_up) => {
                if give_up.is_agreed(inbox, "never handle this event").await? {
                    inbox.skip_held(give_up.id).await?;
                }
            }
            Self::SkipGap(give_up) => {
                if give_up
                    .is_agreed(inbox, "handle this event without those that it waits for")
                    .await?
                {
                    inbox.skip_gap_before(give_up.id).await?;
                }
            }
            Self::Skips { limit, output } => {
                let skips = inbox.skips(*limit).await?;
                output.format.show(&skips, || print_skips(&skips))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl List {
    async fn run<DB: Database>(&self, inbox: &Inbox<DB>) -> anyhow::Result<()> {
        let mut filter = Filter::default().after(self.after).limit(self.limit);
        if let Some(state) = self.state {
            filter = filter.state(state);
        }
        if let Some(id) = &self.aggregate {
            filter = filter.aggregate(id);
        }
        let held = inbox.held(&filter).await?;
        self.output.format.show(&held, || print_held(&held))?;
        if let Some(last) = held.last().filter(|_| held.len() == self.limit as usize) {
            print::note(&format!("there may be more; add --after {}", last.id));
        }
        Ok(())
    }
}

impl GiveUp {
    async fn is_agreed<DB: Database>(&self, inbox: &Inbox<DB>, plan: &str) -> anyhow::Result<bool> {
        print_held(&[inbox.held_by_id(self.id).await?])?;
        self.consent.to(plan)
    }
}

fn print_held(held: &[Held]) -> anyhow::Result<()> {
    if held.is_empty() {
        return print::line("no such event is held");
    }
    let header = [
        "id", "state", "stream", "sequence", "type", "since", "attempts", "reason",
    ];
    let rows = held.iter().map(|held| {
        [
            held.id.to_string(),
            held.state.to_string(),
            held.stream.clone(),
            or_dash(held.sequence),
            or_dash(held.event_type.as_ref()),
            print::time(held.received_at),
            held.attempts.to_string(),
            held.reason
                .as_deref()
                .unwrap_or("behind an earlier event")
                .chars()
                .take(120)
                .collect(),
        ]
    });
    print::table(Some(header), rows)
}

fn show(held: &Held, format: Format) -> anyhow::Result<()> {
    let record = &held.record;
    let text =
        |bytes: Option<&[u8]>| bytes.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let headers: Vec<_> = record
        .headers()
        .map(|(name, value)| (name, text(value)))
        .collect();
    let mut fields = serde_json::to_value(held)?;
    fields["partition"] = record.partition().into();
    fields["offset"] = record.offset().into();
    fields["key"] = text(record.key()).into();
    fields["value"] = text(record.value()).into();
    fields["headers"] = serde_json::to_value(headers)?;
    format.show(&fields, || {
        let mut known = fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        // Not a table, whose every row would be as wide as the record.
        known.try_for_each(|(name, value)| {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), String::from);
            print::line(&format!("{:20} {value}", name.replace('_', " ")))
        })
    })
}

fn print_skips(skips: &[Skip]) -> anyhow::Result<()> {
    if skips.is_empty() {
        return print::line("nothing has been skipped");
    }
    let rows = skips.iter().map(|skip| {
        let what = if skip.gap { "the gap before" } else { "event" };
        let what = format!("{what} {}", skip.event_id);
        [
            print::time(skip.skipped_at),
            skip.by.clone(),
            skip.stream.clone(),
            what,
            skip.detail.clone(),
        ]
    });
    print::table(Some(["when", "by", "stream", "skipped", "detail"]), rows)
}

//! The commands that look at an outbox's events.

use std::process::ExitCode;

use anyhow::ensure;
use chrono::{DateTime, Utc};
use outbox_runtime::admin::{self, EventState, StoredEvent};
use uuid::Uuid;

use crate::connect::Servers;
use crate::filter::Picks;
use crate::print::{self, Format, exit_code, or_dash};
use crate::target::Target;

pub fn print_rest(shown: usize, total: u64) -> anyhow::Result<()> {
    match total.saturating_sub(shown as u64) {
        0 => Ok(()),
        rest => print::line(&format!("and {rest} more")),
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Only the events in this state
    #[arg(long)]
    state: Option<State>,
    /// The most events to list, from the oldest
    #[arg(long, default_value_t = 50)]
    limit: u32,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    Pending,
    Blocked,
    Published,
    Discarded,
    Erased,
    Scheduled,
    Overdue,
}

impl List {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let mut filter = self.picks.filter();
        filter.state = self.state.map(|state| match state {
            State::Pending => EventState::Pending,
            State::Blocked => EventState::Blocked,
            State::Published => EventState::Published,
            State::Discarded => EventState::Discarded,
            State::Erased => EventState::Erased,
            State::Scheduled => EventState::Scheduled,
            State::Overdue => EventState::Overdue,
        });
        filter.omits_payloads = self.format == Format::Text;
        let admin = self.target.admin(servers).await?;
        let mut events = admin
            .list(&filter.clone().limit(self.limit.saturating_add(1)))
            .await?;
        let more = events.len() > self.limit as usize;
        events.truncate(self.limit as usize);
        self.format.show(&events, || print_events(&events))?;
        if more {
            print::note("more events match; raise --limit to see them");
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The id by which the other commands take the event.
pub fn shown_id(event: &StoredEvent) -> String {
    event.row_id.clone().unwrap_or_else(|| event.id.to_string())
}

pub fn written_at(event: &StoredEvent) -> Option<DateTime<Utc>> {
    Some(event.created_at).filter(|time| *time != DateTime::UNIX_EPOCH)
}

pub fn print_events(events: &[StoredEvent]) -> anyhow::Result<()> {
    let (events, scheduled) =
        events.split_at(events.partition_point(|event| event.due_at.is_none()));
    if !events.is_empty() || scheduled.is_empty() {
        print_written(events)?;
    }
    if scheduled.is_empty() {
        return Ok(());
    }
    let rows = scheduled.iter().map(|event| {
        [
            shown_id(event),
            print::name(event.state),
            format!("{} {}", event.aggregate_type, event.aggregate_id),
            or_dash(event.schedule_key.as_ref()),
            event.event_type.clone(),
            event.topic.clone(),
            or_dash(event.due_at.map(print::time)),
        ]
    });
    print::table(
        Some(["event", "state", "aggregate", "key", "type", "topic", "due"]),
        rows,
    )
}

fn print_written(events: &[StoredEvent]) -> anyhow::Result<()> {
    let header = [
        "event",
        "state",
        "aggregate",
        "sequence",
        "type",
        "topic",
        "written",
    ];
    let rows = events.iter().map(|event| {
        [
            shown_id(event),
            print::name(event.state),
            format!("{} {}", event.aggregate_type, event.aggregate_id),
            or_dash(event.sequence),
            event.event_type.clone(),
            event.topic.clone(),
            or_dash(written_at(event).map(print::time)),
        ]
    });
    print::table(Some(header), rows)
}

#[derive(clap::Args)]
pub struct Show {
    /// The event's id
    id: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

impl Show {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let id = print::harmless(&self.id);
        ensure!(
            self.target.is_existing() || id.parse::<Uuid>().is_ok(),
            "{id} is not a UUID; give an id that `outbox list` shows"
        );
        let Some(event) = self.target.admin(servers).await?.find(&self.id).await? else {
            print::note(&format!("there is no event {id}; it may have been purged"));
            return Ok(exit_code(true));
        };
        self.format.show(&event, || {
            let rows = [
                ("event", shown_id(&event)),
                ("state", print::name(event.state)),
                (
                    "type",
                    format!("{} version {}", event.event_type, event.event_version),
                ),
                (
                    "aggregate",
                    format!("{} {}", event.aggregate_type, event.aggregate_id),
                ),
                ("sequence", or_dash(event.sequence)),
                ("topic", event.topic.clone()),
                ("key", event.partition_key.clone()),
                ("written", or_dash(written_at(&event).map(print::time))),
                ("published", or_dash(event.published_at.map(print::time))),
                ("actor", or_dash(event.actor_id.as_ref())),
                ("traceparent", or_dash(event.traceparent.as_ref())),
                ("headers", or_dash(event.headers.as_ref())),
                ("extra fields", or_dash(event.extra.as_ref())),
            ];
            let schedule = event.due_at.map(|time| {
                [
                    ("scheduled under", or_dash(event.schedule_key.as_ref())),
                    ("due", print::time(time)),
                ]
            });
            let rows = rows.into_iter().chain(schedule.into_iter().flatten());
            print::table(None, rows.map(|(name, value)| [name.to_owned(), value]))?;
            print::line("")?;
            print::line(&event.payload)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Audit {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    target: Target,
}

impl Audit {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (kafka, admin) = (servers.kafka()?, self.target.admin(servers).await?);
        let bar = print::progress(None, "records read")?;
        let progress = move |records| bar.set_position(records);
        let audit = admin.audit(&kafka, &self.picks.filter(), progress).await?;
        self.format.show(&audit, || {
            if !audit.findings.is_empty() {
                let rows = audit.findings.iter().map(|found| {
                    let aggregate = format!("{} {}", found.aggregate_type, found.aggregate_id);
                    [print::name(found.fault), found.row_id.clone().unwrap_or_else(|| found.event_id.to_string()), aggregate, found.topic.clone()]
                });
                print::table(Some(["fault", "event", "aggregate", "topic"]), rows)?;
            }
            let count = |fault| audit.findings.iter().filter(|found| found.fault == fault).count();
            print::line(&format!(
                "{} events checked: {} missing, {} out of order, {} repeated, {} past Kafka's retention",
                audit.checked,
                count(admin::Fault::Missing),
                count(admin::Fault::OutOfOrder),
                audit.repeated,
                audit.expired
            ))?;
            match (count(admin::Fault::NotInDatabase), count(admin::Fault::SequenceReused)) {
                (0, 0) => Ok(()),
                (lost, reused) => print::line(&format!(
                    "Kafka has {lost} events that the database lacks, and {reused} sequences that were used twice; the database has gone back in time, so reconcile those changes and move the counters ahead"
                )),
            }
        })?;
        Ok(exit_code(!audit.is_clean()))
    }
}

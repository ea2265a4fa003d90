//! Picks held events, and shows them.

use chrono::{DateTime, Utc};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use outbox_runtime::Error;
use outbox_runtime::inbox::{ErrorGroup, Filter, Held, InboxAdmin, Skip, State};

use crate::filter::time;
use crate::inspect::print_rest;
use crate::print::{self, Format, Output, or_dash};

#[derive(clap::Args)]
#[group(id = "picks", multiple = true)]
pub struct HeldPicks {
    /// Only events in this state
    #[arg(long, value_parser = state_parser())]
    state: Option<State>,
    /// Only events of the aggregate with this id, or with this key
    #[arg(long, value_name = "ID")]
    aggregate: Option<String>,
    /// Only events that came on this topic
    #[arg(long)]
    topic: Option<String>,
    /// Only events of this type
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// Only events that arrived since: an RFC 3339 time, a date in UTC, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<DateTime<Utc>>,
    /// Only events that arrived before
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<DateTime<Utc>>,
    /// Only events whose reason contains this text
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
}

fn state_parser() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.iter().map(|state| state.as_str()))
        .try_map(|name| name.parse::<State>())
}

impl HeldPicks {
    pub fn filter(&self) -> Filter {
        let filter = self
            .state
            .into_iter()
            .fold(Filter::default(), Filter::state);
        let filter = self
            .aggregate
            .as_deref()
            .into_iter()
            .fold(filter, Filter::aggregate);
        let filter = self
            .topic
            .as_deref()
            .into_iter()
            .fold(filter, Filter::topic);
        let filter = self
            .event_type
            .as_deref()
            .into_iter()
            .fold(filter, Filter::event_type);
        let filter = self.since.into_iter().fold(filter, Filter::since);
        let filter = self.until.into_iter().fold(filter, Filter::until);
        self.error
            .as_deref()
            .into_iter()
            .fold(filter, Filter::error)
    }
}

#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    picks: HeldPicks,
    /// Counts all that match by this, and lists the largest groups
    #[arg(long, value_enum, value_name = "WHAT")]
    group_by: Option<GroupBy>,
    /// Only events after this one in the list
    #[arg(long, value_name = "ID", default_value_t = 0)]
    after: i64,
    /// At most so many
    #[arg(long, default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GroupBy {
    /// The reason, apart from any numbers and ids in it
    Error,
}

impl List {
    pub async fn run(&self, admin: &InboxAdmin) -> anyhow::Result<()> {
        let filter = self.picks.filter().after(self.after).limit(self.limit);
        if let Some(GroupBy::Error) = self.group_by {
            let groups = admin.errors(&filter).await?;
            let largest = &groups[..groups.len().min(self.limit as usize)];
            return self
                .output
                .format
                .show(&largest, || print_errors(&groups, largest.len()));
        }
        let held = admin.list(&filter).await?;
        self.output.format.show(&held, || print_held(&held))?;
        if let Some(last) = held.last().filter(|_| held.len() == self.limit as usize) {
            print::note(&format!("there may be more; add --after {}", last.id));
        }
        Ok(())
    }
}

pub fn print_errors(groups: &[ErrorGroup], most: usize) -> anyhow::Result<()> {
    if groups.is_empty() {
        return print::line("no such event is held");
    }
    let rows = groups.iter().take(most).map(|group| {
        [
            group.events.to_string(),
            group.state.to_string(),
            group.topic.clone(),
            print::time(group.since),
            group.first_id.to_string(),
            reason(group.error.as_deref()),
        ]
    });
    print::table(
        Some(["events", "state", "topic", "since", "first id", "reason"]),
        rows,
    )?;
    print_rest(most, groups.len() as u64)
}

fn reason(reason: Option<&str>) -> String {
    reason
        .unwrap_or("behind an earlier event")
        .chars()
        .take(200)
        .collect()
}

pub fn print_held(held: &[Held]) -> anyhow::Result<()> {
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
            reason(held.reason.as_deref()),
        ]
    });
    print::table(Some(header), rows)
}

pub async fn show(admin: &InboxAdmin, id: i64, format: Format) -> anyhow::Result<()> {
    let held = find(admin, id).await?;
    let record = admin.record(id).await?.ok_or_else(|| not_held(id))?;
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

pub fn print_skips(skips: &[Skip]) -> anyhow::Result<()> {
    if skips.is_empty() {
        return print::line("nothing has been skipped");
    }
    let rows = skips.iter().map(|skip| {
        let what = if skip.gap { "the gap before" } else { "event" };
        let what = format!("{what} {}", skip.event_id);
        [
            print::time(skip.skipped_at),
            skip.reason.to_string(),
            skip.stream.clone(),
            what,
            skip.detail.clone(),
        ]
    });
    print::table(Some(["when", "by", "stream", "skipped", "detail"]), rows)
}

pub async fn find(admin: &InboxAdmin, id: i64) -> Result<Held, Error> {
    admin.find(id).await?.ok_or_else(|| not_held(id))
}

fn not_held(id: i64) -> Error {
    Error::Refused(format!(
        "no event is held under id {id}; it may have been handled since, so list them again"
    ))
}

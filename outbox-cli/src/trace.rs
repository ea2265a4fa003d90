//! `outbox trace`: what became of an event, from its row to each consumer.

use std::process::ExitCode;

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use outbox_runtime::Inbox;
use outbox_runtime::admin::{EventState, StoredEvent};
use outbox_runtime::inbox::Trace;
use serde::Serialize;

use crate::connect::{Db, Servers, unreachable, with_pool};
use crate::filter::Picks;
use crate::inspect::{shown_id, written_at};
use crate::print::{self, Output, exit_code, or_dash};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The event's id
    #[arg(required_unless_present = "aggregate", conflicts_with_all = ["aggregate", "since", "until"])]
    id: Option<String>,
    /// A consumer to ask, with the URL of its database if that is another; may be repeated
    #[arg(long, value_name = "[SCHEMA.]NAME[=URL]")]
    consumer: Vec<String>,
    /// At most so many events, oldest first
    #[arg(long, default_value_t = 100)]
    limit: u32,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct Timeline<'a> {
    event: StoredEvent,
    /// The event's other versions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    twins: Vec<StoredEvent>,
    consumers: Vec<AtConsumer<'a>>,
}

#[derive(Serialize)]
struct AtConsumer<'a> {
    consumer: &'a str,
    #[serde(flatten)]
    trace: Trace,
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let admin = self.target.admin(servers).await?;
        let events = match &self.id {
            Some(id) => Vec::from_iter(admin.find(id).await?),
            None => admin.list(&self.picks.filter().limit(self.limit)).await?,
        };
        if events.is_empty() {
            let types = match self.picks.filter().aggregate {
                Some((kind, id)) => Vec::from_iter(
                    admin
                        .aggregate_types(&id)
                        .await?
                        .into_iter()
                        .filter(|other| *other != kind),
                ),
                None => Vec::new(),
            };
            print::note(&match types.is_empty() {
                true => "the outbox has no such event; it was never committed, or its row has been deleted since it was sent".to_owned(),
                false => format!("the outbox has no event of that aggregate, but its id has events under the types {types:?}; give one of those"),
            });
            return Ok(exit_code(true));
        }
        let (mut timelines, may_be_more) = (
            Vec::<Timeline>::new(),
            self.id.is_none() && events.len() == self.limit as usize,
        );
        for event in events {
            match timelines
                .iter_mut()
                .rfind(|timeline| event.is_twin_of(&timeline.event))
            {
                Some(timeline) => timeline.twins.push(event),
                None => timelines.push(Timeline {
                    event,
                    twins: Vec::new(),
                    consumers: Vec::new(),
                }),
            }
        }
        for consumer in &self.consumer {
            let (consumer, url) = consumer
                .split_once('=')
                .map_or((&**consumer, None), |(name, url)| (name, Some(url)));
            // It would be shown in errors, and may be a URL with its password.
            if consumer.contains([':', '/']) {
                bail!("--consumer must start with a name, as in billing=postgres://…");
            }
            let db = url.map_or_else(|| servers.unconnected(false), |url| Db::open(url, false));
            let asked = async { ask(db?, consumer, self.target.name(), &mut timelines).await };
            asked
                .await
                .with_context(|| format!("cannot ask consumer {consumer}"))?;
        }
        self.output.format.show(&timelines, || {
            print::table(
                Some(["sequence", "type", "when", "where", "what"]),
                timelines.iter().flat_map(Timeline::rows),
            )
        })?;
        if may_be_more {
            print::note("there may be more; raise --limit, or give --since");
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn ask<'a>(
    db: Db,
    consumer: &'a str,
    service: &str,
    timelines: &mut [Timeline<'a>],
) -> anyhow::Result<()> {
    db.ping().await.map_err(unreachable)?;
    with_pool!(db, |pool| {
        let inbox = match consumer.rsplit_once('.') {
            Some((schema, name)) => Inbox::new(name, pool.clone())?.schema(schema)?,
            None => Inbox::new(consumer, pool.clone())?,
        };
        let admin = inbox.admin();
        for timeline in timelines {
            // One twin may have been sent, and another discarded.
            let sent = timeline
                .versions()
                .find(|row| row.state != EventState::Discarded);
            let trace = admin
                .trace(service, sent.unwrap_or(&timeline.event))
                .await?;
            timeline.consumers.push(AtConsumer { consumer, trace });
        }
    });
    Ok(())
}

impl Timeline<'_> {
    fn versions(&self) -> impl Iterator<Item = &StoredEvent> {
        std::iter::once(&self.event).chain(&self.twins)
    }

    fn rows(&self) -> Vec<[String; 5]> {
        let event = &self.event;
        let sent = |event: &StoredEvent| match event.state {
            EventState::Published if event.topic.is_empty() => "marked as sent".to_owned(),
            EventState::Published => format!("sent to {}", event.topic),
            EventState::Blocked => "blocked; see `outbox status`".to_owned(),
            state => print::name(state),
        };
        let written = (
            written_at(event),
            "outbox",
            format!("written as {}", shown_id(event)),
        );
        let own = std::iter::once(written).chain(
            self.versions()
                .map(|row| (row.published_at, "relay", sent(row))),
        );
        let theirs = self.consumers.iter().map(|each| {
            let (time, what) = describe(&each.trace);
            (time, each.consumer, what)
        });
        let row = |(time, place, what): (Option<DateTime<Utc>>, &str, String)| {
            [
                or_dash(event.sequence),
                event.event_type.clone(),
                or_dash(time.map(print::time)),
                place.to_owned(),
                what,
            ]
        };
        own.chain(theirs).map(row).collect()
    }
}

fn describe(trace: &Trace) -> (Option<DateTime<Utc>>, String) {
    let what = match trace {
        Trace::Held(held) => {
            let reason = held.reason.as_deref().unwrap_or("behind an earlier event");
            return (
                held.failed_at.or(Some(held.received_at)),
                format!("{} under id {}: {reason}", held.state, held.id),
            );
        }
        Trace::Skipped(skip) => {
            return (Some(skip.skipped_at), "skipped by an operator".to_owned());
        }
        Trace::Handled => "handled",
        Trace::Unhandled => "passed over, with no handler for its type",
        Trace::Missed => "never arrived, and its aggregate has gone on without it",
        Trace::NotSubscribed => "does not read its topic",
        _ => "not yet seen",
    };
    (None, what.to_owned())
}

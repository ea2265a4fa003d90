//! `outbox trace`: what became of an event, from its row to each consumer.

use std::process::ExitCode;

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use outbox_runtime::admin::{Admin, EventState, StoredEvent};
use outbox_runtime::inbox::{InboxAdmin, Trace};
use outbox_runtime::{Inbox, Outbox};
use serde::Serialize;

use crate::connect::{Db, Servers, unreachable, with_pool};
use crate::filter::Picks;
use crate::inspect::{shown_id, written_at};
use crate::print::{self, Output, exit_code, or_dash};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The event's id
    #[arg(required_unless_present_any = ["aggregate", "correlation"], conflicts_with_all = ["aggregate", "correlation", "since", "until"])]
    id: Option<String>,
    /// Follows a flow: the events with this correlation id, and the one whose id it is
    #[arg(long, value_name = "ID")]
    correlation: Option<String>,
    /// A further outbox to look in, with the URL of its database if that is another; may be repeated
    #[arg(long, value_name = "[SCHEMA.]SERVICE[=URL]")]
    outbox: Vec<String>,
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
    service: &'a str,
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
        let mut events = self.events(self.target.name(), &admin).await?;
        for outbox in &self.outbox {
            let (schema, name, db) = open("--outbox", outbox, servers).await?;
            let other = with_pool!(db, |pool| schema
                .into_iter()
                .try_fold(Outbox::new(name, pool.clone())?, Outbox::schema)?
                .admin());
            events.extend(
                self.events(name, &other)
                    .await
                    .with_context(|| format!("cannot look in outbox {name}"))?,
            );
        }
        if !self.outbox.is_empty() {
            events.sort_by_key(|(_, event)| event.due_at.unwrap_or(event.created_at));
        }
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
            self.id.is_none() && events.len() >= self.limit as usize,
        );
        for (service, event) in events {
            match timelines
                .iter_mut()
                .rfind(|timeline| event.is_twin_of(&timeline.event))
            {
                Some(timeline) => timeline.twins.push(event),
                None => timelines.push(Timeline {
                    service,
                    event,
                    twins: Vec::new(),
                    consumers: Vec::new(),
                }),
            }
        }
        for consumer in &self.consumer {
            let (schema, name, db) = open("--consumer", consumer, servers).await?;
            let inbox = with_pool!(db, |pool| schema
                .into_iter()
                .try_fold(Inbox::new(name, pool.clone())?, Inbox::schema)?
                .admin());
            let consumer = consumer.split('=').next().unwrap_or(name);
            ask(&inbox, consumer, &mut timelines)
                .await
                .with_context(|| format!("cannot ask consumer {consumer}"))?;
        }
        let names_service = !self.outbox.is_empty();
        self.output.format.show(&timelines, || {
            print::table(
                Some(["sequence", "type", "when", "where", "what"]),
                timelines
                    .iter()
                    .flat_map(|timeline| timeline.rows(names_service)),
            )
        })?;
        if may_be_more {
            print::note("there may be more; raise --limit, or give --since");
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn events<'a>(
        &self,
        service: &'a str,
        admin: &Admin,
    ) -> anyhow::Result<Vec<(&'a str, StoredEvent)>> {
        let mut filter = self.picks.filter().limit(self.limit);
        filter.correlation_id.clone_from(&self.correlation);
        let events = match &self.id {
            Some(id) => Vec::from_iter(admin.find(id).await?),
            None => admin.list(&filter).await?,
        };
        Ok(events.into_iter().map(|event| (service, event)).collect())
    }
}

/// The schema, the name and the database in `[SCHEMA.]NAME[=URL]`.
async fn open<'a>(
    flag: &str,
    text: &'a str,
    servers: &Servers,
) -> anyhow::Result<(Option<&'a str>, &'a str, Db)> {
    let (name, url) = text
        .split_once('=')
        .map_or((text, None), |(name, url)| (name, Some(url)));
    // It would be shown in errors, and may be a URL with its password.
    if name.contains([':', '/']) {
        bail!("{flag} must start with a name, as in billing=postgres://…");
    }
    let connect = async {
        let db = url.map_or_else(|| servers.unconnected(false), |url| Db::open(url, false))?;
        db.ping().await.map_err(unreachable).map(|()| db)
    };
    let db = connect
        .await
        .with_context(|| format!("cannot ask {} {name}", flag.trim_start_matches('-')))?;
    let (schema, name) = name
        .rsplit_once('.')
        .map_or((None, name), |(schema, name)| (Some(schema), name));
    Ok((schema, name, db))
}

async fn ask<'a>(
    inbox: &InboxAdmin,
    consumer: &'a str,
    timelines: &mut [Timeline<'a>],
) -> anyhow::Result<()> {
    for timeline in timelines
        .iter_mut()
        .filter(|timeline| timeline.event.due_at.is_none())
    {
        // One twin may have been sent, and another discarded.
        let sent = timeline
            .versions()
            .find(|row| row.state != EventState::Discarded);
        let trace = inbox
            .trace(timeline.service, sent.unwrap_or(&timeline.event))
            .await?;
        timeline.consumers.push(AtConsumer { consumer, trace });
    }
    Ok(())
}

impl Timeline<'_> {
    fn versions(&self) -> impl Iterator<Item = &StoredEvent> {
        std::iter::once(&self.event).chain(&self.twins)
    }

    fn rows(&self, names_service: bool) -> Vec<[String; 5]> {
        let event = &self.event;
        let sent = |event: &StoredEvent| match event.state {
            EventState::Published if event.topic.is_empty() => "marked as sent".to_owned(),
            EventState::Published => format!("sent to {}", event.topic),
            EventState::Blocked => "blocked; see `outbox status`".to_owned(),
            state if event.due_at.is_some() => format!(
                "{} under {}",
                print::name(state),
                or_dash(event.schedule_key.as_ref())
            ),
            state => print::name(state),
        };
        let written = (
            written_at(event),
            if names_service {
                self.service
            } else {
                "outbox"
            },
            match event.header("causationId") {
                Some(cause) => format!("written as {}, caused by {cause}", shown_id(event)),
                None => format!("written as {}", shown_id(event)),
            },
        );
        let own = std::iter::once(written).chain(
            self.versions()
                .map(|row| (row.published_at.or(row.due_at), "relay", sent(row))),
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

//! `outbox trace`: what became of an event, from its row to each consumer.

use std::collections::BTreeSet;
use std::process::ExitCode;

use chrono::{DateTime, Utc};
use futures_util::{StreamExt as _, stream};
use outbox_runtime::Outbox;
use outbox_runtime::admin::{Admin, EventState, StoredEvent};
use outbox_runtime::inbox::Trace;
use serde::Serialize;

use crate::connect::{Servers, with_pool};
use crate::filter::Picks;
use crate::fleet::{AT_ONCE, Consumer, Fleet, split_flag};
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
    pub target: Target,
}

#[derive(Serialize)]
struct Timeline<'a> {
    service: &'a str,
    #[serde(skip)]
    admin: &'a Admin,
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
    pub async fn run(self, fleet: Fleet, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (outboxes, mut failures) = self.outboxes(&fleet, servers).await?;
        let (mut events, names_service) = (Vec::new(), fleet.tables.len() + self.outbox.len() > 1);
        // Another program's table has no correlation ids.
        let searched = outboxes.iter().filter(|(_, admin)| {
            !(names_service && self.correlation.is_some() && admin.is_existing_table())
        });
        let searches =
            stream::iter(searched).map(async |outbox| (outbox, self.events(&outbox.1).await));
        for ((name, admin), found) in searches.buffered(AT_ONCE).collect::<Vec<_>>().await {
            match found {
                Ok(found) => events.extend(found.into_iter().map(|event| (&**name, admin, event))),
                Err(error) => failures.push(error.context(format!("cannot look in outbox {name}"))),
            }
        }
        if names_service {
            events.sort_by_key(|(.., event)| event.due_at.unwrap_or(event.created_at));
        }
        if events.is_empty() {
            print::fail_with_all(failures)?;
            let mut types = BTreeSet::new();
            if let Some((kind, id)) = self.picks.filter().aggregate {
                for (_, admin) in &outboxes {
                    types.extend(
                        admin
                            .aggregate_types(&id)
                            .await?
                            .into_iter()
                            .filter(|other| *other != kind),
                    );
                }
            }
            print::note(&match types.is_empty() {
                true => "the outbox has no such event; it was never committed, or its row has been deleted since it was sent".to_owned(),
                false => format!("the outbox has no event of that aggregate, but its id has events under the types {:?}; give one of those", Vec::from_iter(types)),
            });
            return Ok(exit_code(true));
        }
        let (mut timelines, may_be_more) = (
            Vec::<Timeline>::new(),
            self.id.is_none() && events.len() >= self.limit as usize,
        );
        for (service, admin, event) in events {
            match timelines
                .iter_mut()
                .rfind(|timeline| event.is_twin_of(&timeline.event))
            {
                Some(timeline) => timeline.twins.push(event),
                None => timelines.push(Timeline {
                    service,
                    admin,
                    event,
                    twins: Vec::new(),
                    consumers: Vec::new(),
                }),
            }
        }
        let named = self
            .consumer
            .iter()
            .map(|text| Consumer::of_flag(text, servers))
            .collect::<anyhow::Result<Vec<_>>>()?;
        // A file may list dozens, of which few read any one topic.
        let consumers = named
            .iter()
            .map(|consumer| (consumer, true))
            .chain(fleet.consumers.iter().map(|consumer| (consumer, false)));
        let asking = stream::iter(consumers).map(async |(consumer, is_named)| {
            (consumer, is_named, ask(consumer, &timelines).await)
        });
        for (consumer, is_named, traces) in asking.buffered(AT_ONCE).collect::<Vec<_>>().await {
            match traces {
                Ok(traces) => {
                    for (index, trace) in traces
                        .into_iter()
                        .filter(|(_, trace)| is_named || !matches!(trace, Trace::NotSubscribed))
                    {
                        timelines[index].consumers.push(AtConsumer {
                            consumer: &consumer.name,
                            trace,
                        });
                    }
                }
                Err(error) => {
                    failures.push(error.context(format!("cannot ask consumer {}", consumer.name)))
                }
            }
        }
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
        print::fail_with_all(failures).map(|()| ExitCode::SUCCESS)
    }

    /// Each with its name, and why any other is out of reach.
    async fn outboxes(
        &self,
        fleet: &Fleet,
        servers: &Servers,
    ) -> anyhow::Result<(Vec<(String, Admin)>, Vec<anyhow::Error>)> {
        let listed = stream::iter(&fleet.tables)
            .map(async |table| (table.target.label(), table.admin().await));
        let mut all: Vec<_> = listed.buffered(AT_ONCE).collect().await;
        for text in &self.outbox {
            let (schema, name, servers) = split_flag("--outbox", text, servers)?;
            let open = async {
                let db = servers.database().await?;
                Ok(with_pool!(db, |pool| schema
                    .into_iter()
                    .try_fold(Outbox::new(name, pool.clone())?, Outbox::schema)?
                    .admin()))
            };
            all.push((name.to_owned(), open.await));
        }
        let (mut outboxes, mut failures) = (Vec::new(), Vec::new());
        for (name, admin) in all {
            match admin {
                Ok(admin) => outboxes.push((name, admin)),
                Err(error) => failures.push(error.context(format!("cannot ask outbox {name}"))),
            }
        }
        Ok((outboxes, failures))
    }

    async fn events(&self, admin: &Admin) -> anyhow::Result<Vec<StoredEvent>> {
        let mut filter = self.picks.filter().limit(self.limit);
        filter.correlation_id.clone_from(&self.correlation);
        Ok(match &self.id {
            Some(id) => Vec::from_iter(admin.find(id).await?),
            None => admin.list(&filter).await?,
        })
    }
}

/// By the index of each timeline.
async fn ask(
    consumer: &Consumer,
    timelines: &[Timeline<'_>],
) -> anyhow::Result<Vec<(usize, Trace)>> {
    let (inbox, mut traces) = (consumer.admin().await?, Vec::new());
    for (index, timeline) in timelines
        .iter()
        .enumerate()
        .filter(|(_, timeline)| timeline.event.due_at.is_none())
    {
        // One twin may have been sent, and another discarded.
        let sent = timeline
            .versions()
            .find(|row| row.state != EventState::Discarded);
        traces.push((
            index,
            inbox
                .trace(timeline.admin.service(), sent.unwrap_or(&timeline.event))
                .await?,
        ));
    }
    Ok(traces)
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

//! Retries, discards, cancels or replays an outbox's events.

use axum::response::Redirect;
use chrono::{SecondsFormat, Utc};
use maud::{Markup, html};
use outbox_runtime::admin::{Admin, EventState, Filter, Recent};
use outbox_runtime::{Error, Kafka};

use super::outbox_event::find;
use super::reach::Reach;
use crate::actions::{Action, Report};
use crate::fleet::{Outbox, pick};
use crate::problem::Problem;
use crate::query::Query;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{confirm, event_table};
use crate::visit::Visit;

const PREVIEWED: u32 = 10;

enum Change {
    /// One blocked event, or all.
    Retry(Option<String>),
    Discard {
        id: String,
        has_placeholder: bool,
    },
    Cancel(String),
    Replay(Box<Filter>),
}

impl Change {
    fn of(query: &Query) -> Result<Self, Problem> {
        let id = || query.required("id").map(String::from);
        Ok(match query.required("action")? {
            "retry" => Self::Retry(id().ok()),
            "discard" => Self::Discard {
                id: id()?,
                has_placeholder: query.get("placeholder") != Some("none"),
            },
            "cancel" => Self::Cancel(id()?),
            "replay" => Self::Replay(replay_filter(query)?.into()),
            _ => {
                return Err(Problem::bad_input(
                    "`action` must be retry, discard, cancel or replay.",
                ));
            }
        })
    }

    /// Gives the number of events that it has changed. A replay refuses more than were `previewed`.
    async fn run(
        self,
        admin: &Admin,
        kafka: Option<&Kafka>,
        previewed: u64,
        report: Report,
    ) -> Result<u64, Error> {
        let one = |was_found: bool, otherwise: &str| {
            was_found
                .then_some(1)
                .ok_or_else(|| Error::Refused(otherwise.to_owned()))
        };
        let unpublished = "the outbox has no such unpublished event";
        match self {
            Self::Retry(id) => match admin.retry(id.as_deref()).await? {
                0 => one(
                    false,
                    "nothing is blocked by that; an event behind a blocked one goes on with it",
                ),
                events => Ok(events),
            },
            Self::Discard {
                id,
                has_placeholder: true,
            } => one(admin.discard(&id).await?, unpublished),
            Self::Discard { id, .. } => {
                one(admin.discard_without_placeholder(&id).await?, unpublished)
            }
            Self::Cancel(id) => one(
                admin.cancel_event(&id).await?,
                "the event has been published, cancelled or replaced meanwhile",
            ),
            Self::Replay(filter) => {
                let mut replay = admin.replay(&filter).await?;
                if replay.count() > previewed {
                    return Err(Error::Refused(format!(
                        "{} events match by now, and the preview had {previewed}, so nothing was changed; look again",
                        replay.count()
                    )));
                }
                if let Some(kafka) = kafka {
                    replay.pass_over_deleted_topics(kafka).await?;
                }
                replay.run(report).await
            }
        }
    }
}

fn replay_filter(query: &Query) -> Result<Filter, Problem> {
    let mut filter = Filter::default()
        .state(EventState::Published)
        .limit(PREVIEWED);
    filter.aggregate = match (query.get("type"), query.get("aggregate")) {
        (None, None) => None,
        (Some(kind), Some(id)) => Some((kind.trim().to_owned(), id.trim().to_owned())),
        _ => {
            return Err(Problem::bad_input(
                "An aggregate has a type and an id; give both, or neither.",
            ));
        }
    };
    (filter.since, filter.until) = (query.time("since")?, query.time("until")?);
    if filter.aggregate.is_none() && filter.since.or(filter.until).is_none() {
        return Err(Problem::bad_input(
            "No events are picked; give an aggregate or a time.",
        ));
    }
    filter.recent = query.number("after")?.map(|after| Recent { after });
    filter.omits_payloads = true;
    Ok(filter)
}

struct Preview {
    title: String,
    content: Markup,
    /// What the button posts.
    confirmed: Query,
}

pub async fn preview(visit: Visit) -> Page {
    let (query, change) = (&visit.query, Change::of(&visit.query)?);
    let outbox = pick(
        &visit.fleet.outboxes,
        "outbox",
        Some(query.required("outbox")?),
    )?;
    let destroys = matches!(change, Change::Discard { .. } | Change::Cancel(_));
    let of_one = async |id: &str, verb: &str, effect: Markup| {
        let shown = match find(&outbox.admin, id).await {
            Ok(event) => event_table(&visit, &outbox.name, &[event]),
            // Text that cannot be read is one reason to discard a row.
            Err(problem) if problem.status.is_server_error() => {
                html! { p.notice { "Its row cannot be shown: " (text::message(&problem.text)) } }
            }
            Err(problem) => return Err(problem),
        };
        Ok(Preview {
            title: format!("{verb} this event"),
            content: html! { p.lead { (effect) } (shown) },
            confirmed: query.clone(),
        })
    };
    let retried = html! { "The relay tries now, where it would otherwise wait up to a minute. An event that fails again stays blocked." };
    let preview = match change {
        Change::Retry(None) => {
            let blocked = outbox
                .sample()
                .await
                .and_then(|sample| Some(sample.outbox()?.blocked_count));
            let content = html! { p.lead { @if let Some(events) = blocked { "The outbox has " (text::events(events)) " that cannot be sent. " } (retried) } };
            Preview {
                title: "Retry every blocked event".to_owned(),
                content,
                confirmed: query.clone(),
            }
        }
        Change::Retry(Some(id)) => of_one(&id, "Retry", retried).await?,
        Change::Discard {
            id,
            has_placeholder,
        } => of_one(&id, "Discard", discarding(&visit, outbox, has_placeholder)).await?,
        Change::Cancel(id) => {
            of_one(
                &id,
                "Cancel",
                html! { "It is deleted, and never sent. This cannot be undone." },
            )
            .await?
        }
        Change::Replay(filter) => preview_replay(&visit, outbox, *filter).await?,
    };
    let (title, back) = (
        &preview.title,
        visit.link("/outbox", &query.only(&["outbox"])),
    );
    let content = html! {
        h1 { (title) " in " (text::name(&outbox.name)) "?" }
        (preview.content)
        @if preview.confirmed.get("events") != Some("0") { (confirm(&visit, &visit.link("/outbox/change", &preview.confirmed), title, destroys, &back)) }
    };
    layout::page(&visit, Section::Outbox, title, Refresh::Never, content)
}

fn discarding(visit: &Visit, outbox: &Outbox, has_placeholder: bool) -> Markup {
    let other = visit.link(
        "/outbox/change",
        &visit
            .query
            .clone()
            .with("placeholder", if has_placeholder { "none" } else { "" }),
    );
    html! {
        "It is never sent, and this cannot be undone. "
        @if outbox.admin.is_existing_table() {
            "Its row is marked as done or deleted, as if it had been sent."
        } @else if has_placeholder {
            "A placeholder goes to its topic in its place, so that consumers do not wait for its number. If that topic will never exist, "
            a href=(other) { "send no placeholder" } "."
        } @else {
            "No placeholder is sent, so the consumers of its topic are left with a gap. " a href=(other) { "Send a placeholder" } "."
        }
    }
}

async fn preview_replay(
    visit: &Visit,
    outbox: &Outbox,
    mut filter: Filter,
) -> Result<Preview, Problem> {
    let reach = Reach::of(&visit.query)?;
    let (recent, covered_since) = reach.in_outbox(&outbox.admin).await?.unzip();
    filter.recent = recent;
    let stamp = |time: Option<chrono::DateTime<Utc>>| {
        time.map(|time| time.to_rfc3339_opts(SecondsFormat::Micros, true))
            .unwrap_or_default()
    };
    // The button sends no event that was written after this page, where the table can tell.
    filter.until = filter
        .until
        .or((!outbox.admin.is_existing_table()).then(Utc::now));
    let (replay, first) =
        tokio::try_join!(outbox.admin.replay(&filter), outbox.admin.list(&filter))?;
    let confirmed = visit
        .query
        .clone()
        .with("since", stamp(filter.since))
        .with("until", stamp(filter.until))
        .with("events", replay.count());
    let content = html! {
        p.lead { "The relay sends them again, in order. An inbox that has handled them takes them for repeats, but a consumer of another kind may not." }
        @if let Some(time) = covered_since.filter(|time| Some(*time) >= filter.since) {
            p.notice.waiting {
                "This covers only what was written since " (text::exact(time)) ". "
                a href=(visit.link("/outbox/change", &reach.widen(&visit.query))) { "Look further back" }
            }
        }
        @if first.is_empty() { p.notice { "No published event matches." } } @else { (event_table(visit, &outbox.name, &first)) }
        @if let Some(more @ 1..) = replay.count().checked_sub(first.len() as u64) { p.muted { "and " (text::count(more)) " more" } }
    };
    let confirmed = confirmed.with(
        "after",
        recent
            .map(|recent| recent.after.to_string())
            .unwrap_or_default(),
    );
    Ok(Preview {
        title: format!("Replay {}", text::events(replay.count())),
        content,
        confirmed,
    })
}

pub async fn run(visit: Visit) -> Result<Redirect, Problem> {
    let (query, change) = (&visit.query, Change::of(&visit.query)?);
    let outbox = pick(
        &visit.fleet.outboxes,
        "outbox",
        Some(query.required("outbox")?),
    )?
    .clone();
    let (verb, done, tab, previewed) = match change {
        Change::Retry(_) => ("retry", "will be tried now by the relay", "blocked", 0),
        Change::Discard { .. } => ("discard", "discarded", "blocked", 0),
        Change::Cancel(_) => ("cancel", "cancelled", "scheduled", 0),
        Change::Replay(_) => (
            "replay",
            "will be sent again by the relay",
            "pending",
            query.required_number("events")?,
        ),
    };
    let action = Action {
        verb,
        done,
        part: outbox.name.clone(),
        event: query.get("id").map(String::from),
        operator: visit.operator.clone(),
    };
    let kafka = visit.fleet.kafka.clone();
    let work = move |report| async move {
        let changed = change
            .run(&outbox.admin, kafka.as_ref(), previewed, report)
            .await;
        outbox.outdate();
        changed
    };
    let action = visit.fleet.actions.run(action, work).await;
    Ok(Redirect::to(
        &visit.link(
            "/outbox",
            &query
                .only(&["outbox"])
                .with("show", tab)
                .with("action-id", action),
        ),
    ))
}

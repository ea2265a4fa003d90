//! Retries or skips one held event, or all that match.

use axum::response::Redirect;
use maud::html;
use outbox_runtime::Error;
use outbox_runtime::inbox::Tally;

use super::{held_event, held_filter};
use crate::actions::Action;
use crate::fleet::pick;
use crate::problem::Problem;
use crate::query::Query;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{confirm, held_table};
use crate::visit::Visit;

const PREVIEWED: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Retry,
    Skip,
    SkipGap,
}

impl Change {
    fn of(query: &Query) -> Result<Self, Problem> {
        match (query.required("action")?, query.get("id")) {
            ("retry", _) => Ok(Self::Retry),
            ("skip", _) => Ok(Self::Skip),
            ("skip-gap", Some(_)) => Ok(Self::SkipGap),
            _ => Err(Problem::bad_input(
                "`action` must be retry or skip, or skip-gap with an `id`.",
            )),
        }
    }

    fn among(self, tally: Tally) -> u64 {
        if self == Self::Retry {
            tally.retriable
        } else {
            tally.skippable
        }
    }
}

pub async fn preview(visit: Visit) -> Page {
    let (query, change) = (&visit.query, Change::of(&visit.query)?);
    let consumer = pick(
        &visit.fleet.consumers,
        "consumer",
        Some(query.required("consumer")?),
    )?;
    let (events, matching, first, confirmed) = match query.number("id")? {
        Some(id) => (
            1,
            1,
            vec![held_event::find(&consumer.admin, id).await?],
            query.clone(),
        ),
        None => {
            let filter = held_filter::read(query)?.limit(PREVIEWED);
            let (tally, first) =
                tokio::try_join!(consumer.admin.tally(&filter), consumer.admin.list(&filter))?;
            // The button does nothing to an event that this page has not counted.
            let confirmed = query
                .clone()
                .with("through", tally.last_id)
                .with("events", change.among(tally));
            (change.among(tally), tally.events, first, confirmed)
        }
    };
    if events == 0 {
        return Err(Problem::conflict(
            "No event that matches is open to that. A parked one waits for an earlier event, so fix that one.",
        ));
    }
    let (verb, effect) = match change {
        Change::Retry => (
            "Retry",
            "A running inbox tries each now, with a fresh set of attempts. One that its aggregate has passed is applied out of order.",
        ),
        Change::Skip => (
            "Skip",
            "A skipped event is never handled, and its aggregate goes on without it. This is recorded, and cannot be undone.",
        ),
        Change::SkipGap => (
            "Skip the gap before",
            "The event is handled without the missing ones that it waits for. This is recorded, and cannot be undone.",
        ),
    };
    let title = format!("{verb} {}", text::events(events));
    let content = html! {
        h1 { (title) " in " (text::name(&consumer.name)) "?" }
        p.lead { (effect) }
        @if matching > events { p.notice { (text::events(matching)) " match. Those that wait for an earlier event, or are skipped, are left as they are." } }
        (held_table(&visit, &consumer.name, &first))
        @if matching > first.len() as u64 { p.muted { "and " (text::count(matching - first.len() as u64)) " more" } }
        (confirm(&visit, &visit.link("/held/change", &confirmed), &title, change != Change::Retry, &visit.link("/held", &list(query))))
    };
    layout::page(&visit, Section::Held, &title, Refresh::Never, content)
}

pub async fn run(visit: Visit) -> Result<Redirect, Problem> {
    let (query, change) = (&visit.query, Change::of(&visit.query)?);
    let consumer = pick(
        &visit.fleet.consumers,
        "consumer",
        Some(query.required("consumer")?),
    )?
    .clone();
    let (id, mut filter) = (query.number::<i64>("id")?, held_filter::read(query)?);
    let mut previewed = 1;
    if id.is_none() {
        (filter, previewed) = (
            filter.through(query.required_number("through")?),
            query.required_number("events")?,
        );
    }
    let (verb, done) = match change {
        Change::Retry => ("retry", "will be tried now by a running inbox"),
        Change::Skip => ("skip", "skipped"),
        Change::SkipGap => ("skip-gap", "will go ahead of the gap"),
    };
    let action = Action {
        verb,
        done,
        part: consumer.name.clone(),
        event: id.map(|id| id.to_string()),
        operator: visit.operator.clone(),
    };
    let work = move |report| async move {
        let admin = &consumer.admin;
        let changed = match (change, id) {
            (Change::Retry, Some(id)) => admin.retry(id).await.map(|()| 1),
            (Change::Skip, Some(id)) => admin.skip(id).await.map(|()| 1),
            (Change::SkipGap, Some(id)) => admin.skip_gap(id).await.map(|()| 1),
            (_, None) => {
                let repair = if change == Change::Retry {
                    admin.retry_all(&filter).await?
                } else {
                    admin.skip_all(&filter).await?
                };
                if repair.count() > previewed {
                    return Err(Error::Refused(format!(
                        "{} events match by now, and the preview had {previewed}, so nothing was changed; look again",
                        repair.count()
                    )));
                }
                repair.run(report).await
            }
        };
        consumer.outdate();
        changed
    };
    let action = visit.fleet.actions.run(action, work).await;
    Ok(Redirect::to(
        &visit.link("/held", &list(query).with("action-id", action)),
    ))
}

/// The list from which the change was asked for.
fn list(query: &Query) -> Query {
    query
        .only(&held_filter::PARAMETERS)
        .with("consumer", query.get("consumer").unwrap_or_default())
}

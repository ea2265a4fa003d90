//! One held event in full.

use maud::{Markup, html};
use outbox_runtime::inbox::{Held, InboxAdmin, Record, State, WaitsFor};

use crate::fleet::pick;
use crate::problem::Problem;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{change_link, facts, held_badge, payload, trace_link};
use crate::visit::Visit;

const HEADERS_SHOWN: usize = 50;

pub async fn find(admin: &InboxAdmin, id: i64) -> Result<Held, Problem> {
    let gone = || {
        Problem::not_found(format!(
            "No event is held under id {id}. It may have been handled since."
        ))
    };
    admin.find(id).await?.ok_or_else(gone)
}

pub async fn page(visit: Visit) -> Page {
    let query = &visit.query;
    let consumer = pick(
        &visit.fleet.consumers,
        "consumer",
        Some(query.required("consumer")?),
    )?;
    let held = find(&consumer.admin, query.required_number("id")?).await?;
    let record = match query.get("payload") {
        Some(_) => consumer.admin.record(held.id).await?,
        None => None,
    };
    let change = |action, label| {
        change_link(
            &visit,
            "/held/change",
            query.only(&["consumer", "id"]),
            action,
            label,
        )
    };
    let title = held.event_type.as_deref().unwrap_or("An unreadable record");
    let content = html! {
        p.back { a href=(visit.to("/held", &[("consumer", &consumer.name)])) { "← Held by " (text::name(&consumer.name)) } }
        div.heading {
            h1 { (text::name(title)) " " (held_badge(held.state)) }
            div.actions {
                @if matches!(held.state, State::Dead | State::Late | State::Retrying | State::Early) { (change("retry", "Retry…")) }
                @if matches!(held.waits_for, Some(WaitsFor::Predecessor | WaitsFor::Twin)) { (change("skip-gap", "Skip the gap…")) }
                @if held.state != State::Skipped { (change("skip", "Skip…")) }
            }
        }
        p.lead { (meaning(held.state)) }
        @if let Some(reason) = &held.reason { pre { (text::whole(reason)) } }
        (facts([
            ("Event id", Some(trace_link(&visit, &held.event_id))),
            ("Aggregate", held.aggregate_id.as_ref().map(|id| trace_link(&visit, id))),
            ("Sequence", held.sequence.map(|sequence| html! { (sequence) })),
            ("Stream", Some(text::whole(&held.stream))),
            ("Topic", Some(text::whole(&held.topic))),
            ("Arrived", Some(text::exact(held.received_at))),
            ("Failed attempts", Some(html! { (held.attempts) })),
            ("Last failed", held.failed_at.map(text::exact)),
            ("Next attempt", held.retry_at.map(text::relative)),
            ("Dead letter", held.dead_letter_pending.then(|| html! { "has yet to reach Kafka" })),
            ("Id in the inbox", Some(html! { (held.id) })),
        ]))
        (payload(&visit, "/held/event", &consumer.name, record.as_ref().map(|record| (headers(record), record.value().unwrap_or_default()))))
    };
    layout::page(&visit, Section::Held, title, Refresh::Never, content)
}

fn meaning(state: State) -> &'static str {
    match state {
        State::Parked => {
            "It waits for an earlier event of its aggregate, and goes on by itself after that one."
        }
        State::Stalled => {
            "It has waited too long for an earlier event. Get that one sent, or skip the gap."
        }
        State::Retrying => "Its handler has failed, and will be tried again.",
        State::Early => "Its handler found it too early, and will be tried again.",
        State::Dead => {
            "It cannot be read, or its handler has failed for good. Fix the cause and retry it, or skip it."
        }
        State::Late => {
            "It does not follow the events that were handled. A retry applies it all the same."
        }
        _ => "An operator has skipped it. It leaves the table once it is next in order.",
    }
}

fn headers(record: &Record) -> Markup {
    let shown = |bytes: &[u8]| text::whole(&String::from_utf8_lossy(bytes));
    let headers = html! {
        @for (name, value) in record.headers().take(HEADERS_SHOWN) { div { (text::name(name)) ": " (shown(value.unwrap_or_default())) } }
        @if let Some(more @ 1..) = record.headers().count().checked_sub(HEADERS_SHOWN) { "and " (more) " more" }
    };
    facts([
        (
            "Place",
            Some(html! { "partition " (record.partition()) ", offset " (record.offset()) }),
        ),
        ("Key", record.key().map(shown)),
        ("Headers", record.headers().next().map(|_| headers)),
    ])
}

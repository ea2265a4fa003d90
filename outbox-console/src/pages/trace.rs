//! Where is order 123?

use maud::{Markup, html};
use outbox_runtime::admin::{EventState, StoredEvent};
use outbox_runtime::inbox::Trace;

use super::reach::Reach;
use super::timeline::{Entry, MOST_EVENTS, Timeline};
use crate::sample::Health;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{
    aggregate_link, badge, empty, event_badge, held_badge, held_link, held_table, id_of, reason,
};
use crate::visit::Visit;

pub async fn page(visit: Visit) -> Page {
    let (sought, reach) = (
        visit.query.get("q").unwrap_or_default().trim(),
        Reach::of(&visit.query)?,
    );
    let results = match sought {
        "" => empty(
            "Follow an event across services",
            html! {
                "Enter an event's id, an aggregate such as " code { "order 123" } " or just " code { "123" }
                ", or a correlation id. You will see when each event was written and sent, and what every consumer has done with it."
            },
        ),
        _ => results(
            &visit,
            sought,
            reach,
            &Timeline::of(&visit.fleet, sought, reach).await,
        ),
    };
    let content = html! {
        h1 { "Trace" }
        form.search role="search" action=(visit.to("/trace", &[])) {
            label.wide { "Event id, aggregate or correlation id" input type="search" name="q" value=(sought) autofocus[sought.is_empty()] required; }
            (reach.select())
            button.primary { "Trace" }
        }
        (results)
    };
    layout::page(
        &visit,
        Section::Trace,
        format!("Trace {sought}").trim_end(),
        Refresh::Never,
        content,
    )
}

fn results(visit: &Visit, sought: &str, reach: Reach, timeline: &Timeline<'_>) -> Markup {
    html! {
        @for (name, problem) in &timeline.failures {
            p.notice.needs-person role="alert" { b { (text::name(name)) } " is left out: " (text::message(&problem.text)) }
        }
        @if !timeline.searched_since.is_empty() {
            p.notice {
                "Apart from an event's own id, this covers only what was written since "
                @for (index, (name, since)) in timeline.searched_since.iter().enumerate() {
                    @if index > 0 { ", " }
                    (text::exact(*since)) " in " b { (text::name(name)) }
                }
                ". " a href=(visit.link("/trace", &reach.widen(&visit.query))) { "Search further back" }
            }
        }
        @if timeline.is_cut { p.notice { "More events match. These are the latest " (MOST_EVENTS) "." } }
        @if timeline.entries.is_empty() && timeline.strays.is_empty() {
            (empty("No event was found", html! {
                "Nothing matches “" (text::name(sought)) "” exactly. The event may never have been committed, or its outbox may have deleted it since it was sent."
            }))
        }
        ol.timeline { @for each in &timeline.entries { (entry(visit, sought, each)) } }
        @for (consumer, held) in &timeline.strays {
            h2 { "Also held by " (text::name(consumer)) }
            (held_table(visit, consumer, held))
        }
    }
}

fn entry(visit: &Visit, sought: &str, entry: &Entry<'_>) -> Markup {
    let (event, outbox) = (entry.event(), &entry.outbox.name);
    let flow = event
        .header("correlationId")
        .unwrap_or_else(|| event.id.to_string());
    html! {
        li {
            h2 {
                a href=(visit.to("/outbox/event", &[("outbox", outbox), ("id", &id_of(event))])) { (text::name(&event.event_type)) }
                span.about {
                    (aggregate_link(visit, &event.aggregate_type, &event.aggregate_id))
                    @if let Some(sequence) = event.sequence { " #" (sequence) }
                    @if let Some(cause) = event.header("causationId") { " · " a href=(visit.to("/trace", &[("q", &cause)])) { "its cause" } }
                    @if flow != sought && event.row_id.is_none() { " · " a href=(visit.to("/trace", &[("q", &flow)])) { "its flow" } }
                }
            }
            dl.steps {
                dt { (text::name(outbox)) }
                dd { (badge(Health::Healthy, "written")) @if event.created_at.timestamp() > 0 { span { (text::exact(event.created_at)) } } }
                @for version in &entry.versions {
                    dt { "relay" }
                    dd { (event_badge(version.state)) span { (sending(entry, version)) } }
                }
                @for (consumer, outcome) in &entry.outcomes {
                    dt { (text::name(consumer)) }
                    dd { (handling(visit, consumer, outcome)) }
                }
            }
        }
    }
}

fn sending(entry: &Entry<'_>, event: &StoredEvent) -> Markup {
    let sample = entry
        .outbox
        .sample
        .last()
        .filter(|_| event.state == EventState::Blocked);
    let mut blocks = sample
        .iter()
        .filter_map(|sample| sample.outbox())
        .flat_map(|status| &status.blocked);
    let block = blocks.find(|block| {
        (&block.aggregate_type, &block.aggregate_id) == (&event.aggregate_type, &event.aggregate_id)
    });
    html! {
        "to " (text::name(&event.topic))
        @if let Some(time) = event.due_at { ", due " (text::relative(time)) }
        @if let Some(delay) = event.published_at.map(|time| (time - event.created_at).num_milliseconds()).filter(|_| event.created_at.timestamp() > 0) {
            span.muted { " after " @if delay < 2000 { (delay.max(0)) " ms" } @else { (text::period(std::time::Duration::from_millis(delay.unsigned_abs()))) } }
        }
        @if let Some(block) = block {
            @if block.event_id.eq_ignore_ascii_case(&id_of(event)) { ": " (text::message(&block.error)) } @else { ", behind " (text::name(&block.event_type)) }
        }
    }
}

fn handling(visit: &Visit, consumer: &str, outcome: &Trace) -> Markup {
    html! {
        @match outcome {
            Trace::Handled => (badge(Health::Healthy, "handled")),
            Trace::Held(held) => { (held_badge(held.state)) a href=(held_link(visit, consumer, held)) { (reason(held.reason.as_deref())) } },
            Trace::Skipped(skip) => { (badge(Health::Unknown, "skipped")) span { "by an operator, " (text::relative(skip.skipped_at)) } },
            Trace::Unhandled => { (badge(Health::Unknown, "passed over")) span { "it was discarded, or no handler takes its type" } },
            Trace::Missed => { (badge(Health::NeedsPerson, "missed")) span { "it never arrived, and its aggregate has gone on without it" } },
            _ => (badge(Health::Waiting, "not yet seen")),
        }
    }
}

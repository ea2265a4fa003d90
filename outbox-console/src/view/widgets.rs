//! The pieces that several pages have.

use std::sync::Arc;

use maud::{Markup, html};
use outbox_runtime::admin::{EventState, StoredEvent};
use outbox_runtime::inbox::{Held, State};

use super::text::{self, PAYLOAD_BYTES};
use crate::fleet::Part;
use crate::query::Query;
use crate::sample::Health;
use crate::visit::Visit;

/// Its class, and its name. Colour is never the only sign.
pub fn look(health: Health) -> (&'static str, &'static str) {
    match health {
        Health::Healthy => ("healthy", "healthy"),
        Health::Unknown => ("unknown", "asking…"),
        Health::Waiting => ("waiting", "events wait"),
        Health::NeedsPerson => ("needs-person", "needs a person"),
        Health::Unavailable => ("unavailable", "unavailable"),
    }
}

pub fn badge(health: Health, label: &str) -> Markup {
    html! { span.badge.(look(health).0) { (label) } }
}

pub fn held_badge(state: State) -> Markup {
    badge(Health::of_state(state), state.as_str())
}

pub fn event_badge(state: EventState) -> Markup {
    match state {
        EventState::Published => badge(Health::Healthy, "sent"),
        EventState::Blocked => badge(Health::NeedsPerson, "blocked"),
        EventState::Discarded => badge(Health::Unknown, "discarded"),
        EventState::Erased => badge(Health::Unknown, "erased"),
        EventState::Scheduled => badge(Health::Unknown, "scheduled"),
        EventState::Overdue => badge(Health::Waiting, "overdue"),
        _ => badge(Health::Waiting, "pending"),
    }
}

pub fn empty(title: &str, help: Markup) -> Markup {
    html! { div.empty { h2 { (title) } p { (help) } } }
}

/// Links to the same page for each outbox, or each consumer. `kind` is the parameter that names it.
pub fn picker<A, Extra: Send + Sync + 'static>(
    visit: &Visit,
    page: &str,
    kind: &str,
    parts: &[Arc<Part<A, Extra>>],
    chosen: &str,
) -> Markup {
    html! {
        nav.pills aria-label=(kind) {
            @for part in parts {
                @let (class, label) = look(part.health());
                a href=(visit.to(page, &[(kind, &part.name)])) aria-current=[(part.name == chosen).then_some("page")] {
                    span.dot.(class) role="img" aria-label=(label) title=(label) {}
                    (text::name(&part.name))
                }
            }
        }
    }
}

/// On a phone, each row becomes a block whose cells have their column's name.
pub fn table<const N: usize>(
    columns: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        div.table { table {
            thead { tr { @for column in columns { th scope="col" { (column) } } } }
            tbody {
                @for row in rows {
                    tr { @for (column, cell) in columns.iter().zip(row) { td data-label=(column) { (cell) } } }
                }
            }
        } }
    }
}

/// Leaves out those that have no value.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<Markup>)>) -> Markup {
    html! {
        dl.facts {
            @for (name, value) in facts {
                @if let Some(value) = value { dt { (name) } dd { (value) } }
            }
        }
    }
}

pub fn field(query: &Query, name: &str, label: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) value=[query.get(name)] placeholder=(example); } }
}

/// A link to the preview of a change, unless the console is read-only.
pub fn change_link(visit: &Visit, page: &str, query: Query, action: &str, label: &str) -> Markup {
    html! {
        @if visit.fleet.allows_changes { a.button href=(visit.link(page, &query.with("action", action))) { (label) } }
    }
}

/// The end of a preview. It posts to `change`.
pub fn confirm(visit: &Visit, change: &str, label: &str, destroys: bool, back: &str) -> Markup {
    html! {
        form.actions method="post" action=(change) {
            @if visit.fleet.allows_changes {
                button.primary.danger[destroys] { (label) }
            } @else {
                p.notice { "This console is read-only. Start it with " code { "--allow-changes" } " to do this here." }
            }
            a.button href=(back) { "Go back" }
        }
    }
}

pub fn trace_link(visit: &Visit, text: &str) -> Markup {
    html! { a href=(visit.to("/trace", &[("q", text)])) { (text::name(text)) } }
}

pub fn aggregate_link(visit: &Visit, kind: &str, id: &str) -> Markup {
    trace_link(visit, format!("{kind} {id}").trim_start())
}

/// The id by which the outbox's calls take the event.
pub fn id_of(event: &StoredEvent) -> String {
    event.row_id.clone().unwrap_or_else(|| event.id.to_string())
}

pub fn reason(reason: Option<&str>) -> Markup {
    html! {
        @match reason {
            Some(reason) => span.reason { bdi { (text::cut(reason, 300)) } },
            None => span.muted { "waits behind an earlier event of its aggregate" },
        }
    }
}

pub fn held_link(visit: &Visit, consumer: &str, held: &Held) -> String {
    visit.to(
        "/held/event",
        &[("consumer", consumer), ("id", &held.id.to_string())],
    )
}

pub fn held_table(visit: &Visit, consumer: &str, held: &[Held]) -> Markup {
    let row = |held: &Held| {
        [
            html! { a href=(held_link(visit, consumer, held)) { (text::name(held.event_type.as_deref().unwrap_or("unreadable"))) } },
            held_badge(held.state),
            html! {
                @if let Some(id) = &held.aggregate_id { (trace_link(visit, id)) } @else { (text::name(&held.stream)) }
                @if let Some(sequence) = held.sequence { span.muted { " #" (sequence) } }
            },
            text::relative(held.received_at),
            reason(held.reason.as_deref()),
        ]
    };
    table(
        ["Event", "State", "Aggregate", "Arrived", "Reason"],
        held.iter().map(row),
    )
}

pub fn event_table(visit: &Visit, outbox: &str, events: &[StoredEvent]) -> Markup {
    let row = |event: &StoredEvent| {
        [
            html! { a href=(visit.to("/outbox/event", &[("outbox", outbox), ("id", &id_of(event))])) { (text::name(&event.event_type)) } },
            event_badge(event.state),
            html! {
                (aggregate_link(visit, &event.aggregate_type, &event.aggregate_id))
                @if let Some(sequence) = event.sequence { span.muted { " #" (sequence) } }
            },
            text::name(&event.topic),
            match event.due_at {
                Some(time) => html! { "due " (text::relative(time)) },
                None => {
                    html! { @if event.created_at.timestamp() > 0 { "written " (text::relative(event.created_at)) } }
                }
            },
        ]
    };
    table(
        ["Event", "State", "Aggregate", "Topic", "When"],
        events.iter().map(row),
    )
}

/// What an event carries, which is shown only on request. Each request is logged.
pub fn payload(visit: &Visit, page: &str, part: &str, carried: Option<(Markup, &[u8])>) -> Markup {
    let Some((headers, bytes)) = carried else {
        return html! {
            h2 { "Payload" }
            p.muted { "The payload and the headers may hold personal data, so they are shown only on request." }
            a.button href=(visit.link(page, &visit.query.clone().without("action-id").with("payload", "show"))) { "Show the payload" }
        };
    };
    tracing::info!(
        part,
        event = visit.query.get("id"),
        operator = visit.operator,
        "an operator has read a payload"
    );
    // Not parsed, since that would change numbers and drop a repeated field.
    let shown = text::cut(
        &String::from_utf8_lossy(&bytes[..bytes.len().min(PAYLOAD_BYTES)]),
        usize::MAX,
    );
    html! {
        h2 { "Payload" }
        (headers)
        p.muted {
            @if bytes.len() > PAYLOAD_BYTES { "The first " (text::count(PAYLOAD_BYTES as u64)) " of " }
            (text::count(bytes.len() as u64)) " bytes"
        }
        pre tabindex="0" { (shown) }
    }
}

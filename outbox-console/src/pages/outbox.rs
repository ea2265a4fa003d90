//! What has an outbox yet to send?

use maud::{Markup, html};
use outbox_runtime::admin::{self, Blocked, EventState, Filter};

use super::reach::Reach;
use crate::fleet::{Outbox, pick};
use crate::problem::Problem;
use crate::query::Query;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{aggregate_link, change_link, empty, event_table, field, picker, table};
use crate::visit::Visit;

const LISTED: u32 = 50;

pub async fn page(visit: Visit) -> Page {
    let (fleet, query) = (&visit.fleet, &visit.query);
    if fleet.outboxes.is_empty() {
        let help = html! { "Add a " code { "[[tables]]" } " entry to the settings file, or call " code { "Console::outbox" } ", to see what an outbox has yet to send." };
        return layout::page(
            &visit,
            Section::Outbox,
            "Outbox",
            Refresh::Never,
            empty("This console has no outbox", help),
        );
    }
    if query.get("outbox").is_none() {
        fleet.sample().await;
    }
    let outbox = pick(&fleet.outboxes, "outbox", query.get("outbox"))?;
    let (name, sample) = (&outbox.name, outbox.sample().await);
    let status = sample.as_ref().and_then(|sample| sample.outbox());
    let tabs = [
        (
            "blocked",
            "Blocked",
            status.map(|status| status.blocked_count),
        ),
        (
            "pending",
            "Pending",
            status.map(|status| status.pending.saturating_sub(status.held)),
        ),
        (
            "scheduled",
            "Scheduled",
            status.map(|status| status.scheduled),
        ),
        ("replay", "Replay", None),
    ];
    let shown = query.read("show", "blocked, pending, scheduled or replay", |text| {
        tabs.iter().find(|tab| tab.0 == text)
    })?;
    let shown = shown
        .or_else(|| tabs.iter().find(|tab| tab.2 > Some(0)))
        .map_or("pending", |tab| tab.0);
    let body = match (shown, status) {
        _ if sample.as_ref().is_some_and(|sample| sample.status.is_err()) => html! {},
        ("blocked", None) => html! { p.notice role="status" { "The database is being asked." } },
        ("blocked", Some(status)) => blocked(&visit, name, status),
        ("pending", _) => list(&visit, outbox, EventState::Pending).await?,
        ("scheduled", _) => list(&visit, outbox, EventState::Scheduled).await?,
        _ => replay_form(&visit, name)?,
    };
    let content = html! {
        h1 { "Outbox" }
        p.lead { "What has been committed, and has not reached Kafka yet." }
        (picker(&visit, "/outbox", "outbox", &fleet.outboxes, name))
        @for problem in sample.iter().flat_map(|sample| sample.problems()) { p.notice.needs-person { (text::message(problem)) } }
        nav.tabs aria-label="Events" {
            @for (tab, label, events) in tabs {
                a href=(visit.to("/outbox", &[("outbox", name), ("show", tab)])) aria-current=[(tab == shown).then_some("page")] {
                    (label) @if let Some(events) = events { " " span.muted { (text::count(events)) } }
                }
            }
        }
        (body)
    };
    let refresh = if shown == "blocked" {
        Refresh::Always
    } else {
        Refresh::UntilSettled
    };
    layout::page(
        &visit,
        Section::Outbox,
        &format!("Outbox {name}"),
        refresh,
        content,
    )
}

fn blocked(visit: &Visit, outbox: &str, status: &admin::Status) -> Markup {
    let own = Query::default().with("outbox", outbox);
    let row = |block: &Blocked| {
        let event = own.clone().with("id", &block.event_id);
        [
            html! { a href=(visit.link("/outbox/event", &event)) { (text::name(&block.event_type)) } },
            aggregate_link(visit, &block.aggregate_type, &block.aggregate_id),
            text::relative(block.since),
            html! { span.reason { (text::message(&block.error)) } },
            html! { div.actions {
                (change_link(visit, "/outbox/change", event.clone(), "retry", "Retry…"))
                (change_link(visit, "/outbox/change", event, "discard", "Discard…"))
            } },
        ]
    };
    html! {
        @if status.blocked.is_empty() {
            (empty("Nothing is blocked", html! { "An event that Kafka will not take appears here, and the later ones of its aggregate wait behind it." }))
        } @else {
            div.heading {
                p.muted { "These cannot be sent. With those behind them, " (text::events(status.held)) " wait." }
                (change_link(visit, "/outbox/change", own.clone(), "retry", "Retry all…"))
            }
            (table(["Event", "Aggregate", "Since", "Cause and remedy", ""], status.blocked.iter().map(row)))
            @if let Some(more @ 1..) = status.blocked_count.checked_sub(status.blocked.len() as u64) { p.muted { "and " (text::count(more)) " more" } }
        }
    }
}

async fn list(visit: &Visit, outbox: &Outbox, state: EventState) -> Result<Markup, Problem> {
    let mut filter = Filter::default().state(state).limit(LISTED + 1);
    filter.omits_payloads = true;
    let events = outbox.admin.list(&filter).await?;
    Ok(match state {
        EventState::Pending if events.is_empty() => empty(
            "Nothing is pending",
            html! { "A running relay sends each event within moments of its commit." },
        ),
        _ if events.is_empty() => empty(
            "Nothing is scheduled",
            html! { "An event from " code { "Outbox::schedule" } " waits here until it falls due." },
        ),
        _ => html! {
            (event_table(visit, &outbox.name, &events[..events.len().min(LISTED as usize)]))
            @if events.len() > LISTED as usize {
                p.muted { "These are the first " (LISTED) " to go. " a href=(visit.to("/trace", &[])) { "Trace" } " finds those of any aggregate." }
            }
        },
    })
}

fn replay_form(visit: &Visit, outbox: &str) -> Result<Markup, Problem> {
    let query = &visit.query;
    Ok(html! {
        p.muted { "A replay sends published events again, as after Kafka has lost them. Pick them by aggregate, by time, or by both." }
        form.filters action=(visit.to("/outbox/change", &[])) {
            input type="hidden" name="outbox" value=(outbox);
            input type="hidden" name="action" value="replay";
            (field(query, "type", "Aggregate type", "order"))
            (field(query, "aggregate", "Aggregate id", "123"))
            (field(query, "since", "Written since", "2h"))
            (field(query, "until", "Written before", "2026-01-31"))
            (Reach::of(query)?.select())
            button { "Preview" }
        }
    })
}

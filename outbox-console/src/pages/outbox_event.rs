//! One event of an outbox in full.

use maud::html;
use outbox_runtime::admin::{Admin, EventState, StoredEvent};

use crate::fleet::pick;
use crate::problem::Problem;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{
    aggregate_link, change_link, event_badge, facts, id_of, payload, trace_link,
};
use crate::visit::Visit;

pub async fn find(admin: &Admin, id: &str) -> Result<StoredEvent, Problem> {
    let gone = || {
        Problem::not_found(format!(
            "The outbox has no event “{id:.60}”. It may have been cancelled, or deleted since it was sent."
        ))
    };
    admin.find(id).await?.ok_or_else(gone)
}

pub async fn page(visit: Visit) -> Page {
    let query = &visit.query;
    let outbox = pick(
        &visit.fleet.outboxes,
        "outbox",
        Some(query.required("outbox")?),
    )?;
    let event = find(&outbox.admin, query.required("id")?).await?;
    let change = |action, label| {
        change_link(
            &visit,
            "/outbox/change",
            query.only(&["outbox", "id"]),
            action,
            label,
        )
    };
    let carried = query.get("payload").map(|_| {
        let beside = [
            ("Actor", &event.actor_id),
            ("Headers", &event.headers),
            ("Envelope fields", &event.extra),
        ];
        (
            facts(beside.map(|(name, value)| (name, value.as_deref().map(text::whole)))),
            event.payload.as_bytes(),
        )
    });
    let content = html! {
        p.back { a href=(visit.to("/outbox", &[("outbox", &outbox.name)])) { "← Outbox " (text::name(&outbox.name)) } }
        div.heading {
            h1 { (text::name(&event.event_type)) " " (event_badge(event.state)) }
            div.actions {
                @match event.state {
                    EventState::Blocked => { (change("retry", "Retry…")) (change("discard", "Discard…")) },
                    EventState::Pending => (change("discard", "Discard…")),
                    EventState::Scheduled | EventState::Overdue => (change("cancel", "Cancel…")),
                    _ => {},
                }
            }
        }
        (facts([
            ("Event id", Some(trace_link(&visit, &id_of(&event)))),
            ("Aggregate", Some(aggregate_link(&visit, &event.aggregate_type, &event.aggregate_id))),
            ("Sequence", event.sequence.map(|sequence| html! { (sequence) })),
            ("Version", Some(html! { (event.event_version) })),
            ("Topic", Some(text::whole(&event.topic))),
            ("Key", Some(text::whole(&event.partition_key))),
            ("Source", event.source.as_deref().map(text::whole)),
            ("Written", (event.created_at.timestamp() > 0).then(|| text::exact(event.created_at))),
            ("Sent", event.published_at.map(text::exact)),
            ("Scheduled under", event.schedule_key.as_deref().map(text::whole)),
            ("Due", event.due_at.map(text::exact)),
            ("Trace context", event.traceparent.as_deref().map(text::whole)),
        ]))
        (payload(&visit, "/outbox/event", &outbox.name, carried))
    };
    layout::page(
        &visit,
        Section::Outbox,
        &event.event_type,
        Refresh::Never,
        content,
    )
}

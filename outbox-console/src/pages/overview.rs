//! What needs me?

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use maud::{Markup, html};

use crate::sample::{Health, INTERVAL, Sample, Status};
use crate::view::chart::chart;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{badge, empty, look};
use crate::visit::Visit;

const PROBLEMS_SHOWN: usize = 5;

struct Row<'a> {
    name: &'a str,
    is_outbox: bool,
    health: Health,
    sample: Option<Arc<Sample>>,
}

pub async fn page(visit: Visit) -> Page {
    let fleet = &visit.fleet;
    fleet.sample().await;
    let row = |name, is_outbox, sample: Option<Arc<Sample>>| Row {
        name,
        is_outbox,
        health: sample
            .as_ref()
            .map_or(Health::Unknown, |sample| sample.health()),
        sample,
    };
    let outboxes = fleet
        .outboxes
        .iter()
        .map(|part| row(&part.name, true, part.sample.last()));
    let consumers = fleet
        .consumers
        .iter()
        .map(|part| row(&part.name, false, part.sample.last()));
    let mut rows = Vec::from_iter(outboxes.chain(consumers));
    rows.sort_by_key(|row| Reverse(row.health));

    let count = |wanted: fn(Health) -> bool| rows.iter().filter(|row| wanted(row.health)).count();
    let title = match count(|health| health >= Health::NeedsPerson) {
        0 if count(|health| health == Health::Unknown) > 0 => "Asking the databases…".to_owned(),
        0 => "Nothing needs you".to_owned(),
        1 => format!("1 of {} needs you", rows.len()),
        needy => format!("{needy} of {} need you", rows.len()),
    };
    let content = html! {
        @if rows.is_empty() {
            (empty("This console has nothing to show", html! {
                "Start it with " code { "--service NAME" } " or " code { "--config FILE" } ", or call " code { "Console::outbox" } " and " code { "Console::consumer" } "."
            }))
        } @else {
            h1 { (title) }
            p.lead { "Every outbox and consumer, worst first. This page refreshes itself." }
            div.parts { @for row in &rows { (card(&visit, row)) } }
        }
    };
    layout::page(&visit, Section::Overview, &title, Refresh::Always, content)
}

fn card(visit: &Visit, row: &Row<'_>) -> Markup {
    let (kind, page, labels) = match row.is_outbox {
        true => ("outbox", "/outbox", ["Sent", "Pending"]),
        false => ("consumer", "/held", ["Read", "Held"]),
    };
    let ((class, verdict), link) = (look(row.health), visit.to(page, &[(kind, row.name)]));
    html! {
        article.part.(class) {
            div.who {
                h2 { a href=(link) { (text::name(row.name)) } " " span.kind { (kind) } }
                p { (badge(row.health, verdict)) @if let Some(sample) = &row.sample { (details(sample)) } }
            }
            @if let Some(sample) = &row.sample {
                @if sample.status.is_ok() {
                    div.charts {
                        (chart(labels[0], &sample.history, |point| point.rate, rate))
                        (chart(labels[1], &sample.history, |point| Some(point.backlog as f64), |events| text::count(events as u64)))
                        (chart("Oldest", &sample.history, |point| Some(point.age.as_secs_f64()), |seconds| text::period(Duration::from_secs(seconds as u64))))
                    }
                }
                @if !sample.problems().is_empty() {
                    div.problems {
                        ul {
                            @for problem in sample.problems().iter().take(PROBLEMS_SHOWN) { li { (text::message(problem)) } }
                            @if let Some(more @ 1..) = sample.problems().len().checked_sub(PROBLEMS_SHOWN) { li { "and " (more) " more" } }
                        }
                        @if sample.status.is_ok() {
                            a.button href=(link) { @if row.is_outbox { "Open the outbox" } @else { "Open the held events" } }
                        }
                    }
                }
            }
        }
    }
}

fn details(sample: &Sample) -> Markup {
    html! {
        @match &sample.status {
            Ok(Status::Outbox(status)) => {
                @if status.blocked_count > 0 { span.muted { (text::count(status.blocked_count)) " blocked" } }
                @if status.scheduled > 0 { span.muted { (text::count(status.scheduled)) " scheduled" } }
                @if status.leader.is_none() { (badge(Health::Waiting, "no relay")) }
            },
            Ok(Status::Consumer(status, _)) => {
                @for (state, events) in &status.held { span.muted { (text::count(*events)) " " (state.as_str()) } }
            },
            Err(_) => {},
        }
        // A large table is asked less often.
        @if (chrono::Utc::now() - sample.time).to_std().is_ok_and(|age| age > INTERVAL * 2) {
            span.muted { "as of " (text::relative(sample.time)) }
        }
    }
}

fn rate(events: f64) -> String {
    match events < 10.0 {
        true => format!("{events:.1}/s"),
        false => format!("{}/s", text::count(events.round() as u64)),
    }
}

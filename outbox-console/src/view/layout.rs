//! What stands around each page.

use axum::http::StatusCode;
use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::text;
use crate::actions::Progress;
use crate::problem::Problem;
use crate::query::{Query, link};
use crate::sample::{Health, INTERVAL};
use crate::visit::Visit;

pub type Page = Result<Html<String>, Problem>;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Overview,
    Map,
    Trace,
    Held,
    Outbox,
}

/// Whether a page draws itself again.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    Always,
    /// Only while an answer or an action is on its way.
    UntilSettled,
    Never,
}

pub fn page(
    visit: &Visit,
    section: Section,
    title: &str,
    refresh: Refresh,
    content: Markup,
) -> Page {
    let fleet = &visit.fleet;
    let progress = visit
        .query
        .get("action-id")
        .and_then(|id| fleet.actions.progress(id));
    let is_unsettled = fleet.is_asking() || matches!(progress, Some(Progress::Running(_)));
    let seconds = match refresh {
        Refresh::Always | Refresh::UntilSettled if is_unsettled => Some(1),
        Refresh::Always => Some(INTERVAL.as_secs() / 2),
        _ => None,
    };
    let needs = |health: &Health| *health == Health::NeedsPerson;
    let sections = [
        (Section::Overview, "/", "Overview", 0),
        (Section::Map, "/map", "Map", 0),
        (Section::Trace, "/trace", "Trace", 0),
        (
            Section::Held,
            "/held",
            "Held events",
            fleet
                .consumers
                .iter()
                .map(|part| part.health())
                .filter(needs)
                .count(),
        ),
        (
            Section::Outbox,
            "/outbox",
            "Outbox",
            fleet
                .outboxes
                .iter()
                .map(|part| part.health())
                .filter(needs)
                .count(),
        ),
    ];
    let bar = html! {
        nav aria-label="Pages" {
            @for (own, path, label, problems) in sections {
                a href=(visit.to(path, &[])) aria-current=[(own == section).then_some("page")] {
                    (label)
                    @if problems > 0 { span.mark role="img" aria-label="needs a person" {} }
                }
            }
        }
        @if section != Section::Trace {
            form role="search" action=(visit.to("/trace", &[])) {
                input type="search" name="q" aria-label="Trace an event, an aggregate or a flow" placeholder="Trace an id…  ( / )";
            }
        }
        @if !fleet.allows_changes { span.mode title="Start it with --allow-changes to repair events here" { "read-only" } }
    };
    let body = html! {
        script src=(visit.to("/console.js", &[])) defer {}
        main #main tabindex="-1" data-refresh=[seconds] {
            @match progress {
                Some(Progress::Running(events)) => p.notice role="status" { "Working: " (text::events(events)) " so far." },
                Some(Progress::Done(done)) => p.notice.healthy role="status" { (done) },
                Some(Progress::Failed(why)) => p.notice.needs-person role="alert" { "It has failed: " (text::message(&why)) },
                None => {},
            }
            (content)
        }
    };
    Ok(document(&visit.base, title, bar, body))
}

pub fn problem_page(base: &str, problem: &Problem) -> Html<String> {
    let title = match problem.status {
        StatusCode::UNAUTHORIZED => "Token needed",
        StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED => "Refused",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::CONFLICT => "Nothing was changed",
        StatusCode::BAD_REQUEST => "That cannot be read",
        _ => "No answer",
    };
    let body = html! {
        main #main {
            div.empty role="alert" {
                h1 { (title) }
                p { (text::message(&problem.text)) }
                @if problem.status == StatusCode::UNAUTHORIZED {
                    form.search {
                        input type="password" name="token" aria-label="Token" autocomplete="off" autofocus required;
                        button.primary { "Open" }
                    }
                } @else {
                    a.button href=(link(base, "/", &Query::default())) { "Go to the overview" }
                }
            }
        }
    };
    document(base, title, html! {}, body)
}

fn document(base: &str, title: &str, bar: Markup, body: Markup) -> Html<String> {
    let to = |path| link(base, path, &Query::default());
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text::cut(title, 80)) " · outbox" }
                link rel="stylesheet" href=(to("/console.css"));
                link rel="icon" href=(to("/icon.svg"));
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    a.brand href=(to("/")) { img src=(to("/icon.svg")) alt="" width="24" height="24"; "outbox" }
                    (bar)
                }
                p #stale .notice.needs-person role="alert" hidden { "The console does not answer, so this page is out of date. It keeps trying." }
                (body)
            }
        }
    };
    Html(document.into_string())
}

//! What went wrong?

use std::sync::Arc;

use maud::{Markup, html};
use outbox_runtime::inbox::ErrorGroup;

use super::held_filter;
use crate::fleet::pick;
use crate::problem::Problem;
use crate::sample::Health;
use crate::view::layout::{self, Page, Refresh, Section};
use crate::view::text;
use crate::view::widgets::{change_link, empty, held_badge, held_table, picker, reason, table};
use crate::visit::Visit;

const PAGE: usize = 50;
const GROUPS_SHOWN: usize = 20;

pub async fn page(visit: Visit) -> Page {
    let (fleet, query) = (&visit.fleet, &visit.query);
    if fleet.consumers.is_empty() {
        let help = html! { "Add a " code { "[[consumers]]" } " entry to the settings file, or call " code { "Console::consumer" } ", to see the events that an inbox holds." };
        return layout::page(
            &visit,
            Section::Held,
            "Held events",
            Refresh::Never,
            empty("This console has no consumer", help),
        );
    }
    // To pick the one that is doing worst.
    if query.get("consumer").is_none() && fleet.consumers.len() > 1 {
        fleet.sample().await;
    }
    let consumer = pick(&fleet.consumers, "consumer", query.get("consumer"))?;
    let (name, filter, after) = (
        &consumer.name,
        held_filter::read(query)?,
        query.number::<i64>("after")?,
    );
    let is_whole = query.only(&held_filter::PARAMETERS).is_empty();
    let picked = query.only(&held_filter::PARAMETERS).with("consumer", name);
    let events = async {
        let (admin, page) = (
            consumer.reachable()?,
            filter
                .clone()
                .after(after.unwrap_or(0))
                .limit(PAGE as u32 + 1),
        );
        Ok::<_, Problem>(tokio::try_join!(admin.tally(&filter), admin.list(&page))?)
    };
    let groups = async {
        if is_whole && after.is_none() {
            Some(consumer.errors().await)
        } else {
            None
        }
    };
    let (events, groups, _) = tokio::join!(events, groups, consumer.sample());

    let content = html! {
        h1 { "Held events" }
        p.lead { "An inbox holds each event that it cannot apply yet, and the later ones of its aggregate." }
        (picker(&visit, "/held", "consumer", &fleet.consumers, name))
        @match events {
            Err(problem) => p.notice.needs-person role="alert" { (text::message(&problem.text)) },
            Ok((tally, _)) if tally.events == 0 && is_whole => {
                @for problem in consumer.sample.last().iter().filter(|sample| sample.point().is_some_and(|point| point.backlog == 0)).flat_map(|sample| sample.problems()) {
                    p.notice.needs-person { (text::message(problem)) }
                }
                (empty("Nothing is held", html! { "An event appears here when its handler fails, or when it arrives before an earlier one of its aggregate." }))
            },
            Ok((tally, held)) => {
                @if let Some(groups) = groups { h2 { "By reason" } (group_table(&visit, name, groups)) }
                div.heading {
                    h2 { (text::events(tally.events)) @if !is_whole { " of this kind" } }
                    div.actions {
                        @if !is_whole { a href=(visit.to("/held", &[("consumer", name)])) { "Clear the filter" } }
                        @if tally.retriable > 0 { (change_link(&visit, "/held/change", picked.clone(), "retry", &format!("Retry {}…", text::count(tally.retriable)))) }
                        @if tally.skippable > 0 { (change_link(&visit, "/held/change", picked.clone(), "skip", &format!("Skip {}…", text::count(tally.skippable)))) }
                    }
                }
                (held_filter::form(&visit, name))
                @if held.is_empty() {
                    (empty("No held event matches", html! { "Only the reason is matched in part. The other fields must be whole, and in the same case." }))
                } @else {
                    (held_table(&visit, name, &held[..held.len().min(PAGE)]))
                }
                nav.actions aria-label="Pages of events" {
                    @if after.is_some() { a.button href=(visit.link("/held", &picked)) { "First page" } }
                    @if held.len() > PAGE { a.button rel="next" href=(visit.link("/held", &picked.clone().with("after", held[PAGE - 1].id))) { "Next page" } }
                }
            },
        }
    };
    layout::page(
        &visit,
        Section::Held,
        &format!("Held by {name}"),
        Refresh::UntilSettled,
        content,
    )
}

fn group_table(
    visit: &Visit,
    consumer: &str,
    groups: Option<Arc<Result<Vec<ErrorGroup>, Problem>>>,
) -> Markup {
    let mut groups = match groups.as_deref() {
        None => return html! { p.notice role="status" { "The reasons are being counted." } },
        Some(Err(problem)) => {
            return html! { p.notice.needs-person { (text::message(&problem.text)) } };
        }
        Some(Ok(groups)) => Vec::from_iter(groups),
    };
    // Causes before the events that wait behind them.
    groups.sort_by_key(|group| {
        (
            std::cmp::Reverse(Health::of_state(group.state)),
            group.error.is_none(),
        )
    });
    let row = |group: &&ErrorGroup| {
        let link = visit.link(
            "/held",
            &held_filter::of_group(group).with("consumer", consumer),
        );
        [
            html! { a href=(link) { (text::events(group.events)) } },
            held_badge(group.state),
            reason(group.error.as_deref()),
            text::name(&group.topic),
            text::relative(group.since),
        ]
    };
    html! {
        (table(["Count", "State", "Reason", "Topic", "First"], groups.iter().take(GROUPS_SHOWN).map(row)))
        @if groups.len() > GROUPS_SHOWN { p.muted { "There are " (text::count((groups.len() - GROUPS_SHOWN) as u64)) " more reasons." } }
    }
}

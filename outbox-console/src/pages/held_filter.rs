//! The parameters that pick held events, and their form.

use maud::{Markup, html};
use outbox_runtime::inbox::{ErrorGroup, Filter, State};

use crate::problem::Problem;
use crate::query::Query;
use crate::view::widgets::field;
use crate::visit::Visit;

pub const PARAMETERS: [&str; 7] = [
    "state",
    "topic",
    "type",
    "aggregate",
    "error",
    "since",
    "until",
];

pub fn read(query: &Query) -> Result<Filter, Problem> {
    let states = Vec::from_iter(State::ALL.iter().map(|state| state.as_str())).join(", ");
    let state = query.read("state", &format!("one of {states}"), |text| {
        text.parse().ok()
    })?;
    let mut filter = state.into_iter().fold(Filter::default(), Filter::state);
    filter = query
        .get("topic")
        .map(str::trim)
        .into_iter()
        .fold(filter, Filter::topic);
    filter = query
        .get("type")
        .into_iter()
        .fold(filter, Filter::event_type);
    filter = query
        .get("aggregate")
        .into_iter()
        .fold(filter, Filter::aggregate);
    filter = query.get("error").into_iter().fold(filter, Filter::error);
    filter = query.time("since")?.into_iter().fold(filter, Filter::since);
    Ok(query.time("until")?.into_iter().fold(filter, Filter::until))
}

/// Picks a group's events by the longest piece that their reasons share, and that a form's field can hold.
pub fn of_group(group: &ErrorGroup) -> Query {
    let pieces = group
        .error
        .iter()
        .flat_map(|error| error.split(|c: char| c == '*' || c.is_control()));
    let longest = pieces
        .map(str::trim)
        .max_by_key(|piece| piece.len())
        .unwrap_or_default();
    Query::default()
        .with("state", group.state)
        .with("topic", &group.topic)
        .with("error", &longest[..longest.floor_char_boundary(200)])
}

pub fn form(visit: &Visit, consumer: &str) -> Markup {
    let query = &visit.query;
    html! {
        form.filters action=(visit.to("/held", &[])) {
            input type="hidden" name="consumer" value=(consumer);
            label { "State"
                select name="state" {
                    option value="" { "any" }
                    @for state in State::ALL { option selected[query.get("state") == Some(state.as_str())] { (state.as_str()) } }
                }
            }
            (field(query, "topic", "Topic", ""))
            (field(query, "type", "Type", ""))
            (field(query, "aggregate", "Aggregate id", ""))
            (field(query, "error", "Reason contains", ""))
            (field(query, "since", "Since", "2h"))
            (field(query, "until", "Until", "2026-01-31"))
            button { "Filter" }
        }
    }
}

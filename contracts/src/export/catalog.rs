//! The catalog: a Markdown page for people who consume the events in any language.

use std::collections::BTreeSet;

use serde_json::Value;

use super::markdown::{code, table, text};
use super::published::Published;
use super::service::{Named, Service, Workspace};
use super::{MARKER, schema_table};

const RECORDS: &str = "\
A record's key is the event's partition key as UTF-8. A key of several fields joins them with `:`, \
and puts a `\\` before each `:` and `\\` within them.

A record can arrive more than once, with the same id. Kafka keeps no order between topics: the \
sequence gives the order of one aggregate's events. Ignore fields that you do not know. A record of \
the type `OutboxDiscarded` stands in for an event that an operator discarded, and its payload is null.";

pub(super) fn page(workspace: &Workspace) -> String {
    let who = |list, event| names(workspace.who(list, event));
    let index = workspace.events.iter().map(|event| {
        [
            code(&event.aggregate_type),
            code(&event.event_type),
            event.version.to_string(),
            code(&event.topic),
            who(|it| &it.sends, event),
            who(|it| &it.receives, event),
        ]
    });
    let head = [
        "Aggregate",
        "Event",
        "Version",
        "Topic",
        "Sent by",
        "Received by",
    ];
    let mut blocks = vec![
        format!("<!-- {MARKER} -->"),
        format!("# {}", text(&workspace.title())),
        table(head, index.chain(from_elsewhere(workspace))),
        graph(&workspace.services),
        "## Records".to_owned(),
        RECORDS.to_owned(),
    ];
    let wires = workspace.wires();
    for wire in &wires {
        if wires.len() > 1 {
            let users = workspace
                .services
                .iter()
                .filter(|it| it.wire == **wire && !it.sends.is_empty());
            blocks.push(format!("### From {}", names(users)));
        }
        if wire.has_envelope() {
            blocks.push(
                "The value is this JSON ([schema](envelope.json)), with the event in `payload`:"
                    .to_owned(),
            );
            blocks.push(schema_table::render(&wire.envelope(), "Envelope"));
        } else {
            blocks
                .push("The value is the payload alone, as a CloudEvent in binary mode.".to_owned());
            if !wire.fields.is_null() {
                blocks.push("The header `ce_extra` holds this JSON:".to_owned());
                blocks.push(schema_table::render(&wire.fields, "Fields"));
            }
        }
        blocks.push("These are the headers:".to_owned());
        blocks.push(schema_table::render(&wire.headers(), "Headers"));
    }
    for group in (workspace.events).chunk_by(|a, b| a.aggregate_type == b.aggregate_type) {
        blocks.push(format!("## Aggregate {}", text(&group[0].aggregate_type)));
        blocks.extend(group.iter().flat_map(event));
    }
    blocks.join("\n\n") + "\n"
}

fn names<'a>(services: impl IntoIterator<Item = &'a Service>) -> String {
    Vec::from_iter(services.into_iter().map(|it| code(&it.name))).join(", ")
}

/// Rows for the events that are received here and have no contract here.
fn from_elsewhere(workspace: &Workspace) -> impl Iterator<Item = [String; 6]> {
    let received = workspace.services.iter().flat_map(|it| &it.receives);
    let is_unknown = |named: &&Named| !workspace.events.iter().any(|it| named.is(it));
    (BTreeSet::from_iter(received.filter(is_unknown)).into_iter()).map(|named| {
        [
            String::new(),
            code(&named.event_type),
            named.version.to_string(),
            code(&named.topic),
            String::new(),
            names(
                workspace
                    .services
                    .iter()
                    .filter(|it| it.receives.contains(named)),
            ),
        ]
    })
}

/// A Mermaid graph of the services and their topics.
fn graph(services: &[Service]) -> String {
    let label = |name: &str| -> String {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._- ".contains(c);
        let escape = |c| {
            if plain(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        name.chars().map(escape).collect()
    };
    let events = services
        .iter()
        .flat_map(|it| it.sends.iter().chain(&it.receives));
    let topics = BTreeSet::from_iter(events.map(|it| &it.topic));
    let mut lines = vec!["```mermaid".to_owned(), "flowchart LR".to_owned()];
    for (s, service) in services.iter().enumerate() {
        lines.push(format!("  s{s}[\"{}\"]", label(&service.name)));
    }
    for (t, topic) in topics.into_iter().enumerate() {
        lines.push(format!("  t{t}([\"{}\"])", label(topic)));
        for (s, service) in services.iter().enumerate() {
            let has_it = |events: &[Named]| events.iter().any(|it| it.topic == *topic);
            lines.extend(has_it(&service.sends).then(|| format!("  s{s} --> t{t}")));
            lines.extend(has_it(&service.receives).then(|| format!("  t{t} --> s{s}")));
        }
    }
    lines.join("\n") + "\n```"
}

fn event(event: &Published) -> Vec<String> {
    let written = &event.writes;
    let mut blocks = vec![format!(
        "### {} v{}",
        text(&event.event_type),
        event.version
    )];
    blocks.extend(paragraphs(written));
    blocks.push(facts(event));
    blocks.push(schema_table::render(written, &event.event_type));
    for (name, definition) in written["$defs"].as_object().into_iter().flatten() {
        blocks.push(format!("#### {}", text(name)));
        blocks.extend(paragraphs(definition));
        blocks.push(schema_table::render(definition, &event.event_type));
    }
    blocks
}

fn paragraphs(schema: &Value) -> impl Iterator<Item = String> {
    let description = schema["description"].as_str().unwrap_or_default();
    description
        .split("\n\n")
        .map(text)
        .filter(|p| !p.is_empty())
}

fn facts(event: &Published) -> String {
    let list = |names: &[String]| {
        names
            .iter()
            .map(|name| code(name))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let link = event.path.replace('%', "%25");
    let mut rows = vec![
        ("Partition key", list(&event.partition_key)),
        ("Aggregate id", list(&event.aggregate_id)),
        (
            "Sequenced",
            if event.sequenced { "yes" } else { "no" }.to_owned(),
        ),
        ("Schema", format!("[{}]({link})", text(&event.path))),
    ];
    if !event.aliases.is_empty() {
        rows.push(("Earlier names", list(&event.aliases)));
    }
    let rows = rows
        .into_iter()
        .map(|(name, value)| [name.to_owned(), value]);
    table(["Topic", &code(&event.topic)], rows)
}

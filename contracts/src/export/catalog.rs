//! The catalog: a Markdown page for people who consume the events in any language.

use serde_json::Value;

use super::contract::Contract;
use super::markdown::{code, table, text};
use super::{MARKER, schema, schema_table};

const RECORDS: &str = "\
A record's key is the event's partition key as UTF-8. A key of several fields joins them with `:`, \
and puts a `\\` before each `:` and `\\` within them. The headers are `eventId` and `eventType`, and \
`traceparent` and `tracestate` when known. The value is the JSON below ([schema](envelope.json)), \
with the event in `payload`.

A record can arrive more than once, with the same `eventId`. Kafka keeps no order between topics: \
`sequence` gives the order of one aggregate's events. Ignore fields that you do not know.";

pub(super) fn page(title: &str, contracts: &[Contract]) -> String {
    let index = contracts.iter().map(|contract| {
        let info = &contract.event.info;
        [
            code(info.aggregate_type),
            code(info.event_type),
            info.version.to_string(),
            code(info.topic.as_str()),
        ]
    });
    let mut blocks = vec![
        format!("<!-- {MARKER} -->"),
        format!("# {}", text(title)),
        table(["Aggregate", "Event", "Version", "Topic"], index),
        "## Records".to_owned(),
        RECORDS.to_owned(),
        schema_table::render(&schema::envelope(), "Envelope"),
    ];
    let aggregate = |contract: &Contract| contract.event.info.aggregate_type;
    for group in contracts.chunk_by(|a, b| aggregate(a) == aggregate(b)) {
        blocks.push(format!("## Aggregate {}", text(aggregate(&group[0]))));
        blocks.extend(group.iter().flat_map(event));
    }
    blocks.join("\n\n") + "\n"
}

fn event(contract: &Contract) -> Vec<String> {
    let (info, written) = (&contract.event.info, &contract.writes);
    let mut blocks = vec![format!("### {} v{}", text(info.event_type), info.version)];
    blocks.extend(paragraphs(written));
    blocks.push(facts(contract));
    blocks.push(schema_table::render(written, info.event_type));
    for (name, definition) in written["$defs"].as_object().into_iter().flatten() {
        blocks.push(format!("#### {}", text(name)));
        blocks.extend(paragraphs(definition));
        blocks.push(schema_table::render(definition, info.event_type));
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

fn facts(contract: &Contract) -> String {
    let (event, info) = (contract.event, &contract.event.info);
    let list = |names: &[&str]| {
        names
            .iter()
            .map(|name| code(name))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let link = contract.path.replace('%', "%25");
    let mut rows = vec![
        ("Partition key", list(event.partition_key)),
        ("Aggregate id", list(event.aggregate_id)),
        (
            "Sequenced",
            if info.sequenced { "yes" } else { "no" }.to_owned(),
        ),
        ("Schema", format!("[{}]({link})", text(&contract.path))),
    ];
    if !info.aliases.is_empty() {
        rows.push(("Earlier names", list(info.aliases)));
    }
    let rows = rows
        .into_iter()
        .map(|(name, value)| [name.to_owned(), value]);
    table(["Topic", &code(info.topic.as_str())], rows)
}

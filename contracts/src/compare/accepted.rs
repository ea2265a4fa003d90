//! Findings that someone has accepted by name, as an export records them.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Finding;

/// The record's file in a folder of contracts. It only grows.
pub(crate) const FILE: &str = "accepted.json";

/// A name holds nothing that a shell acts on.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');

/// The document of a finding from the comparison of two sets.
pub(crate) fn file_of(finding: &Finding) -> &str {
    finding.document.as_deref().unwrap_or_default()
}

/// Such as `order/OrderPlaced.v1:field_renamed:/coupon`.
pub(crate) fn name(finding: &Finding) -> String {
    let event = file_of(finding).trim_end_matches(".json");
    match utf8_percent_encode(&finding.path, ESCAPED).to_string() {
        path if path.is_empty() => format!("{event}:{}", finding.rule),
        path => format!("{event}:{}:{path}", finding.rule),
    }
}

/// Whether the finding was accepted on the way from `old` to `new`. An earlier entry was for an
/// earlier change.
pub(super) fn is_between(finding: &Finding, sets: [&BTreeMap<String, Value>; 2]) -> bool {
    let name = name(finding);
    let [old, new] = sets.map(|documents| {
        let entries = documents.get(FILE).and_then(|it| it["accepted"].as_array());
        (entries.into_iter().flatten())
            .filter(|entry| entry["finding"] == name.as_str())
            .count()
    });
    new > old
}

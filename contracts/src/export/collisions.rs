//! Finds events that a consumer, a file system or Kafka could not tell apart.

use std::collections::BTreeSet;

use super::contract::Contract;
use super::error::Problem;
use super::samples::stored::finding;
use crate::EventInfo;
use crate::compare::Finding;

pub(super) fn check(contracts: &[Contract]) -> Result<(), Problem> {
    let mut found = BTreeSet::new();
    for (index, one) in contracts.iter().enumerate() {
        found.extend(of_implied_aggregate(one));
        for other in &contracts[index + 1..] {
            found.extend(of_names(one, other));
            found.extend(of_aggregates(&one.event.info, &other.event.info));
            found.extend(of_topics(&one.event.info, &other.event.info));
        }
    }
    if found.is_empty() {
        Ok(())
    } else {
        Err(Problem::Collisions(found.into_iter().collect()))
    }
}

/// Two aggregates can each have a `Created`, as long as their topics differ.
fn of_names(one: &Contract, other: &Contract) -> Option<String> {
    let (a, b) = (&one.event.info, &other.event.info);
    let can_meet = a.topic == b.topic || a.aggregate_type == b.aggregate_type;
    let mut names = a.aliases.iter().chain([&a.event_type]);
    let clash = if let Some(name) = names.find(|name| can_meet && b.matches(name, a.version)) {
        format!("are both version {} of {name:?}", a.version)
    } else if can_meet && one.path.eq_ignore_ascii_case(&other.path) {
        format!(
            "would share {:?} on a file system that ignores case",
            one.path
        )
    } else {
        return None;
    };
    Some(format!(
        "events `{}` and `{}` {clash}; give one another `event_type` or `version`, or mark a copy with #[outbox(no_contract)]",
        one.event.rust_type, other.event.rust_type
    ))
}

/// In `wms.master.sku.v1` the middle segment may be a context, and the last the aggregate.
fn of_implied_aggregate(contract: &Contract) -> Option<String> {
    let (event, info) = (&contract.event, &contract.event.info);
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', '.'], "");
    let last = info
        .topic
        .as_str()
        .split('.')
        .nth(2)
        .filter(|_| !event.names_aggregate)?;
    let (event_type, implied) = (plain(info.event_type), info.aggregate_type);
    let subject = match info.event_type.rsplit('.').nth(1) {
        Some(subject) => plain(subject),
        None => plain(&info.event_type[..info.event_type.rfind(char::is_uppercase)?]),
    };
    (subject == plain(last) && subject != plain(implied) && subject != event_type).then(|| {
        format!(
            "the topic of `{}` makes its aggregate {implied:?}, but its type {:?} speaks of {last:?}; say which with #[outbox(aggregate = \"…\")], and keep {implied:?} if it has been published",
            event.rust_type, info.event_type
        )
    })
}

fn of_aggregates(a: &EventInfo, b: &EventInfo) -> Option<String> {
    let (a, b) = (a.aggregate_type, b.aggregate_type);
    (a != b && a.eq_ignore_ascii_case(b)).then(|| {
        format!(
            "aggregates {a:?} and {b:?} differ only in case, so they are numbered apart yet may share a folder; spell them alike"
        )
    })
}

fn of_topics(a: &EventInfo, b: &EventInfo) -> Option<String> {
    let (a, b) = (a.topic.min(b.topic), a.topic.max(b.topic));
    (a != b && a.as_str().replace('.', "_") == b.as_str().replace('.', "_")).then(|| {
        format!(
            "topics `{a}` and `{b}` differ only in `.` against `_`, and Kafka refuses to have both; rename one"
        )
    })
}

/// Finds an aggregate whose events take its id from fields of different names. If those hold
/// different things, the events are numbered apart and have no order.
pub(super) fn unlike_ids(contracts: &[Contract]) -> Vec<Finding> {
    // `id`, `order`, `order_id`, `orderId` and `order.id` are all an order's id.
    let gist = |contract: &Contract| {
        let plain = |name: &str| name.to_lowercase().replace(['_', '-', '.'], "");
        let aggregate = plain(contract.event.info.aggregate_type);
        let names = contract.event.aggregate_id.iter();
        let rest = names.map(|name| plain(name).replacen(&aggregate, "", 1));
        Vec::from_iter(rest.map(|rest| rest.trim_end_matches("id").to_owned()))
    };
    let is_named = |name: &&str| name.starts_with(char::is_alphabetic) && !name.contains('|');
    let comparable =
        |it: &&Contract| it.event.info.sequenced && it.event.aggregate_id.iter().all(is_named);
    let contracts: Vec<_> = contracts.iter().filter(comparable).collect();
    let mut findings = Vec::new();
    for group in
        contracts.chunk_by(|a, b| a.event.info.aggregate_type == b.event.info.aggregate_type)
    {
        for unlike in group.iter().filter(|it| gist(it) != gist(group[0])) {
            let [one, other] = [group[0], unlike].map(|it| {
                format!(
                    "`{}` in `{}`",
                    it.event.aggregate_id.join("`, `"),
                    it.event.rust_type
                )
            });
            let message = format!(
                "aggregate {:?} takes its id from {one} and from {other}; if those are different things, mark the same one with #[aggregate_id], or name another `aggregate`",
                group[0].event.info.aggregate_type
            );
            findings.push(Finding {
                document: Some(unlike.path.clone()),
                ..finding("aggregate_id_differs", "", message, None)
            });
        }
    }
    findings
}

//! Which topic a row goes to.

use std::collections::BTreeMap;

use outbox_contracts::Topic;
use wildmatch::WildMatchPattern;

use crate::error::Error;

/// Only `*` is special.
type Pattern = WildMatchPattern<'*', '\0'>;

#[derive(Clone, Debug, Default)]
pub struct Routes {
    /// The topic, which may hold placeholders, by event type or pattern. `None` is nowhere.
    topics: BTreeMap<String, Option<String>>,
    /// From the longest.
    patterns: Vec<(String, Pattern)>,
}

impl Routes {
    pub fn add(&mut self, event_type: &str, topic: Option<&str>) -> Result<(), Error> {
        if let Some(topic) = topic {
            fill(topic, "a", "a").map_err(|problem| {
                Error::Config(format!("the route of {event_type:?}: {problem}"))
            })?;
        }
        let earlier = self
            .topics
            .insert(event_type.to_owned(), topic.map(String::from));
        if let Some(other) = earlier.filter(|other| other.as_deref() != topic) {
            let [one, other] = [other.as_deref(), topic]
                .map(|topic| topic.map_or("nowhere".to_owned(), |topic| format!("`{topic}`")));
            return Err(Error::Config(format!(
                "event type {event_type:?} is routed to both {one} and {other}; keep one"
            )));
        }
        if event_type.contains('*') {
            let place =
                (self.patterns).partition_point(|(other, _)| other.len() >= event_type.len());
            let pattern = (event_type.to_owned(), Pattern::new(event_type));
            self.patterns.insert(place, pattern);
        }
        Ok(())
    }

    /// The topic, or `None` for nowhere; or why the row cannot be sent. `default` serves the types
    /// that have no route.
    pub fn topic(
        &self,
        event_type: &str,
        aggregate_type: &str,
        default: Option<&str>,
    ) -> Result<Option<String>, String> {
        let by_pattern = || {
            let mut patterns = self.patterns.iter();
            let (text, _) = patterns.find(|(_, pattern)| pattern.matches(event_type))?;
            self.topics.get(text)
        };
        let topic = match self.topics.get(event_type).or_else(by_pattern) {
            Some(None) => return Ok(None),
            Some(Some(topic)) => topic,
            None => default.ok_or_else(|| format!("event type {event_type:?} has no route"))?,
        };
        let filled = fill(topic, event_type, aggregate_type);
        filled.map(Some).map_err(|problem| {
            format!("event type {event_type:?} has no route that gives a valid topic ({problem})")
        })
    }

    /// The topics that are the same for every row.
    pub fn fixed_topics(&self) -> impl Iterator<Item = &String> {
        let topics = self.topics.values().flatten();
        topics.filter(|topic| !topic.contains('{'))
    }
}

fn fill(template: &str, event_type: &str, aggregate_type: &str) -> Result<String, String> {
    let mut pieces = template.split('{');
    let mut topic = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or_default();
        match name {
            "event_type" => topic.push_str(event_type),
            "event_type:lower" => topic.push_str(&event_type.to_lowercase()),
            "aggregate_type" => topic.push_str(aggregate_type),
            "aggregate_type:lower" => topic.push_str(&aggregate_type.to_lowercase()),
            _ => {
                return Err(format!(
                    "{template:?} has an unknown placeholder; use {{aggregate_type}} or {{event_type}}, with `:lower` before the `}}` for lower case"
                ));
            }
        }
        topic.push_str(rest);
    }
    Topic::check(&topic).map_err(|error| error.to_string())?;
    Ok(topic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_beats_a_pattern_and_a_longer_pattern_a_shorter() {
        let mut routes = Routes::default();
        for (event_type, topic) in [
            ("*", Some("wms.{aggregate_type:lower}.{event_type}")),
            ("Order*", Some("orders")),
            ("Order*Audit?", None),
            ("OrderPaid", Some("payments")),
        ] {
            routes.add(event_type, topic).unwrap();
        }
        let topic = |event_type| routes.topic(event_type, "ZONE", None).unwrap();
        assert_eq!(topic("OrderPaid").unwrap(), "payments");
        assert_eq!(topic("OrderLineAudits").unwrap(), "orders");
        assert_eq!(topic("OrderLineAudit?"), None);
        assert_eq!(topic("Moved").unwrap(), "wms.zone.Moved");
        for bad in ["a b", "{event_type}", "é"] {
            assert!(routes.topic("Moved", bad, None).is_err(), "{bad}");
        }
    }

    #[test]
    fn bad_routes_are_refused() {
        for topic in ["", "a b", "{id}", "a.{event_type", "a}"] {
            assert!(Routes::default().add("A", Some(topic)).is_err(), "{topic}");
        }
        let mut routes = Routes::default();
        routes.add("A", Some("a")).unwrap();
        routes.add("A", Some("a")).unwrap();
        assert!(routes.add("A", None).is_err());
    }
}

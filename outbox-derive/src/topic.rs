//! The rules for a topic's name, and the defaults that follow from it.

/// Kafka's limit of 249 characters, less room for `.dlq`.
const LONGEST: usize = 245;

/// Splits `a.b.c.v2` into `a.b.c` and `2`.
pub fn split_version(topic: &str) -> (&str, Option<&str>) {
    match topic.rsplit_once(".v") {
        Some((stem, digits))
            if !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) =>
        {
            (stem, Some(digits))
        }
        _ => (topic, None),
    }
}

/// The aggregate, where the name leaves no doubt about it.
pub fn aggregate(topic: &str) -> Option<&str> {
    match split_version(topic).0.split('.').collect::<Vec<_>>()[..] {
        [_, aggregate, _] => Some(aggregate),
        _ => None,
    }
}

/// Whether the name has the form `context.aggregate.event`.
pub fn is_conventional(topic: &str) -> bool {
    let is_segment = |segment: &str| {
        !segment.is_empty()
            && (segment.bytes()).all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    topic.split('.').count() >= 3 && topic.split('.').all(is_segment)
}

/// What Kafka has against the name, with the remedy. `Topic::check` has the same rules for names
/// that are known only at run time.
pub fn kafka_objection(topic: &str) -> Option<String> {
    let illegal = (topic.chars()).find(|c| !c.is_ascii_alphanumeric() && !"._-".contains(*c));
    Some(match (topic, illegal) {
        ("", _) => "is empty; give it a name".to_owned(),
        ("." | "..", _) => "is a name that Kafka refuses; choose another".to_owned(),
        (_, Some(c)) => {
            format!("holds {c:?}, which Kafka refuses; use ASCII letters, digits, `.`, `_` and `-`")
        }
        _ if topic.len() > LONGEST => {
            format!("leaves no room for `.dlq` in Kafka's 249 characters; shorten it to {LONGEST}")
        }
        _ if topic.starts_with("__") => {
            "starts with `__`, which marks Kafka's own topics; choose another name".to_owned()
        }
        _ => return None,
    })
}

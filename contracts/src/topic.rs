//! Kafka topic names.

use std::fmt;

/// Kafka allows 249 characters, and a dead-letter topic adds `.dlq`.
const MAX_LENGTH: usize = 249 - ".dlq".len();

/// The name of a Kafka topic, checked when the event that carries it was compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(pub(crate) &'static str);

impl Topic {
    /// The name as Kafka sees it.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        self.0
    }

    /// Checks a name that is known only at run time.
    ///
    /// # Errors
    ///
    /// When Kafka would refuse the name, or the name with `.dlq` added, or keeps it for itself.
    pub fn check(name: &str) -> Result<(), TopicError> {
        let is_legal = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let fault = if name.is_empty() {
            Fault::Empty
        } else if let Some(character) = name.chars().find(|c| !is_legal(c)) {
            Fault::Character(character)
        } else if name.len() > MAX_LENGTH {
            Fault::TooLong
        } else if matches!(name, "." | "..") {
            Fault::Dots
        } else if name.starts_with("__") {
            Fault::Reserved
        } else {
            return Ok(());
        };
        let name = name.escape_debug().to_string();
        Err(TopicError { name, fault })
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

impl AsRef<str> for Topic {
    fn as_ref(&self) -> &str {
        self.0
    }
}

/// Why [`Topic::check`] refused a name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("topic `{name}` {fault}")]
pub struct TopicError {
    name: String,
    fault: Fault,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("is empty; give it a name")]
    Empty,
    #[error("holds {0:?}, which Kafka refuses; use ASCII letters, digits, `.`, `_` and `-`")]
    Character(char),
    #[error("leaves no room for `.dlq` in Kafka's 249 characters; shorten it to {MAX_LENGTH}")]
    TooLong,
    #[error("is a name that Kafka refuses; choose another")]
    Dots,
    #[error("starts with `__`, which marks Kafka's own topics; choose another name")]
    Reserved,
}

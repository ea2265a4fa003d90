//! The kinds of JSON value.

use serde_json::Value;

/// JSON's types, with numbers split in two so that no two kinds overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    String,
    Integer,
    Fraction,
    Boolean,
    Null,
    Array,
    Object,
}

impl Kind {
    /// Containers come last, which keeps examples small.
    pub const ALL: [Self; 7] = [
        Self::String,
        Self::Integer,
        Self::Fraction,
        Self::Boolean,
        Self::Null,
        Self::Array,
        Self::Object,
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() != 0.0) => Self::Fraction,
            Value::Number(_) => Self::Integer,
            Value::Bool(_) => Self::Boolean,
            Value::Null => Self::Null,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

/// A set of kinds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub fn of(kinds: &[Kind]) -> Self {
        Self(kinds.iter().fold(0, |bits, &kind| bits | 1 << kind as u8))
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }
}

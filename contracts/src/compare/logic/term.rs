//! The statements that formulas are made of.

use std::collections::BTreeMap;
use std::ops::Not;
use std::rc::Rc;

use num_rational::BigRational;
use serde_json::Value;

use super::{Kind, Kinds, number};

pub(crate) type Name = Rc<str>;

/// A term or its negation. The lowest bit is the sign, so the two sort next to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Formula(usize);

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub(super) fn asserting(index: usize) -> Self {
        Self(index << 1)
    }

    pub(super) fn index(self) -> usize {
        self.0 >> 1
    }

    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    pub fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    /// `other`, negated if this formula is a negation.
    pub fn signed(self, other: Self) -> Self {
        Self(other.0 ^ (self.0 & 1))
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl From<bool> for Formula {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

/// As in JSON Schema, a term about one kind of value is true of every other kind.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    All(Vec<Formula>),
    /// At least two hold. `oneOf` is "any, and not several".
    Several(Vec<Formula>),
    /// The way back into a recursive type.
    Link(usize),
    /// Something whose meaning is not known here, and the reason to give when that matters.
    Opaque {
        reason: Name,
        identity: Formula,
    },
    Kinds(Kinds),
    Constants(Constants),
    Minimum(Limit),
    Maximum(Limit),
    MultipleOf(BigRational),
    /// Counts a string's characters, an array's items or an object's properties.
    MinSize(Kind, usize),
    MaxSize(Kind, usize),
    Pattern(Name),
    Format(&'static str),
    /// The item at this index, if there is one.
    Item(usize, Formula),
    /// Every item from this index on.
    Items {
        from: usize,
        value: Formula,
    },
    /// At least `count` items, where `count` is two or more.
    Contains {
        count: usize,
        value: Formula,
    },
    Unique,
    /// The property of this name, if there is one.
    Property(Name, Formula),
    Required(Name),
    /// Every property whose name satisfies `keys`.
    Members {
        keys: Formula,
        value: Formula,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Limit {
    pub value: BigRational,
    pub inclusive: bool,
}

impl Term {
    /// Whether the term can be false for a value of this kind.
    pub(super) fn constrains(&self, kind: Kind) -> bool {
        match self {
            Self::Minimum(_) | Self::Maximum(_) | Self::MultipleOf(_) => {
                matches!(kind, Kind::Integer | Kind::Fraction)
            }
            Self::MinSize(sized, _) | Self::MaxSize(sized, _) => kind == *sized,
            Self::Pattern(_) | Self::Format(_) => kind == Kind::String,
            Self::Item(..) | Self::Items { .. } | Self::Contains { .. } | Self::Unique => {
                kind == Kind::Array
            }
            Self::Property(..) | Self::Required(_) | Self::Members { .. } => kind == Kind::Object,
            _ => true,
        }
    }
}

/// A set of values under JSON Schema's equality, where `1.0` is `1` and keys have no order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constants(BTreeMap<String, Value>);

impl Constants {
    pub fn contains(&self, value: &Value) -> bool {
        self.0.contains_key(&canonical(value).to_string())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.0.values()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<&'a Value> for Constants {
    fn from_iter<I: IntoIterator<Item = &'a Value>>(values: I) -> Self {
        let values = values.into_iter().map(canonical);
        Self(values.map(|value| (value.to_string(), value)).collect())
    }
}

fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(n) if n.is_f64() => number::to_json(&number::exact(n)),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(members) => {
            let sorted: BTreeMap<_, _> = members.iter().collect();
            sorted
                .into_iter()
                .map(|(name, value)| (name.clone(), canonical(value)))
                .collect()
        }
        other => other.clone(),
    }
}

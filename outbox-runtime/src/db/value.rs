//! What a statement can be given.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use crate::time::Time;

/// A NULL keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Bool(bool),
    Integer(Option<i64>),
    Real(f64),
    Text(Option<Cow<'a, str>>),
    Bytes(Option<&'a [u8]>),
    Time(Option<Time>),
    Uuid(Uuid),
}

impl Value<'_> {
    /// Those of text or bytes.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => text.as_deref().map(str::as_bytes),
            Self::Bytes(bytes) => *bytes,
            _ => None,
        }
    }

    /// About how many bytes it has.
    pub fn size(&self) -> usize {
        self.as_bytes().map_or(16, <[u8]>::len)
    }
}

macro_rules! values_from {
    ($($kind:ty => $convert:expr,)+) => {$(
        impl<'a> From<$kind> for Value<'a> {
            fn from(value: $kind) -> Self {
                let convert: fn($kind) -> Self = $convert;
                convert(value)
            }
        }
    )+};
}

values_from! {
    bool => Self::Bool,
    i32 => |number| i64::from(number).into(),
    u32 => |number| i64::from(number).into(),
    usize => |number| i64::try_from(number).unwrap_or(i64::MAX).into(),
    i64 => |number| Self::Integer(Some(number)),
    Option<i64> => Self::Integer,
    // In seconds. A thousand years is as good as any more, which a calendar may not hold.
    Duration => |period| Self::Real(period.as_secs_f64().min(3.2e10)),
    &'a str => |text| Some(text).into(),
    &'a String => |text| text.as_str().into(),
    String => |text| Some(text).into(),
    Option<&'a str> => |text| Self::Text(text.map(Cow::from)),
    &'a Option<String> => |text| text.as_deref().into(),
    Option<String> => |text| Self::Text(text.map(Cow::from)),
    Option<&'a [u8]> => Self::Bytes,
    Time => |time| Self::Time(Some(time)),
    Option<Time> => Self::Time,
    Uuid => Self::Uuid,
}

/// One of the rows that a statement is given: each column's name and value.
pub type GivenRow<'a> = Vec<(&'static str, Value<'a>)>;

/// A [`GivenRow`], written as a struct is.
macro_rules! row {
    ($($column:ident: $value:expr),+ $(,)?) => {
        vec![$((stringify!($column), $crate::db::value::Value::from($value))),+]
    };
}
pub(crate) use row;

/// What is stored as JSON has only text for keys, so it always serializes.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Numbers or UUIDs, which need no quoting, as a constant for PostgreSQL. One constant is parsed
/// far faster than a list of thousands.
pub fn array_literal(values: impl IntoIterator<Item: Display>, element_type: &str) -> String {
    let mut text = String::new();
    for value in values {
        let _ = write!(text, "{value},");
    }
    format!("'{{{}}}'::{element_type}[]", text.trim_end_matches(','))
}

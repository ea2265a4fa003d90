//! Partition keys, and the types that they are made from.

use std::borrow::Cow;
use std::fmt;
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};

/// The key of an event's Kafka record, which picks its partition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionKey(pub(crate) String);

impl PartitionKey {
    /// The key as text. Kafka gets its UTF-8 bytes.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key as owned text.
    #[must_use]
    pub fn into_string(self) -> String {
        self.0
    }

    /// Joins several fields with `:`. Escaping keeps (`a:b`, `c`) and (`a`, `b:c`) apart, which
    /// would otherwise share one aggregate's sequence.
    pub(crate) fn joined(parts: &[String]) -> Self {
        let mut key = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                key.push(':');
            }
            for character in part.chars() {
                if matches!(character, ':' | '\\') {
                    key.push('\\');
                }
                key.push(character);
            }
        }
        Self(key)
    }
}

impl fmt::Display for PartitionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl AsRef<str> for PartitionKey {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

/// A type that a `#[partition_key]` or `#[aggregate_id]` field can have.
///
/// Strings, integers, UUIDs and dates are such types. A newtype derives it:
///
/// ```
/// use outbox_contracts::KeyPart;
///
/// #[derive(KeyPart)]
/// struct OrderId(u64);
///
/// assert_eq!(OrderId(7).to_key(), "7");
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a key; use a string, an integer, a UUID or a date, or derive `KeyPart` for your own type",
    label = "not a key",
    note = "a float is refused since equal amounts can differ as text, and an `Option` since an event without a key has no order"
)]
pub trait KeyPart {
    /// The value as text. It must stay the same from release to release: another text is another
    /// partition and another aggregate.
    fn to_key(&self) -> String;
}

macro_rules! displayed {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl KeyPart for $ty {
            fn to_key(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty),*) => { displayed!($($ty, NonZero<$ty>),*); };
}

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: KeyPart + ?Sized> KeyPart for $ty {
            fn to_key(&self) -> String {
                (**self).to_key()
            }
        }
    )*};
}

displayed!(
    str,
    String,
    Cow<'_, str>,
    uuid::Uuid,
    NaiveDate,
    PartitionKey
);
integers!(u8, u16, u32, u64, u128, usize);
integers!(i8, i16, i32, i64, i128, isize);
pointers!(&T, Box<T>, Rc<T>, Arc<T>);

/// Only in UTC, since one instant has another text in each zone.
#[diagnostic::do_not_recommend]
impl KeyPart for DateTime<Utc> {
    fn to_key(&self) -> String {
        self.to_rfc3339_opts(SecondsFormat::AutoSi, true)
    }
}

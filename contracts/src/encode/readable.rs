//! Whether JSON that serde wrote can be read again.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// serde_json takes an object with such a key for a value of its own.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// Fails on what serde_json writes and will not read: nesting past its limit, a key twice in one
/// object, and from a `RawValue` also a lone surrogate or a number that fits no type.
pub fn check_readable(json: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<Anything>(json).map(drop)
}

/// Unlike `IgnoredAny`, this has every string and number parsed.
struct Anything;

#[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Anything {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($ty:ty)?))*) => {$(
        fn $method<E>(self $(, _: $ty)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Anything {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, Self)) = fields.next_entry::<Key<'de>, Self>()? {
            keys.push(key);
        }
        if keys
            .first()
            .is_some_and(|key| key.0.strip_prefix(RESERVED_KEYS) == Some("RawValue"))
        {
            return Err(de::Error::custom(format!(
                "a key starts with `{RESERVED_KEYS}`"
            )));
        }
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(de::Error::custom(format!(
                "an object has the key {:?} twice",
                pair[0].0
            ))),
            None => Ok(self),
        }
    }
}

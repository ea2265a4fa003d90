//! What the generated types are made of, and real values of each part.

pub use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

pub use chrono::serde::{ts_milliseconds, ts_seconds, ts_seconds_option};
pub use outbox_contracts::OutboxEvent;
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};
pub use uuid::Uuid;

pub type Time = chrono::DateTime<chrono::Utc>;

/// The value of each field, by its name in Rust.
pub type Fields = BTreeMap<&'static str, String>;

pub trait Event: Serialize + serde::de::DeserializeOwned {
    fn make(n: usize) -> Self;
    fn fields(&self) -> Fields;
}

/// Shows one value alike in two types, as `7` and `Some(7)`.
pub fn shown(fields: &[(&'static str, &dyn Debug)]) -> Fields {
    let plain = |value| {
        format!("{value:?}")
            .replace("Some(", "")
            .replace([')', '"'], "")
    };
    (fields.iter().map(|(name, value)| (*name, plain(value)))).collect()
}

pub trait Pick {
    fn pick(n: usize) -> Self;
}

macro_rules! picks {
    ($($ty:ty: $values:expr;)*) => {$(
        impl Pick for $ty {
            fn pick(n: usize) -> Self {
                $values.into_iter().cycle().nth(n).unwrap()
            }
        }
    )*};
}

macro_rules! enums {
    ($($part:item)*) => {$(#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)] $part)*};
}

enums! {
    #[derive(Default)] pub enum Closed { #[default] A, B }
    pub enum ClosedAndMore { A, B, C }
    pub enum Open { A, #[serde(other)] Unknown }
    pub enum OpenAndMore { A, C, #[serde(other)] Unknown }
    #[serde(tag = "is")] pub enum Tagged { A { a: u32 }, #[serde(other)] Unknown }
    #[serde(tag = "is")] pub enum TaggedAndMore { A { a: u32 }, C { c: bool }, #[serde(other)] Unknown }
    #[serde(untagged)] pub enum FullFirst { Full { a: u32, b: u32 }, Short { a: u32 } }
    #[serde(untagged)] pub enum ShortFirst { Short { a: u32 }, Full { a: u32, b: u32 } }
}

picks! {
    bool: [true, false];
    u32: [500, 0, u32::MAX];
    u64: [500, 0, u64::MAX];
    i64: [500, i64::MIN, i64::MAX];
    f64: [0.1, -2.5e300];
    String: ["SUMMER", "", "7"].map(String::from);
    Uuid: [Uuid::from_u128(7), Uuid::max()];
    Time: [1_800_000_000, 0].map(|seconds| Time::from_timestamp(seconds, 0).unwrap());
    Closed: [Self::A, Self::B];
    ClosedAndMore: [Self::A, Self::B, Self::C];
    Open: [Self::A];
    OpenAndMore: [Self::A, Self::C];
    Tagged: [Self::A { a: 1 }];
    TaggedAndMore: [Self::A { a: 1 }, Self::C { c: true }];
    FullFirst: [Self::Full { a: 1, b: 2 }, Self::Short { a: 1 }];
    ShortFirst: [Self::Full { a: 1, b: 2 }, Self::Short { a: 1 }];
}

/// The last of the values is the empty one.
pub const VALUES: usize = 7;

impl<T: Pick> Pick for Option<T> {
    fn pick(n: usize) -> Self {
        (n + 1 < VALUES).then(|| T::pick(n))
    }
}

impl<T: Pick> Pick for Box<T> {
    fn pick(n: usize) -> Self {
        Self::new(T::pick(n))
    }
}

impl<T: Pick> Pick for Vec<T> {
    fn pick(n: usize) -> Self {
        Option::pick(n).into_iter().collect()
    }
}

impl<T: Pick> Pick for VecDeque<T> {
    fn pick(n: usize) -> Self {
        Vec::pick(n).into()
    }
}

impl<K: Pick + Ord, V: Pick> Pick for BTreeMap<K, V> {
    fn pick(n: usize) -> Self {
        Option::pick(n)
            .map(|key| (key, V::pick(n)))
            .into_iter()
            .collect()
    }
}

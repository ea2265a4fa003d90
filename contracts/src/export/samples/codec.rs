//! Runs payloads through an event's type.

#![expect(missing_docs, reason = "public only for generated code")]

use std::fmt::Debug;
use std::marker::PhantomData;
use std::panic;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, from_str, json};
use serde_path_to_error::Segment;

use super::values::{child, with};

/// Why a type did not take a payload, and where.
pub struct Refusal {
    pub pointer: String,
    pub cause: String,
}

type Rewrite = fn(&'static str) -> serde_json::Result<serde_json::Result<String>>;
type Show = fn(&'static str) -> serde_json::Result<String>;

/// What a type implements. An inherent constant whose bounds fail gives way to that of [`Lacks`],
/// so an event needs none of these traits.
pub struct Implements<T>(PhantomData<T>);

pub trait Lacks {
    const REWRITE: Option<Rewrite> = None;
    const SHOW: Option<Show> = None;
}

impl<T> Lacks for Implements<T> {}

// `DeserializeOwned` would be a compile error, and no mere mismatch, for a type that borrows.
impl<T: Deserialize<'static> + Serialize> Implements<T> {
    pub const REWRITE: Option<Rewrite> =
        Some(|text| Ok(serde_json::to_string(&from_str::<T>(text)?)));
}

impl<T: Deserialize<'static> + Debug> Implements<T> {
    pub const SHOW: Option<Show> = Some(|text| Ok(format!("{:?}", from_str::<T>(text)?)));
}

/// Finds the place by reading the text again, spoilt where the error was. To track the place while
/// reading would compile each event's `Deserialize` a second time.
fn refusal(text: &str, error: &serde_json::Error) -> Refusal {
    let cause = error.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |it| it.0);
    let missing = cause.strip_prefix("missing field `");
    let mut end = error.column().saturating_sub(1).min(text.len());
    // serde reports a fault within a tagged enum once it is past the enum.
    end -= usize::from(missing.is_none() && text.as_bytes()[..end].ends_with(b"}"));
    let (read, rest) = text.as_bytes().split_at(end);
    let spoiler = if rest.starts_with(b"}") { ",E" } else { "E" };
    let spoilt = [read, spoiler.as_bytes()].concat();
    let mut spoilt = serde_json::Deserializer::from_slice(&spoilt);
    let path = serde_path_to_error::deserialize::<_, Value>(&mut spoilt).err();
    let mut pointer = String::new();
    for segment in path.iter().flat_map(|error| error.path()) {
        pointer = match segment {
            Segment::Seq { index } => format!("{pointer}/{index}"),
            Segment::Map { key: name } | Segment::Enum { variant: name } => child(&pointer, name),
            Segment::Unknown => break,
        };
    }
    if let Some(name) = missing {
        pointer = child(&pointer, name.trim_end_matches('`'));
    }
    let cause = cause.to_owned();
    Refusal { pointer, cause }
}

/// A type's serde implementations, with the type erased.
#[derive(Clone, Copy)]
pub struct Codec {
    pub rewrite: Option<Rewrite>,
    pub show: Option<Show>,
}

impl Codec {
    /// What the type writes after it has read `payload`. `None` for a variant that is never written.
    pub(crate) fn rewrite(&self, payload: &Value) -> Result<Option<Value>, Refusal> {
        let Some(rewrite) = self.rewrite else {
            return Ok(None);
        };
        let written = call(payload, rewrite)?.and_then(|text| from_str(&text));
        match written {
            Ok(written) => Ok(Some(written)),
            Err(error) if error.to_string().ends_with("cannot be serialized") => Ok(None),
            Err(error) => Err(whole(format!("it cannot be written again: {error}"))),
        }
    }

    /// The `Debug` text of what the type reads.
    pub(crate) fn show(&self, payload: &Value) -> Option<String> {
        call(payload, self.show?).ok()
    }

    /// Whether the type passes over this member, whatever it holds.
    pub(crate) fn ignores(&self, payload: &Value, pointer: &str) -> bool {
        let nonsense = with(payload, pointer, Some(json!([[{"?": []}], -0.5])));
        [payload, &nonsense].into_iter().all(|payload| {
            matches!(self.rewrite(payload), Ok(Some(written)) if written.pointer(pointer).is_none())
        })
    }
}

/// A user's code may panic on a value that we made up.
pub(crate) fn call<T>(
    payload: &Value,
    function: fn(&'static str) -> serde_json::Result<T>,
) -> Result<T, Refusal> {
    // Leaked, so that a type which borrows can be read too.
    let text = &*serde_json::to_string(&TagsFirst(payload))
        .unwrap_or_default()
        .leak();
    let outcome = panic::catch_unwind(|| function(text));
    (outcome.map_err(|_| whole("its code panicked".to_owned()))?).map_err(|it| refusal(text, &it))
}

fn whole(cause: String) -> Refusal {
    let pointer = String::new();
    Refusal { pointer, cause }
}

/// Writes strings first. serde writes an enum's tag before its content, and reads less otherwise.
struct TagsFirst<'a>(&'a Value);

impl Serialize for TagsFirst<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                members.sort_by_key(|(name, value)| (!value.is_string(), *name));
                serializer.collect_map(members.into_iter().map(|(name, v)| (name, TagsFirst(v))))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(TagsFirst)),
            scalar => scalar.serialize(serializer),
        }
    }
}

//! The drafts of JSON Schema.

use std::borrow::Cow;

use serde_json::Value;

/// A draft of JSON Schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Draft {
    /// Draft 4.
    Draft4,
    /// Draft 6.
    Draft6,
    /// Draft 7.
    Draft7,
    /// Draft 2019-09.
    Draft201909,
    /// Draft 2020-12.
    Draft202012,
}

impl Draft {
    /// The document with this draft as its `$schema`, unless it names a draft itself.
    pub(super) fn assumed_for(self, document: &Value) -> Cow<'_, Value> {
        let unknown = jsonschema::Draft::Unknown;
        if !document.is_object() || unknown.detect(document) != unknown {
            return Cow::Borrowed(document);
        }
        let mut document = document.clone();
        document["$schema"] = Value::from(match self {
            Self::Draft4 => "http://json-schema.org/draft-04/schema#",
            Self::Draft6 => "http://json-schema.org/draft-06/schema#",
            Self::Draft7 => "http://json-schema.org/draft-07/schema#",
            Self::Draft201909 => "https://json-schema.org/draft/2019-09/schema",
            Self::Draft202012 => "https://json-schema.org/draft/2020-12/schema",
        });
        Cow::Owned(document)
    }
}

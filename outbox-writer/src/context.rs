//! What an event gets from its outbox, and from the event that caused it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use outbox_contracts::Envelope;
use serde_json::{Map, Value};

pub const CAUSATION_HEADER: &str = "causationId";
pub const CORRELATION_HEADER: &str = "correlationId";
/// As other producers name that header, or a field.
const CORRELATION_NAMES: [&str; 3] = [CORRELATION_HEADER, "correlation_id", "correlationid"];
const MAX_ID_BYTES: usize = 1024;

/// An event that an inbox has received.
pub trait Handled: Send + Sync {
    fn envelope(&self) -> &Envelope;
    fn header(&self, name: &str) -> Option<&str>;
}

/// The event in answer to which another is published. It is made from a `&Received<T>`.
#[derive(Clone)]
pub struct Cause(#[doc(hidden)] pub Arc<dyn Handled>);

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cause({:?})", self.0.envelope().event_id)
    }
}

/// An event that names no correlation begins one, under its own id.
pub fn correlation_id(event: &(impl Handled + ?Sized)) -> &str {
    let envelope = event.envelope();
    let named = |name: &str| {
        event
            .header(name)
            .or_else(|| envelope.extra.get(name)?.as_str())
    };
    let given = CORRELATION_NAMES
        .into_iter()
        .filter_map(named)
        .find(|id| !id.is_empty());
    given.unwrap_or(&envelope.event_id)
}

/// Another producer's odd id must not make a handler's own event invalid.
fn storable(id: &str) -> String {
    id[..id.floor_char_boundary(MAX_ID_BYTES)].replace('\0', "\u{fffd}")
}

/// Where `publish` is called.
#[derive(Clone, Default)]
pub enum Within {
    #[default]
    Service,
    Handler(Cause),
    BatchHandler,
}

/// What an outbox adds to each of its events, and how large those may be.
#[derive(Clone, Debug)]
pub struct Defaults {
    pub max_event_bytes: usize,
    pub fields: Map<String, Value>,
    pub headers: BTreeMap<String, String>,
    pub passed_fields: Vec<String>,
    pub passed_headers: Vec<String>,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            // Leaves room for the key and the envelope within Kafka's default limit of about 1,000,000.
            max_event_bytes: 900_000,
            fields: Map::new(),
            headers: BTreeMap::new(),
            passed_fields: Vec::new(),
            passed_headers: Vec::new(),
        }
    }
}

impl Defaults {
    /// Adds what a draft lacks: first from its cause, and then from the outbox.
    pub(crate) fn complete(
        &self,
        fields: &mut Map<String, Value>,
        headers: &mut BTreeMap<String, String>,
        within: &Within,
    ) -> Result<(), String> {
        match within {
            Within::Service => {}
            Within::Handler(Cause(event)) => {
                let envelope = event.envelope();
                for (name, id) in [
                    (CAUSATION_HEADER, &*envelope.event_id),
                    (CORRELATION_HEADER, correlation_id(&**event)),
                ] {
                    headers
                        .entry(name.to_owned())
                        .or_insert_with(|| storable(id));
                }
                for (name, value) in self
                    .passed_fields
                    .iter()
                    .filter_map(|name| envelope.extra.get_key_value(name))
                {
                    fields.entry(name).or_insert_with(|| value.clone());
                }
                for (name, value) in self
                    .passed_headers
                    .iter()
                    .filter_map(|name| Some((name, event.header(name)?)))
                {
                    headers
                        .entry(name.clone())
                        .or_insert_with(|| value.to_owned());
                }
            }
            Within::BatchHandler => {
                let field = self
                    .passed_fields
                    .iter()
                    .find(|name| !fields.contains_key(*name));
                let header = self
                    .passed_headers
                    .iter()
                    .find(|name| !headers.contains_key(*name));
                if let Some(name) = field.or(header) {
                    return Err(format!(
                        "its outbox passes {name:?} on, and a batch has many events; name the one with `Draft::caused_by`"
                    ));
                }
            }
        }
        for (name, value) in &self.fields {
            fields.entry(name).or_insert_with(|| value.clone());
        }
        for (name, value) in &self.headers {
            headers.entry(name.clone()).or_insert_with(|| value.clone());
        }
        Ok(())
    }
}

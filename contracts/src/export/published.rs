//! A contract as its file holds it, for those who do not have the event's type.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Published {
    /// Relative to its folder.
    #[serde(skip)]
    pub path: String,
    pub topic: String,
    pub event_type: String,
    pub version: u32,
    pub aggregate_type: String,
    #[serde(default)]
    pub partition_key: Vec<String>,
    #[serde(default)]
    pub aggregate_id: Vec<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub sequenced: bool,
    /// The schema of the payload as it is written.
    #[serde(default)]
    pub writes: Value,
}

impl Published {
    pub fn new(path: &str, mut document: Value) -> Result<Self, serde_json::Error> {
        let facts = (document.as_object_mut()).and_then(|keywords| keywords.remove("x-outbox"));
        let mut published: Self = serde_json::from_value(facts.unwrap_or_default())?;
        if published.writes.is_null() {
            published.writes = document;
        }
        path.clone_into(&mut published.path);
        Ok(published)
    }
}

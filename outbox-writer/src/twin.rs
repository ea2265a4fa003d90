//! The header that lists the versions of one event which are published together.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub const TWINS_HEADER: &str = "outbox-twins";
pub const MOST_TWINS: usize = 8;

/// Part of the wire format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Twin {
    pub topic: String,
    pub event_type: String,
    pub event_version: u32,
    pub row_id: Uuid,
}

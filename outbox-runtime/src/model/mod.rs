//! Plain data that passes between the layers above. It knows nothing of SQL, Kafka clients or tasks.

pub mod cursor;
pub mod delivery;
pub mod entry;
mod envelope;
pub mod event;
#[cfg(any(feature = "mysql", feature = "postgres"))]
pub mod existing;
pub mod inbox_filter;
pub mod inbox_views;
pub mod offsets;
pub mod outbox_views;
pub mod record;
pub mod relay;
pub mod sanitize;
pub mod time;
pub mod twins;
pub mod workers;
pub mod write_set;

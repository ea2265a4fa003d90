//! Between rows and the model, for any database.

pub mod column;
pub mod inbox;
pub mod offsets;
pub mod outbox;

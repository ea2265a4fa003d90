//! For your own tests. It needs a database, which may be a SQLite file, and no broker.

mod feed;
mod published;
mod records;
mod saga;

pub use feed::Feed;
pub use published::published;

pub use saga::{Saga, Scheduled};

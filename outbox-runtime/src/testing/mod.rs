//! For your own tests. It needs a database, which may be a SQLite file, and no broker.

mod feed;
mod published;

pub use feed::Feed;
pub use published::published;

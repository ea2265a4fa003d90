//! What `doctor` looks at in a database server, for our tables and for an existing one.

pub mod mysql;
pub mod postgres;

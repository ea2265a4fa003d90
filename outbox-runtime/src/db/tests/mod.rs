//! What every database must do. A new one needs a fixture, and a line in `on_each_database`.

pub mod fixture;
mod migrations;
#[cfg(feature = "postgres")]
mod pool;
mod statements;

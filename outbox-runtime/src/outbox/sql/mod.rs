//! The statements on our own table. A database has a folder for those in which it differs.

mod admin;
pub mod append;
mod by_position;
pub mod commit;
pub mod due;
mod erase;
pub mod history;
mod listing;
mod mysql;
#[cfg(any(feature = "mysql", feature = "sqlite"))]
mod new_row;
mod postgres;
mod progress;
mod purge;
mod reader;
mod rows;
pub mod schedule;
mod search;
mod source;
mod sqlite;
pub mod table;
#[cfg(test)]
mod tests;

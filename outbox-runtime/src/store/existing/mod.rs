//! What is the same for an existing table in every database.

mod admin;
pub mod checks;
pub mod rows;
pub mod states;

//! A table that was there before us. Only its rows' marks are written.
//!
//! Its columns have the user's names and types, so its statements are put together from `shape`.

mod columns;
mod doctor;
mod read;
mod relay;
mod shape;
pub mod table;

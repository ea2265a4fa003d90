//! A table that was there before us. Only its rows' marks are written.
//!
//! Its columns have the user's names, so its statements are put together from `fragments`.

mod fragments;
mod read;
pub mod relay;
mod shape;
pub mod table;

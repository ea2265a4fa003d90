//! The README and the manual are true: their links resolve, and their steps give what they show.

mod getting_started;
mod links;
mod markdown;
mod project;
mod readme;

//! Comparison of contracts, through its public API.

mod apicurio;
mod check;
mod events;
mod generate;
mod handwritten;
mod property;
mod rules;
mod scale;
mod serde_enums;
mod serde_structs;

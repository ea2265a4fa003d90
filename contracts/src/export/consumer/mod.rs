//! The consumer's side: its copies of other services' events, checked against their contracts.

pub(super) mod check;
mod descent;
pub(crate) mod reader;

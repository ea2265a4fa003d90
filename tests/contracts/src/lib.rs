//! The Rust in the pages on events, as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/attributes.md")]
struct Attributes;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/contracts.md")]
struct Contracts;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/generating.md")]
struct Generating;

//! The crate through its public API, in one program.

#[cfg(feature = "compare")]
mod compare;
mod derive;
mod encode;
mod envelope;
mod family;
mod round_trip;

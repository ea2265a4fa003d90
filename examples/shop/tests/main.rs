//! The shop's tests, in one program.

mod contracts;
mod formats;
/// A consumer's copies, which `outbox contracts generate` wrote from the contracts.
mod generated;
mod run;

//! The suites on real services. As one program they compile the generic runtime once, and their
//! waits overlap.

mod console;
mod inbox;
mod interop;
mod manual;
mod mysql;
mod relay;
mod writer;

//! The scripts, run as a user runs them, from a copy whose servers are its own.

mod checkout;
mod services;
mod test_command;

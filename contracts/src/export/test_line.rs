//! The body of the test that `check_contracts!` adds.

use std::env;

use super::Export;
use super::error::Problem;

const VARIABLE: &str = "OUTBOX_CONTRACTS";

/// Checks or writes, as the environment says. A failure ends with the command that fixes it.
///
/// # Errors
///
/// With the text for the failing test.
pub fn run_contracts_test(export: Export, package: &str) -> Result<(), String> {
    let mode = env::var_os(VARIABLE).unwrap_or_default();
    let outcome = match mode.to_str() {
        Some("" | "check") => export.check(),
        Some("write") => export.write().map(drop),
        Some("force") => export.force(true).write().map(drop),
        _ => {
            return Err(format!(
                "{VARIABLE} is {mode:?}; use `check`, `write` or `force`"
            ));
        }
    };
    outcome.map_err(|error| {
        let (purpose, mode) = match *error.0 {
            Problem::Stale { .. } => ("to write them", "write"),
            Problem::Refused(_) | Problem::Damaged(..) | Problem::Comparison(_) => {
                ("to write the contracts all the same", "force")
            }
            _ => return error.to_string(),
        };
        let command = format!("{VARIABLE}={mode} cargo test -p {package} outbox_contracts");
        format!("{error}\n\n{purpose}, run:\n  {command}")
    })
}

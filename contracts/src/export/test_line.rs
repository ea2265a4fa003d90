//! The body of the test that `check_contracts!` adds.

use std::env;
use std::io::{self, Write};

use super::Export;
use super::error::{Problem, names};
use super::folder::Folder;
use crate::compare::printable;

const VARIABLE: &str = "OUTBOX_CONTRACTS";
const ACCEPT: &str = "OUTBOX_ACCEPT";
const REASON: &str = "OUTBOX_REASON";

/// Checks or writes, as the environment says. A failure ends with the command that fixes it.
///
/// # Errors
///
/// With the text for the failing test.
pub fn run_contracts_test(mut export: Export, package: &str) -> Result<(), String> {
    let mode = env::var_os(VARIABLE).unwrap_or_default();
    let writes = match mode.to_str() {
        Some("" | "check") => false,
        Some("write" | "force") => true,
        _ => {
            return Err(format!(
                "{VARIABLE} is {mode:?}; use `check`, `write` or `force`"
            ));
        }
    };
    for name in env::var(ACCEPT).unwrap_or_default().split_whitespace() {
        export = export.accept(name, env::var(REASON).unwrap_or_default());
    }
    let export = export.force(mode == "force");
    let command = |mode| format!("{VARIABLE}={mode} cargo test -p {package} outbox_contracts");
    let outcome = export.plan().and_then(|plan| {
        if writes {
            Folder(&export.folder).apply(&plan.changes)?;
        } else {
            export.check_plan(&plan)?;
        }
        for warning in plan.warnings {
            // The test harness hides what `eprintln!` prints in a test that passes.
            let _ = writeln!(io::stderr(), "warning: {}", printable(&warning));
        }
        Ok(())
    });
    outcome.map_err(|problem| {
        let force = format!("to write the contracts all the same, run:\n  {}", command("force"));
        let remedy = match &problem {
            Problem::Stale { .. } => format!("to write them, run:\n  {}", command("write")),
            Problem::Refused(report) => format!(
                "to accept findings that harm no reader, name them and say why:\n  {ACCEPT}='{}' {REASON}='' {}\n\n{force}",
                names(report).join(" "),
                command("write")
            ),
            Problem::NoReason(_) => format!("put the reason in {REASON}"),
            Problem::Damaged(..) | Problem::Comparison(_) => force,
            _ => return problem.to_string(),
        };
        format!("{problem}\n\n{remedy}")
    })
}

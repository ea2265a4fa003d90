//! The short fault run, as `scripts/faults --short` makes it, and its negative control.

use std::process::Command;
use std::sync::Mutex;

/// Two clusters at once would starve each other on a small machine.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Gives the report, once the run has ended with this status.
fn short_run(arguments: &[&str], status: i32) -> String {
    let turn = ONE_AT_A_TIME.lock();
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/faults"))
        .arg("--short")
        .args(arguments)
        .env("OUTBOX_FAULTS_HARNESS", env!("CARGO_BIN_EXE_outbox-faults"))
        .output()
        .unwrap();
    drop(turn);
    let [faults, report] = [output.stderr, output.stdout]
        .map(String::from_utf8)
        .map(Result::unwrap);
    assert_eq!(output.status.code(), Some(status), "{faults}\n{report}");
    report
}

#[test]
fn the_promises_hold_under_one_fault_of_each_kind() {
    let report = short_run(&[], 0);
    assert!(report.contains("every promise held"), "{report}");
}

#[test]
fn a_run_fails_when_the_outbox_loses_events() {
    let arguments = "--break-outbox --only silence-relay --patience 5";
    let report = short_run(&Vec::from_iter(arguments.split(' ')), 1);
    let logs = report.trim_end().rsplit_once("logs are in ").unwrap().1;
    std::fs::remove_dir_all(logs).unwrap();
    for finding in [
        ": lost: event",
        "in vain until `everything` has handled",
        "the work stalled",
        "a promise was BROKEN",
    ] {
        assert!(report.contains(finding), "no {finding:?} in\n{report}");
    }
}

//! The short fault run and its negative control, which share one start of the servers.

use std::process::Command;

#[test]
fn the_promises_hold_under_one_fault_of_each_kind_until_the_outbox_loses_events() {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/faults"))
        .args(["--short", "--break-outbox"])
        // Beside other work, catching up after an outage can take a minute and more.
        .args(["--patience", "240"])
        .env("OUTBOX_FAULTS_HARNESS", env!("CARGO_BIN_EXE_outbox-faults"))
        .output()
        .unwrap();

    let [faults, reports] = [output.stderr, output.stdout]
        .map(String::from_utf8)
        .map(Result::unwrap);
    let Some((_, control)) = reports.split_once("every promise held") else {
        panic!("{faults}\n{reports}");
    };
    assert_eq!(output.status.code(), Some(1), "{faults}\n{reports}");
    let logs = control.trim_end().rsplit_once("logs are in ").unwrap().1;
    std::fs::remove_dir_all(logs).unwrap();
    for finding in [
        ": lost: event",
        "in vain until `everything` has handled",
        "the work stalled",
        "a promise was BROKEN",
    ] {
        assert!(control.contains(finding), "no {finding:?} in\n{control}");
    }
}

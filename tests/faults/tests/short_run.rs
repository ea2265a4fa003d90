//! The short fault run, as `scripts/faults --short` makes it.

use std::process::Command;

#[test]
fn the_promises_hold_under_one_fault_of_each_kind() {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/faults"))
        .arg("--short")
        .env("OUTBOX_FAULTS_HARNESS", env!("CARGO_BIN_EXE_outbox-faults"))
        .output()
        .unwrap();
    let [faults, report] = [output.stderr, output.stdout]
        .map(String::from_utf8)
        .map(Result::unwrap);
    assert!(output.status.success(), "{faults}\n{report}");
    assert!(report.contains("every promise held"), "{report}");
}

//! The example, as a user runs it.

use std::process::Command;

#[test]
fn the_view_follows_the_versions_and_not_the_arrivals() {
    let output = Command::new(env!("CARGO_BIN_EXE_projection"))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    for part in ["TooEarly", "Superseded", "placed, paid, packed, shipped"] {
        assert!(printed.contains(part), "{printed}");
    }
}

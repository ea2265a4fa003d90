//! Runs the example.

use std::process::Command;

#[test]
fn shipping_before_paying_is_rejected() {
    let output = Command::new(env!("CARGO_BIN_EXE_event-sourcing"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let expected = "place: Placed { due_cents: 1999 }\nship: rejected, as it is not paid yet\n\
        pay: Paid\nship: Shipped\n3 events make it shipped\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

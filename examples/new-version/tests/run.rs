//! Runs the example.

use std::process::Command;

#[test]
fn each_order_is_invoiced_once_from_the_highest_version_that_is_taken() {
    let output = Command::new(env!("CARGO_BIN_EXE_new-version"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let expected = "before: order 1 is invoiced for 1999 cents\n\
        publish both: order 2 is invoiced for 1999 cents\n\
        add the new handler: order 3 is invoiced for 1999 cents of EUR\n\
        remove the old handler: order 4 is invoiced for 1999 cents of EUR\n\
        retire version 1: order 5 is invoiced for 1999 cents of EUR\n\
        5 orders have 5 invoices\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

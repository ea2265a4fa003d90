//! Each mistake gives one error, at the culprit. `TRYBUILD=overwrite` updates the expected text.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

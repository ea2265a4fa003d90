// The body of `check_contracts!()`, which is compiled only in tests.
fn body() {
    outbox_contracts::__outbox_test_body!("specs");
}

fn main() {}

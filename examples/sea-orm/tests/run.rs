//! Runs the example.

use std::process::Command;

use outbox_tests::TestDb;

#[tokio::test]
async fn the_order_and_its_event_are_stored_together() {
    let db = TestDb::<sqlx::Postgres>::new().await;
    let place = || {
        let mut example = Command::new(env!("CARGO_BIN_EXE_sea-orm-orders"));
        example.env("DATABASE_URL", &db.url).output().unwrap()
    };
    assert!(!place().status.success(), "there is no outbox yet");
    db.outbox("order").await;
    let output = place();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(db.count("orders").await, 1);
    let payloads = db.texts("SELECT payload FROM order_outbox").await;
    assert_eq!(payloads, [r#"{"order_id":2,"total_cents":1999}"#]);
}

#[test]
fn it_compiles_no_c() {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--package", "sea-orm-orders"])
        .args(["--edges", "normal,build", "--prefix", "none"])
        .output()
        .unwrap();
    let crates = String::from_utf8(tree.stdout).unwrap();
    assert!(crates.contains("outbox-writer "), "{crates}");
    let builds_c = |line: &&str| line.starts_with("cc ") || line.contains("-sys ");
    assert_eq!(crates.lines().find(builds_c), None);
}

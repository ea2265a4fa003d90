//! `outbox init`.

use outbox_runtime::existing::Layout;
use outbox_tests::{Output, outbox, run};

use super::theirs::Theirs;
use crate::relay::rig::file;

async fn init(theirs: &Theirs) -> Output {
    run(outbox(&theirs.db.url).args(["init", "--table", "order_outbox"])).await
}

async fn with_settings(theirs: &Theirs, arguments: &str, settings: &str) -> Output {
    let (mut command, settings) = (outbox(&theirs.db.url), file(settings));
    command
        .args(arguments.split(' '))
        .arg("--config")
        .arg(settings.path());
    run(command.env("KAFKA_BROKERS", &theirs.broker.address)).await
}

#[tokio::test]
async fn its_settings_drain_a_table_with_no_editing_but_the_routes() {
    for (layout, change, done) in [
        (Layout::V1, "", "status = 'PUBLISHED'"),
        (
            Layout::V1,
            "ALTER TABLE $ ADD CHECK (status IN ('PENDING', 'SENT'))",
            "status = 'SENT'",
        ),
        (
            Layout::V1,
            "UPDATE $ SET status = 'new'; INSERT INTO $ (event_type, status, published_at) VALUES ('Placed', 'ok', now())",
            "status = 'ok' AND payload IS NOT NULL",
        ),
        (
            Layout::V2,
            r#"ALTER TABLE $ RENAME created_at TO "occurredAt"; ALTER TABLE $ RENAME id TO event_id"#,
            "published_at IS NOT NULL",
        ),
        (
            Layout::V2,
            "ALTER TABLE $ DROP partition_key",
            "published_at IS NOT NULL",
        ),
        (
            Layout::V2,
            "ALTER TABLE $ ADD status text DEFAULT 'PENDING'",
            "published_at IS NOT NULL AND status = 'PUBLISHED'",
        ),
        // Its poller has left the status alone, so the row that it sent must not go again.
        (
            Layout::V1,
            "INSERT INTO $ (event_type, published_at) VALUES ('Placed', now())",
            "published_at IS NOT NULL AND payload IS NOT NULL",
        ),
    ] {
        let theirs = Theirs::new(layout, &[]).await;
        theirs.insert("1, 2", "7", "Placed").await;
        theirs.insert("3, 3", "7", "order.\"paid\"=\u{1b}").await;
        theirs
            .db
            .execute(&change.replace('$', "order_outbox"))
            .await;
        let shape = theirs.shape().await;
        let settings = init(&theirs).await.exits(0).stdout;
        assert!(
            settings.contains("compression = \"none\"") && !settings.contains('\u{1b}'),
            "{settings}"
        );
        let unedited = with_settings(&theirs, "relay --until-empty", &settings)
            .await
            .exits(2);
        assert!(unedited.stderr.contains("has no topic"), "{unedited:?}");

        let settings = settings.replace("= \"\"", &format!("= {:?}", theirs.topic));
        with_settings(&theirs, "relay --until-empty", &settings)
            .await
            .exits(0);
        assert_eq!(theirs.sent().await, ["1", "2", "3"], "{settings}");
        assert_eq!(
            theirs.db.count(&format!("order_outbox WHERE {done}")).await,
            3,
            "{settings}"
        );
        with_settings(&theirs, "status", &settings).await.exits(0);
        assert_eq!(theirs.shape().await, shape);
    }
}

#[tokio::test]
async fn it_names_what_it_cannot_work_out_and_rows_that_would_be_left() {
    let theirs = Theirs::new(Layout::V1, &[]).await;
    theirs.insert("1, 2", "7", "Placed").await;
    theirs
        .db
        .execute("UPDATE order_outbox SET status = 'FAILED'")
        .await;
    let Output { stdout, stderr, .. } = init(&theirs).await.exits(0);
    assert!(
        stdout.contains("pending-status = \"PENDING\"")
            && stderr.contains("2 rows have the status \"FAILED\""),
        "{stdout}{stderr}"
    );
    assert!(
        stderr.contains("no row has the status \"PENDING\""),
        "{stderr}"
    );
    theirs.run("migrate").await.exits(0);
    assert!(
        theirs
            .run("doctor")
            .await
            .exits(1)
            .stdout
            .contains("2 rows were not sent")
    );
    theirs
        .run("doctor --discarded-status FAILED")
        .await
        .exits(0);
    for (change, cause) in [
        (
            "ALTER TABLE order_outbox RENAME payload TO stuff",
            "looks like `payload`",
        ),
        ("DROP TABLE order_outbox", "does not exist"),
    ] {
        theirs.db.execute(change).await;
        assert!(init(&theirs).await.exits(2).stderr.contains(cause));
    }
    theirs.db.outbox("order").await;
    assert!(
        init(&theirs)
            .await
            .exits(2)
            .stderr
            .contains("is one of ours")
    );
}

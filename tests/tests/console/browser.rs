//! Each page's job, in headless Chromium. With `OUTBOX_SCREENSHOTS` set to a folder, it also saves pictures there.

use outbox_runtime::admin::{EventState, Filter};
use outbox_tests::run;
use sqlx::{MySql, Postgres};
use tokio::process::Command;

use super::scene::{Client, HTML, Scene, TOKEN};
use crate::interop::tools::fetch;

#[tokio::test(flavor = "multi_thread")]
async fn an_operator_finds_and_mends_everything_in_a_browser() {
    let (modules, chromium) = tokio::join!(
        fetch("npm.sh", "playwright"),
        fetch("downloads.sh", "chromium")
    );
    let scene = Scene::<Postgres, MySql>::new(55).await;
    let client = Client::of(scene.console().allow_changes()).await;

    let mut node = Command::new("node");
    node.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/console/operator.js"
    ));
    node.args([&chromium, &client.base, TOKEN, HTML])
        .env("NODE_PATH", modules)
        .kill_on_drop(true);
    run(&mut node).await.exits(0);

    // Of the 57 orders' events, one payment was skipped, and `bulky` has added one. The replayed ones were repeats.
    assert_eq!(scene.consumer.wait_for_effects(57 * 3).await.len(), 57 * 3);
    let (admin, skips) = (
        scene.outbox.admin(),
        scene.consumer.bare().admin().skips(10).await.unwrap(),
    );
    assert_eq!(skips.len(), 2);
    let discarded = admin
        .list(&Filter::default().state(EventState::Discarded))
        .await
        .unwrap();
    assert_eq!(
        (discarded.len(), admin.status().await.unwrap().scheduled),
        (1, 0)
    );
}

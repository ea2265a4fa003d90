//! Flyway splits a file into statements by its own rules, which MySQL's procedures put to the test.

use outbox_tests::{TestDb, outbox, run};
use url::Url;

use crate::interop::tools::java;

#[tokio::test]
async fn flyway_runs_the_printed_migrations_on_mysql() {
    let (db, folder) = (
        TestDb::<sqlx::MySql>::new().await,
        tempfile::tempdir().unwrap(),
    );
    let commands = [
        "migrate --service order --keep-history",
        "inbox migrate --consumer billing",
    ];
    for (version, command) in (1..).zip(commands) {
        let printed = run(outbox(&db.url).args(command.split(' ')).arg("--print")).await;
        let file = folder.path().join(format!("V{version}__outbox.sql"));
        std::fs::write(file, printed.exits(0).stdout).unwrap();
    }
    let url = Url::parse(&db.url).unwrap();
    let jdbc = format!(
        "jdbc:mysql://{}:{}{}",
        url.host().unwrap(),
        url.port().unwrap_or(3306),
        url.path()
    );
    let password = url.password().unwrap_or_default();
    let arguments = [
        &jdbc,
        url.username(),
        password,
        folder.path().to_str().unwrap(),
    ];
    assert_eq!(java("RunFlyway.java", &arguments).await, [2]);

    db.execute(
        r#"START TRANSACTION;
           CALL order_outbox_publish_twins('["a.b.c", "a.b.c.v2"]', 'order', '7', 'T', '["1", "2"]', NULL, @id); COMMIT"#,
    )
    .await;
    assert_eq!(db.count("order_outbox FORCE INDEX (by_aggregate)").await, 2);
    for command in ["status --service order", "inbox status --consumer billing"] {
        run(outbox(&db.url).args(command.split(' '))).await.exits(0);
    }
}

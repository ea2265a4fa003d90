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
    let mut printed = String::new();
    for command in [
        "migrate --service order --keep-history",
        "inbox migrate --consumer billing",
    ] {
        let output = run(outbox(&db.url).args(command.split(' ')).arg("--print")).await;
        printed += &output.exits(0).stdout;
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
    // First the steps of format 2, as a project has them, and then those that it adds to upgrade.
    let (mut files, mut is_new) = ([String::new(), String::new()], false);
    for line in printed.split_inclusive('\n') {
        if let Some(name) = line.strip_prefix("-- ").filter(|rest| !rest.contains(' ')) {
            is_new = name.ends_with("_3\n");
        }
        files[usize::from(is_new)] += line;
    }
    for (version, text) in (1..).zip(files) {
        std::fs::write(folder.path().join(format!("V{version}__outbox.sql")), text).unwrap();
        assert_eq!(java("RunFlyway.java", &arguments).await, [1]);
    }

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

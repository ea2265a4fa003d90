//! The version guard.

use crate::inbox::events::{Order, PLACED, feed, plain};
use crate::inbox::rig::{Billing, states};
use outbox_runtime::inbox::{Guarded, Retry, State, VersionGuard};
use outbox_runtime::{Error, Received};
use outbox_tests::{Backend, on_each_database};
use serde_json::json;
use sqlx::{AssertSqlSafe, Encode, Type};
use std::time::Duration;

on_each_database!(
    the_guard_tells_its_four_cases_apart,
    an_event_that_is_too_early_is_passed_and_tried_again_after_each_later_one,
);

const TABLE: &str =
    "CREATE TABLE views (name varchar(9) PRIMARY KEY, revision integer, notes text);
                     INSERT INTO views VALUES ('a', 1, '')";

fn guard() -> VersionGuard {
    VersionGuard::new("views")
        .unwrap()
        .columns("name", "revision")
        .unwrap()
}

async fn the_guard_tells_its_four_cases_apart<DB: Backend>()
where
    String: for<'q> Encode<'q, DB> + Type<DB>,
{
    let billing = Billing::<DB>::new().await;
    billing.db.execute(TABLE).await;
    let append = "UPDATE views SET notes = notes || '+'";
    for (name, expected, update, outcome) in [
        ("b", 1, append, Guarded::TooEarly { version: None }),
        ("a", 2, append, Guarded::TooEarly { version: Some(1) }),
        (
            "a",
            1,
            "UPDATE views SET notes = '?' WHERE notes = 'other'",
            Guarded::Conflict,
        ),
        ("a", 1, append, Guarded::Applied),
        ("a", 1, append, Guarded::Superseded { version: 2 }),
    ] {
        let mut tx = billing.db.begin().await;
        let found = guard()
            .update(&mut tx, &name.to_owned(), expected, sqlx::query(update))
            .await;
        tx.commit().await.unwrap();
        assert_eq!(found.unwrap(), outcome);
    }
    assert_eq!(
        billing
            .db
            .texts("SELECT notes || revision FROM views")
            .await,
        ["+2"]
    );

    let misnamed = guard().columns("nome", "revision").unwrap();
    let found = misnamed
        .update(
            &mut billing.db.begin().await,
            &"a".to_owned(),
            2,
            sqlx::query(append),
        )
        .await;
    assert!(matches!(found, Err(Error::Database(_))));
}

async fn an_event_that_is_too_early_is_passed_and_tried_again_after_each_later_one<DB: Backend>()
where
    String: for<'q> Encode<'q, DB> + Type<DB>,
{
    let billing = Billing::<DB>::new().await;
    billing.db.execute(TABLE).await;
    let never = Retry::default()
        .times(1)
        .first(Duration::from_secs(3600))
        .cap(Duration::MAX);
    let inbox = billing
        .bare()
        .retry(never)
        .on(async |tx, event: Received<Order>| {
            let version = event.envelope().extra["version"]
                .as_i64()
                .ok_or("no version")?;
            let append = format!("UPDATE views SET notes = notes || '{version}'");
            let update = sqlx::query(AssertSqlSafe(append));
            guard()
                .update(tx, &"a".to_owned(), version - 1, update)
                .await?
                .or_retry()
        });
    let event =
        |version: i64| plain(PLACED, "a", &format!("v{version}")).with(json!({"version": version}));

    let held = feed(&[6, 4, 5, 2, 1].map(event))
        .deliver(&inbox)
        .await
        .unwrap();
    assert_eq!(
        states(&held),
        ["v6", "v4", "v5"].map(|id| (id, State::Early))
    );
    assert!(held.iter().all(|held| held.attempts == 1));
    assert_eq!(
        states(&feed(&[event(3)]).deliver(&inbox).await.unwrap()),
        []
    );
    assert_eq!(billing.db.texts("SELECT notes FROM views").await, ["23456"]);
}

#[test]
fn a_name_that_is_not_plain_is_refused() {
    assert!(VersionGuard::new("reports.orders").is_ok());
    for name in ["", "a.b.c", "orders\"; --"] {
        assert!(
            matches!(VersionGuard::new(name), Err(Error::Config(_))),
            "{name}"
        );
        assert!(guard().columns("id", name).is_err());
    }
}

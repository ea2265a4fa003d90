use sha2::{Digest, Sha256};

use super::fixture::Fixture;
use crate::names::TableNames;
use crate::store::schema::{Component, FORMAT, Step};
use crate::store::traits::database::Database;
use crate::store::{migrate, schema};

on_each_database!(
    a_build_runs_on_later_steps_that_allow_it,
    a_build_refuses_a_step_that_needs_a_later_format,
    a_build_refuses_a_later_step_that_says_nothing,
    the_steps_of_the_first_release_are_unchanged,
);

/// A component at version 1, and one version further for each of `later`.
fn notes(later: &[Option<i32>]) -> Component {
    let first = Step {
        sql: "CREATE TABLE {table_notes} (id integer);",
        oldest_format: Some(1),
        grants: &[],
    };
    let later = later.iter().map(|&oldest_format| Step {
        sql: "ALTER TABLE {table_notes} ADD COLUMN body text;",
        oldest_format,
        grants: &[],
    });
    Component {
        name: "notes",
        steps: [first].into_iter().chain(later).collect(),
        tables: &[("_notes", &["id"])],
    }
}

async fn a_build_runs_on_later_steps_that_allow_it<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&[notes(&[Some(FORMAT)])]).await.unwrap();
    db.migrate(&[notes(&[])]).await.unwrap();
    migrate::check(&db.connections(), &db.tables, &[notes(&[])], "")
        .await
        .unwrap();
    db.run("SELECT body FROM {table_notes}").await.unwrap();
}

async fn a_build_refuses_a_step_that_needs_a_later_format<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&schema::inbox::<DB>()).await.unwrap();
    for step in migrate::steps::<DB>(&db.tables, &[notes(&[Some(FORMAT + 1)])]) {
        db.run(&step.sql).await.unwrap();
    }
    // Also a build that has never heard of the component.
    for components in [vec![notes(&[])], schema::inbox::<DB>()] {
        let checked = migrate::check(&db.connections(), &db.tables, &components, "").await;
        for error in [
            checked.unwrap_err(),
            db.migrate(&components).await.unwrap_err(),
        ] {
            let error = error.to_string();
            assert!(
                error.contains("step notes_2") && error.contains("upgrade it"),
                "{error}"
            );
        }
    }
}

async fn a_build_refuses_a_later_step_that_says_nothing<DB: Database>(db: &Fixture<DB>) {
    db.migrate(&[notes(&[None])]).await.unwrap();
    let error = db.migrate(&[notes(&[])]).await.unwrap_err().to_string();
    assert!(
        error.contains("at version 2, and this build knows 1"),
        "{error}"
    );
}

async fn the_steps_of_the_first_release_are_unchanged<DB: Database>(_: &Fixture<DB>) {
    let tables = TableNames::named(DB::SYNTAX, "t").unwrap();
    let mut components = schema::outbox::<DB>(true);
    components.extend(schema::inbox::<DB>());
    components
        .retain(|component| ["outbox", "relay", "history", "inbox"].contains(&component.name));
    let steps = migrate::steps::<DB>(&tables, &components);
    let sql: String = steps.into_iter().map(|step| step.sql).collect();
    let digest: String = Sha256::digest(sql)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let released = match DB::SYNTAX.database {
        "PostgreSQL" => "cbd4c632fd93932b738a7b950e5aab9591c55a25e07793e26f1f1dce275940cd",
        // The first release did not run there.
        "MySQL" => return,
        _ => "c362f334b131b77ee32c0701ea026ad9b22704b9ccbefa7f6634820c8b799fd7",
    };
    assert_eq!(digest, released);
}

#[cfg(feature = "postgres")]
#[tokio::test]
async fn a_new_table_gets_the_grants_of_an_old_one() {
    let db = super::fixture::postgres().await;
    db.migrate(&[notes(&[])]).await.unwrap();
    // A role that every server has, so that the test leaves none behind.
    db.run("GRANT SELECT, UPDATE ON {table_notes} TO pg_monitor")
        .await
        .unwrap();
    let mut component = notes(&[]);
    component.steps.push(Step {
        sql: "CREATE TABLE {table_tags} (id integer);",
        oldest_format: Some(1),
        grants: &[("_tags", "_notes")],
    });
    db.migrate(&[component]).await.unwrap();
    for (privilege, expected) in [("SELECT", true), ("UPDATE", true), ("DELETE", false)] {
        let has = sqlx::query_scalar("SELECT has_table_privilege('pg_monitor', $1, $2)")
            .bind(db.tables.qualified("_tags"))
            .bind(privilege);
        let has: bool = has.fetch_one(&db.pool).await.unwrap();
        assert_eq!(has, expected, "{privilege}");
    }
    db.drop_schema().await;
}

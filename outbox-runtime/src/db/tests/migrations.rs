use super::fixture::{Fixture, on_each_database};
use crate::db::dialect::Dialect;
use crate::db::migrate::{Line, Step};

on_each_database!(
    a_line_goes_on_from_its_last_recorded_step,
    an_optional_step_can_be_taken_later,
    tables_of_a_later_format_are_refused,
);

macro_rules! note_step {
    ($component:literal $version:literal, $sql:literal) => {{
        const SQL: &str = concat!(
            "CREATE TABLE IF NOT EXISTS {table_migrations} (component varchar(64), version integer); ",
            $sql,
            "; INSERT INTO {table_migrations} VALUES ('", $component, "', ", $version, ")"
        );
        Step {
            indexes: &[],
            name: concat!($component, "_", $version),
            scripts: &[(Dialect::Postgres, SQL), (Dialect::MySql, SQL), (Dialect::Sqlite, SQL)],
            is_optional: $component == "tags",
        }
    }};
}

/// The line with those of its steps. None of them can run twice.
fn notes(names: &[&str]) -> Line {
    let mut steps = vec![
        note_step!("notes" 1, "CREATE TABLE {table} (id integer)"),
        note_step!("tags" 1, "CREATE TABLE {table_tags} (id integer)"),
        note_step!("notes" 3, "ALTER TABLE {table} ADD COLUMN body text; DELETE FROM {table_migrations} WHERE component = 'notes'"),
        note_step!("notes" 4, "ALTER TABLE {table} ADD COLUMN title text"),
    ];
    steps.retain(|step| names.contains(&step.name));
    Line {
        name: "notes",
        steps,
        tables: vec![("", &["id"])],
        advice: |_, _| None,
    }
}

async fn a_line_goes_on_from_its_last_recorded_step(db: &Fixture) {
    let line = notes(&["notes_1", "notes_3"]);
    let problem = async || {
        line.check(&db.store, "migrate")
            .await
            .unwrap_err()
            .to_string()
    };
    assert!(problem().await.contains("are missing; migrate"));
    notes(&["notes_1"]).migrate(&db.store).await.unwrap();
    assert!(problem().await.contains("are out of date; migrate"));
    for _ in 0..2 {
        line.migrate(&db.store).await.unwrap();
    }
    db.run("SELECT body FROM {table}").await.unwrap();
}

async fn an_optional_step_can_be_taken_later(db: &Fixture) {
    let (without, with) = (
        notes(&["notes_1", "notes_3"]),
        notes(&["notes_1", "tags_1", "notes_3"]),
    );
    for line in [&without, &with, &without, &with] {
        line.migrate(&db.store).await.unwrap();
    }
    db.run("SELECT id FROM {table_tags}").await.unwrap();
}

async fn tables_of_a_later_format_are_refused(db: &Fixture) {
    let line = notes(&["notes_1", "notes_3"]);
    line.migrate(&db.store).await.unwrap();
    for step in notes(&["notes_4"]).migrations(&db.store.tables) {
        db.run(&step.sql).await.unwrap();
    }
    for error in [
        line.check(&db.store, "").await,
        line.migrate(&db.store).await,
    ] {
        let error = error.unwrap_err().to_string();
        assert!(
            error.contains("at version 4, and this build knows 3; upgrade it"),
            "{error}"
        );
    }
}

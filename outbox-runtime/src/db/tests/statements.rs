use super::fixture::{Fixture, on_each_database};
use crate::db::by_key::{ByKey, insert_new};
use crate::db::catalog::prepare_schema;
use crate::db::dialect::Dialect;
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::row;
use crate::error::Error;
use crate::time::Time;

on_each_database!(
    values_are_never_read_as_sql,
    any_number_of_rows_can_be_given,
    errors_are_classified,
);

const NOTES: ByKey = ByKey {
    table: "{table}",
    key: &["id"],
};

async fn notes(db: &Fixture) -> Session {
    let mut session = db.store.acquire().await.unwrap();
    prepare_schema(&mut session).await.unwrap();
    let create = sql("CREATE TABLE {table} (id bigint PRIMARY KEY, body text, data bytea, at timestamptz)")
        .on(Dialect::MySql, "CREATE TABLE {table} (id bigint PRIMARY KEY, body longblob, data longblob, at datetime(6))");
    session.execute(create).await.unwrap();
    session
}

async fn values_are_never_read_as_sql(db: &Fixture) {
    let mut session = notes(db).await;
    let long = "é".repeat(400_000);
    let texts = [
        Some("it's \\' \" ` $1 ? {table} {given} {now} é -- ;"),
        Some(""),
        None,
        Some(&*long),
    ];
    let time = Time::from_timestamp_micros(1_800_000_000_123_456);
    for (id, text) in (0_i64..).zip(texts) {
        let data = text.map(|text| [b"\xff\0\xc3", text.as_bytes()].concat());
        let note = || [row! { id: id, body: text, data: data.as_deref(), at: text.and(time) }];
        let changes = [
            sql("INSERT INTO {table} {values}").rows(note()),
            NOTES
                .update(
                    "body = given_body, data = given_data, at = given_at",
                    "true",
                )
                .rows(note()),
            sql("UPDATE {table} SET body = $2 WHERE id = $1")
                .bind(id)
                .bind(text),
        ];
        for change in changes {
            assert_eq!(session.run(change).await.unwrap().affected, 1);
            let read = session
                .run(NOTES.select("body, data, at", "").rows(note()))
                .await
                .unwrap();
            let row = read.first().unwrap();
            assert!(row.at::<Option<&str>>(0).unwrap() == text);
            assert!(row.at::<Option<Vec<u8>>>(1).unwrap() == data);
            assert_eq!(row.at::<Option<Time>>(2).unwrap(), text.and(time));
        }
    }
}

async fn any_number_of_rows_can_be_given(db: &Fixture) {
    let mut session = notes(db).await;
    let ids = |range: std::ops::Range<i64>| range.map(|id| row! { id: id });
    for (statement, affected) in [
        (insert_new("{table}").rows(ids(0..0)), 0),
        (insert_new("{table}").rows(ids(0..30_000)), 30_000),
        (insert_new("{table}").rows(ids(29_999..30_002)), 2),
        (
            NOTES
                .update("body = $1", "id % 2 = 0")
                .bind("even")
                .rows(ids(10..40_000)),
            14_996,
        ),
        (NOTES.delete("body IS NULL").rows(ids(0..20_000)), 10_005),
    ] {
        assert_eq!(session.run(statement).await.unwrap().affected, affected);
    }
    let left = session
        .run(NOTES.select("id", "").rows(ids(0..40_000)))
        .await;
    assert_eq!(left.unwrap().rows.len(), 19_997);
}

async fn errors_are_classified(db: &Fixture) {
    notes(db).await;
    let missing = db.run("SELECT * FROM {table_missing}").await.err().unwrap();
    assert_eq!(classify(&missing), ErrorClass::Other);

    let insert = "INSERT INTO {table} (id) VALUES (1)";
    let mut holder = db.store.begin().await.unwrap();
    holder.execute(sql(insert)).await.unwrap();
    let impatient = match db.store.dialect() {
        Dialect::Postgres => "SET lock_timeout = 1",
        Dialect::MySql => "SET innodb_lock_wait_timeout = 1",
        Dialect::Sqlite => "PRAGMA busy_timeout = 1",
    };
    let locked = db
        .run(&format!("{impatient}; {insert}"))
        .await
        .err()
        .unwrap();
    assert_eq!(classify(&locked), ErrorClass::Contention);
    assert!(Error::from(locked).is_retryable());
}

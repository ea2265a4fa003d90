//! What an inbox has missed: records that it never read, and types that no handler took.

use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row};
use crate::inbox::views::{UnhandledType, Unread};

/// How one type of event has fared on one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeCount {
    pub topic: String,
    pub event_type: String,
    pub topic_has_handlers: bool,
    pub handled: bool,
    pub unhandled: u64,
}

fn unread_row(unread: &Unread) -> GivenRow<'_> {
    row! {
        topic: &unread.topic,
        partition_id: unread.partition,
        cause: unread.cause.to_string(),
        first_offset: unread.first_offset,
        end_offset: unread.end_offset,
        noticed_at: unread.noticed_at,
    }
}

/// A range that is there already is extended.
pub async fn add_unread(session: &mut Session, unread: &Unread) -> sqlx::Result<()> {
    let add = sql(
        "INSERT INTO {table_unread} {values} {upsert topic, partition_id, cause, first_offset}
         end_offset = {greatest}({name_unread}.end_offset, {new end_offset})",
    );
    let greatest = if session.dialect() == Dialect::Sqlite {
        "max"
    } else {
        "greatest"
    };
    session
        .execute(add.with("{greatest}", greatest).rows([unread_row(unread)]))
        .await
}

pub async fn remove_unread(session: &mut Session, unread: &Unread) -> sqlx::Result<()> {
    let ranges = ByKey {
        table: "{table_unread}",
        key: &["topic", "partition_id", "cause", "first_offset"],
    };
    session
        .execute(
            ranges
                .delete("end_offset = given_end_offset")
                .rows([unread_row(unread)]),
        )
        .await
}

pub async fn list_unread(session: &mut Session) -> sqlx::Result<Vec<Unread>> {
    let all = sql("SELECT * FROM {table_unread} ORDER BY topic, partition_id, first_offset");
    session.run(all).await?.map(|row| {
        Ok(Unread {
            topic: row.get("topic")?,
            partition: row.get("partition_id")?,
            cause: row.parse("cause")?,
            first_offset: row.get("first_offset")?,
            end_offset: row.get("end_offset")?,
            noticed_at: row.get("noticed_at")?,
        })
    })
}

/// The counts are sorted, so that two callers cannot deadlock.
pub async fn count_types(session: &mut Session, counts: &[TypeCount]) -> sqlx::Result<()> {
    debug_assert!(counts.is_sorted());
    let add = |count: &TypeCount| {
        sql("INSERT INTO {table_types} {values} {upsert topic, event_type} topic_has_handlers = {new topic_has_handlers},
             handled = {name_types}.handled OR {new handled}, unhandled = {name_types}.unhandled + {new unhandled}")
        .rows([row! {
            topic: count.topic.clone(),
            event_type: count.event_type.clone(),
            topic_has_handlers: count.topic_has_handlers,
            handled: count.handled,
            unhandled: count.unhandled.cast_signed(),
        }])
    };
    session
        .run_all(&Vec::from_iter(counts.iter().map(add)))
        .await
        .map(drop)
}

pub async fn unhandled_types(session: &mut Session) -> sqlx::Result<Vec<UnhandledType>> {
    let types = sql(
        "SELECT topic, event_type, unhandled, topic_has_handlers AND NOT acknowledged
             AND topic NOT IN (SELECT topic FROM {table_types} WHERE handled) AS never_matched
         FROM {table_types} WHERE unhandled > 0 ORDER BY unhandled DESC, topic, event_type",
    );
    session.run(types).await?.map(|row| {
        Ok(UnhandledType {
            topic: row.get("topic")?,
            event_type: row.get("event_type")?,
            count: row.get("unhandled")?,
            never_matched: row.get("never_matched")?,
        })
    })
}

/// The types that the topic has delivered so far no longer count as never matched.
pub async fn acknowledge_types(session: &mut Session, topic: &str) -> sqlx::Result<()> {
    session
        .execute(sql("UPDATE {table_types} SET acknowledged = true WHERE topic = $1").bind(topic))
        .await
}

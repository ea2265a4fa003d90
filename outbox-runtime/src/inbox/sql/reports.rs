//! What an inbox has missed: records that it never read, and types that no handler took.

use std::collections::HashSet;

use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row};
use crate::inbox::views::{UnhandledType, Unread};

/// Past this many, as when a producer puts an id into the type, the rest share one name.
pub const MAX_TYPES: usize = 1000;
pub const OTHER_TYPES: &str = "(other types)";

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

/// A damaged batch no longer counts once it has been read.
pub async fn list_unread(session: &mut Session) -> sqlx::Result<Vec<Unread>> {
    let all = sql("SELECT * FROM {table_unread} u WHERE cause <> 'damaged' OR NOT EXISTS (
            SELECT 1 FROM {table_offsets} o WHERE o.topic = u.topic AND o.partition_id = u.partition_id AND next_offset > u.first_offset)
        ORDER BY topic, partition_id, first_offset");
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

pub async fn count_types(session: &mut Session, counts: &[TypeCount]) -> sqlx::Result<()> {
    let mut counts = counts.to_vec();
    if counts.iter().any(|count| !count.handled) {
        let stored = session
            .run(sql("SELECT topic, event_type FROM {table_types}"))
            .await?;
        let mut stored: HashSet<(String, String)> =
            stored.map(|row| Ok((row.at(0)?, row.at(1)?)))?;
        for count in counts.iter_mut().filter(|count| !count.handled) {
            if stored.insert((count.topic.clone(), count.event_type.clone()))
                && stored.len() > MAX_TYPES
            {
                OTHER_TYPES.clone_into(&mut count.event_type);
            }
        }
    }
    // So that two callers cannot deadlock.
    counts.sort();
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

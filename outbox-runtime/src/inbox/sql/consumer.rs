//! What is stored about the consumer as a whole, and about the topics that it has subscribed to.

use std::collections::HashMap;

use crate::db::by_key::insert_new;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::row;
use crate::time::Time;

pub struct ConsumerRow {
    /// Drawn when the tables were made.
    pub id: String,
    pub rebuilt_at: Option<Time>,
}

pub async fn consumer_row(session: &mut Session) -> sqlx::Result<ConsumerRow> {
    let answer = session
        .run(sql("SELECT id, rebuilt_at FROM {table_consumer}"))
        .await?;
    Ok(ConsumerRow {
        id: answer.value()?,
        rebuilt_at: answer.first()?.at(1)?,
    })
}

/// The topics that an earlier format has read, each with the time when that last ran.
pub async fn forgetful_topics(session: &mut Session) -> sqlx::Result<Vec<(String, Time)>> {
    let topics = sql(
        "SELECT topic, forgot_at FROM {table_topics} WHERE forgot_at IS NOT NULL ORDER BY forgot_at",
    );
    session
        .run(topics)
        .await?
        .map(|row| Ok((row.at(0)?, row.at(1)?)))
}

/// Adds the topics that are new. Gives how many partitions each topic had when it was added.
pub async fn first_partitions(
    session: &mut Session,
    group: &str,
    now: &[(&str, usize)],
) -> sqlx::Result<HashMap<String, i32>> {
    let rows = now
        .iter()
        .map(|(topic, count)| row! { consumer_group: group, topic: *topic, partitions: *count });
    let all =
        sql("SELECT topic, partitions FROM {table_topics} WHERE consumer_group = $1").bind(group);
    session
        .run_all(&[insert_new("{table_topics}").rows(rows), all])
        .await?
        .map(|row| Ok((row.at(0)?, row.at(1)?)))
}

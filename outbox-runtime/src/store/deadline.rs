//! A connection that has gone silent never fails by itself.

use std::io;
use std::time::Duration;

pub async fn with_deadline<T>(
    limit: Duration,
    query: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let timed_out = |_| {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("no answer within {limit:?}"),
        )
    };
    tokio::time::timeout(limit, query)
        .await
        .map_err(timed_out)?
}

//! Locks a transaction's streams, and advances its worker's counter.

use crate::inbox::engine::Engine;
use crate::inbox::ordering::cursor::Cursor;
use crate::inbox::scheduling::job::{Job, Lane, Work};
use crate::inbox::sql::advance::{Advanced, Move, Surprise, advance, advance_counter};
use crate::inbox::sql::cursors::{StoredCursor, lock_free_streams};
use crate::inbox::sql::transaction::WorkerSession;
use crate::inbox::sql::workers::WorkerId;

/// The row of a stream that is locked.
pub struct LockedRow {
    /// That of its job.
    pub index: usize,
    /// Where the stream stands.
    pub before: Cursor,
    /// What the row has by now, which may be a forecast.
    pub stored: StoredCursor,
    /// The JSON of that, if it is at hand.
    pub json: Option<String>,
}

impl LockedRow {
    fn unmoved(index: usize, stored: StoredCursor) -> Self {
        Self {
            index,
            before: stored.cursor.clone(),
            stored,
            json: None,
        }
    }
}

/// A cursor that moves gets this version.
pub async fn lock(
    engine: &Engine,
    tx: &mut WorkerSession,
    worker: WorkerId<'_>,
    work: &Work,
    version: i64,
) -> sqlx::Result<(Vec<LockedRow>, Advanced)> {
    let jobs = &work.jobs;
    // All instances look at the same streams when those fall due, so none waits for another.
    if work.lane == Lane::Survey || work.was_locked {
        let streams = Vec::from_iter(jobs.iter().map(|job| &job.stream));
        let mut free = lock_free_streams(&mut tx.session, &streams).await?;
        let row = |(index, job): (usize, &Job)| {
            Some(LockedRow::unmoved(index, free.remove(&job.stream)?))
        };
        return Ok((
            jobs.iter().enumerate().filter_map(row).collect(),
            advance_counter(tx, worker).await?,
        ));
    }
    let forecast = |job| {
        engine
            .known_cursors
            .forecast(job, work.most_calls, &engine.inbox.rules)
    };
    let forecasts = Vec::from_iter(jobs.iter().map(forecast));
    let moves = Vec::from_iter(jobs.iter().zip(&forecasts).map(|(job, forecast)| Move {
        stream: &job.stream,
        from: forecast.version,
        to: &forecast.after_json,
    }));
    let mut advanced = advance(tx, worker, &moves, version).await?;
    let rows = forecasts.into_iter().enumerate().map(|(index, forecast)| {
        let before = match advanced.surprises.remove(&jobs[index].stream) {
            Some(Surprise::Stored(stored)) => return LockedRow::unmoved(index, stored),
            Some(Surprise::NoRow) => Cursor::default(),
            None => forecast.before,
        };
        let stored = StoredCursor {
            cursor: forecast.after,
            holds: false,
            version,
        };
        LockedRow {
            index,
            before,
            stored,
            json: Some(forecast.after_json),
        }
    });
    Ok((rows.collect(), advanced))
}

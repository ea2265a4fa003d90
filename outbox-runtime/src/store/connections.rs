//! The only way from a pool to a statement of ours. Every call gets a deadline here, and a
//! connection that has failed one does not go back into the pool.
//!
//! Left to itself, sqlx pings a connection that is given back, with no deadline, and holds its
//! place in the pool meanwhile. A few silent connections would so use up the pool for good.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryStreamExt};
use sqlx::pool::PoolConnection;
use sqlx::{Execute, Executor, Pool};
use tokio::runtime::Handle;

use super::deadline::{CallSite, Deadlines, is_timeout};
use super::dialect::{Dialect, ErrorClass, Query};

/// For an operator's calls. A relay and an inbox set their own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);

/// Clones share their deadlines.
#[derive(Debug)]
pub struct Connections<DB: Dialect> {
    pub(super) pool: Pool<DB>,
    pub(super) deadlines: Arc<Deadlines>,
}

impl<DB: Dialect> Clone for Connections<DB> {
    fn clone(&self) -> Self {
        Self {
            pool: self.pool.clone(),
            deadlines: self.deadlines.clone(),
        }
    }
}

impl<DB: Dialect> Connections<DB> {
    pub fn new(pool: Pool<DB>) -> Self {
        Self {
            pool,
            deadlines: Arc::new(Deadlines::new(DEFAULT_DEADLINE)),
        }
    }

    pub fn set_deadline(&self, limit: Duration) {
        self.deadlines.set_base(limit);
    }

    pub async fn acquire(&self) -> sqlx::Result<Session<'_, DB>> {
        let connection = Some(self.call(None, self.pool.acquire()).await?);
        Ok(Session {
            connections: self,
            connection,
            sound: true,
        })
    }

    /// For work on a connection that has been [detached](Session::detach).
    #[track_caller]
    pub fn with_deadline<T>(&self, work: impl Query<T>) -> impl Query<T> {
        self.call(Some(Location::caller()), work)
    }

    pub(super) async fn call<T>(
        &self,
        site: Option<CallSite>,
        work: impl Query<T>,
    ) -> sqlx::Result<T> {
        self.deadlines
            .enforce(site, work)
            .await
            .inspect_err(|error| {
                if is_timeout(error) || DB::class_of(error) == Some(ErrorClass::BadSession) {
                    self.close_idle();
                }
            })
    }

    /// What silenced or demoted one connection has mostly done so to all, and finding that out for
    /// each in turn would take a deadline each.
    pub fn close_idle(&self) {
        if !DB::EMBEDDED {
            let idle = std::iter::from_fn(|| self.pool.try_acquire());
            idle.take(self.pool.num_idle())
                .for_each(|connection| drop(connection.detach()));
        }
    }
}

/// Single statements, outside any transaction.
impl<DB: Dialect> Connections<DB>
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
{
    #[track_caller]
    pub fn execute<'q>(
        &'q self,
        query: impl Execute<'q, DB> + 'q,
    ) -> BoxFuture<'q, sqlx::Result<DB::QueryResult>> {
        let site = Location::caller();
        Box::pin(async move {
            self.acquire()
                .await?
                .run_at(site, |on| on.execute(query))
                .await
        })
    }

    #[track_caller]
    pub fn fetch_all<'q>(
        &'q self,
        query: impl Execute<'q, DB> + 'q,
    ) -> BoxFuture<'q, sqlx::Result<Vec<DB::Row>>> {
        let site = Location::caller();
        Box::pin(async move {
            self.acquire()
                .await?
                .run_at(site, |on| on.fetch_all(query))
                .await
        })
    }

    #[track_caller]
    pub fn fetch_one<'q>(
        &'q self,
        query: impl Execute<'q, DB> + 'q,
    ) -> BoxFuture<'q, sqlx::Result<DB::Row>> {
        let rows = self.fetch_all(query);
        Box::pin(async { rows.await?.pop().ok_or(sqlx::Error::RowNotFound) })
    }

    /// Hands over rows until `each` gives false. The deadline is for each wait, not for them all.
    #[track_caller]
    pub fn for_each<'q>(
        &'q self,
        query: impl Execute<'q, DB> + 'q,
        mut each: impl FnMut(DB::Row) -> sqlx::Result<bool> + Send + 'q,
    ) -> BoxFuture<'q, sqlx::Result<()>> {
        let site = Some(Location::caller());
        Box::pin(async move {
            let mut session = self.acquire().await?;
            session.sound = false;
            let mut rows =
                (&mut **session.connection.as_mut().ok_or(sqlx::Error::PoolClosed)?).fetch(query);
            loop {
                let row = match rows.try_next().now_or_never() {
                    Some(row) => row?,
                    None => self.call(site, rows.try_next()).await?,
                };
                if !row.map_or(Ok(false), &mut each)? {
                    break;
                }
            }
            drop(rows);
            session.sound = true;
            Ok(())
        })
    }
}

/// A connection from the pool. It goes back only if its last call ended well.
pub struct Session<'a, DB: Dialect> {
    connections: &'a Connections<DB>,
    /// Empty only while this is being taken apart.
    connection: Option<PoolConnection<DB>>,
    sound: bool,
}

impl<DB: Dialect> Session<'_, DB> {
    #[track_caller]
    pub fn run<'s, T, F: Query<T>>(
        &'s mut self,
        work: impl FnOnce(&'s mut DB::Connection) -> F + Send,
    ) -> impl Query<T> {
        self.run_at(Location::caller(), work)
    }

    async fn run_at<'s, T, F: Query<T>>(
        &'s mut self,
        site: CallSite,
        work: impl FnOnce(&'s mut DB::Connection) -> F,
    ) -> sqlx::Result<T> {
        self.sound = false;
        let connection = self.connection.as_mut().ok_or(sqlx::Error::PoolClosed)?;
        let answer = self.connections.call(Some(site), work(connection)).await;
        self.sound = answer.is_ok();
        answer
    }

    /// Takes the connection out of the pool for good.
    #[cfg(any(feature = "mysql", feature = "postgres"))]
    pub fn detach(mut self) -> sqlx::Result<DB::Connection> {
        Ok(self
            .connection
            .take()
            .ok_or(sqlx::Error::PoolClosed)?
            .detach())
    }
}

impl<DB: Dialect> Drop for Session<'_, DB> {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take().filter(|_| !DB::EMBEDDED) else {
            return;
        };
        match Handle::try_current() {
            Ok(runtime) if self.sound => {
                // What sqlx would spawn itself. Dropping it closes the connection and frees its place.
                let (ping, limit) = (
                    connection.return_to_pool(),
                    self.connections.deadlines.base(),
                );
                runtime.spawn(async move { tokio::time::timeout(limit, ping).await });
            }
            _ => drop(connection.detach()),
        }
    }
}

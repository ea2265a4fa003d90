//! A transaction of ours, under the deadlines of [`Connections`].

use std::panic::Location;

use sqlx::{Pool, Transaction};

use super::connections::Connections;
use super::deadline::{CallSite, is_timeout, no_answer};
use super::dialect::{Dialect, Ending, Query};

impl<DB: Dialect> Connections<DB> {
    pub async fn begin<'a, F>(
        &'a self,
        begin: impl FnOnce(&'a Pool<DB>) -> F,
    ) -> sqlx::Result<OwnTransaction<'a, DB>>
    where
        F: Query<Transaction<'static, DB>>,
    {
        let inner = self.call_owning(None, begin(&self.pool)).await?;
        Ok(OwnTransaction {
            connections: self,
            inner: CloseOnDrop::new::<DB>(inner),
            answered: true,
        })
    }

    /// For work that owns its connection.
    async fn call_owning<T>(&self, site: Option<CallSite>, work: impl Query<T>) -> sqlx::Result<T> {
        let mut work = CloseOnDrop::new::<DB>(Box::pin(work));
        let answer = self.call(site, work.get()?).await;
        work.close &= answer.is_err();
        answer
    }
}

/// Dropping it closes its connection, which rolls it back.
pub struct OwnTransaction<'a, DB: Dialect> {
    connections: &'a Connections<DB>,
    inner: CloseOnDrop<Transaction<'static, DB>>,
    /// The last call came to an end, so the next would not wait behind it.
    answered: bool,
}

impl<DB: Dialect> OwnTransaction<'_, DB> {
    /// For a handler, which has a timeout of its own.
    pub fn get(&mut self) -> sqlx::Result<&mut Transaction<'static, DB>> {
        self.inner.get()
    }

    #[track_caller]
    pub fn run<'s, T, F: Query<T>>(
        &'s mut self,
        work: impl FnOnce(&'s mut DB::Connection) -> F + Send,
    ) -> impl Query<T> {
        let site = Some(Location::caller());
        async move {
            self.answered = false;
            let answer = self.connections.call(site, work(self.inner.get()?)).await;
            self.answered = !answer.as_ref().is_err_and(is_timeout);
            answer
        }
    }

    #[track_caller]
    pub fn commit(mut self) -> impl Query<()> {
        let site = Some(Location::caller());
        async move {
            let restore = DB::restore_session(self.inner.get()?, Ending::Commit);
            self.connections.call(site, restore).await?;
            self.connections
                .call_owning(site, self.inner.into_inner()?.commit())
                .await
        }
    }

    pub async fn rollback(mut self) -> sqlx::Result<()> {
        if !self.answered && !DB::EMBEDDED {
            return Err(no_answer(self.connections.deadlines.base()));
        }
        let restore = DB::restore_session(self.inner.get()?, Ending::Rollback);
        self.connections.call(None, restore).await?;
        self.connections
            .call_owning(None, self.inner.into_inner()?.rollback())
            .await
    }
}

/// Holds something that owns a connection of the pool.
struct CloseOnDrop<T> {
    owner: Option<T>,
    close: bool,
}

impl<T> CloseOnDrop<T> {
    fn new<DB: Dialect>(owner: T) -> Self {
        Self {
            owner: Some(owner),
            close: !DB::EMBEDDED,
        }
    }

    fn get(&mut self) -> sqlx::Result<&mut T> {
        self.owner.as_mut().ok_or(sqlx::Error::PoolClosed)
    }

    fn into_inner(mut self) -> sqlx::Result<T> {
        self.owner.take().ok_or(sqlx::Error::PoolClosed)
    }
}

impl<T> Drop for CloseOnDrop<T> {
    /// A `Transaction` has no way to detach its connection. Dropped, it spawns the task that pings
    /// the connection and gives it back. So that task is given a runtime which never runs it, and
    /// dropping the task closes the connection and frees its place.
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take().filter(|_| self.close)
            && let Ok(runtime) = tokio::runtime::Builder::new_current_thread().build()
        {
            let entered = runtime.enter();
            drop(owner);
            drop(entered);
            runtime.shutdown_background();
        }
    }
}

//! A user's pool, whichever database it is for, and what can be taken from it.
//!
//! sqlx pings a connection that is given back, with no deadline, and holds its place in the pool
//! meanwhile. A few silent connections would so use up the pool for good. This file has all that we
//! do about that, and `db/tests/pool.rs` fails if a version of sqlx no longer allows it.

use std::any::Any;
use std::fmt;
use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, Pool, Transaction};
use tokio::runtime::{Builder, Handle};

use super::connection::Connection;
use super::database::Database;
use super::dialect::Dialect;

pub trait AnyPool: Any + fmt::Debug + Send + Sync {
    fn acquire(&self) -> BoxFuture<'_, sqlx::Result<Box<dyn Link>>>;

    fn begin(&self, statement: String) -> BoxFuture<'_, sqlx::Result<Box<dyn Link>>>;

    fn close_idle(&self);

    fn max_connections(&self) -> u32;
    fn database_name(&self) -> String;
}

impl<DB: Database> AnyPool for Pool<DB> {
    fn acquire(&self) -> BoxFuture<'_, sqlx::Result<Box<dyn Link>>> {
        Box::pin(async { Ok(Box::new(self.acquire().await?) as _) })
    }

    fn begin(&self, statement: String) -> BoxFuture<'_, sqlx::Result<Box<dyn Link>>> {
        Box::pin(async { Ok(Box::new(self.begin_with(AssertSqlSafe(statement)).await?) as _) })
    }

    fn close_idle(&self) {
        let idle = std::iter::from_fn(|| self.try_acquire()).take(self.num_idle());
        idle.for_each(|connection| drop(connection.detach()));
    }

    fn database_name(&self) -> String {
        DB::database_name(&self.connect_options())
            .unwrap_or_default()
            .to_owned()
    }

    fn max_connections(&self) -> u32 {
        self.options().get_max_connections()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Commit,
    Rollback,
}

/// Whatever owns a connection: the pool's handle on it, a transaction, or nothing but us.
pub trait Link: Any + Send {
    fn connection(&mut self) -> Connection<'_>;

    /// Gives the connection back to its pool. A transaction is ended first.
    fn end(self: Box<Self>, ending: Ending) -> BoxFuture<'static, sqlx::Result<()>>;

    /// Takes the connection out of its pool for good, where that can be done.
    fn detach(self: Box<Self>) -> Box<dyn Link>;
}

impl<DB: Database> Link for PoolConnection<DB> {
    fn connection(&mut self) -> Connection<'_> {
        DB::erase(self)
    }

    /// What sqlx would spawn by itself, as a future that can be given a deadline.
    fn end(mut self: Box<Self>, _: Ending) -> BoxFuture<'static, sqlx::Result<()>> {
        Box::pin(futures_util::FutureExt::map(self.return_to_pool(), Ok))
    }

    fn detach(self: Box<Self>) -> Box<dyn Link> {
        Box::new(Detached::<DB>(PoolConnection::detach(*self)))
    }
}

impl<DB: Database> Link for Transaction<'static, DB> {
    fn connection(&mut self) -> Connection<'_> {
        DB::erase(self)
    }

    fn end(self: Box<Self>, ending: Ending) -> BoxFuture<'static, sqlx::Result<()>> {
        match ending {
            Ending::Commit => Box::pin(self.commit()),
            Ending::Rollback => Box::pin(self.rollback()),
        }
    }

    fn detach(self: Box<Self>) -> Box<dyn Link> {
        self
    }
}

struct Detached<DB: Database>(DB::Connection);

impl<DB: Database> Link for Detached<DB> {
    fn connection(&mut self) -> Connection<'_> {
        DB::erase(&mut self.0)
    }

    fn end(self: Box<Self>, _: Ending) -> BoxFuture<'static, sqlx::Result<()>> {
        Box::pin(sqlx::Connection::close(self.0))
    }

    fn detach(self: Box<Self>) -> Box<dyn Link> {
        self
    }
}

/// A runtime that has shut down, and so drops each task that it is given.
static SHUT_DOWN: LazyLock<Option<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().build().ok()?;
    let handle = runtime.handle().clone();
    runtime.shutdown_background();
    Some(handle)
});

/// Holds something that owns a connection of the pool. Unless that is taken out again, the
/// connection is closed and its place freed at once.
pub struct CloseOnDrop<T> {
    pub owner: Option<T>,
    pub dialect: Dialect,
}

impl<T> Drop for CloseOnDrop<T> {
    /// A `Transaction` has no way to detach its connection. Dropped, it spawns the task that pings
    /// the connection and gives it back, and dropping that task closes the connection.
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take().filter(|_| !self.dialect.is_embedded()) {
            let _entered = SHUT_DOWN.as_ref().map(Handle::enter);
            drop(owner);
        }
    }
}

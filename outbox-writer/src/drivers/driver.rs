use futures_util::future::BoxFuture;

use crate::error::Error;

pub type Answer<'a, E> = BoxFuture<'a, Result<String, Error<E>>>;

/// A PostgreSQL driver that a [`Writer`](crate::Writer) can use. It cannot be implemented elsewhere.
pub trait Driver: Sealed {
    /// What the driver's statements fail with.
    type Error: Send + 'static;
    /// What `publish` takes.
    type Transaction<'a>;

    /// Runs a statement with one text parameter, and gives the text in its column `answer`.
    #[doc(hidden)]
    fn query(tx: Self::Transaction<'_>, sql: String, parameter: String) -> Answer<'_, Self::Error>;
}

pub trait Sealed {}

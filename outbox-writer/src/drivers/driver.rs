use futures_util::future::BoxFuture;

use crate::error::Error;
use crate::statement::Call;

pub type Answer<'a, E> = BoxFuture<'a, Result<String, Error<E>>>;

/// A PostgreSQL driver that a [`Writer`](crate::Writer) can use. It cannot be implemented elsewhere.
pub trait Driver: Sealed {
    /// What the driver's statements fail with.
    type Error: Send + 'static;
    /// What `publish` takes.
    type Transaction<'a>;

    /// Gives the text in the only column.
    #[doc(hidden)]
    fn query(tx: Self::Transaction<'_>, call: Call) -> Answer<'_, Self::Error>;
}

pub trait Sealed {}

//! What each driver does for a writer.

#[cfg(feature = "diesel-async")]
pub mod diesel;
pub mod driver;
#[cfg(feature = "sea-orm")]
pub mod sea_orm;
#[cfg(feature = "sqlx")]
pub mod sqlx;
#[cfg(feature = "tokio-postgres")]
pub mod tokio_postgres;

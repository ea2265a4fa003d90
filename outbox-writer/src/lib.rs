//! Writes events to a PostgreSQL outbox in the transaction of SeaORM, diesel-async, tokio-postgres
//! or sqlx. Each driver is behind the feature of its name.
//!
//! It has no Kafka client, and compiles no C. Events are declared with `outbox-contracts`, and the
//! `outbox` command or `outbox-runtime` makes the tables and sends their rows. Start at [`Writer`].

mod append;
mod checks;
#[expect(missing_docs, reason = "`__private` exports most of it")]
mod context;
mod draft;
mod drivers;
mod error;
mod names;
#[expect(missing_docs, reason = "only `__private` exports it")]
mod row;
#[expect(missing_docs, reason = "`__private` exports most of it")]
mod schedule;
mod statement;
mod trace;
#[expect(missing_docs, reason = "only `__private` exports it")]
mod twin;
mod writer;

pub use crate::append::Published;
pub use crate::context::Cause;
pub use crate::draft::Draft;
#[cfg(feature = "diesel-async")]
pub use crate::drivers::diesel::DieselAsync;
pub use crate::drivers::driver::Driver;
#[cfg(feature = "sea-orm")]
pub use crate::drivers::sea_orm::SeaOrm;
#[cfg(feature = "sqlx")]
pub use crate::drivers::sqlx::Sqlx;
#[cfg(feature = "tokio-postgres")]
pub use crate::drivers::tokio_postgres::TokioPostgres;
pub use crate::error::Error;
pub use crate::schedule::Due;
pub use crate::writer::Writer;

/// What `outbox-runtime` shares with this crate. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::append::{open_spans, published};
    pub use crate::checks::{check_field, check_header};
    pub use crate::context::{
        CAUSATION_HEADER, CORRELATION_HEADER, Defaults, Handled, Within, correlation_id,
    };
    pub use crate::draft::rows_of;
    pub use crate::names::{check_identifier, check_table, service_table};
    pub use crate::row::{AppendOutcome, NewEvent, Refusal};
    pub use crate::schedule::{NewSchedule, check_schedule_key};
    pub use crate::statement::{counters, outcome};
    pub use crate::trace::{Relation, join as join_trace, trace_id};
    pub use crate::twin::{MOST_TWINS, TWINS_HEADER, Twin};
}

//! What the tests share: fresh databases, topics, a proxy that fails on demand, and the binary.

mod binary;
mod broker;
mod database;
mod log;
mod macros;
mod metadata;
mod recorder;
mod services;
mod wait;

pub use binary::{Output, outbox, program, run};
pub use broker::{Broker, Record, Topics};
pub use database::{Backend, Server, TestDb};
pub use log::{Log, assert_unseen};
pub use outbox_rig::Proxy;
pub use recorder::recorder;
pub use services::{service_variable, unique};
pub use wait::{DEADLINE, eventually, until, within_deadline};

/// Its address, for [`Proxy::kafka`].
impl AsRef<str> for Broker {
    fn as_ref(&self) -> &str {
        &self.address
    }
}

/// Compiles the Rust in the manual's pages on consuming. `tests/manual` runs the getting-started page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/inbox.md")]
#[doc = include_str!("../../docs/ordering.md")]
#[doc = include_str!("../../docs/sagas.md")]
mod inbox_docs {}

/// Compiles the Rust in the README, and in the manual's pages on producing.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/writing.md")]
#[doc = include_str!("../../docs/evolving.md")]
#[doc = include_str!("../../docs/relay.md")]
#[doc = include_str!("../../docs/mysql.md")]
#[doc = include_str!("../../docs/security.md")]
#[doc = include_str!("../../docs/drivers.md")]
mod outbox_docs {}

/// Compiles the Rust in the manual's pages on operating.
#[cfg(doctest)]
#[doc = include_str!("../../docs/console.md")]
#[doc = include_str!("../../docs/deploying.md")]
mod operating_docs {}

//! What an inbox's workers leave in the database about themselves.

use serde::{Deserialize, Serialize};

/// One row of the workers' table.
#[derive(Clone, Copy, Debug)]
pub struct WorkerId<'a> {
    pub instance: &'a str,
    pub worker: i32,
}

/// Names a transaction to its server, so that another connection can end it.
#[derive(Clone, Debug, Default)]
pub struct ServerTransaction {
    pub process: i32,
    pub id: String,
}

/// What a transaction is about to handle, as hashes. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InFlightEvents {
    pub keys: Vec<u32>,
    /// The one attempt that runs while no other handler of the process does.
    pub alone: Option<u32>,
}

/// A worker of another instance that has not shut down.
#[derive(Debug)]
pub struct OtherWorker {
    pub instance: String,
    /// For how many seconds its whole instance has written nothing.
    pub silent_for: i64,
    pub running: Option<InFlightEvents>,
}

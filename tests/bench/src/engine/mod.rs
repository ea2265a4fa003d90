//! What the benchmark does differently on each kind of database.

mod mysql;
mod postgres;

use anyhow::Result;
use sqlx::Pool;
use uuid::Uuid;

use crate::backlog::Backlog;
use crate::event::Placed;
use crate::figures::Figures;
use crate::lab::Lab;
use crate::targets::Target;
use crate::trial::Trial;

pub trait Engine: outbox_runtime::Database {
    /// What `--database` calls it.
    const ARGUMENT: &str;
    /// The database that a new server has.
    const FIRST_DATABASE: &str;
    const TARGETS: &[Target];
    const PLAIN_OUTBOX: &str;
    /// The business table.
    const LINES: &str;
    /// A row for each event that is handled, with its order of writing and its time.
    const EFFECTS: &str;
    /// A peer's dedupe table.
    const HANDLED: &str;
    /// How many events our inbox has ever held. Each has drawn an id.
    const EVER_HELD: &str;
    /// From the first effect to the last.
    const MICROSECONDS_OF_EFFECTS: &str;

    async fn run(trial: Trial, lab: &mut Lab<Self>) -> Result<Figures>;

    async fn execute(pool: &Pool<Self>, statements: &str) -> Result<()>;
    async fn count(pool: &Pool<Self>, query: &str) -> Result<u64>;

    async fn set_up(admin: &Pool<Self>) -> Result<()>;
    /// With the server's name.
    async fn version(admin: &Pool<Self>) -> Result<String>;
    /// An empty one, in place of any of that name.
    async fn create_database(admin: &Pool<Self>, name: &str) -> Result<()>;
    /// Begins a run with this backlog pending.
    async fn begin_run_with(lab: &mut Lab<Self>, backlog: Backlog) -> Result<Pool<Self>>;
    /// Does the upkeep that a table gets as it grows over time, so that none falls in the run.
    async fn settle(pool: &Pool<Self>, table: &str) -> Result<()>;

    async fn insert_line(tx: &mut Self::Connection, id: u64, order: &str) -> Result<()>;
    async fn insert_plain(tx: &mut Self::Connection, event: &Placed) -> Result<()>;
    async fn insert_all_plain(pool: &Pool<Self>, events: &[Placed]) -> Result<()>;

    /// With one statement. Each is an order, and the number of its event.
    fn write_effects(
        tx: &mut Self::Connection,
        effects: &[(&str, u64)],
    ) -> impl Future<Output = sqlx::Result<()>> + Send;
    /// In the order of writing.
    async fn read_effects(pool: &Pool<Self>) -> Result<Vec<(String, i64)>>;
    /// With one statement. Says how many of them were new.
    fn insert_new_ids(
        tx: &mut Self::Connection,
        ids: &[Uuid],
    ) -> impl Future<Output = sqlx::Result<u64>> + Send;
    fn sell(tx: &mut Self::Connection, sku: i32) -> impl Future<Output = sqlx::Result<()>> + Send;
}

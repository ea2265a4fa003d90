//! A writer, a relay and a consumer, written as a user would, with only the first release's API
//! unless a feature says otherwise.
//!
//! Each calls `migrate` as it starts, and stops in good order when its standard input is closed.

mod events;
mod roles;

use std::io;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use outbox_runtime::sqlx::postgres::PgPoolOptions;
use outbox_runtime::sqlx::sqlite::SqliteConnectOptions;
use outbox_runtime::sqlx::{self, AssertSqlSafe, Postgres, Sqlite, SqlitePool};

use crate::roles::Role;

#[derive(Parser)]
struct Args {
    #[arg(long, env, hide_env_values = true)]
    database_url: String,
    #[arg(long, env)]
    kafka_brokers: String,
    /// The name under which this process records what it writes and handles.
    #[arg(long)]
    build: String,
    #[command(subcommand)]
    role: Role,
}

/// A database on which the service runs its own statements.
trait Backend: outbox_runtime::Database {
    /// Gives the number of rows changed.
    fn run(
        on: &mut Self::Connection,
        sql: String,
    ) -> impl Future<Output = sqlx::Result<u64>> + Send;
}

impl Backend for Postgres {
    async fn run(on: &mut Self::Connection, sql: String) -> sqlx::Result<u64> {
        let done = sqlx::Executor::execute(on, sqlx::raw_sql(AssertSqlSafe(sql)));
        Ok(done.await?.rows_affected())
    }
}

impl Backend for Sqlite {
    async fn run(on: &mut Self::Connection, sql: String) -> sqlx::Result<u64> {
        let done = sqlx::Executor::execute(on, sqlx::raw_sql(AssertSqlSafe(sql)));
        Ok(done.await?.rows_affected())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(io::stderr)
        .init();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        drop(stop);
    });
    if args.database_url.starts_with("sqlite:") {
        let options: SqliteConnectOptions = args.database_url.parse()?;
        let options = options.busy_timeout(Duration::from_secs(60));
        roles::play(&args, SqlitePool::connect_with(options).await?, stopped).await
    } else {
        // Each connection has its own prepared statements. With one, the release is sure to meet
        // a statement that a migration has made stale.
        let alone = args.build == "release" && matches!(args.role, Role::Consumer { .. });
        let options = PgPoolOptions::new().max_connections(if alone { 1 } else { 10 });
        roles::play(&args, options.connect(&args.database_url).await?, stopped).await
    }
}

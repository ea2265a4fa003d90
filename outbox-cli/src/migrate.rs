//! `outbox migrate`.

use std::process::ExitCode;

use outbox_runtime::sqlx::Pool;
use outbox_runtime::{Database, Migration, Outbox};

use crate::connect::{Servers, with_pool};
use crate::print;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Keeps every event for ever, with an index to load aggregates by
    #[arg(long, conflicts_with = "layout")]
    keep_history: bool,
    /// Adds a serial column to another program's table that gives no order. Its writers need not know of it
    #[arg(long, requires = "layout", conflicts_with = "print")]
    add_serial: bool,
    /// Prints the SQL for your own migration tool, and connects to nothing. It is for PostgreSQL
    /// unless the URL names another kind of database
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let db = servers.to_migrate(self.print).await?;
        if self.print {
            print_steps(&match self.target.existing(&db)? {
                Some(table) => table.migrations(),
                None => with_pool!(db, |pool| self.outbox(pool)?.migrations()),
            })?;
        } else {
            match self.target.existing(&db)? {
                Some(table) if self.add_serial => {
                    table.migrate().await?;
                    table.add_serial().await?;
                    print::line(
                        "new rows go in the order of writing, after those that are there, which go by their times",
                    )?;
                }
                Some(table) => table.migrate().await?,
                None => with_pool!(db, |pool| self.outbox(pool)?.migrate().await?),
            }
            print::line("the tables are up to date")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn outbox<DB: Database>(&self, pool: &Pool<DB>) -> anyhow::Result<Outbox<DB>> {
        let outbox = self.target.outbox(pool)?;
        Ok(if self.keep_history {
            outbox.keep_history()
        } else {
            outbox
        })
    }
}

pub fn print_steps(steps: &[Migration]) -> anyhow::Result<()> {
    let print = |step: &Migration| print::raw(&format!("-- {}\n{}", step.name, step.sql));
    steps.iter().try_for_each(print)
}

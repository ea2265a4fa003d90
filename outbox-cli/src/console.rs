//! `outbox console`.

use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use outbox_console::Console;

use crate::connect::{Db, Servers};
use crate::fleet::{Consumer, Fleet};
use crate::listen;
use crate::print::{self, Format};
use crate::target::Target;

const TOKEN: &str = "OUTBOX_CONSOLE_TOKEN";
/// Whoever can reach the port can guess.
const SHORTEST_PUBLIC_TOKEN: usize = 16;
const CONNECTIONS: u32 = 4;

#[derive(clap::Args)]
#[command(
    after_help = "The variable OUTBOX_CONSOLE_TOKEN gives the token. Without it, the console makes one and prints it in a link."
)]
pub struct Args {
    /// Where to serve it; on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", default_value = "9465", value_parser = listen::address)]
    listen: SocketAddr,
    /// Lets its users retry, skip, discard, replay and cancel events
    #[arg(long)]
    allow_changes: bool,
    /// A host name by which browsers reach it, beside localhost; may be repeated
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// A consumer to show, with the URL of its database if that is another; may be repeated
    #[arg(long, value_name = "[SCHEMA.]NAME[=URL]")]
    consumer: Vec<String>,
    #[command(flatten)]
    pub target: Target,
}

impl Args {
    pub async fn run(
        self,
        mut fleet: Fleet,
        servers: &Servers,
        log: Format,
    ) -> anyhow::Result<ExitCode> {
        for text in &self.consumer {
            fleet.consumers.push(Consumer::of_flag(text, servers)?);
        }
        ensure!(
            !fleet.tables.is_empty() || !fleet.consumers.is_empty(),
            "there is nothing to show; give --service, --consumer or --config"
        );
        let token = std::env::var_os(TOKEN).unwrap_or_default();
        let token = token
            .to_str()
            .with_context(|| format!("{TOKEN} is not UTF-8; set it again"))?
            .trim();
        ensure!(
            self.listen.ip().is_loopback() || !(1..SHORTEST_PUBLIC_TOKEN).contains(&token.len()),
            "{TOKEN} could be guessed from the network; give at least {SHORTEST_PUBLIC_TOKEN} characters, or listen on loopback"
        );
        let mut console = Console::new().token(token);
        for host in &self.allow_host {
            ensure!(
                !host.contains(['/', '@', '*', ' ']),
                "--allow-host takes a name alone, as in ops.example.com"
            );
            console = console.allow_host(host);
        }
        console = servers
            .kafka_if_named()?
            .into_iter()
            .fold(console, Console::kafka);
        if self.allow_changes {
            console = console.allow_changes();
        }

        let mut dbs = Vec::new();
        let open = |servers: &Servers| Db::with_connections(&servers.url()?, false, CONNECTIONS);
        for table in &fleet.tables {
            let name = table.target.label();
            let db = open(&table.servers).with_context(|| name.clone())?;
            console = console.outbox(
                &name,
                table
                    .target
                    .admin_on(&db, None)
                    .with_context(|| name.clone())?,
            );
            dbs.push((name, db));
        }
        for consumer in &fleet.consumers {
            let db = open(&consumer.servers).with_context(|| consumer.name.clone())?;
            console = console.consumer(
                &consumer.name,
                consumer
                    .admin_on(&db)
                    .with_context(|| consumer.name.clone())?,
            );
            dbs.push((consumer.name.clone(), db));
        }

        let (signal, listener) = (
            outbox_runtime::shutdown_signal()?,
            listen::bind(self.listen, log).await?,
        );
        // A token that the user has is a secret, and standard output may be a log.
        if token.is_empty() {
            print::line(&console.link(listener.local_addr()?))?;
        }
        let tend = join_all(dbs.iter().map(async |(name, db)| {
            db.warn_if_unreachable(name).await;
            db.close_spare_connections(1).await
        }));
        tokio::select! {
            served = console.serve(listener, signal) => served?,
            _ = tend => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

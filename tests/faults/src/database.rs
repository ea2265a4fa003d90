//! A database of a run, which may move from one server to another.

use std::sync::Mutex;

use anyhow::Result;
use backon::{ConstantBuilder, Retryable};
use outbox_rig::Proxy;
use sqlx::Pool;
use tempfile::NamedTempFile;

use crate::actor::Part;
use crate::engine::{Engine, is_deadlock};
use crate::services;

pub struct Database<DB: Engine> {
    /// The harness's own way in: it passes no proxy, and is never read-only.
    pub pool: Pool<DB>,
    /// Held during a crash and during a cut, which may overlap each other but not themselves.
    pub crashing: tokio::sync::Mutex<()>,
    pub cutting: tokio::sync::Mutex<()>,
    /// One for each part that uses the database, so that a fault can single out its connections.
    proxies: Vec<(Part, Proxy)>,
    primary: Mutex<Server>,
    /// The primary is one of these, and a replica takes the other's name.
    nodes: [String; 2],
}

#[derive(Clone)]
struct Server {
    node: String,
    url: String,
}

pub struct Replica<DB: Engine> {
    pub pool: Pool<DB>,
    server: Server,
}

impl<DB: Engine> Database<DB> {
    /// `url` is that of the first node. Each node is named by what follows [`Engine::KEY`].
    pub async fn connect(url: String, nodes: [&str; 2], parts: &[Part]) -> Result<Self> {
        DB::set_up(&url, parts).await?;
        let nodes = nodes.map(|ending| format!("{}{ending}", DB::KEY));
        let mut proxies = Vec::new();
        for &part in parts {
            proxies.push((part, Proxy::postgres(&url).await));
        }
        Ok(Self {
            pool: DB::pool(&url)?,
            crashing: Default::default(),
            cutting: Default::default(),
            proxies,
            primary: Mutex::new(Server {
                node: nodes[0].clone(),
                url,
            }),
            nodes,
        })
    }

    pub fn proxies(&self) -> Vec<&Proxy> {
        self.proxies.iter().map(|(_, proxy)| proxy).collect()
    }

    pub fn proxy(&self, part: Part) -> &Proxy {
        let found = self.proxies.iter().find(|(user, _)| *user == part);
        &found.expect("the part uses this database").1
    }

    pub fn url_for(&self, part: Part) -> Result<String> {
        DB::url_for(&self.proxy(part).address, part)
    }

    pub fn node(&self) -> String {
        self.primary().node
    }

    fn primary(&self) -> Server {
        self.primary.lock().unwrap().clone()
    }

    /// Ends every session, and makes the new ones read-only for as long as they last. That is what
    /// clients meet when a name points at a standby for a while.
    pub async fn make_read_only(&self) -> Result<()> {
        DB::make_read_only(&self.pool).await?;
        for (part, _) in &self.proxies {
            DB::end_sessions(&self.pool, *part).await?;
        }
        Ok(())
    }

    /// Returns once the replica streams.
    pub async fn start_replica(&self) -> Result<Replica<DB>> {
        let primary = self.node();
        let node = self.nodes[usize::from(primary == self.nodes[0])].clone();
        let url = services::replicate(&primary, &node).await?;
        DB::await_streaming(&self.pool).await?;
        Ok(Replica {
            pool: DB::pool(&url)?,
            server: Server { node, url },
        })
    }

    /// Crashes the primary for good, promotes the replica, and sends every client there.
    pub async fn fail_over(&self, replica: Replica<DB>) -> Result<()> {
        services::crash(&self.node()).await?;
        DB::promote(&replica.pool).await?;
        let options = replica.pool.connect_options();
        self.pool.set_connect_options((*options).clone());
        for proxy in self.proxies() {
            proxy.redirect(&replica.server.url);
        }
        *self.primary.lock().unwrap() = replica.server;
        Ok(())
    }

    pub async fn dump(&self) -> Result<NamedTempFile> {
        let file = NamedTempFile::new()?;
        DB::dump(&self.primary().url, file.path()).await?;
        Ok(file)
    }

    pub async fn restore(&self, dump: &NamedTempFile) -> Result<()> {
        let url = self.primary().url;
        let attempt = || DB::restore(&self.pool, &url, dump.path());
        let attempts = attempt.retry(ConstantBuilder::new().with_max_times(10));
        attempts.when(is_deadlock).await
    }
}

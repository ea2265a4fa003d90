use std::fmt;
use std::future::pending;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt as _, TryFutureExt as _};
use outbox_runtime::{Database, Inbox, Kafka, Relay};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::error::{Cause, Error};
use crate::probe::Probe;
use crate::routes::{Render, own_recorder, routes};

/// Completes when a part must stop.
pub type Stopping = BoxFuture<'static, ()>;

/// The parts of a service, which run and stop together.
#[derive(Default)]
#[must_use = "a host does nothing until it is run"]
pub struct Host<'a> {
    probes: Vec<(String, Probe)>,
    parts: Vec<BoxFuture<'a, Result<(), Error>>>,
    listener: Option<TcpListener>,
    metrics: Option<Render>,
    stop: CancellationToken,
}

impl<'a> Host<'a> {
    /// A host with no parts, which serves nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves `/live`, `/ready`, `/health` and `/metrics` there, until the last part has stopped.
    pub fn listen(mut self, listener: TcpListener) -> Self {
        self.listener = Some(listener);
        self
    }

    /// Adds a relay.
    pub fn relay(self, relay: Relay) -> Self {
        self.part(relay.table(), relay.health(), |stop| {
            relay.run(stop).map_ok(drop)
        })
    }

    /// Adds an inbox.
    pub fn inbox<DB: Database>(self, inbox: Inbox<DB>, kafka: Kafka) -> Self {
        self.part(inbox.name().to_owned(), inbox.health(), |stop| {
            inbox.run(kafka, stop)
        })
    }

    /// Adds work of your own, such as your HTTP server. It must end once the future that it is given completes.
    pub fn part<F, E>(
        mut self,
        name: impl Into<String>,
        probe: impl Into<Probe>,
        run: impl FnOnce(Stopping) -> F,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'a,
        E: Into<Cause>,
    {
        let (name, stop) = (name.into(), self.stop.clone());
        self.probes.push((name.clone(), probe.into()));
        let running = run(stop.clone().cancelled_owned().boxed());
        let fail = move |cause: E| {
            stop.cancel();
            Error::Part {
                name,
                cause: cause.into(),
            }
        };
        self.parts.push(running.map_err(fail).boxed());
        self
    }

    /// Has `/metrics` give this text, for a program with a recorder of its own. Otherwise the host installs
    /// one for Prometheus, which also takes the program's other metrics.
    pub fn metrics(mut self, render: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.metrics = Some(Arc::new(render));
        self
    }

    /// As [`run_until`](Self::run_until), on Ctrl-C or SIGTERM.
    pub async fn run(self) -> Result<(), Error> {
        self.run_until(outbox_runtime::shutdown_signal().map_err(Error::Signal)?)
            .await
    }

    /// Runs every part until `shutdown` completes or one of them fails. Then `/ready` fails, all the parts are
    /// told to stop, and it waits for each. It also ends once all have ended by themselves.
    pub async fn run_until(self, shutdown: impl Future) -> Result<(), Error> {
        let Self {
            probes,
            parts,
            listener,
            metrics,
            stop,
        } = self;
        // Before the parts run, which is when they register their metrics.
        let server = match listener {
            None => pending().boxed(),
            Some(listener) => {
                let is_loopback = listener
                    .local_addr()
                    .is_ok_and(|address| address.ip().is_loopback());
                let routes = routes(
                    probes,
                    metrics.map_or_else(own_recorder, Ok)?,
                    stop.clone(),
                    is_loopback,
                );
                axum::serve(listener, routes)
                    .into_future()
                    .map(drop)
                    .boxed()
            }
        };
        let beside = async {
            tokio::join!(server, shutdown.map(|_| stop.cancel()));
            pending().await
        };
        tokio::select! {
            outcomes = join_all(parts) => outcomes.into_iter().collect(),
            never = beside => never,
        }
    }
}

impl fmt::Debug for Host<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("parts", &self.probes)
            .finish_non_exhaustive()
    }
}

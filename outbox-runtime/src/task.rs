//! A relay or an inbox that runs as a tokio task until it is told to stop.

use tokio::task::{JoinError, JoinHandle};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use crate::error::Error;

/// Dropping it leaves the task running.
#[derive(Debug)]
pub struct Task<T> {
    /// `relay` or `inbox`, for messages.
    what: &'static str,
    stop: CancellationToken,
    handle: JoinHandle<Result<T, Error>>,
}

impl<T: Send + 'static> Task<T> {
    /// `run` is given the signal to stop.
    pub fn spawn<F>(
        what: &'static str,
        run: impl FnOnce(WaitForCancellationFutureOwned) -> F,
    ) -> Self
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let stop = CancellationToken::new();
        let (run, ended) = (
            run(stop.clone().cancelled_owned()),
            stop.clone().drop_guard(),
        );
        let handle = tokio::spawn(async move {
            let _ended = ended;
            run.await
                .inspect_err(|error| tracing::error!("the {what} has stopped: {error}"))
        });
        Self { what, stop, handle }
    }

    pub async fn stopped(&self) {
        self.stop.cancelled().await;
    }

    pub async fn shutdown(self) -> Result<T, Error> {
        let what = self.what;
        self.stop.cancel();
        match self.handle.await.map_err(JoinError::try_into_panic) {
            Ok(outcome) => outcome,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(Error::Config(format!(
                "the {what}'s runtime has shut down; stop the {what} first"
            ))),
        }
    }
}

//! How long a call to the database may take. A connection that has gone silent never fails by itself.

use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;
use std::io;
use std::panic::Location;
use std::time::Duration;

use tokio::time::{Instant, timeout};

/// The place in our code that makes a call.
pub type CallSite = &'static Location<'static>;

/// A slow statement looks like a silent connection, and one that is always cut short would never
/// get done. So a call that keeps timing out gets half as long again each time, up to this often.
const MAX_EXTENSIONS: i32 = 12;

#[derive(Debug)]
pub struct Deadlines(Mutex<Limits>);

#[derive(Debug)]
struct Limits {
    base: Duration,
    /// How often each call has timed out since it was last quick.
    timeouts: HashMap<CallSite, i32>,
}

impl Deadlines {
    pub fn new(base: Duration) -> Self {
        Self(Mutex::new(Limits {
            base,
            timeouts: HashMap::new(),
        }))
    }

    pub fn base(&self) -> Duration {
        self.limits().base
    }

    pub fn set_base(&self, base: Duration) {
        self.limits().base = base;
    }

    /// A call with no site never gets longer.
    pub async fn enforce<T>(
        &self,
        site: Option<CallSite>,
        call: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let (base, timeouts) = {
            let limits = self.limits();
            (
                limits.base,
                site.and_then(|site| limits.timeouts.get(site).copied())
                    .unwrap_or(0),
            )
        };
        let limit = base.mul_f64(1.5_f64.powi((timeouts - 1).clamp(0, MAX_EXTENSIONS)));
        let began = Instant::now();
        let answer = timeout(limit, call).await;
        match (site, &answer) {
            (Some(site), Err(_)) => _ = self.limits().timeouts.insert(site, timeouts + 1),
            (Some(site), Ok(_)) if timeouts > 0 && began.elapsed() < base / 2 => {
                _ = self.limits().timeouts.remove(site)
            }
            _ => {}
        }
        answer.map_err(|_| no_answer(limit))?
    }

    fn limits(&self) -> MutexGuard<'_, Limits> {
        self.0.lock()
    }
}

pub fn no_answer(limit: Duration) -> sqlx::Error {
    let message = format!("no answer within {limit:?}; check the server and the network to it");
    io::Error::new(io::ErrorKind::TimedOut, message).into()
}

pub fn is_timeout(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(error) if error.kind() == io::ErrorKind::TimedOut)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_call_gets_through_and_a_quick_one_ends_its_extension() {
        let (deadlines, site) = (
            Deadlines::new(Duration::from_secs(10)),
            Some(Location::caller()),
        );
        let mut answered = Vec::new();
        for seconds in [20, 20, 20, 20, 20, 1, 20] {
            let call = async {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                Ok(())
            };
            answered.push(deadlines.enforce(site, call).await.is_ok());
        }
        assert_eq!(answered, [false, false, false, true, true, true, false]);
    }
}

use std::fmt;
use std::sync::Arc;

use outbox_runtime::RelayHealth;
use outbox_runtime::inbox::InboxHealth;

/// Says what a part is doing, or why it cannot work.
#[derive(Clone)]
pub struct Probe(pub(crate) Arc<dyn Fn() -> Result<&'static str, String> + Send + Sync>);

impl Probe {
    /// `state` is called for each request to `/ready` or `/health`, and must not block.
    pub fn new(state: impl Fn() -> Result<&'static str, String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(state))
    }
}

impl From<RelayHealth> for Probe {
    fn from(health: RelayHealth) -> Self {
        Self::new(move || match health.problem() {
            Some(problem) => Err(problem),
            None if health.is_leader() => Ok("leading"),
            None => Ok("standing by"),
        })
    }
}

impl From<InboxHealth> for Probe {
    fn from(health: InboxHealth) -> Self {
        Self::new(move || health.problem().map_or(Ok("reading"), Err))
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0)().fmt(f)
    }
}

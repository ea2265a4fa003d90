pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a host has ended, or could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A part has failed, and the others have been stopped.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    Part {
        /// Its table, its consumer, or the name that it was given.
        name: String,
        /// Its error.
        #[source]
        cause: Cause,
    },

    /// The program has installed a recorder for metrics, and there can be only one.
    #[error("the program has its own recorder for metrics; have `Host::metrics` render that")]
    OtherRecorder,

    /// The process cannot listen for signals.
    #[error(transparent)]
    Signal(outbox_runtime::Error),
}

//! Tells `publish` which event is being handled, with no code from the user.

use outbox_writer::__private::Within;

tokio::task_local! {
    /// A handler's transaction is borrowed, so whatever publishes in it runs in the handler's own task.
    pub static WITHIN: Within;
}

pub fn within() -> Within {
    WITHIN.try_with(Within::clone).unwrap_or_default()
}

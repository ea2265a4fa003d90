use std::time::Duration;

/// Long enough for a loaded machine. Only a failing test waits it out.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Asks until the condition holds, and fails the test at the deadline.
pub async fn eventually(what: &str, holds: impl AsyncFnMut() -> bool) {
    within_deadline(what, until(holds)).await;
}

/// Asks until the condition holds, for a caller that has more to say at its own deadline.
pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let mut ticks = tokio::time::interval(Duration::from_millis(40));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while !holds().await {
        ticks.tick().await;
    }
}

/// Awaits the future, and fails the test at the deadline.
pub async fn within_deadline<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(DEADLINE, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for: {what}"))
}

//! How long to wait after a failure.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// Any delay has reached its cap after so many doublings.
const MAX_DOUBLINGS: usize = 100;

/// The wait after `failures` earlier failures. It doubles from `first` to `cap`. With a seed it is
/// stretched at random to at most twice its length, and still never exceeds `cap`.
pub fn delay(first: Duration, cap: Duration, failures: usize, jitter: Option<u64>) -> Duration {
    let plain = ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(cap)
        .without_max_times();
    let builder = jitter.map_or(plain, |seed| plain.with_jitter().with_jitter_seed(seed));
    builder
        .build()
        .nth(failures.min(MAX_DOUBLINGS))
        .unwrap_or(cap)
        .min(cap)
}

/// [`delay`], always with jitter.
pub fn jittered(first: Duration, cap: Duration, failures: usize) -> Duration {
    delay(first, cap, failures, Some(fastrand::u64(..)))
}

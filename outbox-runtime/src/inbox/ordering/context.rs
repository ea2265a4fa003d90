//! What is known at the moment of deciding.

use crate::inbox::config::Rules;
use crate::time::Time;

#[derive(Clone, Copy, Debug)]
pub struct DecisionContext<'a> {
    pub rules: &'a Rules,
    pub now: Time,
    /// The group has dealt with every record that its topics held at this time.
    pub caught_up: Option<Time>,
    /// The same, for reporting a gap, which may also be done where there is no Kafka.
    pub read_until: Option<Time>,
    /// When the consumer first ran with leave to join mid-history.
    pub joined: Option<Time>,
    /// For jitter.
    pub seed: u64,
}

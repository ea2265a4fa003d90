//! Checks that a run's events all arrived, in order. A fast wrong answer is no figure.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use outbox_rig::KafkaTopic;
use rdkafka::Message;

use crate::event::Placed;

/// Each order's events must come as 1, 2, 3. No run has faults, so a repeat is wrong too.
#[derive(Default)]
pub struct Arrivals {
    last: HashMap<String, u64>,
}

impl Arrivals {
    pub fn see(&mut self, order: String, n: u64) -> Result<()> {
        let last = self.last.get(&order).copied().unwrap_or(0);
        ensure!(
            n == last + 1,
            "event {n} of {order} came after event {last}"
        );
        self.last.insert(order, n);
        Ok(())
    }

    pub fn expect(self, events: u64) -> Result<()> {
        let arrived: u64 = self.last.values().sum();
        ensure!(arrived == events, "{arrived} events arrived, of {events}");
        Ok(())
    }
}

/// Checks the topic, and gives the time from its first append to its last by the broker's clock.
pub fn topic(topic: &KafkaTopic, events: u64) -> Result<Duration> {
    let mut arrivals = Arrivals::default();
    let (mut first, mut last) = (i64::MAX, i64::MIN);
    topic.read(|record| {
        let event = Placed::from_record(record.payload().unwrap_or_default())?;
        ensure!(
            record.key() == Some(event.order.as_bytes()),
            "{} has a wrong key",
            event.order
        );
        let appended = record
            .timestamp()
            .to_millis()
            .context("a record has no time")?;
        (first, last) = (first.min(appended), last.max(appended));
        arrivals.see(event.order, event.n)
    })?;
    arrivals.expect(events)?;
    // The clock counts whole milliseconds.
    Ok(Duration::from_millis(last.abs_diff(first).max(1)))
}

#[test]
fn loss_disorder_and_repeats_fail_the_run() {
    let check = |seen: &[(&str, u64)]| {
        let mut arrivals = Arrivals::default();
        seen.iter()
            .try_for_each(|(order, n)| arrivals.see(order.to_string(), *n))?;
        arrivals.expect(3)
    };
    assert!(check(&[("a", 1), ("b", 1), ("a", 2)]).is_ok());
    assert!(check(&[("a", 1), ("b", 1)]).is_err());
    assert!(check(&[("a", 2), ("b", 1), ("a", 1)]).is_err());
    assert!(check(&[("a", 1), ("b", 1), ("a", 1), ("a", 2)]).is_err());
}

//! Keeps an inbox out of a group whose members have another database. Each side would get only some partitions.
//!
//! It looks after each rebalance, when every member has just shown that it is alive.

use std::time::{Duration, Instant};

use crate::kafka::consumer::probe::LogProbe;
use crate::kafka::consumer::subscription::DATABASE_MARK;

/// How long the side with the lower id gives the other to leave, when both have just started.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
pub enum Standing {
    Unknown,
    Member,
    Refused,
}

#[derive(Default)]
pub struct Membership {
    checked_rebalances: u64,
    has_been_member: bool,
    shared_since: Option<Instant>,
}

impl Membership {
    pub async fn check(&mut self, database: &str, rebalances: u64, probe: &LogProbe) -> Standing {
        if std::mem::replace(&mut self.checked_rebalances, rebalances) < rebalances
            || self.shared_since.is_some()
        {
            // A cluster that cannot list members is no reason to stop.
            let members = probe.members().await.unwrap_or_default();
            let databases = members
                .iter()
                .filter_map(|client| Some(client.rsplit_once(DATABASE_MARK)?.1));
            if let Some(other) = databases.filter(|other| *other != database).min() {
                let waited = self.shared_since.get_or_insert_with(Instant::now).elapsed();
                // Both have been members after a network partition, and then one must give way too.
                let gives_way = match (self.has_been_member, database > other) {
                    (false, is_higher) => is_higher || waited > PATIENCE,
                    (true, is_higher) => is_higher && waited > PATIENCE * 4,
                };
                if gives_way {
                    return Standing::Refused;
                }
            } else {
                (self.has_been_member, self.shared_since) = (true, None);
            }
        }
        if self.has_been_member {
            Standing::Member
        } else {
            Standing::Unknown
        }
    }
}

//! Stores how far each partition has been dealt with, and so shows that this instance is alive.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use crate::inbox::engine::Engine;
use crate::inbox::ordering::write_set::WriteSet;
use crate::inbox::sql::advance::advance_counter;
use crate::inbox::sql::offsets::{OffsetWrite, StoredOffset, stored_offsets, write_offsets};
use crate::inbox::sql::reports::{add_unread, count_types};
use crate::inbox::sql::transaction::WorkerSession;
use crate::inbox::sql::workers::other_workers;
use crate::inbox::sql::write::write_changes;
use crate::inbox::views::Unread;
use crate::kafka::consumer::offsets::{AssignmentId, PartitionProgress};
use crate::kafka::consumer::shared::Shared;
use crate::kafka::log::TopicPartition;

const INTERVAL: Duration = Duration::from_millis(500);
/// With nothing to store, for the sake of the heartbeat and the check of the counters.
const IDLE_INTERVAL: Duration = Duration::from_millis(900);
/// A row that has not moved is written this often, since its time says up to when ids are remembered.
const REFRESH: TimeDelta = TimeDelta::seconds(10);
/// A frozen instance keeps its rows locked for little longer than this.
const TRANSACTION_LIMIT: Duration = Duration::from_secs(3);

/// What lies before the offsets at which partitions start.
#[derive(Default)]
pub struct Missed {
    pub unread: Vec<Unread>,
    pub skipped: WriteSet,
}

/// A partition that this instance is reading.
pub struct Owned {
    pub row: StoredOffset,
    /// The row differs from the database's.
    pub changed: bool,
    pub verified_at: Instant,
}

#[derive(Default)]
pub struct Places {
    pub owned: HashMap<AssignmentId, Owned>,
    /// All of the group's rows, as of the last checkpoint.
    pub stored: HashMap<TopicPartition, StoredOffset>,
    worker: Option<i32>,
}

pub struct Checkpoints {
    pub engine: Arc<Engine>,
    pub consumer: Arc<Shared>,
    places: Mutex<Places>,
}

impl Checkpoints {
    pub fn new(engine: Arc<Engine>, consumer: Arc<Shared>) -> Self {
        Self {
            engine,
            consumer,
            places: Mutex::default(),
        }
    }

    pub async fn places(&self) -> MutexGuard<'_, Places> {
        self.places.lock().await
    }

    pub async fn run(self: Arc<Self>) {
        let mut stored_at = None::<Instant>;
        loop {
            let mut places = self.places().await;
            self.note_progress(&mut places);
            if places.owned.values().any(|owned| owned.changed)
                || stored_at.is_none_or(|time| time.elapsed() >= IDLE_INTERVAL)
            {
                let stored = self
                    .store(&mut places, Vec::new(), &Missed::default())
                    .await;
                self.engine.attempt("store the offsets", stored);
                stored_at = Some(Instant::now());
            }
            drop(places);
            sleep(INTERVAL).await;
        }
    }

    /// Stores the progress of every partition with these further rows, in a transaction that first
    /// makes sure that the database still has all that this instance has committed.
    pub async fn store(
        &self,
        places: &mut Places,
        mut writes: Vec<OffsetWrite>,
        missed: &Missed,
    ) -> sqlx::Result<()> {
        let Engine {
            inbox,
            store,
            counters,
            types,
            session_defaults,
            ..
        } = &*self.engine;
        // Before the counters are read, so that they cover every commit behind this progress.
        let progress = self.note_progress(places);
        let given: HashSet<_> = writes.iter().map(|write| write.partition.clone()).collect();
        for each in &progress {
            let is_new = given.contains(&each.partition);
            if let Some(Owned { row, .. }) = places
                .owned
                .get(&each.id)
                .filter(|owned| owned.changed && !is_new)
            {
                writes.push(OffsetWrite {
                    partition: each.partition.clone(),
                    read_generation: row.generation,
                    row: row.clone(),
                });
            }
        }
        writes.sort_by(|one, other| one.partition.cmp(&other.partition));

        let _turn = self.engine.turn_to_write().await;
        let (group, type_counts) = (&inbox.group, types.uncounted());
        let mut own = WorkerSession::open(
            store,
            session_defaults,
            TRANSACTION_LIMIT,
            TRANSACTION_LIMIT,
        )
        .await?;
        // Kept only if this commits, since a transaction that was cut off may still lock the row.
        let worker = places
            .worker
            .take()
            .unwrap_or_else(|| counters.new_worker());
        let counter = advance_counter(&mut own, self.engine.worker(worker))
            .await?
            .counter;
        counters.check_own(worker, counter)?;
        let tx = &mut own.session;
        self.engine.check_counters(tx).await?;
        write_offsets(tx, group, &writes).await?;
        for range in &missed.unread {
            add_unread(tx, range).await?;
        }
        if !missed.skipped.is_empty() {
            write_changes(tx, &missed.skipped, self.engine.clock.now()).await?;
        }
        count_types(tx, &type_counts).await?;
        let stored = stored_offsets(tx, group).await?;
        let others = other_workers(tx, &counters.instance).await?;
        own.commit(false).await?;
        counters.committed(worker, counter);
        // If that fails, the connection is closed, and the commit stands.
        let _ = own.close().await;
        types.counted(&type_counts);
        self.engine.crashes.learn(&others);

        places
            .owned
            .values_mut()
            .for_each(|owned| owned.changed = false);
        // An operator has moved these, or another instance has found their log replaced.
        self.consumer.offsets().suspend(|id, partition| {
            Option::zip(places.owned.get(&id), stored.get(partition))
                .is_some_and(|(own, stored)| own.row.generation != stored.generation)
        });
        self.consumer.stored.send_replace(Some(
            stored
                .iter()
                .map(|(partition, row)| (partition.clone(), row.next))
                .collect(),
        ));
        (places.stored, places.worker) = (stored, Some(worker));
        Ok(())
    }

    fn note_progress(&self, places: &mut Places) -> Vec<PartitionProgress> {
        let (progress, now) = (self.consumer.offsets().progress(), self.engine.clock.now());
        let assigned: HashSet<_> = progress.iter().map(|each| each.id).collect();
        places.owned.retain(|id, _| assigned.contains(id));
        for each in &progress {
            let Some(Owned { row, changed, .. }) = places.owned.get_mut(&each.id) else {
                continue;
            };
            let is_old = now - row.stored_at > REFRESH;
            if each.safe > Some(row.next) || is_old {
                row.next = row.next.max(each.safe.unwrap_or(0));
                row.fingerprints.latest = each.latest.or(row.fingerprints.latest);
                row.fingerprints.verified = row.fingerprints.verified.or(each.latest);
                // By now the group has been told of a seek.
                row.sought &= !is_old;
                (row.stored_at, *changed) = (now, true);
            }
        }
        progress
    }
}

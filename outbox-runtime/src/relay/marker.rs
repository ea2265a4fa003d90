//! Records in the table what Kafka has acknowledged: in bulk, and by receipt during a backlog.

use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Fuse};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::config::{Relay, Retention};
use super::source::MARKS_AT_ONCE;
use super::state::dispatcher::Dispatcher;
use super::state::receipts::{Reads, Receipts};
use super::telemetry::Telemetry;
use crate::backoff;
use crate::wire::outgoing::Position;

/// Marking in bulk is far cheaper, and a mark that is lost costs only a repeat.
const MARK_WITHIN: Duration = Duration::from_millis(50);
/// Where polls are further apart, one mark still serves several.
const POLLS_TO_A_MARK: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

struct Mark {
    positions: Vec<Position>,
    by_receipt: bool,
}

pub struct Marker<'a> {
    relay: &'a Relay,
    telemetry: &'a Telemetry,
    term: i64,
    marks: FuturesUnordered<BoxFuture<'a, Mark>>,
    mark_at: Option<Instant>,
    takes_receipts: bool,
    receipts: Receipts,
    settling: Fuse<BoxFuture<'a, sqlx::Result<()>>>,
}

impl<'a> Marker<'a> {
    /// First settles the receipts that the term before has left.
    pub async fn begin(
        relay: &'a Relay,
        telemetry: &'a Telemetry,
        term: i64,
    ) -> sqlx::Result<Self> {
        let has_receipts = relay.source.adopt_receipts(term).await?;
        if has_receipts {
            relay.source.settle_receipts().await?;
        }
        Ok(Self {
            relay,
            telemetry,
            term,
            marks: FuturesUnordered::new(),
            mark_at: None,
            // Deleting costs too little to put off.
            takes_receipts: has_receipts && relay.retention != Some(Retention::DeleteOnAck),
            receipts: Receipts::default(),
            settling: Fuse::terminated(),
        })
    }

    pub fn receipts(&self) -> &Receipts {
        &self.receipts
    }

    pub fn is_marking(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn next_alarm(&self) -> Option<Instant> {
        self.mark_at.filter(|_| self.marks.len() < MARKS_AT_ONCE)
    }

    /// Starts what is due. When the term is `ending`, no row waits for others to be marked with.
    pub fn start(&mut self, dispatcher: &mut Dispatcher, reads: Reads, ending: bool, now: Instant) {
        let relay = self.relay;
        while dispatcher.unmarked() > 0 && self.marks.len() < MARKS_AT_ONCE {
            let poll = relay.source.quickest_poll().min(relay.poll_interval);
            let within = MARK_WITHIN.max(poll * POLLS_TO_A_MARK);
            let waited = *self.mark_at.get_or_insert(now + within) <= now;
            if !waited && !ending && dispatcher.unmarked() < relay.batch_size {
                break;
            }
            let positions = dispatcher.begin_mark();
            let mark = Mark {
                by_receipt: self.takes_receipts
                    && self.receipts.begin_write(&positions, reads, now),
                positions,
            };
            self.marks
                .push(write(relay, self.telemetry, self.term, mark).boxed());
            self.mark_at = None;
        }
        if self.receipts.begin_settling(reads, now) {
            self.settling = relay.source.settle_receipts().fuse();
        }
    }

    /// Waits for the next rows that count as sent, or gives `None` for receipts that were settled.
    /// It may be dropped at any time.
    pub async fn next(&mut self) -> sqlx::Result<Option<Vec<Position>>> {
        tokio::select! {
            Some(mark) = self.marks.next() => {
                if mark.by_receipt {
                    self.receipts.end_write();
                }
                Ok(Some(mark.positions))
            }
            settled = &mut self.settling => {
                settled?;
                self.receipts.end_settling();
                Ok(None)
            }
        }
    }
}

/// Tries for as long as the term lasts. Starting over would send the same events again, without
/// end if the table refuses every mark.
async fn write(relay: &Relay, telemetry: &Telemetry, term: i64, mark: Mark) -> Mark {
    let delete = relay.retention == Some(Retention::DeleteOnAck);
    let attempt = || match mark.by_receipt {
        true => relay.source.write_receipt(term, &mark.positions),
        false => relay.source.mark(term, &mark.positions, delete),
    };
    let mut failures = 0;
    while let Err(error) = attempt().await {
        telemetry.database_failed(&error.into());
        let pause = backoff::jittered(FIRST_BACKOFF, relay.max_backoff(), failures);
        tokio::time::sleep(pause).await;
        failures += 1;
    }
    if failures > 0 {
        telemetry.database_answered();
    }
    mark
}

//! Records in the database what Kafka has acknowledged, in bulk.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::config::{Relay, Retention};
use super::source::TableKind;
use super::state::dispatcher::Dispatcher;
use super::telemetry::Telemetry;
use crate::backoff;
use crate::db::errors::is_in_doubt;
use crate::wire::outgoing::Position;

/// Where rows are rewritten or deleted that is the slowest stage, and one statement uses only one core.
const MARKS_AT_ONCE: usize = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

pub struct Marker<'a> {
    relay: &'a Relay,
    telemetry: &'a Telemetry,
    term: i64,
    marks: FuturesUnordered<BoxFuture<'a, sqlx::Result<Vec<Position>>>>,
    /// From then on, rows no longer wait for others to be marked with.
    mark_at: Instant,
    /// How many must wait before it is worth looking for a whole batch again.
    look_at: usize,
}

impl<'a> Marker<'a> {
    pub fn new(relay: &'a Relay, telemetry: &'a Telemetry, term: i64) -> Self {
        Self {
            relay,
            telemetry,
            term,
            marks: FuturesUnordered::new(),
            mark_at: Instant::now() + Self::pause(relay),
            look_at: 0,
        }
    }

    /// A mark that is lost costs only a repeat. Each read of an existing table names the rows that wait for one.
    fn pause(relay: &Relay) -> Duration {
        Duration::from_millis(if relay.source.kind() == TableKind::Ours {
            200
        } else {
            50
        })
    }

    pub fn is_marking(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn next_alarm(&self, dispatcher: &Dispatcher) -> Option<Instant> {
        (dispatcher.unmarked() > 0 && self.marks.len() < MARKS_AT_ONCE).then_some(self.mark_at)
    }

    /// Starts what is due. When the term is `ending`, no row waits for others.
    pub fn start(&mut self, dispatcher: &mut Dispatcher, ending: bool, now: Instant) {
        let relay = self.relay;
        while self.next_alarm(dispatcher).is_some() {
            let is_patient = now < self.mark_at && !(ending && dispatcher.in_flight() == 0);
            if is_patient && dispatcher.unmarked() < self.look_at.max(relay.batch_size) {
                break;
            }
            let positions = dispatcher.begin_mark(is_patient);
            if positions.is_empty() {
                self.look_at = dispatcher.unmarked() + relay.batch_size.div_ceil(8);
                break;
            }
            self.marks
                .push(write(relay, self.telemetry, self.term, positions).boxed());
            self.look_at = 0;
            if is_patient || dispatcher.unmarked() == 0 {
                self.mark_at = now + Self::pause(relay);
            }
        }
    }

    /// The next rows that count as sent. It may be dropped at any time.
    pub async fn next(&mut self) -> Option<sqlx::Result<Vec<Position>>> {
        self.marks.next().await
    }
}

/// Tries for as long as the term lasts. Starting over would send the same events again, without
/// end if the table refuses every mark. But a checkpoint cannot build on one whose fate is unknown.
async fn write(
    relay: &Relay,
    telemetry: &Telemetry,
    term: i64,
    positions: Vec<Position>,
) -> sqlx::Result<Vec<Position>> {
    let (delete, mut failures) = (relay.retention == Some(Retention::DeleteOnAck), 0);
    while let Err(error) = relay.source.mark(term, &positions, delete).await {
        if is_in_doubt(&error) {
            return Err(error);
        }
        telemetry.database_failed(&error.into());
        tokio::time::sleep(backoff::jittered(
            FIRST_BACKOFF,
            relay.max_backoff(),
            failures,
        ))
        .await;
        failures += 1;
    }
    if failures > 0 {
        telemetry.database_answered();
    }
    Ok(positions)
}

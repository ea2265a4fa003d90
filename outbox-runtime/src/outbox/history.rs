//! Event sourcing: an aggregate's state as the fold of its events in the outbox.

use outbox_contracts::{Decode, EventSet, KeyPart};

use super::handle::Outbox;
use super::sql::history::{Counter, HistoryRow, counter, events_after};
use crate::db::database::Database;
use crate::error::Error;
use crate::wire::lineage::Previous;
use crate::wire::reading::without_values;
use crate::wire::twins::rank;

const PAGE: u16 = 256;

/// State that is made of events.
pub trait Aggregate: Sized {
    /// The family of all its events, which share one aggregate type.
    type Event: Decode;
    /// Why an event cannot follow a state.
    type Rejection;

    /// The state after `event`. Before the first event there is none.
    fn apply(state: Option<Self>, event: Self::Event) -> Result<Self, Self::Rejection>;
}

/// An aggregate as its events leave it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded<A> {
    /// `None` if it has no events.
    pub state: Option<A>,
    /// What to give [`Draft::expected_sequence`](crate::Draft::expected_sequence) with the next event.
    pub sequence: u64,
}

/// Why an aggregate could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError<R> {
    /// An event is not in the table.
    #[error(
        "event {missing} of the aggregate is gone, perhaps deleted before its history was kept; restore it"
    )]
    #[non_exhaustive]
    Gap {
        /// Its sequence; of several in a row, the last.
        missing: u64,
    },
    /// An operator has [erased](crate::admin::Admin::erase) the aggregate's events.
    #[error("the aggregate was erased, so it has no state; treat it as deleted")]
    Erased,
    /// The aggregate does not accept one of its stored events.
    #[error("the aggregate rejects its event {sequence}: {rejection}")]
    #[non_exhaustive]
    Rejected {
        /// Which event.
        sequence: u64,
        /// What [`Aggregate::apply`] said.
        rejection: R,
    },
    /// A stored event is no member of the family, or does not deserialize as one.
    #[error("event {sequence} of the aggregate cannot be read: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// Which event.
        sequence: u64,
        /// The cause and the remedy.
        cause: String,
    },
    /// The database failed, or the outbox does not keep its history.
    #[error(transparent)]
    Outbox(#[from] Error),
}

impl<DB: Database> Outbox<DB> {
    /// Folds the aggregate's events in sequence, through an index. Of twins it takes the highest
    /// version in the family. It needs
    /// [`keep_history`](Self::keep_history), and takes no lock: append with the expected sequence,
    /// and load again on [`Error::Conflict`].
    pub async fn load<A: Aggregate>(
        &self,
        connection: &mut DB::Connection,
        id: impl KeyPart,
    ) -> Result<Loaded<A>, LoadError<A::Rejection>> {
        let id = id.to_key();
        let aggregate = (self.aggregate_type::<A::Event>()?, id.as_str());
        // Before the events, so that one which is appended meanwhile does not look lost.
        let mut connection = DB::erase(connection);
        let counter = counter(&mut connection, &self.tables, aggregate).await;
        let Counter {
            sequence: counted,
            latest,
        } = counter.map_err(Error::from)?.unwrap_or_default();
        let (mut state, mut last) = (None, 0);
        loop {
            let page = events_after(&mut connection, &self.tables, aggregate, last, PAGE).await;
            let page = page.map_err(Error::from)?;
            let is_last_page = page.len() < usize::from(PAGE);
            let mut events = page.chunk_by(|row, next| row.sequence == next.sequence);
            // The last may have more twins on the next page.
            if !is_last_page && page[0].sequence < page[page.len() - 1].sequence {
                events.next_back();
            }
            for row in events.filter_map(|twins| {
                twins
                    .iter()
                    .max_by_key(|row| rank::<A::Event>(&row.event_type, row.event_version))
            }) {
                state = Some(apply(state, last, row)?);
                last = row.sequence;
            }
            if is_last_page {
                break;
            }
        }
        check_no_gap(last, &latest)?;
        let sequence = counted.max(last).unsigned_abs();
        Ok(Loaded { state, sequence })
    }

    fn aggregate_type<E: EventSet>(&self) -> Result<&'static str, Error> {
        let problem = match E::MEMBERS {
            _ if !self.keeps_history => {
                "the outbox may delete its events; call `keep_history`, then `migrate`"
            }
            [first, rest @ ..]
                if first.is_sequenced()
                    && rest.iter().all(|other| {
                        other.is_sequenced() && other.aggregate_type() == first.aggregate_type()
                    }) =>
            {
                return Ok(first.aggregate_type());
            }
            _ => {
                "its family has unsequenced events, or several aggregate types; give it a family of its own"
            }
        };
        Err(Error::Config(format!(
            "cannot load an aggregate: {problem}"
        )))
    }
}

fn apply<A: Aggregate>(
    state: Option<A>,
    last: i64,
    row: &HistoryRow,
) -> Result<A, LoadError<A::Rejection>> {
    let HistoryRow {
        sequence,
        previous,
        event_type,
        event_version: version,
        payload,
        is_erased,
    } = row;
    if *is_erased {
        return Err(LoadError::Erased);
    }
    let sequence = sequence.unsigned_abs();
    check_no_gap(last, previous)?;
    let unreadable = |cause| LoadError::Unreadable { sequence, cause };
    let event = u32::try_from(*version)
        .ok()
        .and_then(|version| A::Event::decode(event_type, version, payload))
        .ok_or_else(|| {
            unreadable(format!(
                "{event_type:?} version {version} is not in the family; add it"
            ))
        })?
        .map_err(|error| {
            unreadable(format!(
                "{}; keep {event_type} able to read its old payloads",
                without_values(&error)
            ))
        })?;
    A::apply(state, event).map_err(|rejection| LoadError::Rejected {
        sequence,
        rejection,
    })
}

/// Goes by what came before on each topic, not by the numbers, which an operator may jump ahead.
fn check_no_gap<R>(last: i64, by_topic: &str) -> Result<(), LoadError<R>> {
    match Previous(by_topic).by_topic().into_values().max() {
        Some(missing) if missing > last.unsigned_abs() => Err(LoadError::Gap { missing }),
        _ => Ok(()),
    }
}

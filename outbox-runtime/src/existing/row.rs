//! What is read from such a table.

use uuid::Uuid;

use crate::admin::views::EventState;
use crate::time::Time;
use crate::wire::outgoing::{AggregateKey, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    /// Rows go in its order, which is finer than that of any clock.
    Serial,
    Uuid,
}

impl IdKind {
    /// Enough of a position to find its row by.
    pub fn parse(self, id: &str) -> Option<Position> {
        match self {
            Self::Serial => id.parse::<i64>().ok().map(Position::from),
            Self::Uuid => id.parse().ok().map(|id| self.position(id)),
        }
    }

    /// The row's id, in lower case.
    pub fn text(self, position: &Position) -> String {
        match self {
            Self::Serial => position.number.to_string(),
            Self::Uuid => position.tie.to_string(),
        }
    }

    /// An operator's calls name rows by UUIDs, so a number stands in the low half of one.
    pub fn uuid(self, position: &Position) -> Uuid {
        match self {
            Self::Serial => Uuid::from_u64_pair(0, position.number.cast_unsigned()),
            Self::Uuid => position.tie,
        }
    }

    /// The reverse of [`Self::uuid`].
    pub fn position(self, id: Uuid) -> Position {
        match self {
            Self::Serial => id.as_u64_pair().1.cast_signed().into(),
            Self::Uuid => Position {
                tie: id,
                ..Position::default()
            },
        }
    }
}

pub struct ExistingRow {
    pub position: Position,
    pub id: String,
    pub event_id: Option<String>,
    pub aggregate: AggregateKey,
    pub event_type: String,
    pub key: Option<String>,
    pub payload: Option<Vec<u8>>,
}

/// A row in any state.
pub struct ListedRow {
    pub row: ExistingRow,
    pub state: EventState,
    pub created_at: Option<Time>,
    pub published_at: Option<Time>,
}

/// Rows that are alike in all that routes and states go by.
pub struct RowGroup {
    pub event_type: String,
    pub aggregate_type: String,
    pub status: String,
    pub has_published_at: bool,
    pub rows: u64,
    /// The size of the largest pending payload.
    pub largest: u64,
}

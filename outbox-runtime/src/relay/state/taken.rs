//! The rows that have been read, and are still pending in the table.

use crate::wire::outgoing::Position;

/// Sorted.
#[derive(Default)]
pub struct Taken(pub Vec<Position>);

impl Taken {
    pub fn add(&mut self, sorted: impl Iterator<Item = Position>) {
        self.0.extend(sorted);
        // Two sorted runs, which this sort merges in one pass.
        self.0.sort();
    }

    /// The rows are no longer pending, or are to be read again.
    pub fn remove(&mut self, mut positions: Vec<Position>) {
        positions.sort_unstable();
        let mut gone = positions.iter().peekable();
        self.0.retain(|taken| {
            while gone.next_if(|position| *position < taken).is_some() {}
            gone.peek() != Some(&taken)
        });
    }
}

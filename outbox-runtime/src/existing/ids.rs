//! The relay and an operator's calls name a row by a UUID, whatever its id is.

use std::collections::HashMap;

use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use uuid::Uuid;

use crate::wire::outgoing::Position;

/// The ids that cannot be told from their UUIDs.
#[derive(Default)]
pub struct Ids(Mutex<HashMap<Uuid, String>>);

impl Ids {
    pub fn remember(&self, position: Position, id: &str) -> Position {
        if plain(position.tie) != id {
            self.0.lock().insert(position.tie, id.to_owned());
        }
        position
    }

    pub fn texts(&self, rows: impl IntoIterator<Item = Uuid>) -> Vec<String> {
        let known = self.0.lock();
        let text = |row| known.get(&row).cloned().unwrap_or_else(|| plain(row));
        rows.into_iter().map(text).collect()
    }

    pub fn keep_only(&self, rows: &[Position]) {
        let mut known = self.0.lock();
        let kept = rows.iter().filter_map(|row| known.remove_entry(&row.tie));
        *known = kept.collect();
    }
}

/// A number stands in the low half of the UUID. Of any other id, that is a digest.
pub fn position(number: i64, id: &str) -> Position {
    let tie = match (Position::new(number, id).tie, id.parse::<i64>()) {
        (uuid, _) if !uuid.is_nil() => uuid,
        (_, Ok(serial)) if serial.to_string() == id => {
            Uuid::from_u64_pair(0, serial.cast_unsigned())
        }
        _ => Uuid::from_slice(&Sha256::digest(id)[..16]).unwrap_or_default(),
    };
    Position { number, tie }
}

fn plain(row: Uuid) -> String {
    match row.as_u64_pair() {
        (0, number) => number.cast_signed().to_string(),
        _ => row.to_string(),
    }
}

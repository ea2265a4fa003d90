//! After a rebalance an event can be in memory twice, and only the later copy moves an offset.

use std::sync::Arc;

use crate::inbox::entry::{Entry, EventMeta};
use crate::inbox::ordering::reorder_buffer::ReorderBuffer;
use crate::time::Time;
use crate::wire::record::Record;

/// The record's offset tells the copies apart.
fn arrival(sequence: i64, offset: i64) -> Entry {
    let meta = EventMeta {
        event_id: sequence.to_string(),
        sequence: Some(sequence),
        ..EventMeta::default()
    };
    let record = Record {
        offset,
        ..Record::default()
    };
    Entry::arrived(meta, Arc::new(record), Time::UNIX_EPOCH)
}

#[test]
fn a_copy_is_not_dealt_with_while_its_event_is_only_in_memory() {
    let arrivals = [(1, 10), (2, 20), (3, 30), (1, 11), (2, 21), (2, 22)];
    let mut buffer = ReorderBuffer::new(arrivals.map(|each| arrival(each.0, each.1)).into());
    buffer.load(Vec::new(), true);
    // The transaction applies the first, and is then full.
    assert_eq!(buffer.take().unwrap().record.offset, 10);

    let mut returned = Vec::from_iter(buffer.take_unvisited().map(|entry| entry.record.offset));
    returned.sort_unstable();
    assert_eq!(returned, [20, 21, 22, 30]);
}

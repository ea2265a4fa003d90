//! The events for one call of a handler.

use std::collections::HashSet;
use std::sync::Arc;

use outbox_contracts::Envelope;

use super::invoke::add_event;
use crate::inbox::entry::Entry;
use crate::inbox::handler::error::HandlerError;
use crate::inbox::handler::registry::{Call, Handler};

pub struct Gathered<'a> {
    pub call: Option<(&'a Handler, Box<dyn Call>)>,
    /// The ids and aggregates of its events. It is needed only among events with no sequence,
    /// which can share either with an event of another stream.
    names: Option<HashSet<Vec<u8>>>,
}

impl<'a> Gathered<'a> {
    pub fn new(has_unsequenced: bool) -> Self {
        Self {
            call: None,
            names: has_unsequenced.then(HashSet::new),
        }
    }

    /// Says `false` if the event must wait for the next call, in which a copy will be a repeat.
    pub fn add(
        &mut self,
        handler: &'a Handler,
        entry: &Entry,
        envelope: Arc<Envelope>,
    ) -> Result<bool, HandlerError> {
        let aggregate = entry
            .meta
            .aggregate_id
            .as_deref()
            .map(str::as_bytes)
            .or(entry.record.key());
        let own = || {
            [entry.meta.event_id.as_bytes()]
                .into_iter()
                .chain(aggregate.filter(|name| !name.is_empty()))
        };
        if self
            .names
            .as_ref()
            .is_some_and(|names| own().any(|name| names.contains(name)))
        {
            return Ok(false);
        }
        // An earlier event that did not fit may have had another handler.
        self.call
            .take_if(|(earlier, _)| earlier.number != handler.number);
        let (_, call) = self
            .call
            .get_or_insert_with(|| (handler, (handler.new_call)()));
        add_event(&mut **call, entry, envelope)?;
        if let Some(names) = &mut self.names {
            names.extend(own().map(<[u8]>::to_vec));
        }
        Ok(true)
    }
}

//! Runs a user's decoder or our own, and works out the event's identity and stream.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use compact_str::CompactString;
use outbox_contracts::{Envelope, EventInfo};

use super::entry::{Digest, Entry, EventMeta, StreamId};
use super::handler::error::{BoxError, panic_message};
use super::sanitize;
use crate::kafka::log::Fingerprint;
use crate::time::Time;
use crate::wire::lineage::{Lineage, SOURCE_HEADER};
use crate::wire::reading::{Declared, SPRING_TYPE};
use crate::wire::record::Record;
use crate::wire::twins::{Twins, topic_version};

/// Of a record that cannot be read.
const BYTES_SHOWN: usize = 40;

/// The table does not keep a record's time, which tells it from one at the same offset of another log.
const TIME_HEADER: &str = "outbox-record-time";

pub type Decoder = Arc<dyn Fn(&Record) -> Result<Option<Envelope>, BoxError> + Send + Sync>;

#[derive(Clone, Default)]
pub struct RecordDecoder {
    /// By topic.
    pub decoders: HashMap<String, Decoder>,
    /// The event types that have a handler.
    pub handled: Vec<EventInfo>,
    /// Topics on which a handler takes every type.
    pub any_on: BTreeSet<String>,
    /// Topics whose sequences are ignored.
    pub unsequenced: BTreeSet<String>,
    /// Topics whose records need not name their type.
    pub of_one_type: BTreeSet<String>,
    /// Topics whose records need have no id.
    pub without_ids: BTreeSet<String>,
}

pub struct Event {
    pub stream: StreamId,
    pub meta: EventMeta,
    pub envelope: Arc<Envelope>,
}

impl RecordDecoder {
    /// Gives `None` for a tombstone that no decoder takes.
    pub fn read(&self, record: &Record) -> Result<Option<Event>, String> {
        let mut envelope = match self.decode(record)? {
            Some(envelope) => envelope,
            None if record.is_tombstone() => return Ok(None),
            None => {
                let envelope = record.envelope_or_bare(&self.declared(record)).map_err(|error| {
                    let value = record.value().unwrap_or_default();
                    let start = value[..value.len().min(BYTES_SHOWN)].escape_ascii();
                    format!("the record is no event: {error}; it starts with `{start}`; skip it, or give its topic a decoder")
                })?;
                self.with_topic_version(record, envelope)
            }
        };
        if self.unsequenced.contains(&record.topic) {
            (envelope.sequence, envelope.previous) = (None, None);
        }
        let twins = Twins::of_record(record, &envelope.event_id);
        if let Some(id) = twins.event_id() {
            envelope.event_id = id.to_string();
        }
        if envelope.sequence.is_none() && envelope.source.is_empty() {
            record
                .header(SOURCE_HEADER)
                .unwrap_or_default()
                .clone_into(&mut envelope.source);
        }
        let mut meta = meta(record, &envelope, twins)?;
        let stream = stream(record, &envelope, &meta)?;
        meta.key = stream.key_digest(meta.source.as_deref(), &meta.event_id);
        Ok(Some(Event {
            stream,
            meta,
            envelope: Arc::new(envelope),
        }))
    }

    /// What cannot be read arrives dead, in the place of an event of its key.
    pub fn arrive(&self, mut record: Record, now: Time) -> Option<(StreamId, Entry)> {
        if let Some(time) = record
            .timestamp
            .filter(|_| self.without_ids.contains(&record.topic))
        {
            record.headers.push((
                TIME_HEADER.to_owned(),
                Some(time.timestamp_millis().to_string().into()),
            ));
        }
        let record = Arc::new(record);
        match self.read(&record).transpose()? {
            Ok(Event {
                stream,
                meta,
                envelope,
            }) => {
                let entry = Entry::arrived(meta, record, now);
                Some((
                    stream,
                    Entry {
                        envelope: Some(envelope),
                        ..entry
                    },
                ))
            }
            Err(problem) => {
                let meta = EventMeta {
                    topic: record.topic.clone(),
                    event_id: format!("partition {} offset {}", record.partition, record.offset),
                    source: Some(source_of_unreadable(&record)),
                    ..EventMeta::default()
                };
                let stream = by_key(record.key(), &meta);
                let mut entry = Entry::arrived(meta, record, now);
                entry.mark_dead(sanitize::message(&problem), now);
                Some((stream, entry))
            }
        }
    }

    /// Fills in the source of an event that an earlier format has held, and its id if that is an alias.
    pub fn complete(&self, entry: &mut Entry) {
        if !entry.is_whole || entry.meta.sequence.is_some() || entry.meta.source.is_some() {
            return;
        }
        if entry.meta.event_type.is_none() {
            Arc::make_mut(&mut entry.meta).source = Some(source_of_unreadable(&entry.record));
        } else if let Ok(Some(Event { meta, .. })) = self.read(&entry.record)
            && (meta.event_id == entry.meta.event_id
                || meta.alias().as_ref() == Some(&entry.meta.event_id))
        {
            let own = Arc::make_mut(&mut entry.meta);
            (own.event_id, own.source) = (meta.event_id, meta.source);
        }
    }

    fn declared(&self, record: &Record) -> Declared<'_> {
        let place = self.without_ids.contains(&record.topic).then(|| {
            let (time, hash) = (
                record.header(TIME_HEADER).unwrap_or("0"),
                Fingerprint::of(record).hash,
            );
            format!("{}-{}-{time}-{hash:08x}", record.partition, record.offset)
        });
        let handled = record
            .header(SPRING_TYPE)
            .map_or(&[][..], |_| &self.handled);
        let types = handled
            .iter()
            .flat_map(|info| info.aliases().iter().copied().chain([info.event_type()]));
        Declared {
            only_type: self.only_type(&record.topic),
            types: types.collect(),
            place,
        }
    }

    pub fn only_type(&self, topic: &str) -> Option<&str> {
        let topic = self.of_one_type.get(topic)?;
        let own = self
            .handled
            .iter()
            .filter(|info| info.topic().as_str() == topic);
        let mut types = own.map(EventInfo::event_type);
        match types.next() {
            Some(first) => types.all(|other| other == first).then_some(first),
            None => self.any_on.get(topic).map(String::as_str),
        }
    }

    /// An event that states no version has that of a topic such as `order.order.placed.v2`, unless
    /// version 1 has a handler there and that version has none.
    fn with_topic_version(&self, record: &Record, mut envelope: Envelope) -> Envelope {
        let (_, of_topic) = topic_version(&record.topic);
        let is_handled = |version| {
            self.handled.iter().any(|info| {
                info.topic().as_str() == record.topic && info.matches(&envelope.event_type, version)
            })
        };
        if let Some(version) =
            of_topic.filter(|version| *version != 1 && envelope.event_version == 1)
            && (is_handled(version) || !is_handled(1))
            && !record.states_version()
        {
            envelope.event_version = version;
        }
        envelope
    }

    fn decode(&self, record: &Record) -> Result<Option<Envelope>, String> {
        let Some(decoder) = self.decoders.get(&record.topic) else {
            return Ok(None);
        };
        catch_unwind(AssertUnwindSafe(|| decoder(record)))
            .map_err(|panic| format!("the decoder panicked: {}", panic_message(&*panic)))?
            .map_err(|error| format!("the decoder failed: {error}"))
    }
}

fn meta(record: &Record, envelope: &Envelope, twins: Twins) -> Result<EventMeta, String> {
    if envelope.event_id.is_empty() {
        return Err(
            "the event's id is empty, so repeats cannot be told; have the decoder give one".into(),
        );
    }
    let sequence = envelope.sequence.map(number).transpose()?;
    let chain = sequence.zip(envelope.previous.as_ref());
    let stored = |text: &str| (!text.is_empty()).then(|| sanitize::identifier(text.as_bytes()));
    let lineage = Lineage::of_record(record, &envelope.event_id);
    let source = lineage.origin.as_deref().unwrap_or(&envelope.source);
    Ok(EventMeta {
        topic: record.topic.clone(),
        event_id: sanitize::identifier(envelope.event_id.as_bytes()),
        source: sequence
            .is_none()
            .then(|| sanitize::identifier(source.as_bytes())),
        event_type: stored(&envelope.event_type),
        aggregate_id: stored(&envelope.aggregate_id),
        sequence,
        previous: chain
            .map(|(sequence, chain)| previous(sequence, chain))
            .transpose()?,
        occurred_ms: envelope.occurred_at.map(|time| time.timestamp_millis()),
        twins,
        lineage,
        key: Digest::default(),
    })
}

fn number(sequence: u64) -> Result<i64, String> {
    // One short of the greatest, so that there is always a next.
    let number = i64::try_from(sequence)
        .ok()
        .filter(|&number| number < i64::MAX);
    number.ok_or_else(|| format!("sequence {sequence} is out of range; fix the producer"))
}

fn previous(
    sequence: i64,
    chain: &BTreeMap<String, u64>,
) -> Result<BTreeMap<CompactString, i64>, String> {
    if number(chain.values().copied().max().unwrap_or(0))? >= sequence {
        return Err(format!(
            "`previous` does not come before sequence {sequence}, or does not count from 1; fix the producer"
        ));
    }
    // Collecting would first make a list of them, and sort that.
    let mut previous = BTreeMap::new();
    for (topic, &earlier) in chain {
        previous.insert(topic.into(), number(earlier)?);
    }
    Ok(previous)
}

fn stream(record: &Record, envelope: &Envelope, meta: &EventMeta) -> Result<StreamId, String> {
    let id = Some(envelope.aggregate_id.as_bytes()).filter(|id| !id.is_empty());
    if meta.sequence.is_none() {
        return Ok(by_key(
            record.key().filter(|key| !key.is_empty()).or(id),
            meta,
        ));
    }
    let id = id.or(record.key()).ok_or(
        "the event has a sequence, and neither an aggregate id nor a key; have a decoder give one",
    )?;
    // Or else `orders` and `payments` from such producers would share one sequence for each id.
    let kind = match (envelope.source.as_str(), envelope.aggregate_type.as_str()) {
        ("", "") => record
            .topic
            .rsplit_once('.')
            .map_or(&*record.topic, |(stem, _)| stem),
        (_, kind) => kind,
    };
    let source = meta.lineage.origin.as_deref().unwrap_or(&envelope.source);
    Ok(StreamId::aggregate(
        source,
        kind,
        &sanitize::as_identifier(id),
    ))
}

fn by_key(key: Option<&[u8]>, meta: &EventMeta) -> StreamId {
    let key = key.filter(|key| !key.is_empty());
    key.map_or_else(
        || StreamId::single(&meta.topic, &meta.event_id),
        StreamId::key,
    )
}

/// Its id is only its offset, which a topic that is made anew uses again.
fn source_of_unreadable(record: &Record) -> String {
    format!("record {:08x}", Fingerprint::of(record).hash)
}

//! Decoding an envelope never panics, and what was read survives being written and read again.
//!
//! An input is a record's value.
//! Start from the seeds: `cargo +nightly fuzz run envelope fuzz/corpus/envelope fuzz/seeds/envelope`.
#![no_main]

use outbox_contracts::Envelope;

/// What identity, order and the handler rest on. Times are left out, since writing rounds them.
fn essentials(envelope: &Envelope) -> impl PartialEq + std::fmt::Debug {
    (
        (
            &envelope.event_id,
            &envelope.event_type,
            envelope.event_version,
        ),
        (
            &envelope.source,
            &envelope.aggregate_type,
            &envelope.aggregate_id,
        ),
        (envelope.sequence, &envelope.previous),
        envelope.payload.get(),
    )
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(read) = serde_json::from_slice::<Envelope>(input) else {
        return;
    };
    assert!(!read.event_id.is_empty() && !read.event_type.is_empty());

    let written = serde_json::to_string(&read).expect("what was read can be written");
    let again: Envelope = serde_json::from_str(&written).expect(&written);
    assert_eq!(essentials(&read), essentials(&again), "{written}");
});

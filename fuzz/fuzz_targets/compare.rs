//! Comparison never panics, and no value contradicts a `compatible` verdict.
//!
//! An input is JSON values in a row: the old schema, the new one, and any number of payloads.
//! Start from the seeds: `cargo +nightly fuzz run compare fuzz/corpus/compare fuzz/seeds/compare`.
#![no_main]

use outbox_contracts::compare::{Comparison, Direction, Verdict};
use serde_json::{Deserializer, Value};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let values = Deserializer::from_slice(input).into_iter();
    let values: Vec<Value> = values.map_while(Result::ok).collect();
    let [old, new, payloads @ ..] = &values[..] else {
        return;
    };
    let backward = Comparison::new().direction(Direction::Backward);
    let (Ok(default), Ok(strict)) = (
        backward.schemas(old, new),
        backward.strict(true).schemas(old, new),
    ) else {
        return;
    };
    if strict.verdict() != Verdict::Compatible {
        return;
    }
    assert_ne!(default.verdict(), Verdict::Breaking, "{default}");

    // A plain validator knows fewer formats, and the older drafts mean other things to it.
    let text = format!("{old}{new}");
    if ["format", "x-outbox", "draft-0"]
        .iter()
        .any(|word| text.contains(word))
    {
        return;
    }
    if let (Ok(writer), Ok(reader)) = (
        jsonschema::validator_for(old),
        jsonschema::validator_for(new),
    ) {
        for payload in payloads {
            assert!(
                !writer.is_valid(payload) || reader.is_valid(payload),
                "{payload}"
            );
        }
    }
});

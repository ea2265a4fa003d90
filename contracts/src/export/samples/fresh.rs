//! Makes samples for a type as it is now, and finds where its contract is false of it.

use std::collections::BTreeSet;

use jsonschema::Validator;
use serde_json::Value;

use super::codec::{Codec, Refusal};
use super::keys::Keys;
use super::make::{self, Examples, Fill};
use super::meaning::{self, Meanings};
use super::values::{Seen, Tags, differences, is_blank, places, with};
use crate::compare::{Comparison, Direction, Verdict, shortened};

#[derive(Default)]
pub struct Fresh {
    /// Payloads as the type wrote them.
    pub samples: Vec<Value>,
    /// Payloads that the schema allows and the type does not read, though it need not.
    pub refused: Vec<Value>,
    /// Payloads on which the type must do what the schema says, and does not.
    pub faults: Vec<(Value, Refusal)>,
    pub meanings: Meanings,
    pub keys: Keys,
}

impl Fresh {
    /// `None` if the type has no `Deserialize`, or nothing could be made that fits its schema.
    pub fn new(codec: &Codec, reads: &Value, writes: &Value) -> Option<Self> {
        codec.rewrite?;
        let options = jsonschema::options().should_validate_formats(true);
        let mut trial = Trial {
            codec,
            reads: options.build(reads).ok()?,
            writes: options.build(writes).ok()?,
            seen: Seen::default(),
            fresh: Self::default(),
        };
        let made = |fill, examples| make::payloads(reads, fill, examples);
        let typical = made(Fill::Typical, Examples::Used);
        for payload in &typical {
            let refused = trial.fresh.keys.learn(codec, payload);
            trial.fresh.refused.extend(refused);
        }
        let typical: Vec<_> = typical.iter().map(|it| trial.fresh.keys.fill(it)).collect();
        for payload in &typical {
            if let Err(fault) = trial.keep(payload) {
                trial.fresh.faults.push((payload.clone(), fault));
            }
        }
        trial.fresh.meanings = meaning::of_numbers(codec, &trial.fresh.samples, &Tags::of(reads));

        for fill in [Fill::Low, Fill::High] {
            for (typical, extreme) in typical.iter().zip(made(fill, Examples::Used)) {
                trial.stretch(typical, &trial.fresh.keys.fill(&extreme));
            }
        }
        let mut tried = BTreeSet::new();
        for (typical, wide) in typical.iter().zip(made(Fill::TooWide, Examples::Used)) {
            let wide = trial.fresh.keys.fill(&wide);
            for pointer in differences(typical, &wide)
                .into_iter()
                .filter(|it| tried.insert(it.clone()))
            {
                let payload = with(typical, &pointer, wide.pointer(&pointer).cloned());
                if let Ok(Some(written)) = codec.rewrite(&payload)
                    && written.pointer(&pointer) == payload.pointer(&pointer)
                    && !allows(writes, &written)
                {
                    let cause = "it holds larger numbers here".to_owned();
                    trial
                        .fresh
                        .faults
                        .push((written, Refusal { pointer, cause }));
                }
            }
        }
        for payload in made(Fill::Typical, Examples::Ignored) {
            let payload = trial.fresh.keys.fill(&payload);
            if !typical.contains(&payload) && trial.keep(&payload).is_err() {
                trial.note_if_refused(payload);
            }
        }
        let fresh = trial.fresh;
        (!fresh.samples.is_empty() || !fresh.faults.is_empty()).then_some(fresh)
    }
}

/// Slower than a validator, but it also knows the widths of numbers.
pub fn allows(schema: &Value, payload: &Value) -> bool {
    let backward = Comparison::new().direction(Direction::Backward);
    let report = backward.schemas(&serde_json::json!({ "const": payload }), schema);
    !report.is_ok_and(|report| report.verdict() == Verdict::Breaking)
}

struct Trial<'a> {
    codec: &'a Codec,
    reads: Validator,
    writes: Validator,
    seen: Seen,
    fresh: Fresh,
}

impl Trial<'_> {
    /// Keeps what the type makes of the payload, if that shows something new.
    fn keep(&mut self, payload: &Value) -> Result<(), Refusal> {
        if let Some(sample) = self.confirm(payload)?.filter(|it| self.seen.is_new(it)) {
            self.fresh.samples.push(sample);
        }
        Ok(())
    }

    /// Takes as many of the extreme values as the type allows. A time in seconds, say, does not
    /// reach the bounds of its `i64`, and that is no fault.
    fn stretch(&mut self, typical: &Value, extreme: &Value) {
        if self.keep(extreme).is_ok() || self.confirm(typical).is_err() {
            return;
        }
        let mut reached = typical.clone();
        for pointer in differences(typical, extreme) {
            let value = || extreme.pointer(&pointer).cloned();
            let further = with(&reached, &pointer, value());
            if self.confirm(&further).is_ok() {
                reached = further;
            } else if self
                .seen
                .is_new(&serde_json::json!({ &pointer: [value()] }))
            {
                self.note_if_refused(with(typical, &pointer, value()));
            }
        }
        drop(self.keep(&reached));
    }

    fn note_if_refused(&mut self, payload: Value) {
        if self.codec.rewrite(&payload).is_err() {
            self.fresh.refused.push(payload);
        }
    }

    /// What the type writes for the payload. `None` if the payload is not one to try.
    fn confirm(&self, payload: &Value) -> Result<Option<Value>, Refusal> {
        let fault = |pointer: &str, cause: String| {
            let pointer = pointer.to_owned();
            Err(Refusal { pointer, cause })
        };
        if !self.reads.is_valid(payload) {
            return Ok(None);
        }
        let written = match self.codec.rewrite(payload) {
            Ok(Some(written)) => written,
            Ok(None) => return Ok(None),
            Err(why) => return fault(&why.pointer, format!("it refuses this: {}", why.cause)),
        };
        if let Err(error) = self.writes.validate(&written) {
            let cause = format!("it writes {} here", shortened(error.instance()));
            return fault(error.instance_path().as_str(), cause);
        }
        for pointer in differences(payload, &written) {
            let given = payload.pointer(&pointer).unwrap_or(&Value::Null);
            let outcome = match written.pointer(&pointer) {
                Some(other) if !given.is_null() => format!("writes {}", shortened(other)),
                None if !is_blank(given) && self.codec.ignores(payload, &pointer) => {
                    "drops it".to_owned()
                }
                _ => continue,
            };
            return fault(
                &pointer,
                format!("it reads {} and {outcome}", shortened(given)),
            );
        }
        let sample = self.settled(payload, written);
        if sample != *payload {
            let again = self
                .codec
                .rewrite(&sample)
                .map(|it| differences(&sample, &it.unwrap_or_default()));
            if let Some(pointer) = again.unwrap_or_else(|why| vec![why.pointer]).first() {
                return fault(pointer, "it does not read back what it writes".to_owned());
            }
        }
        Ok(Some(sample))
    }

    /// Leaves out the defaults that another run would fill otherwise, such as an id or the time.
    fn settled(&self, payload: &Value, mut written: Value) -> Value {
        let added = differences(&written, payload);
        let again = (added
            .iter()
            .any(|at| !written.pointer(at).is_some_and(is_blank)))
        .then(|| self.codec.rewrite(payload).ok().flatten());
        let may_vary = |(_, value): &(String, &Value)| match value {
            Value::String(text) => {
                (text.get(..10)).is_some_and(|it| it.parse::<chrono::NaiveDate>().is_ok())
            }
            Value::Array(set) => set.len() > 1,
            _ => false,
        };
        for pointer in added.iter().filter(|at| payload.pointer(at).is_none()) {
            if let (Some(Some(again)), Some(value)) = (&again, written.pointer(pointer))
                && (again.pointer(pointer) != Some(value) || places(value).iter().any(may_vary))
            {
                written = with(&written, pointer, None);
            }
        }
        written.sort_all_objects();
        written
    }
}

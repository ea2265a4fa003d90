//! No value may contradict a verdict. `OUTBOX_SEEDS=0..100000` runs other seeds, or more.

use std::ops::Range;

use fastrand::Rng;
use jsonschema::Validator;
use outbox_contracts::compare::{Comparison, Direction, Verdict};
use serde_json::Value;

use crate::compare::generate::Generator;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("OUTBOX_SEEDS") else {
        return 0..600;
    };
    let (start, end) = range
        .split_once("..")
        .expect("OUTBOX_SEEDS is like 0..1000");
    start.parse().unwrap()..end.parse().unwrap()
}

fn validator(schema: &Value) -> Validator {
    jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .unwrap()
}

#[derive(Debug, Default)]
struct Tally {
    compatible: usize,
    breaking: usize,
    undecided: usize,
    /// Values that a writer's schema accepted, under a `compatible` verdict.
    values: usize,
}

impl Tally {
    fn judge(
        &mut self,
        seed: u64,
        strict: bool,
        [old, new]: [&Value; 2],
        values: impl Iterator<Item = Value>,
    ) {
        let comparison = Comparison::new()
            .strict(strict)
            .direction(Direction::Backward);
        let report = comparison.schemas(old, new).unwrap();
        let (writer, reader) = (validator(old), validator(new));
        let case = || format!("seed {seed}\nold: {old}\nnew: {new}\n{report}");
        for example in report
            .findings()
            .iter()
            .filter_map(|finding| finding.example.as_ref())
        {
            assert!(
                writer.is_valid(example) && !reader.is_valid(example),
                "{}",
                case()
            );
        }
        match report.verdict() {
            Verdict::Breaking => self.breaking += 1,
            Verdict::Undecided => self.undecided += 1,
            Verdict::Compatible => {
                self.compatible += 1;
                for value in values.filter(|value| writer.is_valid(value)) {
                    self.values += 1;
                    assert!(reader.is_valid(&value), "{value} contradicts {}", case());
                }
            }
        }
    }

    /// The run means something only if both verdicts are common and nearly all pairs get one.
    fn assert_telling(&self) {
        eprintln!("{self:?}");
        let pairs = self.compatible + self.breaking + self.undecided;
        assert!(self.compatible.min(self.breaking) > pairs / 10, "{self:?}");
        assert!(
            self.undecided < pairs / 100 && self.values > 10 * pairs,
            "{self:?}"
        );
    }
}

#[test]
fn no_value_contradicts_a_strict_verdict() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut random = Generator(Rng::with_seed(seed));
        let old = random.schema(3, false);
        let mut new = if seed % 5 == 0 {
            random.schema(2, false)
        } else {
            old.clone()
        };
        random.mutate(&mut new);
        for pair in [[&old, &new], [&new, &old]] {
            tally.judge(seed, true, pair, (0..150).map(|_| random.value(2)));
        }
    }
    tally.assert_telling();
}

#[test]
fn no_value_of_declared_properties_contradicts_a_default_verdict() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let mut values = Generator(Rng::with_seed(!seed));
        let mut typed = || Generator(Rng::with_seed(seed)).typed(3, &mut values);
        let (old, _) = typed();
        let mut new = old.clone();
        Generator(Rng::with_seed(seed ^ 1)).mutate(&mut new);
        tally.judge(seed, false, [&old, &new], (0..60).map(|_| typed().1));
    }
    tally.assert_telling();
}

//! Finds a string of a given length, pattern and format.

use serde_json::Value;

use super::facts::Facts;
use super::{Outcome, Solver, product};
use crate::compare::limits::EXAMPLE_SIZE;
use crate::compare::logic::format::string_format;
use crate::compare::logic::{Formula, Term, Truth, pattern};

/// The last is of no known format.
const PLAIN_SAMPLES: [&str; 5] = ["abc", "a", "", "1", "{ \\ ("];

impl Solver {
    pub(super) fn string(&mut self, facts: &Facts, atoms: Formula) -> Outcome {
        let (least, most) = facts.sizes(&self.formulas);
        if least > most {
            return Outcome::Empty;
        }
        let mut samples = Vec::new();
        let mut patterns = Vec::new();
        let mut denied = Vec::new();
        for &atom in &facts.atoms {
            match &*self.formulas.term(atom) {
                Term::Pattern(source) => {
                    patterns.extend(self.formulas.pattern(source).zip(Some(atom.is_positive())));
                }
                Term::Format(name) if atom.is_positive() => {
                    let Some(format) = string_format(name) else {
                        continue;
                    };
                    for wider in format.within {
                        if facts
                            .assumed
                            .contains(&!self.formulas.add(Term::Format(wider)))
                        {
                            return Outcome::Empty;
                        }
                    }
                    samples.extend(format.samples.iter().map(|&sample| sample.to_owned()));
                    let outline = format
                        .outline
                        .and_then(|source| self.formulas.pattern(source));
                    patterns.extend(outline.zip(Some(true)));
                }
                Term::Constants(values) => denied.extend(values.iter().cloned()),
                _ => {}
            }
        }
        samples.extend(PLAIN_SAMPLES.map(str::to_owned));
        if least / 16 < EXAMPLE_SIZE {
            self.formulas.spend(least / 16);
            let pad = |text: &String| "a".repeat(least.saturating_sub(text.chars().count()));
            let padded: Vec<_> = samples
                .iter()
                .map(|text| text.clone() + &pad(text))
                .collect();
            samples.extend(padded);
        }
        samples.push(format!("a{}", denied.len()));
        let mut samples = samples.into_iter().map(Value::from);
        if let Some(sample) = samples.find(|text| self.formulas.holds(atoms, text) == Truth::Yes) {
            return Outcome::found(sample);
        }

        let denied = pattern::automaton(&alternation(&denied)).filter(|_| !denied.is_empty());
        let automata = patterns
            .iter()
            .map(|(pattern, wanted)| (pattern.automaton(), *wanted));
        let automata = automata.chain([(denied.as_ref(), false)]);
        let automata = automata.filter_map(|(automaton, wanted)| Some((automaton?, wanted)));
        match product::shortest(&self.formulas, automata, least..=most) {
            Outcome::Found(text) if self.formulas.holds(atoms, &text) == Truth::No => {
                Outcome::unknown(if patterns.iter().all(|(p, _)| p.automaton().is_some()) {
                    "a format cannot be compared with a pattern or a length"
                } else {
                    "a pattern is too large to compare, or uses lookaround or a backreference"
                })
            }
            outcome => outcome,
        }
    }
}

/// A Rust regular expression for exactly these strings.
fn alternation(values: &[Value]) -> String {
    let escape = |text: &str| text.escape_unicode().to_string();
    values
        .iter()
        .filter_map(Value::as_str)
        .map(escape)
        .collect::<Vec<_>>()
        .join("|")
}

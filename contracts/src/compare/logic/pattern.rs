//! Regular expressions, as tests on one string and as automata over all strings.

use std::cell::OnceCell;

use jsonschema::Validator;
use regex_automata::MatchKind;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use serde_json::{Value, json};

pub(crate) struct Pattern {
    source: String,
    validator: Validator,
    automaton: OnceCell<Option<DFA>>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Option<Self> {
        Some(Self {
            source: source.to_owned(),
            validator: jsonschema::validator_for(&json!({ "pattern": source })).ok()?,
            automaton: OnceCell::new(),
        })
    }

    pub(super) fn matches(&self, value: &Value) -> bool {
        self.validator.is_valid(value)
    }

    /// Accepts the strings with a match anywhere in them. Lookaround and backreferences have none.
    pub fn automaton(&self) -> Option<&DFA> {
        let build = || {
            let translated = jsonschema_regex::to_rust_regex(&self.source).ok()?;
            automaton(&format!("(?s:.)*(?:{translated})(?s:.)*"))
        };
        self.automaton.get_or_init(build).as_ref()
    }
}

/// Accepts the strings that a Rust regular expression matches whole.
pub(crate) fn automaton(expression: &str) -> Option<DFA> {
    // Clearing the cache would renumber the states that a search has visited, so it fails instead.
    let config = DFA::config()
        .match_kind(MatchKind::All)
        .cache_capacity(16 << 20)
        .minimum_cache_clear_count(Some(0));
    DFA::builder()
        .configure(config)
        .thompson(thompson::Config::new().nfa_size_limit(Some(1 << 20)))
        .build(&format!(r"(?:{expression})\z"))
        .ok()
}

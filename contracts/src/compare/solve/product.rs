//! Runs several automata side by side, to find a string that some accept and the others refuse.

use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use super::Outcome;
use crate::compare::logic::{Formulas, pattern};

const MOST_STATES: usize = 20_000;

/// The automata read bytes; this one keeps them to valid UTF-8.
static ANY_TEXT: LazyLock<Option<DFA>> = LazyLock::new(|| pattern::automaton("(?s:.)*"));

struct Runner<'a> {
    automaton: &'a DFA,
    cache: Cache,
    wanted: bool,
}

struct Prefix {
    states: Vec<LazyStateID>,
    chars: usize,
    /// The visited prefix that this one extends, and the byte that it adds.
    last: Option<(usize, u8)>,
}

/// The shortest string of an allowed length on which each automaton gives its wanted answer.
pub(super) fn shortest<'a>(
    formulas: &Formulas,
    automata: impl Iterator<Item = (&'a DFA, bool)>,
    lengths: RangeInclusive<usize>,
) -> Outcome {
    let automata = automata.chain(ANY_TEXT.as_ref().zip(Some(true)));
    let mut runners: Vec<_> = automata
        .map(|(automaton, wanted)| Runner {
            automaton,
            cache: automaton.create_cache(),
            wanted,
        })
        .collect();
    formulas.spend(1000 * runners.len());
    explore(formulas, &mut runners, &lengths)
        .unwrap_or_else(|| Outcome::unknown("the patterns or lengths are too large to compare"))
}

fn explore(
    formulas: &Formulas,
    runners: &mut [Runner<'_>],
    lengths: &RangeInclusive<usize>,
) -> Option<Outcome> {
    let alphabet = alphabet(runners);
    let anchored = start::Config::new().anchored(Anchored::Yes);
    let states = runners
        .iter_mut()
        .map(|r| r.automaton.start_state(&mut r.cache, &anchored).ok());
    let mut queue = VecDeque::from([Prefix {
        states: states.collect::<Option<_>>()?,
        chars: 0,
        last: None,
    }]);
    let mut seen = HashSet::new();
    let mut visited = Vec::new();
    while let Some(prefix) = queue.pop_front() {
        // Prefixes come in order of length, so once long enough a later one is never better.
        if !seen.insert((prefix.states.clone(), prefix.chars.min(*lengths.start()))) {
            continue;
        }
        if visited.len() == MOST_STATES || !formulas.spend(10 * alphabet.len() * runners.len()) {
            return None;
        }
        visited.push(prefix.last);
        if lengths.contains(&prefix.chars) && is_wanted(runners, &prefix.states)? {
            return Some(Outcome::found(spell(&visited)?));
        }
        for &byte in &alphabet {
            let steps = runners.iter_mut().zip(&prefix.states);
            let states =
                steps.map(|(r, &state)| r.automaton.next_state(&mut r.cache, state, byte).ok());
            let states: Vec<_> = states.collect::<Option<_>>()?;
            if runners
                .iter()
                .zip(&states)
                .any(|(runner, state)| runner.wanted && state.is_dead())
            {
                continue;
            }
            let last = Some((visited.len() - 1, byte));
            if continues_a_char(byte) {
                queue.push_front(Prefix {
                    states,
                    chars: prefix.chars,
                    last,
                });
            } else if prefix.chars < *lengths.end() {
                queue.push_back(Prefix {
                    states,
                    chars: prefix.chars + 1,
                    last,
                });
            }
        }
    }
    Some(Outcome::Empty)
}

fn is_wanted(runners: &mut [Runner<'_>], states: &[LazyStateID]) -> Option<bool> {
    for (runner, &state) in runners.iter_mut().zip(states) {
        let end = runner
            .automaton
            .next_eoi_state(&mut runner.cache, state)
            .ok()?;
        if end.is_match() != runner.wanted {
            return Some(false);
        }
    }
    Some(true)
}

/// One byte for each class of bytes that no automaton tells apart, readable ones first.
fn alphabet(runners: &[Runner<'_>]) -> Vec<u8> {
    let readable = (b'a'..=b'z')
        .chain(b'0'..=b'9')
        .chain(b'A'..=b'Z')
        .chain(b' '..=b'~');
    let mut seen = HashSet::new();
    let is_new = |byte: &u8| {
        let classes = runners
            .iter()
            .map(|runner| runner.automaton.byte_classes().get(*byte));
        seen.insert(classes.collect::<Vec<_>>())
    };
    readable.chain(0..=u8::MAX).filter(is_new).collect()
}

fn continues_a_char(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// The text of the prefix that was visited last.
fn spell(visited: &[Option<(usize, u8)>]) -> Option<String> {
    let path = std::iter::successors(*visited.last()?, |&(parent, _)| visited[parent]);
    let mut bytes: Vec<_> = path.map(|(_, byte)| byte).collect();
    bytes.reverse();
    String::from_utf8(bytes).ok()
}

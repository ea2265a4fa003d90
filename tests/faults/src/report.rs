//! The outcome of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use crate::checker::Tally;
use crate::kind::Kind;

#[derive(Default)]
pub struct Report {
    pub seed: u64,
    pub events: usize,
    /// How long each fault that struck took, with the recovery where it waits for one.
    pub faults: BTreeMap<Kind, Vec<Duration>>,
    pub tallies: Vec<Tally>,
    /// Stalls, and processes that ended by themselves.
    pub problems: Vec<String>,
}

impl Report {
    pub fn all_held(&self) -> bool {
        self.problems.is_empty()
            && self
                .tallies
                .iter()
                .all(|tally| tally.violations() == [0; 4])
    }

    fn faults_table(&self) -> Table {
        let mut table = Table::new();
        table.load_style(ASCII_MARKDOWN);
        table.set_header(["Fault", "Times", "Longest"]);
        for (kind, times) in &self.faults {
            let longest = times.iter().max().copied().unwrap_or_default();
            table.add_row([
                kind.to_string(),
                times.len().to_string(),
                format!("{longest:.1?}"),
            ]);
        }
        table
    }

    fn events_table(&self) -> Table {
        let mut table = Table::new();
        table.load_style(ASCII_MARKDOWN);
        table.set_header([
            "Seen by",
            "Events",
            "Lost",
            "Phantom",
            "Reordered",
            "Twice applied",
            "Repeats",
            "Held",
        ]);
        for tally in &self.tallies {
            let counts = [tally.expected]
                .into_iter()
                .chain(tally.violations())
                .chain([tally.repeats, tally.held]);
            table.add_row(
                [tally.name.clone()]
                    .into_iter()
                    .chain(counts.map(|count| count.to_string())),
            );
        }
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "{}\n\n{}\n",
            self.faults_table(),
            self.events_table()
        )?;
        for tally in &self.tallies {
            for example in &tally.examples {
                writeln!(formatter, "{}: {example}", tally.name)?;
            }
        }
        for problem in &self.problems {
            writeln!(formatter, "{problem}")?;
        }
        let verdict = if self.all_held() {
            "every promise held"
        } else {
            "a promise was BROKEN"
        };
        let Self { seed, events, .. } = self;
        let faults: usize = self.faults.values().map(Vec::len).sum();
        write!(
            formatter,
            "seed {seed}, {events} events, {faults} faults: {verdict}"
        )
    }
}

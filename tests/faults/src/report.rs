//! The outcome of a run.

use std::fmt;

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use crate::checker::Tally;

#[derive(Default)]
pub struct Report {
    pub seed: u64,
    pub events: usize,
    pub faults: u64,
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

    fn table(&self) -> Table {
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
        ]);
        for tally in &self.tallies {
            let counts = [tally.expected]
                .into_iter()
                .chain(tally.violations())
                .chain([tally.repeats]);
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
        writeln!(formatter, "{}\n", self.table())?;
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
        let Self {
            seed,
            events,
            faults,
            ..
        } = self;
        write!(
            formatter,
            "seed {seed}, {events} events, {faults} faults: {verdict}"
        )
    }
}

//! What the runs measured.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use procfs::process::Process;

use crate::trial::Trial;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    Rate,
    /// From a backlog's first record to its last, on the broker's clock.
    SendRate,
    Memory,
    Parked,
    Behind,
    Kept,
    P50,
    P99,
    Cpu,
    CpuPerEvent,
    LogPerEvent,
    Queries,
    BuildTime,
}

impl Metric {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Rate => "/s",
            Self::SendRate => "/s into Kafka",
            Self::CpuPerEvent => " µs of processor",
            Self::LogPerEvent => " bytes of log",
            Self::Memory => " MiB",
            Self::Parked => "% parked",
            Self::Behind => " s behind",
            Self::Kept => " s of events kept",
            Self::P50 => " ms p50",
            Self::P99 => " ms p99",
            Self::Cpu => "% of a core",
            Self::Queries => " queries/s",
            Self::BuildTime => " s",
        }
    }

    pub fn number(self, value: f64) -> String {
        let decimals = match self {
            Self::Rate | Self::SendRate | Self::CpuPerEvent | Self::LogPerEvent => 0,
            Self::Memory | Self::Queries => 1,
            Self::Parked
            | Self::Behind
            | Self::Kept
            | Self::P50
            | Self::P99
            | Self::Cpu
            | Self::BuildTime => 2,
        };
        format!("{value:.decimals$}")
    }
}

/// The outcome of one run.
pub type Figures = Vec<(Metric, f64)>;

pub fn rate(count: u64, time: Duration) -> (Metric, f64) {
    (Metric::Rate, count as f64 / time.as_secs_f64())
}

pub fn send_rate(count: u64, time: Duration) -> (Metric, f64) {
    (Metric::SendRate, rate(count, time).1)
}

/// The most that a live process has held resident.
pub fn peak_memory(process: &Process) -> Result<(Metric, f64)> {
    let kibibytes = process.status()?.vmhwm.context("the process has ended")?;
    Ok((Metric::Memory, kibibytes as f64 / 1024.0))
}

pub fn process_of(child: &tokio::process::Child) -> Result<Process> {
    Ok(Process::new(
        child.id().context("the process has ended")?.try_into()?,
    )?)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Default)]
pub struct Results {
    samples: BTreeMap<(Trial, Metric), Vec<f64>>,
    failed: BTreeSet<Trial>,
}

impl Results {
    pub fn record(&mut self, trial: Trial, outcome: Result<Figures>) {
        match outcome {
            Ok(figures) => figures.into_iter().for_each(|(metric, value)| {
                self.samples.entry((trial, metric)).or_default().push(value);
            }),
            Err(_) => drop(self.failed.insert(trial)),
        }
    }

    pub fn has_failed(&self, trial: Trial) -> bool {
        self.failed.contains(&trial)
    }

    /// `None` unless every run of the trial succeeded.
    pub fn spread(&self, trial: Trial, metric: Metric) -> Option<Spread> {
        let samples = self
            .samples
            .get(&(trial, metric))
            .filter(|_| !self.has_failed(trial));
        let mut sorted = samples?.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Some(Spread {
            median,
            low: sorted[0],
            high: sorted[last],
        })
    }
}

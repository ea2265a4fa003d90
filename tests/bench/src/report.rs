//! The table, in Markdown.

use anyhow::Result;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use procfs::{CpuInfo, Current, Meminfo};

use crate::engine::Engine;
use crate::event::{AGGREGATES, PAYLOAD_BYTES};
use crate::figures::{Figures, Metric, Results, Spread};
use crate::lab::{Lab, variable};
use crate::targets::{Bound, Target};

/// What the figures were measured on, and at what sizes.
pub async fn conditions<DB: Engine>(lab: &Lab<DB>, runs: u8) -> Result<String> {
    let database = DB::version(&lab.admin).await?;
    let processor = CpuInfo::current()?;
    let size = lab.size;
    Ok(format!(
        "{} cores ({}), {} GiB, shared by all. {database}, {}, librdkafka {}.\n\
         Median (range) of {runs} runs. {PAYLOAD_BYTES}-byte payloads, {AGGREGATES} aggregates, \
         fsync on, acks=all, lz4.\n\
         Drains of {} events, with {} blocked; large {}; inbox {}, and on four topics {}; hand-written relay {}. \
         Latency at {} events/s. A crate of {} events.\n",
        std::thread::available_parallelism()?,
        processor.model_name(0).unwrap_or(std::env::consts::ARCH),
        Meminfo::current()?.mem_total >> 30,
        variable("JAVA_VERSIONS")?,
        rdkafka::util::get_rdkafka_version().1,
        size.events,
        size.blocked(),
        size.large,
        size.inbox(),
        size.orders,
        size.one_by_one(),
        size.pace,
        size.event_types,
    ))
}

pub fn table(targets: &[&Target], results: &Results) -> Table {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN);
    table.set_header([
        "Measure", "Ours", "Against", "Theirs", "Ratio", "Target", "Result",
    ]);
    for target in targets {
        let cell = |trial| spread(target.metric, results.spread(trial, target.metric));
        let reached = target.reached(results);
        let ratio = target.peer.and(reached).map(|ratio| format!("{ratio:.3}×"));
        let unit = target.peer.map_or(target.metric.unit(), |_| "×");
        let goal = format!("{}{unit}", target.bound);
        let (goal, result) = match (reached, target.bound) {
            (None, _) => (&*goal, "FAILED"),
            (_, Bound::Any) => ("", ""),
            _ if target.is_met(results) => (&*goal, "met"),
            _ => (&*goal, "MISSED"),
        };
        table.add_row([
            target.ours.name(),
            &cell(target.ours),
            target.peer.map_or("", |peer| peer.name()),
            &target.peer.map(cell).unwrap_or_default(),
            &ratio.unwrap_or_default(),
            goal,
            result,
        ]);
    }
    table
}

pub fn progress(outcome: &Result<Figures>) -> String {
    match outcome {
        Ok(figures) => {
            let shown = figures
                .iter()
                .map(|(metric, value)| metric.number(*value) + metric.unit());
            shown.collect::<Vec<_>>().join(", ")
        }
        Err(error) => format!("FAILED: {error:#}"),
    }
}

fn spread(metric: Metric, spread: Option<Spread>) -> String {
    let Some(Spread { median, low, high }) = spread else {
        return "a run failed".to_owned();
    };
    let [median, low, high] = [median, low, high].map(|value| metric.number(value));
    format!("{median}{} ({low}–{high})", metric.unit())
}

//! A bar for each drain rate.

use std::path::Path;

use anyhow::{Context, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::figures::{Metric, Results};
use crate::trial::Trial;

const OURS: RGBColor = RGBColor(0x25, 0x63, 0xeb);
const PEER: RGBColor = RGBColor(0x9c, 0xa3, 0xaf);

/// From the bottom up.
const BARS: [(Trial, &str, RGBColor); 5] = [
    (Trial::HandWritten, "hand-written relay", PEER),
    (Trial::Debezium, "Debezium", PEER),
    (Trial::Keep, "outbox, keeping rows", OURS),
    (Trial::Delete, "outbox, deleting rows", OURS),
    (Trial::Limit, "rdkafka, no database", PEER),
];

pub fn draw(path: &Path, results: &Results) -> Result<()> {
    let measured =
        |(trial, name, colour)| Some((name, colour, results.spread(trial, Metric::Rate)?));
    let bars: Vec<_> = BARS.into_iter().filter_map(measured).collect();
    let highest = bars
        .iter()
        .map(|(_, _, spread)| spread.high)
        .reduce(f64::max);
    let highest =
        highest.context("there is no drain to chart; measure the rows keep and delete")?;

    let canvas = SVGBackend::new(path, (760, 300)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption(
            "Draining a backlog: events a second, median and range",
            ("sans-serif", 20),
        )
        .margin(12)
        .x_label_area_size(24)
        .y_label_area_size(160)
        .build_cartesian_2d(0.0..highest * 1.15, -0.5..bars.len() as f64 - 0.5)?;
    let font = TextStyle::from(("sans-serif", 17));
    chart
        .configure_mesh()
        .disable_mesh()
        .x_labels(6)
        .x_label_formatter(&|rate| Metric::Rate.number(*rate))
        .y_labels(0)
        .label_style(font.clone())
        .draw()?;

    let area = chart.plotting_area();
    for (row, (name, colour, spread)) in bars.into_iter().enumerate() {
        let y = row as f64;
        let text = |text: String, x, offset, side| {
            let style = font.pos(Pos::new(side, VPos::Center));
            let (x, y) = area.map_coordinate(&(x, y));
            canvas.draw(&Text::new(text, (x + offset, y), style))
        };
        area.draw(&Rectangle::new(
            [(0.0, y - 0.3), (spread.median, y + 0.3)],
            colour.filled(),
        ))?;
        area.draw(&PathElement::new(
            [(spread.low, y), (spread.high, y)],
            BLACK.stroke_width(2),
        ))?;
        text(name.to_owned(), 0.0, -8, HPos::Right)?;
        text(
            Metric::Rate.number(spread.median),
            spread.high,
            8,
            HPos::Left,
        )?;
    }
    canvas
        .present()
        .with_context(|| format!("cannot write {}", path.display()))
}

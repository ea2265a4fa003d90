//! A figure with a small chart of its last half hour.

use std::collections::VecDeque;

use maud::{Markup, html};

use crate::sample::Point;

const WIDTH: f64 = 100.0;
const HEIGHT: f64 = 24.0;

pub fn chart(
    label: &str,
    history: &VecDeque<Point>,
    value: fn(&Point) -> Option<f64>,
    show: fn(f64) -> String,
) -> Markup {
    let known = Vec::from_iter(
        history
            .iter()
            .filter_map(|point| Some((point.time, value(point)?))),
    );
    let highest = known.iter().map(|(_, value)| *value).fold(0.0, f64::max);
    let mut line = String::new();
    if let (Some(&(first, _)), Some(&(last, latest))) = (known.first(), known.last()) {
        let seconds = (last - first).as_seconds_f64().max(0.001);
        let places = known
            .iter()
            .map(|&(time, value)| ((time - first).as_seconds_f64() / seconds * WIDTH, value));
        for (x, value) in places.chain([(WIDTH, latest)]) {
            line += &format!(
                "{x:.1},{:.1} ",
                HEIGHT - 1.0 - value / highest.max(1.0) * (HEIGHT - 4.0)
            );
        }
    }
    html! {
        div.chart {
            span.label { (label) }
            span.figure { (history.back().and_then(value).map_or("–".to_owned(), show)) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" {
                title { (label) " was at most " (show(highest)) " while the console watched" }
                @if !line.is_empty() {
                    polygon points={ "0," (HEIGHT) " " (line) (WIDTH) "," (HEIGHT) } {}
                    polyline points=(line) {}
                }
            }
        }
    }
}

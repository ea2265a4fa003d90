//! A table with a row for each interface, and a column for each size.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

/// Each time is also given as a multiple of that in the first row, which is the baseline.
pub struct Sheet {
    title: &'static str,
    sizes: Vec<String>,
    rows: Vec<(String, Vec<Duration>)>,
}

impl Sheet {
    pub fn new(title: &'static str) -> Self {
        Self {
            title,
            sizes: Vec::new(),
            rows: Vec::new(),
        }
    }

    pub fn begin_column(&mut self, size: impl fmt::Display) {
        eprintln!("{size}");
        self.sizes.push(size.to_string());
    }

    pub fn record(&mut self, interface: &str, time: Duration) {
        eprintln!("  {interface}: {time:.1?}");
        match self.rows.iter_mut().find(|(name, _)| name == interface) {
            Some((_, times)) => times.push(time),
            None => self.rows.push((interface.to_owned(), vec![time])),
        }
    }

    /// For what can be done only once.
    pub async fn once<T>(
        &mut self,
        interface: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        self.record(interface, timed(work).await?);
        Ok(())
    }

    pub async fn thrice<T>(
        &mut self,
        interface: &str,
        mut work: impl AsyncFnMut() -> Result<T>,
    ) -> Result<()> {
        let times = vec![
            timed(work()).await?,
            timed(work()).await?,
            timed(work()).await?,
        ];
        self.record(interface, median(times));
        Ok(())
    }
}

pub async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<Duration> {
    let start = Instant::now();
    work.await?;
    Ok(start.elapsed())
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

impl fmt::Display for Sheet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(ASCII_MARKDOWN);
        table.set_header(
            [self.title]
                .into_iter()
                .chain(self.sizes.iter().map(String::as_str)),
        );
        for (name, times) in &self.rows {
            let cell = |(time, baseline): (&Duration, &Duration)| {
                format!("{time:.1?} ({:.2}×)", time.div_duration_f64(*baseline))
            };
            table.add_row(
                [name.clone()]
                    .into_iter()
                    .chain(times.iter().zip(&self.rows[0].1).map(cell)),
            );
        }
        table.fmt(formatter)
    }
}

//! Our inbox on a backlog of orders, timed from its first effect to its last.

use anyhow::Result;

use crate::engine::Engine;
use crate::figures::{Figures, Metric, peak_memory, process_of};
use crate::inbox::{self, Handler};
use crate::lab::Lab;
use crate::orders::{self, Shape};

pub async fn backlog<DB: Engine>(
    lab: &mut Lab<DB>,
    shape: Shape,
    events: u64,
    handler: Handler,
    instances: usize,
) -> Result<Figures> {
    orders::fill(lab, shape, events).await?;
    let pool = lab.begin_run().await?;
    let skus = Vec::from_iter((1..=1000).map(|sku| format!("({sku}, 0)"))).join(", ");
    let stock = format!(
        "CREATE TABLE stock (sku integer PRIMARY KEY, sold bigint); INSERT INTO stock VALUES {skus}"
    );
    DB::execute(&pool, &stock).await?;
    DB::execute(&pool, DB::EFFECTS).await?;

    let consumer = inbox::new_consumer();
    let mut children = (0..instances)
        .map(|_| inbox::spawn::<DB>(handler, &consumer))
        .collect::<Result<Vec<_>>>()?;
    inbox::await_effects(&pool, &mut children[0], events).await?;
    let memory = peak_memory(&process_of(&children[0])?)?;
    for child in &mut children {
        child.kill().await?;
    }
    let held = DB::count(&pool, DB::EVER_HELD).await?;
    let mut figures = inbox::check_effects(&pool, events).await?;
    figures.extend([
        memory,
        (Metric::Parked, 100.0 * held as f64 / events as f64),
    ]);
    Ok(figures)
}

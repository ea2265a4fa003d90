//! Our inbox on a backlog of orders, timed from its first effect to its last.

use anyhow::Result;

use crate::figures::{Figures, Metric, peak_memory, process_of};
use crate::inbox::{self, Handler};
use crate::lab::Lab;
use crate::orders::{self, Shape};

pub async fn backlog(
    lab: &mut Lab,
    shape: Shape,
    events: u64,
    instances: usize,
) -> Result<Figures> {
    run(lab, shape, events, Handler::Steps, instances).await
}

pub async fn shared_rows(lab: &mut Lab, handler: Handler) -> Result<Figures> {
    run(lab, Shape::FourTopics, lab.size.shared_rows(), handler, 1).await
}

async fn run(
    lab: &mut Lab,
    shape: Shape,
    events: u64,
    handler: Handler,
    instances: usize,
) -> Result<Figures> {
    orders::fill(lab, shape, events).await?;
    let pool = lab.begin_run().await?;
    let stock = "CREATE TABLE stock (sku integer PRIMARY KEY, sold bigint); INSERT INTO stock SELECT generate_series(1, 1000), 0";
    sqlx::raw_sql(stock).execute(&pool).await?;
    inbox::create_effects(&pool).await?;

    let consumer = inbox::new_consumer();
    let mut children = (0..instances)
        .map(|_| inbox::spawn(handler, &consumer))
        .collect::<Result<Vec<_>>>()?;
    inbox::await_effects(&pool, &mut children[0], events).await?;
    let memory = peak_memory(&process_of(&children[0])?)?;
    for child in &mut children {
        child.kill().await?;
    }
    // Each event that was ever held has drawn an id.
    let held = "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence('bench_inbox', 'id')::regclass), 0)";
    let held: i64 = sqlx::query_scalar(held).fetch_one(&pool).await?;
    let mut figures = inbox::check_effects(&pool, events).await?;
    figures.extend([
        memory,
        (Metric::Parked, 100.0 * held as f64 / events as f64),
    ]);
    Ok(figures)
}

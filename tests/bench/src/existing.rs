//! A drain of another program's table, behind as many rows that were sent. No index has its pending rows in order.

use anyhow::{Result, ensure};
use outbox_runtime::OutboxEvent;

use crate::engine::Engine;
use crate::event::{AGGREGATES, Placed};
use crate::figures::{Figures, rate};
use crate::lab::{self, Lab};
use crate::{check, drain};

const TABLE: &str = "CREATE TABLE theirs (id serial PRIMARY KEY, aggregate_type varchar(100), aggregate_id varchar(255), event_type varchar(100),
        payload text, created_at timestamp DEFAULT now(), published_at timestamp NULL, status varchar(20));
    CREATE INDEX pending ON theirs (status, created_at); CREATE TABLE numbers (n int PRIMARY KEY)";

pub async fn drain<DB: Engine>(lab: &mut Lab<DB>, events: u64) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let numbers = Vec::from_iter((0..AGGREGATES).map(|n| n.to_string())).join("), (");
    DB::execute(
        &pool,
        &format!("{TABLE}; INSERT INTO numbers VALUES ({numbers})"),
    )
    .await?;
    for (status, time) in [("PUBLISHED", "now()"), ("PENDING", "NULL")] {
        let fill = format!(
            r#"INSERT INTO theirs (aggregate_type, aggregate_id, event_type, payload, status, published_at)
               SELECT 'order', concat('order-', k.n), 'Placed',
                   concat('{{"payload":{{"order":"order-', k.n, '","n":', turn.n + 1, ',"text":"', repeat(md5(concat(k.n, '-', turn.n)), 15), '"}}}}'), '{status}', {time}
               FROM numbers turn, numbers k WHERE turn.n * {AGGREGATES} + k.n < {events} ORDER BY turn.n, k.n"#
        );
        DB::execute(&pool, &fill).await?;
    }
    DB::settle(&pool, "theirs").await?;

    let mut command = lab::bare_relay_command(lab::RUN)?;
    command.args([
        "--until-empty",
        "--table",
        "theirs",
        "--layout",
        "v1",
        "--route",
        &format!("Placed={}", Placed::TOPIC),
    ]);
    let (status, time, memory) = drain::watch(command).await?;
    ensure!(status.success(), "the relay ended with {status}");
    check::topic(&lab.topic, events)?;
    let pending = DB::count(
        &pool,
        "SELECT count(*) FROM theirs WHERE status = 'PENDING'",
    )
    .await?;
    ensure!(pending == 0, "the relay left {pending} rows unmarked");
    Ok(vec![rate(events, time), memory])
}

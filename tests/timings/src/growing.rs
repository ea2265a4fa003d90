//! Calls whose job grows with the number of events.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, ensure};
use outbox_runtime::history::Aggregate;
use outbox_runtime::{Draft, Outbox};

use crate::engine::Engine;
use crate::event::{Noted, key, noted};
use crate::lab::Lab;
use crate::sheet::Sheet;

struct Tally(u64);

impl Aggregate for Tally {
    type Event = Noted;
    type Rejection = Infallible;

    fn apply(state: Option<Self>, _: Noted) -> Result<Self, Infallible> {
        Ok(Self(state.map_or(1, |tally| tally.0 + 1)))
    }
}

pub async fn time<DB: Engine>(new_lab: impl AsyncFn() -> Result<Lab<DB>>) -> Result<Sheet> {
    let mut sheet = Sheet::new("One transaction, with payloads of 300 bytes");
    for count in [200, 2_000, 20_000] {
        sheet.begin_column(format!("{count} events"));
        let lab = new_lab().await?;
        let history = Outbox::new("ledger", lab.pool.clone())?.keep_history();
        history.migrate().await?;
        let (apart, together) = (
            Vec::from_iter((0..count).map(|order| noted(order, 300))),
            vec![noted(0, 300); count as usize],
        );
        macro_rules! in_transaction {
            (|$tx:ident| $work:expr) => {
                async {
                    let mut $tx = lab.pool.begin().await?;
                    $work;
                    Ok($tx.commit().await?)
                }
            };
        }
        let plain = in_transaction!(|tx| for event in &apart {
            DB::execute(
                &mut tx,
                DB::PLAIN_INSERT,
                &[&event.order, &serde_json::to_string(event)?],
            )
            .await?;
        });
        sheet.once("a plain insert for each", plain).await?;
        for (events, whose) in [
            (&apart, "each of its own aggregate"),
            (&together, "all of one aggregate"),
        ] {
            let singly = in_transaction!(|tx| for event in events {
                lab.outbox.publish(&mut tx, event).await?;
            });
            sheet.once(&format!("`publish`, {whose}"), singly).await?;
            sheet
                .once(
                    &format!("`publish_all`, {whose}"),
                    lab.fill(events.iter().map(Draft::new), usize::MAX),
                )
                .await?;
        }
        let with_ids = apart
            .iter()
            .map(|event| Draft::new(event).id(uuid::Uuid::new_v4()));
        sheet
            .once(
                "`publish_all`, with given ids",
                lab.fill(with_ids, usize::MAX),
            )
            .await?;
        sheet
            .once(
                "`publish_all`, with history",
                in_transaction!(|tx| history.publish_all(&mut tx, &together).await?),
            )
            .await?;
        let load = async || {
            let loaded = history
                .load::<Tally>(&mut *lab.pool.acquire().await?, key(0))
                .await?;
            ensure!(
                loaded.state.is_some_and(|tally| tally.0 == count),
                "`load` missed events"
            );
            Ok(())
        };
        sheet.thrice("`load`", load).await?;

        lab.run("relay --service shop --until-empty").await?;
        let before = lab.topic.records()?;
        let schedule = in_transaction!(|tx| for event in &apart {
            lab.outbox
                .schedule(&mut tx, &event.order, Duration::ZERO, event)
                .await?;
        });
        sheet.once("`schedule`", schedule).await?;
        sheet
            .once(
                "a relay that starts, and sends those",
                lab.run("relay --service shop --until-empty"),
            )
            .await?;
        ensure!(
            lab.topic.records()? == before + count,
            "the relay missed scheduled events"
        );
        lab.topic.delete().await?;
    }
    Ok(sheet)
}

//! Each command and each page of the console, beside many kept rows and held events.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use outbox_rig::wait_until;
use outbox_runtime::inbox::{Filter, State};
use outbox_runtime::{Draft, Received, admin};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::engine::Engine;
use crate::event::{Misnoted, Noted, key, noted};
use crate::lab::{LONGEST, Lab};
use crate::sheet::{Sheet, median, timed};

const TOKEN: &str = "timings";

const READS: &[&str] = &[
    "status --service shop",
    "doctor --service shop",
    "list --service shop",
    "list --service shop --state pending",
    "list --service shop --aggregate order KEY",
    "show --service shop ID",
    "trace --service shop --consumer billing ID",
    "trace --service shop --consumer billing --aggregate order KEY",
    "trace --service shop --consumer billing --correlation KEY",
    "replay --service shop --aggregate order KEY",
    "replay --service shop --since 1d",
    "erase --service shop --aggregate order KEY",
    "purge --service shop --older-than 0s",
    "retry --service shop",
    "migrate --service shop",
    "inbox status --consumer billing",
    "inbox list --consumer billing",
    "inbox list --consumer billing --aggregate KEY",
    "inbox list --consumer billing --group-by error",
    "inbox show --consumer billing HELD",
    "inbox erase --consumer billing --aggregate order KEY",
    "inbox skips --consumer billing",
];

/// These take long, or change what the others see.
const ONCE: &[&str] = &[
    "audit --service shop",
    "inbox retry --consumer billing --state dead --yes",
    "inbox skip --consumer billing --state parked --yes",
    "erase --service shop --aggregate order KEY --yes",
    "purge --service shop --older-than 0s --yes",
];

const PAGES: &[&str] = &[
    "/",
    "/map",
    "/trace?q=ID",
    "/trace?q=order+KEY",
    "/held",
    "/held?state=dead",
    "/held?aggregate=KEY",
    "/held?error=invalid",
    "/held/event?consumer=billing&id=HELD&payload=show",
    "/held/change?consumer=billing&action=retry&state=dead",
    "/outbox",
    "/outbox?show=pending",
    "/outbox?show=scheduled",
    "/outbox/event?outbox=shop&id=ID&payload=show",
    "/outbox/change?outbox=shop&action=replay&type=order&aggregate=KEY",
];

pub async fn time<DB: Engine>(new_lab: impl AsyncFn() -> Result<Lab<DB>>) -> Result<Sheet> {
    let mut sheet = Sheet::new("Command or page");
    for rows in [100_000, 1_000_000] {
        sheet.begin_column(format!("{rows} rows kept, {} held", rows / 10));
        let lab = new_lab().await?;
        let held = fill(&lab, rows).await?;
        let newest = key(rows / 2 - 1);
        let of_newest = admin::Filter::default().aggregate("order", &newest);
        let event = lab
            .outbox
            .admin()
            .list(&of_newest)
            .await?
            .pop()
            .context("the last order is missing")?;
        let filled = |text: &str| {
            text.replace("KEY", &newest)
                .replace("ID", &event.id.to_string())
                .replace("HELD", &held.to_string())
        };
        let name = |command: &str| {
            format!(
                "`{}`",
                command
                    .replace(" --service shop", "")
                    .replace(" --consumer billing", "")
            )
        };

        let scan = "SELECT max(aggregate_id) FROM shop_outbox";
        sheet
            .thrice("one scan of the table, in SQL", async || {
                lab.count_rows(scan).await
            })
            .await?;
        for command in READS {
            sheet
                .thrice(&name(command), async || lab.run(&filled(command)).await)
                .await?;
        }
        for page in PAGES {
            sheet.record(
                &format!("`GET {page}`"),
                first_visit(&lab, &filled(page)).await?,
            );
        }
        for command in ONCE {
            sheet
                .once(&name(command), lab.run(&filled(command)))
                .await?;
        }
        lab.topic.delete().await?;
    }
    Ok(sheet)
}

/// Each order has two events. Of every tenth order, the first is dead and the second parked. Gives a dead event's id.
async fn fill<DB: Engine>(lab: &Lab<DB>, rows: u64) -> Result<i64> {
    let draft = |index: u64| match index % 20 {
        0 => Draft::new(&Misnoted {
            order: key(index / 2),
            notes: index,
        }),
        _ => Draft::new(&noted(index / 2, 300)).correlation_id(key(index / 2)),
    };
    lab.fill((0..rows).map(draft), 1_000).await?;
    lab.run("relay --service shop --until-empty").await?;
    let inbox = lab
        .inbox("billing")?
        .on_batch(async |_, _: Vec<Received<Noted>>| Ok(()));
    inbox.migrate().await?;
    let (admin, running) = (inbox.admin(), inbox.spawn(lab.kafka.clone()));
    wait_until("every event is handled or held", LONGEST, async || {
        Ok(lab.topic.lag(&lab.group("billing"))? == 0)
    })
    .await?;
    running.shutdown().await?;
    let held: u64 = admin.counts().await?.iter().map(|(_, count)| count).sum();
    ensure!(held == rows / 10, "{held} events are held");
    lab.execute(DB::SETTLE).await?;
    Ok(admin
        .list(&Filter::default().state(State::Dead))
        .await?
        .pop()
        .context("no event is dead")?
        .id)
}

/// The median of three, each from a new console, so that none is served from what an earlier one has cached.
async fn first_visit<DB: Engine>(lab: &Lab<DB>, page: &str) -> Result<Duration> {
    let (client, mut times) = (reqwest::Client::builder().no_proxy().build()?, Vec::new());
    for _ in 0..3 {
        let mut command =
            lab.command("console --service shop --consumer billing --listen 0 --allow-changes")?;
        let mut console = command
            .env("OUTBOX_CONSOLE_TOKEN", TOKEN)
            .stderr(Stdio::piped())
            .spawn()?;
        let mut log = BufReader::new(console.stderr.take().context("no log")?).lines();
        let line = log.next_line().await?.unwrap_or_default();
        let base = line
            .strip_prefix("listening on ")
            .with_context(|| line.clone())?;
        let visit = async {
            let answer = client
                .get(format!("{base}{page}"))
                .bearer_auth(TOKEN)
                .send()
                .await?;
            let body = answer.error_for_status()?.text().await?;
            ensure!(
                !body.contains("gave no answer"),
                "{page} left a database out"
            );
            Ok(())
        };
        times.push(timed(visit).await?);
        console.kill().await?;
    }
    Ok(median(times))
}

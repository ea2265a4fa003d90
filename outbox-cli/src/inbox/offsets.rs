//! `outbox inbox status`, `acknowledge` and `seek`: what a consumer has missed, and where it reads.

use std::process::ExitCode;

use outbox_runtime::inbox::{
    InboxAdmin, SeekTo, State, Status, UnhandledType, Unread, UnreadCause,
};
use outbox_runtime::{Database, Inbox};
use serde::Serialize;
use serde_json::Value;

use crate::connect::Servers;
use crate::inspect::print_rest;
use crate::print::{self, Format, exit_code, or_dash};
use crate::repair::Consent;

const TYPES_SHOWN: usize = 50;

pub fn print_status(status: &Status, format: Format) -> anyhow::Result<ExitCode> {
    let count = |state| {
        status
            .held
            .iter()
            .find(|(own, _)| *own == state)
            .map_or(0, |&(_, count)| count)
    };
    let counts = || {
        State::ALL
            .iter()
            .map(|&state| (state.to_string(), count(state)))
    };
    let mut json: Value = counts().collect();
    // Only where there are any, since a script may expect every key to be a count.
    if !status.unread.is_empty() {
        json["unread"] = with_problems(&status.unread, |each| Some(each.problem()))?;
    }
    if !status.unhandled.is_empty() {
        json["unhandled"] = with_problems(&status.unhandled, UnhandledType::problem)?;
    }
    if !status.outages.is_empty() {
        json["outages"] = with_problems(&status.outages, |each| Some(each.outage_problem()))?;
    }
    if !status.problems.is_empty() {
        json["problems"] = status.problems.clone().into();
    }
    format.show(&json, || {
        print::table(
            None,
            counts().map(|(state, count)| [state, count.to_string()]),
        )?;
        if !status.unhandled.is_empty() {
            print::line("")?;
            let shown = status.unhandled.iter().take(TYPES_SHOWN);
            print::table(
                Some(["type with no handler", "topic", "events"]),
                shown.map(|each| {
                    [
                        each.event_type.clone(),
                        each.topic.clone(),
                        each.count.to_string(),
                    ]
                }),
            )?;
            print_rest(TYPES_SHOWN, status.unhandled.len() as u64)?;
        }
        print::problems(&status.problems)
    })?;
    Ok(exit_code(status.needs_operator()))
}

fn with_problems<T: Serialize>(
    items: &[T],
    problem: fn(&T) -> Option<String>,
) -> anyhow::Result<Value> {
    let with_problem = |item| {
        let mut json = serde_json::to_value(item)?;
        json["problem"] = problem(item).into();
        Ok(json)
    };
    items.iter().map(with_problem).collect()
}

fn problems(status: &Status) -> Vec<String> {
    let never_matched = status
        .unhandled
        .iter()
        .filter_map(UnhandledType::problem)
        .take(TYPES_SHOWN);
    status
        .unread
        .iter()
        .map(Unread::problem)
        .chain(never_matched)
        .collect()
}

#[derive(clap::Args)]
pub struct Acknowledge {
    /// Only the reports about this topic
    #[arg(long)]
    topic: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Acknowledge {
    pub async fn run(&self, admin: &InboxAdmin) -> anyhow::Result<()> {
        let mut status = admin.status().await?;
        let is_picked = |topic: &String| self.topic.as_ref().is_none_or(|picked| picked == topic);
        status
            .unread
            .retain(|each| is_picked(&each.topic) && each.cause != UnreadCause::Damaged);
        status
            .unhandled
            .retain(|each| is_picked(&each.topic) && each.never_matched);
        let problems = problems(&status);
        if problems.is_empty() {
            return print::line("there is nothing to acknowledge");
        }
        problems
            .iter()
            .try_for_each(|problem| print::line(problem))?;
        if self.consent.to("stop reporting these")? {
            admin.acknowledge(&status).await?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Group {
    /// The consumer group, if it is not named after the consumer
    #[arg(long)]
    group: Option<String>,
}

impl Group {
    pub fn admin<DB: Database>(&self, inbox: &Inbox<DB>) -> InboxAdmin {
        self.group.iter().fold(inbox.clone(), Inbox::group).admin()
    }
}

#[derive(clap::Args)]
pub struct Seek {
    /// The topic to move in
    #[arg(long)]
    topic: String,
    /// Only this partition; by default, all
    #[arg(long)]
    partition: Option<i32>,
    /// An offset, `earliest`, `latest`, or `group` for the consumer group's offset in Kafka
    #[arg(long, value_name = "WHERE", value_parser = seek_to)]
    to: SeekTo,
    #[command(flatten)]
    group: Group,
    #[command(flatten)]
    consent: Consent,
}

fn seek_to(text: &str) -> Result<SeekTo, &'static str> {
    match text {
        "earliest" => Ok(SeekTo::Earliest),
        "latest" => Ok(SeekTo::Latest),
        "group" => Ok(SeekTo::Group),
        offset => offset
            .parse()
            .map(SeekTo::Offset)
            .or(Err("give an offset, `earliest`, `latest` or `group`")),
    }
}

impl Seek {
    pub async fn run<DB: Database>(
        &self,
        inbox: &Inbox<DB>,
        servers: &Servers,
    ) -> anyhow::Result<()> {
        let seek = self
            .group
            .admin(inbox)
            .seek(&servers.kafka()?, &self.topic, self.partition, self.to)
            .await?;
        let rows = seek.moves().iter().map(|each| {
            [
                each.partition.to_string(),
                or_dash(each.from),
                each.to.to_string(),
            ]
        });
        print::table(Some(["partition", "from", "to"]), rows)?;
        let distances = || {
            seek.moves()
                .iter()
                .filter_map(|each| Some(each.to - each.from?))
        };
        let (forward, back): (i64, i64) = (
            distances().map(|by| by.max(0)).sum(),
            distances().map(|by| -by.min(0)).sum(),
        );
        if self.consent.to(&format!(
            "pass over {forward} offsets unread, and read {back} again"
        ))? {
            seek.run().await?;
        }
        Ok(())
    }
}

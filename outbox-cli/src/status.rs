//! `outbox status`, of one table or of all that a settings file lists.

use std::process::ExitCode;

use futures_util::{StreamExt as _, stream};
use outbox_runtime::{admin, inbox};
use serde_json::{Value, json};

use crate::fleet::{AT_ONCE, Fleet};
use crate::inspect::print_rest;
use crate::print::{self, Format, exit_code, or_dash};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    pub target: Target,
}

struct Row {
    name: String,
    kind: &'static str,
    /// Its backlog, the age of that, what is stuck, and its relay; `None` if it could not be asked.
    cells: Option<[String; 4]>,
    json: Value,
    problems: Vec<String>,
}

impl Args {
    pub async fn run(self, fleet: Fleet) -> anyhow::Result<ExitCode> {
        if let ([table], true) = (&fleet.tables[..], fleet.is_one_table) {
            return print_one(&table.admin().await?.status().await?, self.format);
        }
        let tables = stream::iter(&fleet.tables).map(async |table| {
            let status = async { outbox_row(table.admin().await?.status().await?) };
            Row::new(table.target.label(), "outbox", status.await)
        });
        let consumers = stream::iter(&fleet.consumers).map(async |consumer| {
            let status = async { Ok(consumer_row(consumer.admin().await?.status().await?)) };
            Row::new(consumer.name.clone(), "consumer", status.await)
        });
        let (mut rows, consumers): (Vec<_>, Vec<_>) = tokio::join!(
            tables.buffered(AT_ONCE).collect(),
            consumers.buffered(AT_ONCE).collect()
        );
        rows.extend(consumers);

        let json = Vec::from_iter(rows.iter().map(|row| json!({"name": row.name, "kind": row.kind, "status": row.json, "problems": row.problems})));
        self.format.show(&json, || {
            print::table(
                Some([
                    "name", "kind", "state", "waiting", "oldest", "stuck", "relay",
                ]),
                rows.iter().map(Row::cells),
            )?;
            rows.iter().try_for_each(|row| {
                print::problems(&Vec::from_iter(
                    row.problems
                        .iter()
                        .map(|problem| format!("{}: {problem}", row.name)),
                ))
            })
        })?;
        Ok(exit_code(rows.iter().any(|row| !row.problems.is_empty())))
    }
}

type Answer = ([String; 4], Value, Vec<String>);

impl Row {
    fn new(name: String, kind: &'static str, answer: anyhow::Result<Answer>) -> Self {
        match answer {
            Ok((cells, json, problems)) => Self {
                name,
                kind,
                cells: Some(cells),
                json,
                problems,
            },
            Err(error) => Self {
                name,
                kind,
                cells: None,
                json: Value::Null,
                problems: vec![print::explain(&error)],
            },
        }
    }

    fn cells(&self) -> [String; 7] {
        let state = match (&self.cells, self.problems.is_empty()) {
            (None, _) => "UNAVAILABLE",
            (_, false) => "PROBLEM",
            (_, true) => "ok",
        };
        let [waiting, oldest, stuck, relay] =
            self.cells.clone().unwrap_or(["-"; 4].map(String::from));
        [
            self.name.clone(),
            self.kind.to_owned(),
            state.to_owned(),
            waiting,
            oldest,
            stuck,
            relay,
        ]
    }
}

fn outbox_row(status: admin::Status) -> anyhow::Result<Answer> {
    let cells = [
        status.pending.to_string(),
        or_dash(status.oldest_pending.map(print::duration)),
        or_dash((status.blocked_count > 0).then(|| format!("{} blocked", status.blocked_count))),
        if status.leader.is_some() {
            "leading"
        } else {
            "none"
        }
        .to_owned(),
    ];
    Ok((cells, serde_json::to_value(&status)?, status.problems))
}

fn consumer_row(status: inbox::Status) -> Answer {
    let held = status
        .held
        .iter()
        .filter(|(state, _)| *state != inbox::State::Skipped);
    let states = Vec::from_iter(
        held.clone()
            .map(|(state, events)| format!("{events} {state}")),
    );
    let cells =
        [
            held.map(|(_, events)| events).sum::<u64>().to_string(),
            or_dash(status.oldest_held.map(|time| {
                print::duration((chrono::Utc::now() - time).to_std().unwrap_or_default())
            })),
            or_dash((!states.is_empty()).then(|| states.join(", "))),
            "-".to_owned(),
        ];
    (
        cells,
        status
            .held
            .iter()
            .map(|(state, events)| (state.as_str(), *events))
            .collect(),
        status.problems,
    )
}

fn print_one(status: &admin::Status, format: Format) -> anyhow::Result<ExitCode> {
    format.show(status, || {
        let rows = [
            ("pending events", status.pending.to_string()),
            (
                "oldest pending",
                or_dash(status.oldest_pending.map(print::duration)),
            ),
            ("blocked aggregates", status.blocked_count.to_string()),
            ("events behind them", status.held.to_string()),
            ("scheduled events", status.scheduled.to_string()),
            ("overdue among them", status.overdue.to_string()),
            ("active relay", or_dash(status.leader.as_ref())),
        ];
        print::table(None, rows.map(|(name, value)| [name.to_owned(), value]))?;
        print_blocked(status)?;
        print::problems(&status.problems)
    })?;
    Ok(exit_code(!status.problems.is_empty()))
}

pub fn print_blocked(status: &admin::Status) -> anyhow::Result<()> {
    if status.blocked.is_empty() {
        return Ok(());
    }
    print::line("")?;
    let header = [
        "blocked aggregate",
        "event",
        "type",
        "topic",
        "since",
        "attempts",
        "error",
    ];
    let rows = status.blocked.iter().map(|blocked| {
        [
            format!("{} {}", blocked.aggregate_type, blocked.aggregate_id),
            blocked.event_id.clone(),
            blocked.event_type.clone(),
            or_dash(blocked.topic.as_ref()),
            print::time(blocked.since),
            blocked.attempts.to_string(),
            blocked.error.clone(),
        ]
    });
    print::table(Some(header), rows)?;
    print_rest(status.blocked.len(), status.blocked_count)
}

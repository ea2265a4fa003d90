//! `outbox doctor`, for one table or for all that a settings file lists.

use std::process::ExitCode;
use std::time::Duration;

use futures_util::{StreamExt as _, stream};
use outbox_runtime::Kafka;
use serde::Serialize;

use crate::connect::unreachable;
use crate::fleet::{AT_ONCE, Consumer, Fleet, Table};
use crate::print::{self, Format, exit_code};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// How long a transaction may be open
    #[arg(long, value_name = "PERIOD", default_value = "5m", value_parser = humantime::parse_duration)]
    long_transaction: Duration,
    /// The writer's size limit, if you have set one
    #[arg(long, value_name = "BYTES", conflicts_with = "layout")]
    max_event_bytes: Option<usize>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    pub target: Target,
}

/// A check of the library's, or of this command's own connecting.
#[derive(Default, Serialize)]
struct Finding {
    /// The table or the consumer, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<String>,
    name: String,
    problem: Option<String>,
    /// It does not change the exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl Finding {
    fn new(name: &str, problem: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            problem,
            ..Self::default()
        }
    }
}

impl Args {
    pub async fn run(self, fleet: Fleet) -> anyhow::Result<ExitCode> {
        let kafka = fleet
            .tables
            .first()
            .map(|table| table.servers.kafka())
            .transpose()?;
        let findings = match (&fleet.tables[..], &kafka) {
            ([table], Some(kafka)) if fleet.is_one_table => self.check_table(table, kafka).await?,
            _ => {
                let tables = stream::iter(fleet.tables.iter().zip(kafka.iter().cycle())).map(
                    async |(table, kafka)| {
                        named(table.target.label(), self.check_table(table, kafka).await)
                    },
                );
                let consumers = stream::iter(&fleet.consumers).map(async |consumer| {
                    named(consumer.name.clone(), check_consumer(consumer).await)
                });
                // Each table's check has a Kafka client of its own.
                tables
                    .buffered(AT_ONCE / 4)
                    .chain(consumers.buffered(AT_ONCE))
                    .concat()
                    .await
            }
        };
        self.format.show(&findings, || {
            let rows = findings.iter().map(|finding| {
                let (verdict, text) = match (&finding.problem, &finding.warning) {
                    (Some(problem), _) => ("PROBLEM", &**problem),
                    (None, Some(warning)) => ("warning", &**warning),
                    (None, None) => ("ok", ""),
                };
                let of = finding
                    .of
                    .as_ref()
                    .map(|of| format!("{of}: "))
                    .unwrap_or_default();
                [verdict, &(of + &finding.name), text].map(String::from)
            });
            print::table(None, rows)
        })?;
        Ok(exit_code(
            findings.iter().any(|finding| finding.problem.is_some()),
        ))
    }

    async fn check_table(&self, table: &Table, kafka: &Kafka) -> anyhow::Result<Vec<Finding>> {
        let db = table.servers.unconnected(false)?;
        db.connect().await.map_err(unreachable)?;
        let checks = table
            .target
            .admin_on(&db, self.max_event_bytes)?
            .doctor(kafka, self.long_transaction)
            .await;
        let warnings = db.ignored_parameters().into_iter().map(|warning| Finding {
            warning: Some(warning),
            ..Finding::new("database URL", None)
        });
        Ok(checks
            .into_iter()
            .map(|check| Finding::new(&check.name, check.problem))
            .chain(warnings)
            .collect())
    }
}

async fn check_consumer(consumer: &Consumer) -> anyhow::Result<Vec<Finding>> {
    let problems = consumer.admin().await?.status().await?.problems;
    let all_well = problems.is_empty().then_some(None);
    Ok(problems
        .into_iter()
        .map(Some)
        .chain(all_well)
        .map(|problem| Finding::new("inbox", problem))
        .collect())
}

/// One that could not be checked is a finding, and stops no other.
fn named(name: String, findings: anyhow::Result<Vec<Finding>>) -> Vec<Finding> {
    let findings = findings
        .unwrap_or_else(|error| vec![Finding::new("database", Some(print::explain(&error)))]);
    findings
        .into_iter()
        .map(|finding| Finding {
            of: Some(name.clone()),
            ..finding
        })
        .collect()
}

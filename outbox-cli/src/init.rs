//! `outbox init`.

use std::process::ExitCode;

use outbox_runtime::existing::{Column, Layout, Survey};

use crate::connect::Servers;
use crate::print;
use crate::target::Description;

#[derive(clap::Args)]
pub struct Args {
    /// The table that another program writes
    #[arg(long)]
    table: String,
    /// The table's schema
    #[arg(long)]
    schema: Option<String>,
    #[command(flatten, next_help_heading = "What is not to be guessed")]
    description: Description,
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (db, schema) = (servers.database().await?, self.schema.as_deref());
        let survey = self
            .description
            .table(&db, &self.table, schema, Layout::Custom)?
            .survey()
            .await?;
        print::raw(&self.settings(&survey).join("\n"))?;
        for warning in survey.warnings.iter().chain(&survey.order_problem) {
            print::note(&print::harmless(&format!("warning: {warning}")));
        }
        if !survey.left_out.is_empty() {
            print::note(&print::harmless(&format!(
                "note: these columns are neither sent nor set: {}",
                survey.left_out.join(", ")
            )));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn settings(&self, survey: &Survey) -> Vec<String> {
        let mut lines = vec![
            "# Save this, fill in the routes, and run: outbox relay --config FILE".to_owned(),
            setting("table", &self.table),
        ];
        lines.extend(self.schema.iter().map(|schema| setting("schema", schema)));
        lines.push(setting("layout", &survey.layout.to_string()));
        for (state, value) in &survey.statuses {
            lines.push(setting(&format!("{}-status", print::name(state)), value));
        }
        lines.extend(
            survey
                .listener
                .iter()
                .map(|listener| setting("listener", listener)),
        );
        lines.extend(
            survey
                .time_zone
                .iter()
                .map(|zone| setting("time-zone", zone)),
        );
        let switches = [
            ("delete-sent", survey.delete_sent),
            ("unwrap-payload", survey.unwrap_payload),
            ("swapped-uuids", self.description.swapped_uuids),
        ];
        lines.extend(
            switches
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(key, _)| format!("{key} = true")),
        );
        if survey.order_problem.is_some() {
            lines.push("# The table gives no order. Run `outbox migrate --add-serial --config FILE`, or accept that with the next line.\n# approximate-order = true".to_owned());
        }
        lines.extend([
            "# KafkaJS cannot read lz4 without a plug-in. Set \"lz4\" once you know that every consumer can.".to_owned(),
            setting("compression", "none"),
            "# Types to mark as sent without sending them. Take them out of the routes.".to_owned(),
            "route-nowhere = []".to_owned(),
        ]);
        if !survey.columns.is_empty() || !survey.left_out.is_empty() {
            lines.push("\n[column]".to_owned());
            lines.extend(
                survey
                    .columns
                    .iter()
                    .map(|(column, name)| setting(&column.to_string(), name)),
            );
            lines.extend(
                survey
                    .left_out
                    .iter()
                    .map(|name| format!("# left out: {}", quoted(name))),
            );
        }
        lines.extend(routes(survey));
        lines
    }
}

fn routes(survey: &Survey) -> Vec<String> {
    let mut lines = vec!["\n# The topic of each event type. One line can serve many, as in \"Order*\" = \"shop.{aggregate_type}.v1\".\n[route]".to_owned()];
    let default = match survey
        .columns
        .iter()
        .find(|(part, _)| *part == Column::Topic)
    {
        Some((_, column)) => Some(format!("the topic in its column `{column}`")),
        None => {
            (survey.layout == Layout::Debezium).then(|| "outbox.event.{aggregate_type}".to_owned())
        }
    };
    lines.extend(
        default
            .iter()
            .map(|topic| format!("# A row with no route goes to {topic}.")),
    );
    let comment = if default.is_some() { "# " } else { "" };
    for (event_type, rows) in &survey.event_types {
        let event_type = quoted(if event_type.is_empty() {
            "*"
        } else {
            event_type
        });
        lines.push(format!(
            "{comment}{} # {rows} rows",
            setting(&event_type, "")
        ));
    }
    lines
}

fn setting(key: &str, value: &str) -> String {
    format!("{key} = {}", quoted(value))
}

/// As a TOML string on one line, in which nothing can steer a terminal.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if print::steers(c) => format!("\\u{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

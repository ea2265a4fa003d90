//! `outbox init`.

use std::process::ExitCode;

use outbox_runtime::existing::{Layout, Survey};

use crate::connect::{Servers, with_pool};
use crate::print;

#[derive(clap::Args)]
pub struct Args {
    /// The table that another program writes
    #[arg(long)]
    table: String,
    /// The table's schema
    #[arg(long)]
    schema: Option<String>,
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (db, schema) = (servers.database().await?, self.schema.as_deref());
        let survey = with_pool!(db, |pool| Survey::of(&self.table, schema, pool.clone())
            .await?);
        print::raw(&self.settings(&survey).join("\n"))?;
        for warning in &survey.warnings {
            print::note(&print::harmless(&format!("warning: {warning}")));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn settings(&self, survey: &Survey) -> Vec<String> {
        let setting = |key: &str, value: &str| format!("{key} = {}", quoted(value));
        let mut lines = vec![
            "# Save this, fill in the routes, and run: outbox relay --config FILE".to_owned(),
            setting("table", &self.table),
        ];
        lines.extend(self.schema.iter().map(|schema| setting("schema", schema)));
        lines.push(setting("layout", &survey.layout.to_string()));
        for (state, value) in &survey.statuses {
            lines.push(setting(&format!("{}-status", print::name(state)), value));
        }
        lines.extend([
            "# KafkaJS cannot read lz4 without a plug-in. Set \"lz4\" once you know that every consumer can.".to_owned(),
            setting("compression", "none"),
            "# Types to mark as sent without sending them. Take them out of the routes.".to_owned(),
            "route-nowhere = []".to_owned(),
        ]);
        if !survey.columns.is_empty() {
            lines.push("\n[column]".to_owned());
            lines.extend(
                survey
                    .columns
                    .iter()
                    .map(|(column, name)| setting(&column.to_string(), name)),
            );
        }
        lines.push("\n# The topic of each event type. One line can serve many, as in \"Order*\" = \"shop.{aggregate_type}.v1\".\n[route]".to_owned());
        let has_default = survey.layout == Layout::Debezium;
        if has_default {
            lines.push("# A type with no route goes to outbox.event.{aggregate_type}.".to_owned());
        }
        for (event_type, rows) in &survey.event_types {
            let comment = if has_default { "# " } else { "" };
            lines.push(format!(
                "{comment}{} # {rows} rows",
                setting(&quoted(event_type), "")
            ));
        }
        lines
    }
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

//! `outbox erase` and `outbox inbox erase`.

use std::process::ExitCode;

use outbox_runtime::inbox::InboxAdmin;
use serde_json::json;

use crate::connect::Servers;
use crate::print::{self, Output, exit_code};
use crate::repair::Consent;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Erase {
    /// The aggregate, as in --aggregate order 7
    #[arg(long, required = true, num_args = 2, value_names = ["TYPE", "ID"], action = clap::ArgAction::Set, allow_negative_numbers = true)]
    aggregate: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct OfOutbox {
    #[command(flatten)]
    erase: Erase,
    #[command(flatten)]
    target: Target,
}

impl OfOutbox {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (args, admin) = (self.erase, self.target.admin(servers).await?);
        let (kind, id) = args.aggregate();
        let erase = admin.erase(kind, id).await?;
        let mut found = erase.found();
        if found.events + found.scheduled == 0 {
            let mut types = admin.aggregate_types(id).await?;
            types.retain(|other| other != kind);
            if !types.is_empty() {
                print::note(&format!(
                    "note: that id has events under the types {types:?}; if you meant one of those, give it"
                ));
            }
        }
        if found.unsent > 0 {
            print::note(&format!(
                "warning: {} of its events are not sent yet, and consumers will get only their placeholders, unless a relay is sending them at this moment",
                found.unsent
            ));
        }
        let plan = format!(
            "erase {} events of {kind} {id}, and delete {} that are scheduled",
            found.events, found.scheduled
        );
        let agreed = args.consent.after(args.output.format, &plan, || Ok(()))?;
        if agreed {
            found = erase.run().await?;
        }
        args.report(
            json!(found),
            agreed,
            "erased here; Kafka, consumers and backups keep their own copies",
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Erase {
    fn aggregate(&self) -> (&str, &str) {
        match &self.aggregate[..] {
            [kind, id] => (kind, id),
            _ => ("", ""),
        }
    }

    pub async fn in_inbox(&self, admin: &InboxAdmin) -> anyhow::Result<ExitCode> {
        let (kind, id) = self.aggregate();
        let erase = admin.erase(kind, id).await?;
        let mut found = erase.found().clone();
        if found.unhandled > 0 {
            print::note(&format!(
                "warning: {} of its events are not handled yet, and will count as skipped",
                found.unhandled
            ));
        }
        let plan = format!(
            "erase {} held events of {kind} {id}, and the errors of {} earlier skips",
            found.events, found.skips
        );
        let agreed = self.consent.after(self.output.format, &plan, || Ok(()))?;
        if agreed {
            found = erase.run().await?;
        }
        for topic in &found.unclear_topics {
            print::note(&format!(
                "held events on {topic} have that id or key and name no aggregate type, so they stay; if they are this aggregate's, erase them with --aggregate {topic} {id}"
            ));
        }
        self.report(
            json!(found),
            agreed,
            "erased here; Kafka, dead letters and backups keep their own copies",
        )?;
        Ok(exit_code(!found.unclear_topics.is_empty()))
    }

    fn report(
        &self,
        mut counts: serde_json::Value,
        is_done: bool,
        text: &str,
    ) -> anyhow::Result<()> {
        counts["done"] = is_done.into();
        self.output
            .format
            .show(&counts, || if is_done { print::line(text) } else { Ok(()) })
    }
}

//! `outbox inbox rebuild`.

use outbox_runtime::{Database, Inbox};
use serde_json::json;

use super::offsets::Group;
use crate::connect::Servers;
use crate::print::{self, Output};
use crate::repair::Consent;

#[derive(clap::Args)]
pub struct Rebuild {
    #[command(flatten)]
    group: Group,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

impl Rebuild {
    pub async fn run<DB: Database>(
        &self,
        inbox: &Inbox<DB>,
        servers: &Servers,
    ) -> anyhow::Result<()> {
        let rebuild = self.group.admin(inbox).rebuild(&servers.kafka()?).await?;
        let (format, topics) = (self.output.format, rebuild.topics());
        for each in topics.iter().filter(|each| each.expired > 0) {
            print::note(&format!(
                "warning: Kafka has deleted the first {} records of {}, so their events will be missing; have the producer send them again with `outbox replay`, or let the consumer go without them with `join_mid_history`",
                each.expired, each.topic
            ));
        }
        for topic in rebuild.deleted_topics() {
            print::note(&format!(
                "warning: topic `{topic}` no longer exists, so it is passed over"
            ));
        }
        let rows = topics.iter().map(|each| {
            [
                each.topic.clone(),
                each.records.to_string(),
                each.expired.to_string(),
            ]
        });
        let preview = || print::table(Some(["topic", "records", "expired"]), rows);
        let agreed = self.consent.after(
            format,
            "forget what is held and handled, and read these records again",
            preview,
        )?;
        if agreed {
            rebuild.run().await?;
        }
        format.show(
            &json!({"topics": topics, "done": agreed}),
            || match agreed {
                true => print::line("empty the handlers' own tables, and then start the consumer"),
                false => Ok(()),
            },
        )
    }
}

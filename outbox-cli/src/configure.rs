//! `outbox configure`.

use std::process::ExitCode;

use outbox_runtime::admin::Sending;

use crate::connect::Servers;
use crate::print::{self, Output, or_dash};
use crate::relay::Wire;
use crate::repair::Consent;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The events' source from now on. Inboxes still know the aggregates that have begun
    #[arg(long)]
    source: Option<String>,
    /// How events look in Kafka from now on
    #[arg(long, conflicts_with = "layout")]
    wire_format: Option<Wire>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (admin, format) = (self.target.admin(servers).await?, self.output.format);
        let mut change = Sending::default();
        (change.source, change.wire_format) = (self.source, self.wire_format.map(Into::into));
        change.topic_prefix.clone_from(&servers.topic_prefix);
        let changes = rows(&change)
            .into_iter()
            .filter_map(|(name, value)| Some(format!("the {name} to {:?}", value?)));
        let changes = Vec::from_iter(changes).join(" and ");
        if !changes.is_empty()
            && self.consent.after(
                format,
                &format!("set {changes}, for every relay"),
                || Ok(()),
            )?
        {
            admin.configure(&change).await?;
        }
        let stored = admin.sending().await?;
        format.show(&stored, || {
            print::table(
                None,
                rows(&stored).map(|(name, value)| [name.to_owned(), or_dash(value)]),
            )
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn rows(sending: &Sending) -> [(&'static str, Option<&str>); 3] {
    [
        ("source", sending.source.as_deref()),
        ("topic prefix", sending.topic_prefix.as_deref()),
        ("wire format", sending.wire_format.map(Into::into)),
    ]
}

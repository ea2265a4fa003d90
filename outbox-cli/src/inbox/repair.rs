//! `outbox inbox retry`, `skip` and `skip-gap`.

use outbox_runtime::inbox::{self, InboxAdmin};
use serde_json::json;

use super::list::{HeldPicks, find, print_errors, print_held};
use crate::print::{self, Output};
use crate::repair::Consent;

const GROUPS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Repair {
    /// One event, as `list` shows it
    #[arg(required_unless_present = "picks", conflicts_with = "picks")]
    id: Option<i64>,
    #[command(flatten)]
    picks: HeldPicks,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    output: Output,
}

impl Repair {
    pub async fn retry(&self, admin: &InboxAdmin) -> anyhow::Result<()> {
        let Some(id) = self.id else {
            let repair = admin.retry_all(&self.picks.filter()).await?;
            return self
                .run_all(repair, "retry", "a running inbox will try them now")
                .await;
        };
        let order = if find(admin, id).await?.passed {
            ", out of order"
        } else {
            ""
        };
        admin.retry(id).await?;
        let said = || print::line(&format!("a running inbox will try it now{order}"));
        self.output
            .format
            .show(&json!({"matched": 1, "changed": 1}), said)
    }

    pub async fn skip(&self, admin: &InboxAdmin) -> anyhow::Result<()> {
        let Some(id) = self.id else {
            let repair = admin.skip_all(&self.picks.filter()).await?;
            return self
                .run_all(repair, "never handle", "see `outbox inbox skips`")
                .await;
        };
        let held = find(admin, id).await?;
        let agreed = self
            .consent
            .after(self.output.format, "never handle this event", || {
                print_held(&[held])
            })?;
        if agreed {
            admin.skip(id).await?;
        }
        self.output
            .format
            .show(&json!({"matched": 1, "changed": u8::from(agreed)}), || {
                Ok(())
            })
    }

    async fn run_all(&self, repair: inbox::Repair, verb: &str, next: &str) -> anyhow::Result<()> {
        let (format, matched) = (self.output.format, repair.count());
        let mut report = json!({"matched": matched, "changed": 0, "errors": repair.errors()});
        let preview = || print_errors(repair.errors(), GROUPS_SHOWN);
        if !self
            .consent
            .after(format, &format!("{verb} {matched} events"), preview)?
        {
            return format.show(&report, || Ok(()));
        }
        let bar = print::progress(Some(matched), "events")?;
        let changed = repair.run(move |done| bar.set_position(done)).await?;
        report["changed"] = changed.into();
        format.show(&report, || {
            print::line(&format!("changed {changed} events; {next}"))
        })
    }
}

#[derive(clap::Args)]
pub struct SkipGap {
    /// As `list` shows it
    id: i64,
    #[command(flatten)]
    consent: Consent,
}

impl SkipGap {
    pub async fn run(&self, admin: &InboxAdmin) -> anyhow::Result<()> {
        print_held(&[find(admin, self.id).await?])?;
        if self
            .consent
            .to("handle this event without those that it waits for")?
        {
            admin.skip_gap(self.id).await?;
        }
        Ok(())
    }
}

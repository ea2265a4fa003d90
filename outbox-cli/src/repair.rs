//! The commands that change things. What destroys or resends only shows its plan without `--yes`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use outbox_runtime::Error;
use outbox_runtime::admin::EventState;

use crate::connect::Servers;
use crate::filter::Picks;
use crate::inspect::{print_events, print_rest};
use crate::print::{self, Format, exit_code};
use crate::target::Target;

const PREVIEW: u32 = 10;
const ROW_STAYS: &str = "discarded; its row stays in the table";

#[derive(clap::Args)]
pub struct Consent {
    /// Does it. Without this, only shows what would be done
    #[arg(long)]
    yes: bool,
}

impl Consent {
    /// Prints the plan, and says whether to carry it out.
    pub fn to(&self, plan: &str) -> anyhow::Result<bool> {
        print::line(&match self.yes {
            true => format!("going to {plan}"),
            false => format!("would {plan}; add --yes to do it"),
        })?;
        Ok(self.yes)
    }

    /// The same after a preview. With JSON it prints neither.
    pub fn after(
        &self,
        format: Format,
        plan: &str,
        preview: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<bool> {
        match format {
            Format::Text => preview().and_then(|()| self.to(plan)),
            Format::Json => Ok(self.yes),
        }
    }
}

#[derive(clap::Args)]
pub struct Retry {
    /// The blocked event, as `status` shows it; by default, all of them
    id: Option<String>,
    #[command(flatten)]
    target: Target,
}

impl Retry {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let admin = self.target.admin(servers).await?;
        let count = admin.retry(self.id.as_deref()).await?;
        match (count, self.id) {
            (0, Some(id)) => return not_found(&format!("event {id:?} blocks no aggregate")),
            (0, None) => print::line("nothing is blocked")?,
            _ => print::line(&format!("the relay will try {count} blocked events now"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn not_found(what: &str) -> anyhow::Result<ExitCode> {
    print::note(&format!("{what}; see `outbox status`"));
    Ok(exit_code(true))
}

#[derive(clap::Args)]
pub struct Discard {
    /// The event, as `status` shows it
    id: String,
    /// Sends no placeholder: for a topic that will never exist. Its consumers are left with a gap
    #[arg(long)]
    no_placeholder: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    target: Target,
}

impl Discard {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (admin, id) = (self.target.admin(servers).await?, &self.id);
        let absent = || not_found(&format!("there is no unpublished event {id:?}"));
        match admin.find(id).await {
            Ok(Some(event)) if matches!(event.state, EventState::Pending | EventState::Blocked) => {
                print_events(&[event])?
            }
            Ok(_) => return absent(),
            // Text that cannot be shown is one reason to discard a row.
            Err(Error::Database(_)) if self.target.is_existing() => {}
            Err(error) => return Err(error.into()),
        }
        let (instead, done) = match () {
            () if self.target.deletes_sent_rows() => ("delete its row", "discarded"),
            () if self.target.is_existing() => ("mark its row as done", ROW_STAYS),
            () if self.no_placeholder => ("leave a gap", ROW_STAYS),
            () => ("send a placeholder", ROW_STAYS),
        };
        if self
            .consent
            .to(&format!("never send event {id}, and {instead} instead"))?
        {
            let found = match self.no_placeholder {
                true => admin.discard_without_placeholder(id).await?,
                false => admin.discard(id).await?,
            };
            if !found {
                return absent();
            }
            print::line(done)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The key under which it is scheduled, as `list --state scheduled` shows it
    key: String,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    target: Target,
}

impl Cancel {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let (admin, key) = (self.target.admin(servers).await?, &self.key);
        if self.consent.to(&format!(
            "never send the event that is scheduled under {key:?}"
        ))? {
            if !admin.cancel(key).await? {
                print::note("no event waits under that key; see `outbox list --state scheduled`");
                return Ok(exit_code(true));
            }
            print::line("cancelled")?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    target: Target,
}

impl Replay {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        if self.picks.is_empty() {
            bail!("no events are picked; give --aggregate, --since or --until");
        }
        let admin = self.target.admin(servers).await?;
        let mut filter = self.picks.filter();
        filter.state = Some(EventState::Published);
        let mut replay = admin.replay(&filter).await?;
        let deleted = match servers.kafka_if_named()? {
            Some(kafka) => replay.pass_over_deleted_topics(&kafka).await?,
            None => Vec::new(),
        };
        for topic in deleted {
            print::note(&format!(
                "topic `{topic}` no longer exists, so its events are passed over; create it first if you want them"
            ));
        }
        let first = admin.list(&filter.clone().limit(PREVIEW)).await?;
        if !first.is_empty() {
            print_events(&first)?;
            print_rest(first.len(), replay.count())?;
        }
        if self
            .consent
            .to(&format!("send {} events again", replay.count()))?
        {
            let bar = print::progress(Some(replay.count()), "events")?;
            let count = replay.run(move |done| bar.set_position(done)).await?;
            print::line(&format!(
                "{count} events are pending again; the relay will send them"
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Purge {
    /// Deletes the events that were published longer ago than this, such as 30d
    #[arg(long, value_name = "PERIOD", value_parser = humantime::parse_duration)]
    older_than: Duration,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    target: Target,
}

impl Purge {
    pub async fn run(self, servers: &Servers) -> anyhow::Result<ExitCode> {
        let purge = self
            .target
            .admin(servers)
            .await?
            .purge(self.older_than)
            .await?;
        let (count, age) = (purge.count(), print::duration(self.older_than));
        if self.consent.to(&format!(
            "delete {count} events that were published more than {age} ago"
        ))? {
            let bar = print::progress(Some(count), "events")?;
            let count = purge.run(move |done| bar.set_position(done)).await?;
            print::line(&format!("deleted {count} events"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

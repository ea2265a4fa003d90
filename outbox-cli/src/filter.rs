//! The flags that pick events.

use chrono::{DateTime, Utc};
use outbox_runtime::admin::Filter;

#[derive(clap::Args)]
#[command(next_help_heading = "Events")]
pub struct Picks {
    /// Only the events of one aggregate, as in --aggregate order 7
    #[arg(long, num_args = 2, value_names = ["TYPE", "ID"], action = clap::ArgAction::Set, allow_negative_numbers = true)]
    aggregate: Option<Vec<String>>,
    /// Only those written since: an RFC 3339 time, a date in UTC, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<DateTime<Utc>>,
    /// Only those written before
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<DateTime<Utc>>,
}

pub fn time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    outbox_console::parse_time(text).ok_or("write it like 2026-01-02T03:04:05Z, 2026-01-02 or 2h")
}

impl Picks {
    pub fn is_empty(&self) -> bool {
        self.aggregate.is_none() && self.since.is_none() && self.until.is_none()
    }

    pub fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        if let Some([kind, id]) = self.aggregate.as_deref() {
            filter.aggregate = Some((kind.clone(), id.clone()));
        }
        (filter.since, filter.until) = (self.since, self.until);
        filter
    }
}

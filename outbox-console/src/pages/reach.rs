//! How far back a search goes. No index serves one, so that writers pay nothing for it.

use maud::{Markup, html};
use outbox_runtime::admin::{Admin, Recent};

use crate::problem::Problem;
use crate::query::Query;

/// The value of `reach`, the rows that it covers, and its label.
const REACHES: [(&str, u64, &str); 3] = [
    ("", 20_000, "the latest 20,000 events"),
    ("500000", 500_000, "the latest 500,000 events"),
    ("all", u64::MAX, "all that are kept"),
];

#[derive(Clone, Copy)]
pub struct Reach(usize);

impl Reach {
    pub fn of(query: &Query) -> Result<Self, Problem> {
        let index = query.read("reach", "500000 or all", |text| {
            REACHES.iter().position(|(value, ..)| *value == text)
        })?;
        Ok(Self(index.unwrap_or(0)))
    }

    pub fn is_default(self) -> bool {
        self.0 == 0
    }

    /// The part of the table, and the time since which it was written; `None` for all of it.
    pub async fn in_outbox(
        self,
        admin: &Admin,
    ) -> Result<Option<(Recent, chrono::DateTime<chrono::Utc>)>, Problem> {
        Ok(admin.recent(REACHES[self.0].1).await?)
    }

    /// The same query for the next wider reach.
    pub fn widen(self, query: &Query) -> Query {
        query.clone().with(
            "reach",
            REACHES.get(self.0 + 1).map_or("all", |(value, ..)| value),
        )
    }

    pub fn select(self) -> Markup {
        html! {
            label { "Look among"
                select name="reach" {
                    @for (index, (value, _, label)) in REACHES.iter().enumerate() { option value=(value) selected[index == self.0] { (label) } }
                }
            }
        }
    }
}

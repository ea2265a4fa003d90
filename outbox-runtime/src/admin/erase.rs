//! Erases one aggregate's personal data.

use super::handle::Admin;
use super::views::Erased;
use crate::error::Error;

/// An aggregate that is about to be erased.
#[derive(Debug)]
#[must_use = "nothing is erased until this is run"]
pub struct Erase {
    admin: Admin,
    aggregate_type: String,
    id: String,
    found: Erased,
}

impl Admin {
    /// Finds one aggregate's events, to remove their payloads, headers, fields, actors and errors, and to delete
    /// those that are scheduled. Nothing changes until [`Erase::run`].
    ///
    /// The rows keep their numbers, so no consumer stalls: an event that is sent or replayed from then on goes as a
    /// placeholder. [`Outbox::load`](crate::Outbox::load) says that the aggregate was erased.
    pub async fn erase(&self, aggregate_type: &str, id: &str) -> Result<Erase, Error> {
        check_aggregate(aggregate_type, id)?;
        Ok(Erase {
            found: self
                .checked()
                .await?
                .erase((aggregate_type, id), false)
                .await?,
            admin: self.clone(),
            aggregate_type: aggregate_type.to_owned(),
            id: id.to_owned(),
        })
    }
}

pub fn check_aggregate(aggregate_type: &str, id: &str) -> Result<(), Error> {
    match aggregate_type.is_empty() || id.is_empty() {
        true => Err(Error::Config(
            "the aggregate's type or id is empty; give both, as in order 7".to_owned(),
        )),
        false => Ok(()),
    }
}

impl Erase {
    /// What there was when it was counted.
    pub fn found(&self) -> Erased {
        self.found
    }

    /// Erases those, and any that have been written since. If it fails half way, run it again.
    pub async fn run(self) -> Result<Erased, Error> {
        self.admin
            .checked()
            .await?
            .erase((&self.aggregate_type, &self.id), true)
            .await
    }
}

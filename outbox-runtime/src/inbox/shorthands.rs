//! The operator's calls, made on the inbox itself.

use super::builder::Inbox;
use crate::error::Error;
use crate::model::entry::State;
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{Held, Skip};
use crate::store::traits::database::Database;

impl<DB: Database> Inbox<DB> {
    /// As [`InboxAdmin::counts`](crate::inbox::InboxAdmin::counts).
    pub async fn held_counts(&self) -> Result<Vec<(State, u64)>, Error> {
        self.admin().counts().await
    }

    /// As [`InboxAdmin::list`](crate::inbox::InboxAdmin::list).
    pub async fn held(&self, filter: &Filter) -> Result<Vec<Held>, Error> {
        self.admin().list(filter).await
    }

    /// As [`InboxAdmin::find`](crate::inbox::InboxAdmin::find).
    pub async fn held_by_id(&self, id: i64) -> Result<Held, Error> {
        self.admin().find(id).await
    }

    /// As [`InboxAdmin::skips`](crate::inbox::InboxAdmin::skips).
    pub async fn skips(&self, limit: u32) -> Result<Vec<Skip>, Error> {
        self.admin().skips(limit).await
    }

    /// As [`InboxAdmin::retry`](crate::inbox::InboxAdmin::retry).
    pub async fn retry_held(&self, id: i64) -> Result<(), Error> {
        self.admin().retry(id).await
    }

    /// As [`InboxAdmin::skip`](crate::inbox::InboxAdmin::skip).
    pub async fn skip_held(&self, id: i64) -> Result<(), Error> {
        self.admin().skip(id).await
    }

    /// As [`InboxAdmin::skip_gap`](crate::inbox::InboxAdmin::skip_gap).
    pub async fn skip_gap_before(&self, id: i64) -> Result<(), Error> {
        self.admin().skip_gap(id).await
    }
}

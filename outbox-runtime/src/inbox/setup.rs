//! All that a user has said about an inbox, whichever database it is on.

use std::sync::Arc;

use outbox_contracts::Topic;

use super::config::{Limits, Rules};
use super::decoder::RecordDecoder;
use super::handler::registry::Handlers;
use super::health::InboxHealth;
use super::sql::steps;
use crate::db::dialect::Dialect;
use crate::db::names::TableNames;
use crate::db::pool::AnyPool;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::error::Error;

pub const DLQ: &str = "{topic}.dlq";

#[derive(Clone)]
pub struct Setup {
    pub name: String,
    pub group: String,
    pub pool: Arc<dyn AnyPool>,
    pub tables: TableNames,
    pub handlers: Handlers,
    pub decoder: RecordDecoder,
    pub rules: Rules,
    pub limits: Limits,
    pub dead_letter_topic: Option<String>,
    pub health: InboxHealth,
}

impl Setup {
    pub fn store(&self) -> Store {
        Store::new(self.pool.clone(), &self.tables)
    }

    /// For its metrics.
    pub fn labels(&self) -> Vec<metrics::Label> {
        let schema = self
            .tables
            .schema()
            .map(|schema| metrics::Label::new("schema", schema.as_str().to_owned()));
        [metrics::Label::new("consumer", self.name.clone())]
            .into_iter()
            .chain(schema)
            .collect()
    }

    pub fn dead_letter_topic_of(&self, topic: &str) -> Option<String> {
        Some(self.dead_letter_topic.as_ref()?.replace("{topic}", topic))
    }

    pub fn validate(&self) -> Result<(), Error> {
        let Limits {
            concurrency,
            batch,
            buffer_records,
            buffer_bytes,
            ..
        } = self.limits;
        let bad_topic = |topic: &String| Some((topic.clone(), Topic::check(topic).err()?));
        let bad_dead_letters = |topic: &String| {
            let is_chosen = self.dead_letter_topic.as_deref() != Some(DLQ);
            let name = self.dead_letter_topic_of(topic).filter(|_| is_chosen)?;
            match Topic::check(&name) {
                Err(error) => Some(format!("{name:?}: {error}")),
                _ => self
                    .rules
                    .topics
                    .contains(&name)
                    .then(|| format!("{name:?}, which it reads; name another topic")),
            }
        };
        let problem = if self.rules.topics.is_empty() {
            "takes no topic; give it a handler with `on`".to_owned()
        } else if let Some((topic, error)) = self.rules.topics.iter().find_map(bad_topic) {
            format!("cannot subscribe to {topic:?}: {error}")
        } else if let Some(problem) = self.rules.topics.iter().find_map(bad_dead_letters) {
            format!("cannot send dead letters to {problem}")
        } else if let Some(topic) = self
            .decoder
            .of_one_type
            .iter()
            .find(|topic| self.decoder.only_type(topic).is_none())
        {
            format!(
                "says that {topic:?} has one type, and handles none or several there; give it one handler"
            )
        } else if let Some(name) = self.handlers.duplicate() {
            format!("has two handlers for {name}; call both from one")
        } else if let Some(handler) = self.handlers.unhooked() {
            format!(
                "has a `before_each` hook, which cannot run for each event of a batch; handle {} with `on`, or in another inbox",
                handler.name()
            )
        } else if [concurrency, batch, buffer_records, buffer_bytes].contains(&0) {
            "has a concurrency, batch or buffer of 0; make it at least 1".to_owned()
        } else if self.limits.handler_timeout.is_zero() {
            "has a handler timeout of 0; give handlers some time".to_owned()
        } else if self.group.is_empty() {
            "has an empty group id; name the group".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Config(format!("inbox `{}` {problem}", self.name)))
    }
}

/// Fails unless the consumer's tables are there, and of this build's format.
pub async fn check_tables(store: &Store, consumer: &str) -> Result<(), Error> {
    let remedy =
        format!("call `Inbox::migrate`, or run `outbox inbox migrate --consumer {consumer}`");
    steps::line().check(store, &remedy).await
}

/// A key that the database cannot store would stop its partition for good.
pub async fn check_encoding(store: &Store) -> Result<(), Error> {
    let encoding = sql("SELECT 'UTF8'").on(Dialect::Postgres, "SELECT getdatabaseencoding()::text");
    match store.read(encoding).await?.value::<&str>()? {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => Err(Error::Config(format!(
            "the inbox's database is in {other}, which cannot hold every key; dump it, and restore it into one with ENCODING 'UTF8'"
        ))),
    }
}

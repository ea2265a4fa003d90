//! The source, topic prefix and wire format with which a table's events are sent. They are stored, since
//! consumers go by them, and so every relay of the table must agree.

use serde::Serialize;

use super::source::{Source, TableKind};
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::db::value::to_json;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::wire::writing::{FormerSource, Wire, WireFormat};

/// A read of the old term may still be running while a change commits.
const LAST_READ_MS: i64 = 1000;

/// How a table's events are sent. What is `None` is not stored or, in a change, stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sending {
    /// The events' `source`.
    pub source: Option<String>,
    /// What stands before every topic's name. It may be empty.
    pub topic_prefix: Option<String>,
    /// How events look in Kafka.
    pub wire_format: Option<WireFormat>,
    #[serde(skip)]
    former_sources: Vec<FormerSource>,
    #[serde(skip)]
    has_had_a_leader: bool,
}

impl Sending {
    pub(crate) async fn stored(store: &Store) -> sqlx::Result<Self> {
        Self::of_row(
            store
                .read(sql("SELECT * FROM {table_relay}"))
                .await?
                .first()?,
        )
    }

    fn of_row(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            source: row.get("source")?,
            topic_prefix: row.get("topic_prefix")?,
            wire_format: row
                .get::<Option<&str>>("wire_format")?
                .map(|_| row.parse("wire_format"))
                .transpose()?,
            former_sources: row.json::<Option<_>>("former_sources")?.unwrap_or_default(),
            has_had_a_leader: row.get::<i64>("term")? > 0,
        })
    }

    /// Stores what a relay is given, refuses what differs from that which is stored, and gives the whole.
    pub(super) async fn agree(&self, table: &dyn Source, service: &str) -> Result<Self, Error> {
        let (store, mut missing) = (table.store(), self.clone());
        let mut stored = Self::stored(store).await?;
        // How a table of format 2 was sent is not known, so a default is stored only for a new one.
        if stored.source.is_none() && (!stored.has_had_a_leader || table.kind() != TableKind::Ours)
        {
            missing
                .source
                .get_or_insert(table.own_source(service).await?);
        }
        if !stored.has_had_a_leader {
            missing.topic_prefix.get_or_insert_default();
            missing.wire_format.get_or_insert_default();
        }
        let is_new = |((_, given), (_, stored)): (Setting<'_>, Setting<'_>)| {
            given.is_some() && stored.is_none()
        };
        if missing
            .settings()
            .into_iter()
            .zip(stored.settings())
            .any(is_new)
        {
            let fill = sql(
                "UPDATE {table_relay} SET source = coalesce(source, $1), topic_prefix = coalesce(topic_prefix, $2),
                    wire_format = coalesce(wire_format, $3)",
            );
            store
                .change(
                    missing
                        .settings()
                        .into_iter()
                        .fold(fill, |fill, (_, value)| fill.bind(value)),
                )
                .await?;
            stored = Self::stored(store).await?;
        }
        stored.refuse_other(self, store)?;
        Ok(stored)
    }

    fn settings(&self) -> [Setting<'_>; 3] {
        [
            ("source", self.source.as_deref()),
            ("topic-prefix", self.topic_prefix.as_deref()),
            ("wire-format", self.wire_format.map(Into::into)),
        ]
    }

    fn refuse_other(&self, given: &Self, store: &Store) -> Result<(), Error> {
        for ((flag, given), (_, stored)) in given.settings().into_iter().zip(self.settings()) {
            if let Some((given, stored)) =
                given.zip(stored).filter(|(given, stored)| given != stored)
            {
                return Err(Error::Config(format!(
                    "`{}` is sent with the {flag} {stored:?}, and consumers go by that; leave out {given:?}, or change it for every relay with `outbox configure --{flag} {given:?}`",
                    store.tables
                )));
            }
        }
        Ok(())
    }

    /// The cluster under the stored prefix. It fails if the cluster has another.
    pub(crate) fn cluster(&self, kafka: &Kafka, store: &Store) -> Result<Kafka, Error> {
        self.refuse_other(
            &Self {
                topic_prefix: kafka.given_prefix(),
                ..Self::default()
            },
            store,
        )?;
        self.topic_prefix
            .iter()
            .try_fold(kafka.clone(), |kafka, prefix| kafka.topic_prefix(prefix))
    }

    pub(crate) fn wire(&self, service: &str) -> Wire {
        Wire {
            format: self.wire_format.unwrap_or_default(),
            source: self.source.as_deref().unwrap_or(service).to_owned(),
            former_sources: self.former_sources.clone(),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.topic_prefix
            .iter()
            .try_fold(Kafka::new(""), |kafka, prefix| kafka.topic_prefix(prefix))?;
        match self
            .source
            .as_ref()
            .is_some_and(|source| !(1..=255).contains(&source.len()) || source.contains('\0'))
        {
            true => Err(Error::Config(
                "the source is empty, over 255 bytes or holds NUL; name the service".to_owned(),
            )),
            false => Ok(()),
        }
    }

    /// Stores these in the place of the old, and ends the term, so that no relay goes on with those.
    pub(crate) async fn replace(&self, table: &dyn Source, service: &str) -> Result<(), Error> {
        self.check()?;
        let (is_led, mut tx) = (
            table.lease().leader().await?.is_some(),
            table.store().begin().await?,
        );
        tx.execute(sql("UPDATE {table_relay} SET term = term + sign(term)"))
            .await?;
        let old = Self::of_row(tx.run(sql("SELECT * FROM {table_relay}")).await?.first()?)?;
        let Wire {
            source,
            mut former_sources,
            ..
        } = old.wire(service);
        if old.has_had_a_leader && self.source.as_ref().is_some_and(|new| *new != source) {
            let until_ms = tx.now().await?.timestamp_millis() + LAST_READ_MS * i64::from(is_led);
            former_sources.push(FormerSource { source, until_ms });
        }
        let change = sql(
            "UPDATE {table_relay} SET source = coalesce($1, source), topic_prefix = coalesce($2, topic_prefix),
                wire_format = coalesce($3, wire_format), former_sources = $4",
        );
        let change = self
            .settings()
            .into_iter()
            .fold(change, |change, (_, value)| change.bind(value));
        tx.execute(change.bind(to_json(&former_sources))).await?;
        Ok(tx.commit().await?)
    }
}

/// Its flag, and its value.
type Setting<'a> = (&'static str, Option<&'a str>);

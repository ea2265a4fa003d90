//! The tables and consumers that one command is about, each with its own database.

use anyhow::bail;
use outbox_runtime::admin::Admin;
use outbox_runtime::inbox::InboxAdmin;
use outbox_runtime::sqlx::Pool;
use outbox_runtime::{Database, Inbox};

use crate::connect::{Db, Place, Servers, with_pool};
use crate::target::Target;

/// So many databases are asked at a time.
pub const AT_ONCE: usize = 32;

pub struct Fleet {
    pub tables: Vec<Table>,
    pub consumers: Vec<Consumer>,
    /// The command names one table itself, or in a file that has no other entry.
    pub is_one_table: bool,
}

pub struct Table {
    pub target: Target,
    pub servers: Servers,
}

#[derive(Clone)]
pub struct Consumer {
    /// What it is called in the output.
    pub name: String,
    /// The inbox's own name.
    pub consumer: String,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub servers: Servers,
}

impl Table {
    pub async fn admin(&self) -> anyhow::Result<Admin> {
        self.target.admin(&self.servers).await
    }
}

impl Consumer {
    pub fn of_flag(text: &str, servers: &Servers) -> anyhow::Result<Self> {
        let (schema, name, servers) = split_flag("--consumer", text, servers)?;
        Ok(Self {
            name: text.split('=').next().unwrap_or(name).to_owned(),
            consumer: name.to_owned(),
            schema: schema.map(String::from),
            table: None,
            servers,
        })
    }

    pub fn inbox<DB: Database>(&self, pool: Pool<DB>) -> anyhow::Result<Inbox<DB>> {
        let inbox = Inbox::new(&self.consumer, pool)?;
        let inbox = self
            .schema
            .as_deref()
            .into_iter()
            .try_fold(inbox, Inbox::schema)?;
        Ok(self
            .table
            .as_deref()
            .into_iter()
            .try_fold(inbox, Inbox::table)?)
    }

    pub fn admin_on(&self, db: &Db) -> anyhow::Result<InboxAdmin> {
        Ok(with_pool!(db, |pool| self.inbox(pool.clone())?.admin()))
    }

    pub async fn admin(&self) -> anyhow::Result<InboxAdmin> {
        self.admin_on(&self.servers.database().await?)
    }
}

/// The schema, the name and the database in `[SCHEMA.]NAME[=URL]`.
pub fn split_flag<'a>(
    flag: &str,
    text: &'a str,
    servers: &Servers,
) -> anyhow::Result<(Option<&'a str>, &'a str, Servers)> {
    let (name, url) = text
        .split_once('=')
        .map_or((text, None), |(name, url)| (name, Some(url)));
    // It would be shown in errors, and may be a URL with its password.
    if name.contains([':', '/']) {
        bail!("{flag} must start with a name, as in billing=postgres://…");
    }
    let (schema, name) = name
        .rsplit_once('.')
        .map_or((None, name), |(schema, name)| (Some(schema), name));
    Ok((
        schema,
        name,
        url.map_or_else(
            || servers.clone(),
            |url| servers.at(Some(Place::Url(url.to_owned()))),
        ),
    ))
}

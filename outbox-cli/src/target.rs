//! Which table a command is about.

use anyhow::Context;
use outbox_runtime::admin::Admin;
use outbox_runtime::existing::{Column, ExistingTable, Layout};
use outbox_runtime::sqlx::Pool;
use outbox_runtime::{Database, Kafka, Outbox, Relay};

use crate::connect::{Db, Servers, with_pool};

#[derive(clap::Args)]
#[command(next_help_heading = "Table")]
pub struct Target {
    /// The service whose outbox it is
    #[arg(long, required_unless_present = "layout", conflicts_with = "layout")]
    service: Option<String>,
    /// The table, if it is not named after the service
    #[arg(long)]
    table: Option<String>,
    /// The table's schema
    #[arg(long)]
    schema: Option<String>,
    /// The shape of a table that another program writes
    #[arg(long, requires = "table")]
    layout: Option<LayoutName>,
    /// Where such a table's events of one type go
    #[arg(long, value_name = "TYPE=TOPIC", num_args = 1.., requires = "layout", value_parser = pair)]
    route: Vec<(String, String)>,
    /// What a column is called in such a table, as in created_at=occurred_at
    #[arg(long, value_name = "USUAL=ACTUAL", requires = "layout", value_parser = pair)]
    column: Vec<(String, String)>,
    /// The zone of such a table's DATETIME columns, as Asia/Seoul or +09:00 [default: UTC]
    #[arg(
        long,
        value_name = "ZONE",
        requires = "layout",
        allow_hyphen_values = true
    )]
    time_zone: Option<String>,
    /// Such a table's binary UUIDs were stored by UUID_TO_BIN(u, 1)
    #[arg(long, requires = "layout")]
    swapped_uuids: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LayoutName {
    /// A serial id and a status
    V1,
    /// A UUID id and a partition key
    V2,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Target {
    pub fn is_existing(&self) -> bool {
        self.layout.is_some()
    }

    pub fn has_routes(&self) -> bool {
        !self.route.is_empty()
    }

    pub fn service(&self) -> anyhow::Result<&str> {
        self.service
            .as_deref()
            .context("no service is named; give --service")
    }

    pub fn outbox<DB: Database>(&self, pool: Pool<DB>) -> anyhow::Result<Outbox<DB>> {
        let mut outbox = Outbox::new(self.service()?, pool)?;
        if let Some(table) = &self.table {
            outbox = outbox.table(table)?;
        }
        if let Some(schema) = &self.schema {
            outbox = outbox.schema(schema)?;
        }
        Ok(outbox)
    }

    pub fn existing(&self, db: &Db) -> anyhow::Result<Option<ExistingTable>> {
        let (Some(layout), Some(table)) = (self.layout, &self.table) else {
            return Ok(None);
        };
        let layout = match layout {
            LayoutName::V1 => Layout::V1,
            LayoutName::V2 => Layout::V2,
        };
        let mut table = with_pool!(db, |pool| ExistingTable::with_pool(
            table,
            layout,
            pool.clone()
        )?);
        if let Some(zone) = &self.time_zone {
            table = table.time_zone(zone);
        }
        if self.swapped_uuids {
            table = table.swapped_uuids();
        }
        if let Some(schema) = &self.schema {
            table = table.schema(schema)?;
        }
        for (usual, actual) in &self.column {
            table = table.column(usual.parse::<Column>()?, actual)?;
        }
        for (event_type, topic) in &self.route {
            table = table.route(event_type, topic)?;
        }
        Ok(Some(table))
    }

    pub async fn admin(&self, servers: &Servers) -> anyhow::Result<Admin> {
        self.admin_on(servers.database().await?, None)
    }

    pub fn admin_on(&self, db: Db, max_event_bytes: Option<usize>) -> anyhow::Result<Admin> {
        if let Some(table) = self.existing(&db)? {
            return Ok(table.admin());
        }
        Ok(with_pool!(
            db,
            |pool| match (self.outbox(pool)?, max_event_bytes) {
                (outbox, Some(bytes)) => outbox.max_event_bytes(bytes).admin(),
                (outbox, None) => outbox.admin(),
            }
        ))
    }

    pub fn relay(&self, db: &Db, kafka: Kafka) -> anyhow::Result<Relay> {
        Ok(match self.existing(db)? {
            Some(table) => table.relay(kafka),
            None => with_pool!(db, |pool| self.outbox(pool.clone())?.relay(kafka)),
        })
    }
}

//! Which table a command is about.

use anyhow::ensure;
use outbox_runtime::admin::{Admin, EventState};
use outbox_runtime::existing::{Column, ExistingTable, Layout};
use outbox_runtime::sqlx::Pool;
use outbox_runtime::{Database, Kafka, Outbox, Relay};

use crate::connect::{Db, Servers, with_pool};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Table", mut_group("Description", |group| group.requires("layout")))]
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
    /// What the table is called in the output; it also picks an entry of the settings file
    #[arg(long)]
    name: Option<String>,
    /// The preset of columns for a table that another program writes
    #[arg(long, requires = "table")]
    layout: Option<LayoutName>,
    /// Where such a table's events of one type go. TYPE may hold `*`, and TOPIC {aggregate_type} or {event_type}
    #[arg(long, value_name = "TYPE=TOPIC", num_args = 1.., requires = "layout", value_parser = pair)]
    route: Vec<(String, String)>,
    /// A type whose events are marked as sent, and sent nowhere
    #[arg(long, value_name = "TYPE", requires = "layout")]
    route_nowhere: Vec<String>,
    /// Relays such a table though it does not say in what order its rows were written
    #[arg(long)]
    approximate_order: bool,
    #[command(flatten)]
    description: Description,
}

/// What `init` can be told too.
#[derive(Clone, clap::Args)]
pub struct Description {
    /// What a column is called in such a table, as in created_at=occurred_at
    #[arg(long, value_name = "USUAL=ACTUAL", value_parser = pair)]
    column: Vec<(String, String)>,
    /// The status of such a table's rows that are to be sent [default: PENDING, or 0]
    #[arg(long, value_name = "STATUS", allow_negative_numbers = true)]
    pending_status: Option<String>,
    /// The status that they get once they are sent [default: PUBLISHED, or 1]
    #[arg(long, value_name = "STATUS", allow_negative_numbers = true)]
    published_status: Option<String>,
    /// The status that they get when they are discarded [default: DISCARDED, or as if they were sent]
    #[arg(long, value_name = "STATUS", allow_negative_numbers = true)]
    discarded_status: Option<String>,
    /// Sends every row of such a table and then deletes it, where no column marks them
    #[arg(long)]
    delete_sent: bool,
    /// Sends only this listener's rows, where there is a row for each
    #[arg(long)]
    listener: Option<String>,
    /// Such a table's payloads hold the record's `Headers` and `Value`, as CAP's do
    #[arg(long)]
    unwrap_payload: bool,
    /// The zone of such a table's times that have none, as Asia/Seoul or +09:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// Such a table's binary UUIDs were stored by UUID_TO_BIN(u, 1)
    #[arg(long)]
    pub swapped_uuids: bool,
}

impl Description {
    pub fn table(
        &self,
        db: &Db,
        name: &str,
        schema: Option<&str>,
        layout: Layout,
    ) -> anyhow::Result<ExistingTable> {
        let mut table = with_pool!(db, |pool| ExistingTable::new(name, layout, pool.clone())?);
        table = schema.into_iter().try_fold(table, ExistingTable::schema)?;
        table = self
            .time_zone
            .as_deref()
            .into_iter()
            .fold(table, ExistingTable::time_zone);
        table = self
            .listener
            .as_deref()
            .into_iter()
            .fold(table, ExistingTable::listener);
        if self.swapped_uuids {
            table = table.swapped_uuids();
        }
        if self.delete_sent {
            table = table.delete_sent();
        }
        if self.unwrap_payload {
            table = table.unwrap_payload();
        }
        for (usual, actual) in &self.column {
            table = table.column(usual.parse::<Column>()?, actual)?;
        }
        for (state, value) in [
            (EventState::Pending, &self.pending_status),
            (EventState::Published, &self.published_status),
            (EventState::Discarded, &self.discarded_status),
        ] {
            table = value
                .iter()
                .try_fold(table, |table, value| table.status(state, value))?;
        }
        Ok(table)
    }

    fn names(&self, part: &str) -> bool {
        self.column.iter().any(|(usual, _)| usual == part)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LayoutName {
    /// A status says which rows are pending
    V1,
    /// Rows with no published_at are pending
    V2,
    /// Debezium's columns; rows are deleted once they are sent
    Debezium,
    /// Only id and payload; --column names the others
    Custom,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn qualified(schema: Option<&str>, name: &str) -> String {
    schema.map_or_else(|| name.to_owned(), |schema| format!("{schema}.{name}"))
}

impl Target {
    pub fn is_existing(&self) -> bool {
        self.layout.is_some()
    }

    pub fn deletes_sent_rows(&self) -> bool {
        let is_marked = self.description.names("status") || self.description.names("published_at");
        self.description.delete_sent || self.layout == Some(LayoutName::Debezium) && !is_marked
    }

    pub fn lacks_routes(&self) -> bool {
        self.is_existing()
            && self.layout != Some(LayoutName::Debezium)
            && !self.description.names("topic")
            && self.route.is_empty()
            && self.route_nowhere.is_empty()
    }

    /// That of the service, or else of the table.
    pub fn name(&self) -> &str {
        self.service
            .as_deref()
            .or(self.table.as_deref())
            .unwrap_or_default()
    }

    pub fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What it is called where there are several.
    pub fn label(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| qualified(self.schema.as_deref(), self.name()))
    }

    pub fn outbox<DB: Database>(&self, pool: &Pool<DB>) -> anyhow::Result<Outbox<DB>> {
        let mut outbox = Outbox::new(self.name(), pool.clone())?;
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
            LayoutName::Debezium => Layout::Debezium,
            LayoutName::Custom => Layout::Custom,
        };
        let mut table = self
            .description
            .table(db, table, self.schema.as_deref(), layout)?;
        if self.approximate_order {
            table = table.approximate_order();
        }
        for (event_type, topic) in &self.route {
            ensure!(
                !topic.is_empty(),
                "the route of {event_type:?} has no topic; write one, or move the type to route-nowhere"
            );
            table = table.route(event_type, topic)?;
        }
        for event_type in &self.route_nowhere {
            table = table.route_nowhere(event_type)?;
        }
        Ok(Some(table))
    }

    pub async fn admin(&self, servers: &Servers) -> anyhow::Result<Admin> {
        self.admin_on(&servers.database().await?, None)
    }

    pub fn admin_on(&self, db: &Db, max_event_bytes: Option<usize>) -> anyhow::Result<Admin> {
        if let Some(table) = self.existing(db)? {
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
        let relay = match self.existing(db)? {
            Some(table) => table.relay(kafka),
            None => with_pool!(db, |pool| self.outbox(pool)?.relay(kafka)),
        };
        Ok(self.name.iter().fold(relay, Relay::database_label))
    }
}

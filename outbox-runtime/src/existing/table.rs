//! The handle on an existing table.

use std::fmt;
use std::sync::Arc;

use outbox_contracts::EventSet;
use sqlx::Pool;

use super::layout::{Column, Layout};
use super::source::{Table, line};
use super::spec::{TableSpec, checked_status};
use super::survey::{self, Survey};
use crate::admin::handle::Admin;
use crate::admin::views::EventState;
use crate::db::database::Database;
use crate::db::dialect::Dialect;
use crate::db::migrate::Migration;
use crate::db::names::{Identifier, TableNames};
use crate::db::pool::AnyPool;
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::relay::config::Relay;

/// An outbox table that is not ours.
///
/// The relay writes nothing to it but the marks of published rows, or their deletion. The relay's
/// lease and blocks go into tables beside it, which the relay makes.
///
/// ```no_run
/// # use outbox_runtime::Kafka;
/// use outbox_runtime::existing::{Column, ExistingTable, Layout};
///
/// # fn example(pool: sqlx::PgPool) -> Result<(), outbox_runtime::Error> {
/// let relay = ExistingTable::new("outbox_events", Layout::V2, pool)?
///     .column(Column::CreatedAt, "occurred_at")?
///     .route("OrderPlaced", "order.order.placed")?
///     .relay(Kafka::new("localhost:9092"))
///     .spawn();
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ExistingTable {
    pool: Arc<dyn AnyPool>,
    spec: TableSpec,
}

impl fmt::Debug for ExistingTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("ExistingTable")
            .field(&self.spec)
            .finish()
    }
}

impl ExistingTable {
    /// The table of this name in any database but SQLite, with no routes yet. On PostgreSQL a `.` ends the schema.
    pub fn new<DB: Database>(table: &str, layout: Layout, pool: Pool<DB>) -> Result<Self, Error> {
        if DB::DIALECT.is_embedded() {
            return Err(Error::Config(format!(
                "an existing table cannot be relayed from {}; use a database server",
                DB::DIALECT
            )));
        }
        let (schema, table) = match table
            .split_once('.')
            .filter(|_| DB::DIALECT == Dialect::Postgres)
        {
            Some((schema, table)) => (Some(schema), table),
            None => (None, table),
        };
        let mut spec = TableSpec::new(TableNames::of_another_program(DB::DIALECT, table)?, layout);
        schema
            .map(|schema| spec.tables.set_schema(schema))
            .transpose()?;
        Ok(Self {
            pool: Arc::new(pool),
            spec,
        })
    }

    /// The zone whose wall clock the writers put into times that have none, such as `Asia/Seoul` or
    /// `+09:00`; by default, UTC.
    pub fn time_zone(mut self, zone: &str) -> Self {
        self.spec.time_zone = Some(zone.to_owned());
        self
    }

    /// Says that binary UUIDs have their time first, as `UUID_TO_BIN(u, 1)` stores them.
    pub fn swapped_uuids(mut self) -> Self {
        self.spec.swapped_uuids = true;
        self
    }

    /// Has every row sent and then deleted, in a table where no column marks them.
    pub fn delete_sent(mut self) -> Self {
        self.spec.delete_sent = true;
        self
    }

    /// Says that each payload is a JSON object of the record's `Headers` and `Value`, as CAP stores it.
    pub fn unwrap_payload(mut self) -> Self {
        self.spec.unwrap_payload = true;
        self
    }

    /// Relays a table that gives no order, which is otherwise refused. An aggregate's events may then be reordered.
    pub fn approximate_order(mut self) -> Self {
        self.spec.approximate_order = true;
        self
    }

    /// Leaves alone every row whose [`Column::Listener`] is not this.
    pub fn listener(mut self, listener: &str) -> Self {
        self.spec.listener = Some(listener.to_owned());
        self
    }

    /// The table's schema; by default, the search path decides.
    pub fn schema(mut self, schema: &str) -> Result<Self, Error> {
        self.spec.tables.set_schema(schema)?;
        Ok(self)
    }

    /// Says what a column is called in this table.
    pub fn column(mut self, column: Column, name: &str) -> Result<Self, Error> {
        self.spec
            .renamed
            .insert(column, Identifier::new("column", name)?);
        Ok(self)
    }

    /// Says which value of the status column means that a row is pending, published or discarded.
    /// By default they are `PENDING`, `PUBLISHED` and `DISCARDED`; in a flag or a number, 0, 1 and 1.
    pub fn status(mut self, state: EventState, value: &str) -> Result<Self, Error> {
        *match state {
            EventState::Pending => &mut self.spec.pending,
            EventState::Published => &mut self.spec.published,
            EventState::Discarded => &mut self.spec.discarded,
            _ => {
                return Err(Error::Config(
                    "a blocked row keeps the pending status; set that one".to_owned(),
                ));
            }
        } = Some(checked_status(value)?);
        Ok(self)
    }

    /// Sends events of a type to a topic. An event with no route goes to its [`Column::Topic`], or in
    /// [`Layout::Debezium`] to `outbox.event.{aggregate_type}`. Otherwise it blocks its aggregate.
    ///
    /// A `*` in the type stands for any text. A type's own route comes first, and then the longest
    /// pattern that fits. In the topic, `{aggregate_type}` and `{event_type}` stand for the row's,
    /// and `{aggregate_type:lower}` and `{event_type:lower}` for the same in lower case.
    pub fn route(mut self, event_type: &str, topic: &str) -> Result<Self, Error> {
        self.spec.routes.add(event_type, Some(topic))?;
        Ok(self)
    }

    /// Marks events of a type, or of a pattern, as sent without sending them.
    pub fn route_nowhere(mut self, event_type: &str) -> Result<Self, Error> {
        self.spec.routes.add(event_type, None)?;
        Ok(self)
    }

    /// Routes each member of a family, and each of its aliases, to its `#[topic]`.
    pub fn routes_of<E: EventSet>(mut self) -> Result<Self, Error> {
        for member in E::MEMBERS {
            for name in member.aliases().iter().chain([&member.event_type()]) {
                self = self.route(name, member.topic().as_str())?;
            }
        }
        Ok(self)
    }

    /// Creates or upgrades the tables beside it, as a relay does when it starts.
    pub async fn migrate(&self) -> Result<(), Error> {
        self.source().migrate().await
    }

    /// Adds the column `outbox_serial`, unless the database numbers the rows already. The writers need not know of it,
    /// and a relay goes by it from its next start. MySQL rebuilds the table, and its writers wait meanwhile.
    pub async fn add_serial(&self) -> Result<(), Error> {
        self.source().checked_shape().await?.add_serial().await
    }

    /// Finds the settings that have not been given, whatever the layout. It reads the whole table, marks one row in a
    /// transaction that it rolls back, and changes nothing.
    pub async fn survey(&self) -> Result<Survey, Error> {
        let table = self.source();
        survey::run(
            &table.store,
            &TableSpec {
                layout: Layout::Custom,
                ..table.spec.clone()
            },
        )
        .await
    }

    /// The SQL for the tables beside it, for your own migration tool.
    pub fn migrations(&self) -> Vec<Migration> {
        line().migrations(&self.spec.tables)
    }

    /// A relay for this table. It does not compress unless `kafka` says so, since some consumers may not read that.
    pub fn relay(&self, kafka: Kafka) -> Relay {
        Relay::new(
            self.source(),
            kafka.or_set("compression.type", "none"),
            &self.spec.tables.name(""),
            Arc::default(),
        )
    }

    /// What an operator needs to see and fix this table's events.
    pub fn admin(&self) -> Admin {
        Admin::new(self.source(), &self.spec.tables.name(""), None)
    }

    pub(super) fn source(&self) -> Arc<Table> {
        Arc::new(Table::new(self.pool.clone(), &self.spec))
    }
}

impl Survey {
    /// As [`ExistingTable::survey`], with no settings given.
    pub async fn of<DB: Database>(
        table: &str,
        schema: Option<&str>,
        pool: Pool<DB>,
    ) -> Result<Self, Error> {
        let table = ExistingTable::new(table, Layout::Custom, pool)?;
        schema
            .into_iter()
            .try_fold(table, ExistingTable::schema)?
            .survey()
            .await
    }
}

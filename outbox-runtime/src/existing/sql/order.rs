//! The order in which rows are sent, whether the table really gives one, and the column that makes it.

use std::collections::HashMap;
use std::time::Duration;

use super::columns::{Class, ColumnType, integer};
use super::shape::Shape;
use crate::db::dialect::Dialect::{MySql, Postgres};
use crate::db::errors::has_code;
use crate::db::names::Identifier;
use crate::db::statement::script;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::wire::outgoing::AggregateKey;

/// The id of the transaction that wrote the row, which is stored in 32 bits, in the 64 that never wrap.
const WRITER: &str = "((SELECT txid_snapshot_xmax(txid_current_snapshot()))
    - (((SELECT txid_snapshot_xmax(txid_current_snapshot())) - e.xmin::text::bigint) & 4294967295))";

/// How far the clocks of writers that number their own rows may differ, in microseconds.
const CLOCK_SKEW: i64 = 1_000_000;

pub enum Order<'a> {
    /// The database numbers the rows.
    Serial(&'a ColumnType),
    /// The writers do.
    Id,
    Time(&'a ColumnType),
    Unknown,
}

/// The last time of each aggregate, among rows that are seen in the order of sending.
#[derive(Default)]
pub struct Evidence(HashMap<AggregateKey, i64>);

impl Shape {
    pub fn order(&self) -> Order<'_> {
        let is_serial = |column: &&ColumnType| {
            column.class == Class::Integer
                && column.is_serial == Some(true)
                && Identifier::new("", &column.name).is_ok()
        };
        let time = self
            .column(Column::CreatedAt)
            .filter(|time| matches!(time.class, Class::Time | Class::Integer));
        match [&self.id].into_iter().chain(&self.all).find(is_serial) {
            Some(serial) => Order::Serial(serial),
            None if self.id.class == Class::Integer && self.id.is_serial.is_none() => Order::Id,
            None => time.map_or(Order::Unknown, Order::Time),
        }
    }

    /// The number of a row's `Position`. Rows from before the serial column go first.
    pub fn number(&self) -> String {
        let time = format!("COALESCE({}, 0)", self.microseconds(Column::CreatedAt));
        let number = match self.order() {
            Order::Serial(serial) if serial.is_nullable => {
                format!("COALESCE({}, {time} - 4000000000000000000)", serial.sql())
            }
            Order::Serial(serial) => serial.sql(),
            Order::Time(_) => time,
            Order::Id | Order::Unknown if self.id.class == Class::Integer => self.id.sql(),
            _ if self.id.is_stored => WRITER.to_owned(),
            _ => "0".to_owned(),
        };
        integer(self.dialect(), &number)
    }

    /// The rows themselves must show whether they are in order.
    pub fn needs_evidence(&self) -> bool {
        let can_tell = self.spec.has(Column::CreatedAt) && !self.spec.approximate_order;
        can_tell && matches!(self.order(), Order::Id | Order::Time(_))
    }

    /// Fails if the columns alone show that the table gives no order.
    pub fn check_order(&self) -> Result<(), Error> {
        let starts_transaction = |default: &String| {
            [
                "now(",
                "current_timestamp",
                "localtimestamp",
                "transaction_timestamp(",
            ]
            .iter()
            .any(|word| default.to_lowercase().contains(word))
        };
        Err(self.no_order(&match self.order() {
            _ if self.spec.approximate_order => return Ok(()),
            Order::Unknown if self.id.is_serial.is_some() => {
                "its ids are handed out in stretches".to_owned()
            }
            Order::Unknown => "it has neither a serial column nor a time of writing".to_owned(),
            Order::Time(time)
                if time.class == Class::Time && time.digits.is_some_and(|digits| digits < 6) =>
            {
                format!(
                    "`{}` holds whole seconds or milliseconds, which several events can share",
                    time.name
                )
            }
            Order::Time(time)
                if self.dialect() == Postgres
                    && time.default.as_ref().is_some_and(starts_transaction) =>
            {
                format!(
                    "`{}` is by default the start of the transaction, and not the time of writing",
                    time.name
                )
            }
            _ => return Ok(()),
        }))
    }

    /// Fails if this row and an earlier one of its aggregate show that the table gives no order.
    pub fn weigh(
        &self,
        evidence: &mut Evidence,
        aggregate: AggregateKey,
        time: Option<i64>,
    ) -> Result<(), Error> {
        // In order of time, only rows of the same time matter.
        if matches!(self.order(), Order::Time(_)) && evidence.0.values().next().copied() != time {
            *evidence = Evidence::default();
        }
        let earlier = time.and_then(|time| evidence.0.insert(aggregate, time));
        Err(self.no_order(&match (self.order(), earlier.zip(time)) {
            (Order::Time(column), _) if time.is_none() => {
                format!("`{}` is missing in a row", column.name)
            }
            (Order::Time(column), Some((earlier, time))) if earlier == time => {
                format!("`{}` is the same in two rows of one aggregate", column.name)
            }
            (Order::Id, Some((earlier, time))) if earlier > time.saturating_add(CLOCK_SKEW) => {
                format!(
                    "`{}` falls from one row of an aggregate to a later one",
                    self.id.name
                )
            }
            _ => return Ok(()),
        }))
    }

    fn no_order(&self, cause: &str) -> Error {
        self.spec.refusal(&format!(
            "does not say in what order its rows were written, since {cause}; run `outbox migrate --add-serial` with these settings, which adds a column that the writers need not know of, or give --approximate-order if an aggregate's events may be reordered"
        ))
    }

    /// The rows that are there get their numbers by the best guess. It can be run again after a failure.
    pub async fn add_serial(&self) -> Result<(), Error> {
        let mut session = self.store.acquire().await?;
        session.set_deadline(Duration::from_hours(12));
        session.detach();
        let has_column = self.all.iter().any(|column| column.name == "outbox_serial");
        let (id, time) = (self.id.sql(), self.microseconds(Column::CreatedAt));
        let order = if self.id.class == Class::Integer && self.id.is_serial.is_none() {
            format!("{time}, {id}")
        } else {
            time
        };
        match self.order() {
            Order::Serial(serial) if !serial.is_nullable => return Ok(()),
            // Only a rebuild can add AUTO_INCREMENT, and it would number the rows by their keys.
            _ if self.dialect() == MySql => {
                let add = "ALTER TABLE {table} ADD outbox_serial BIGINT NULL INVISIBLE;";
                return Ok(session.execute(script(format!(
                    "{} LOCK TABLES {{table}} WRITE, {{table}} AS e WRITE; SET @outbox_serial = 0;
                     UPDATE {{table}} e SET outbox_serial = (@outbox_serial := @outbox_serial + 1) ORDER BY {order}, {id}; COMMIT;
                     ALTER TABLE {{table}} MODIFY outbox_serial BIGINT NOT NULL AUTO_INCREMENT INVISIBLE, ADD UNIQUE (outbox_serial); UNLOCK TABLES",
                    if has_column { "" } else { add }
                ))).await?);
            }
            _ => {}
        }
        // It rewrites nothing. Writers queue behind a lock that is waited for, so each wait is short.
        let add = "SET LOCAL lock_timeout = '200ms'; CREATE SEQUENCE IF NOT EXISTS {table_serial}; GRANT USAGE ON SEQUENCE {table_serial} TO PUBLIC;
            ALTER TABLE {table} ADD COLUMN IF NOT EXISTS outbox_serial bigint;
            ALTER TABLE {table} ALTER outbox_serial SET DEFAULT nextval('{table_serial}'); ALTER SEQUENCE {table_serial} OWNED BY {table}.outbox_serial";
        for tries_left in (0..60).rev() {
            match session.execute(script(add)).await {
                Err(error) if has_code(&error, &["55P03"]) && tries_left > 0 => {
                    tokio::time::sleep(Duration::from_millis(800)).await
                }
                Err(error) if has_code(&error, &["55P03"]) => {
                    return Err(self.spec.refusal(
                        "has been in use by one transaction for a minute; end that, and try again",
                    ));
                }
                Err(error) => return Err(error.into()),
                Ok(()) => break,
            }
        }
        // Within a transaction, `cmin` counts the statements and `ctid` mostly follows the rows of one.
        let number = format!(
            "UPDATE {{table}} e SET outbox_serial = old.number FROM (
                 SELECT {id} AS id, row_number() OVER (ORDER BY {order}, {WRITER}, e.cmin::text::bigint, e.ctid) - count(*) OVER () - 1 AS number
                 FROM {{table}} e WHERE outbox_serial IS NULL AND {}) old WHERE {id} = old.id",
            self.pending()
        );
        Ok(session.execute(script(number)).await?)
    }
}

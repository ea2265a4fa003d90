//! The table, and how its rows are read.

use sqlx::MySql;
use tokio::sync::OnceCell;

use super::shape::Shape;
use crate::error::Error;
use crate::model::existing::row::ExistingRow;
use crate::model::existing::spec::TableSpec;
use crate::model::relay::AggregateKey;
use crate::store::connections::Connections;
use crate::store::existing::checks::{Trial, as_database_error};
use crate::store::existing::rows;
use crate::store::mysql::lease::Lease;
use crate::store::mysql::script::Row;
use crate::store::rows::column::get;
use crate::store::traits::existing::Conditions as _;

pub struct Table {
    pub(super) connections: Connections<MySql>,
    pub(super) lease: Lease,
    pub(super) spec: TableSpec,
    pub(super) trial: Trial,
    shape: OnceCell<Shape>,
}

impl Table {
    pub fn new(connections: Connections<MySql>, spec: TableSpec) -> Self {
        Self {
            lease: Lease {
                connections: connections.clone(),
                tables: spec.tables.clone(),
            },
            trial: Trial::default(),
            shape: OnceCell::new(),
            connections,
            spec,
        }
    }

    pub(super) async fn checked_shape(&self) -> Result<&Shape, Error> {
        let read = || Shape::read(&self.connections, &self.spec);
        self.shape.get_or_try_init(read).await
    }

    pub(super) async fn shape(&self) -> sqlx::Result<&Shape> {
        self.checked_shape().await.map_err(as_database_error)
    }

    /// The table as `e`.
    pub(super) fn from(&self) -> String {
        format!("{} e", self.spec.tables.qualified(""))
    }

    /// Reads [`Shape::selection`], and says whether all that must be text is.
    pub(super) fn row(&self, shape: &Shape, row: &Row) -> sqlx::Result<(ExistingRow, bool)> {
        let mut is_text = true;
        let mut text = |column| {
            let bytes: Option<Vec<u8>> = get(row, column)?;
            is_text &= bytes.iter().all(|bytes| str::from_utf8(bytes).is_ok());
            Ok::<_, sqlx::Error>(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let id = text("outbox_id")?.unwrap_or_default();
        let mut position =
            rows::position(&self.spec, shape.id_kind(), &id).map_err(as_database_error)?;
        position.number = get(row, "outbox_number")?;
        let (kind, aggregate): (String, String) =
            (get(row, "outbox_kind")?, get(row, "outbox_aggregate")?);
        let row = ExistingRow {
            position,
            id,
            event_id: text("outbox_event_id")?,
            aggregate: AggregateKey::new(&kind, &aggregate),
            event_type: text("outbox_type")?.unwrap_or_default(),
            key: text("outbox_key")?,
            payload: get(row, "outbox_payload")?,
        };
        Ok((row, is_text))
    }
}

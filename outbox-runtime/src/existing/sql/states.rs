//! The SQL that tells and changes a row's state. Its conditions are over the table as `e`.

use crate::admin::views::EventState;
use crate::existing::layout::{Column, Layout};
use crate::existing::spec::TableSpec;

pub fn quoted(spec: &TableSpec, column: Column) -> String {
    spec.tables.quote(spec.column_name(column).as_str())
}

/// The column that tells pending rows from others.
pub fn state_column(spec: &TableSpec) -> Option<Column> {
    match spec.layout {
        Layout::V1 => Some(Column::Status),
        Layout::V2 => Some(Column::PublishedAt),
        Layout::Debezium => None,
    }
}

pub fn pending(spec: &TableSpec) -> String {
    match state_column(spec) {
        Some(Column::Status) => format!(
            "e.{} = '{}'",
            quoted(spec, Column::Status),
            spec.statuses.get(EventState::Pending)
        ),
        Some(column) => format!("e.{} IS NULL", quoted(spec, column)),
        None => "true".to_owned(),
    }
}

pub fn not_pending(spec: &TableSpec) -> String {
    format!("({}) IS NOT TRUE", pending(spec))
}

/// As text, since an enum refuses to be compared with a value that it lacks.
pub fn status(spec: &TableSpec) -> String {
    match spec.has(Column::Status) {
        true => format!("COALESCE(CONCAT(e.{}), '')", quoted(spec, Column::Status)),
        false => "''".to_owned(),
    }
}

pub fn has_published_at(spec: &TableSpec) -> String {
    match spec.has(Column::PublishedAt) {
        true => format!("e.{} IS NOT NULL", quoted(spec, Column::PublishedAt)),
        false => "false".to_owned(),
    }
}

/// A row that an earlier poller gave up on, under whatever status, counts as discarded.
pub fn is_in(spec: &TableSpec, state: EventState, is_blocked: &str) -> String {
    let (pending, done, status) = (pending(spec), not_pending(spec), status(spec));
    let was_sent = format!(
        "({status} = '{}' OR {} AND {status} <> '{}')",
        spec.statuses.get(EventState::Published),
        has_published_at(spec),
        spec.statuses.get(EventState::Discarded),
    );
    match state {
        EventState::Pending => format!("{pending} AND NOT {is_blocked}"),
        EventState::Blocked => format!("{pending} AND {is_blocked}"),
        EventState::Published => format!("{done} AND {was_sent}"),
        EventState::Discarded => format!("{done} AND NOT {was_sent}"),
    }
}

/// The assignments that put a row in this state, with `published_at` as the SQL for that column.
pub fn assignments(spec: &TableSpec, state: EventState, published_at: &str) -> String {
    let time = format!("{} = {published_at}", quoted(spec, Column::PublishedAt));
    match spec.has(Column::Status) {
        true => format!(
            "{time}, {} = '{}'",
            quoted(spec, Column::Status),
            spec.statuses.get(state)
        ),
        false => time,
    }
}

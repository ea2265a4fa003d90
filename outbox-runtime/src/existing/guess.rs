//! Guesses a table's layout from the names of its columns.

use std::collections::BTreeMap;
use strum::VariantArray as _;

use super::layout::{Column, Layout};
use super::spec::is_ours;

/// In lower case and without `_`, from the likeliest.
#[rustfmt::skip]
fn names(column: Column) -> &'static [&'static str] {
    match column {
        Column::Id => &["id", "outboxid", "eventid", "messageid", "uuid"],
        Column::EventId => &["eventid"],
        Column::AggregateType => &["aggregatetype", "entitytype", "aggregatename"],
        Column::AggregateId => &["aggregateid", "entityid", "aggregatekey", "partitionkey", "messagekey"],
        Column::EventType => &["eventtype", "type", "eventname", "messagetype"],
        Column::Payload => &["payload", "eventpayload", "payloadjson", "body", "eventdata", "data", "content", "message"],
        Column::CreatedAt => &["createdat", "occurredat", "createdon", "occurredon", "createddate", "insertedat", "timestamp"],
        Column::PublishedAt => &["publishedat", "sentat", "processedat", "dispatchedat", "deliveredat", "publishedon", "processedon"],
        Column::Status => &["status", "state", "publishstatus"],
        Column::PartitionKey => &["partitionkey", "messagekey", "eventkey"],
    }
}

#[derive(Clone)]
pub struct Guess {
    pub layout: Layout,
    found: BTreeMap<Column, String>,
}

impl Guess {
    /// Fails with a column that the table seems to lack.
    pub fn new(columns: &[String]) -> Result<Self, Column> {
        let find = |column: Column| {
            let named = |name: &&str| {
                (columns.iter()).find(|each| each.replace('_', "").eq_ignore_ascii_case(name))
            };
            Some((column, names(column).iter().find_map(named)?.clone()))
        };
        let mut found: BTreeMap<_, _> = Column::VARIANTS.iter().copied().filter_map(find).collect();
        // Sending every row and deleting it is too much to guess from less than these names.
        let is_debeziums = ["aggregatetype", "aggregateid", "type"]
            .iter()
            .all(|name| columns.iter().any(|each| each.eq_ignore_ascii_case(name)));
        let layout =
            match [Column::PublishedAt, Column::Status].map(|each| found.contains_key(&each)) {
                [false, false] if is_debeziums => Layout::Debezium,
                [_, true] => Layout::V1,
                [_, false] => Layout::V2,
            };
        for (column, stand_in) in [
            (Column::EventId, Column::Id),
            (Column::AggregateType, Column::AggregateId),
            (Column::PartitionKey, Column::AggregateId),
        ] {
            let name = found.get(&stand_in).ok_or(stand_in)?.clone();
            found.entry(column).or_insert(name);
        }
        let lacks = |column: &Column| layout.needs(*column) && !found.contains_key(column);
        Column::VARIANTS
            .iter()
            .copied()
            .find(lacks)
            .map_or(Ok(Self { layout, found }), Err)
    }

    /// The same columns, with no regard to the status for what is pending.
    pub fn by_published_at(mut self) -> Self {
        if self.layout == Layout::V1 {
            self.layout = Layout::V2;
        }
        self
    }

    /// For a table whose poller leaves the status alone.
    pub fn without_status(mut self) -> Self {
        self.found.remove(&Column::Status);
        self.by_published_at()
    }

    /// The columns that a user would have to name.
    pub fn renamed(&self) -> Vec<(Column, String)> {
        let is_implied = |column: Column, name: &String| match column {
            Column::EventId => self.found.get(&Column::Id) == Some(name),
            _ if self.layout.needs(column) => self.layout.usual_name(column) == name,
            _ => self.found.get(&Column::AggregateId) == Some(name),
        };
        let all = self.found.clone().into_iter();
        all.filter(|(column, name)| !is_implied(*column, name))
            .collect()
    }

    /// As the command takes it.
    pub fn flags(&self) -> String {
        let columns = self.renamed().into_iter();
        let columns: String = columns
            .map(|(column, name)| format!(" --column {column}={name}"))
            .collect();
        format!("--layout {}{columns}", self.layout)
    }
}

/// For a table that has the name of an outbox of ours, and looks like another program's.
pub fn advice(table: &str, columns: &[String]) -> Option<String> {
    let guess = Guess::new(columns)
        .ok()
        .filter(|_| !is_ours(columns.iter()))?;
    Some(format!(
        "To relay it as it stands, give --table {table} {} in place of --service, or run `outbox init --table {table}`",
        guess.flags()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(columns: &str) -> Result<String, Column> {
        let columns = Vec::from_iter(columns.split(' ').map(String::from));
        Guess::new(&columns).map(|guess| guess.flags())
    }

    #[test]
    fn names_give_the_layout_and_only_the_mappings_that_it_needs() {
        let usual = "id aggregate_type aggregate_id event_type payload created_at published_at";
        for (columns, flags) in [
            (format!("{usual} status"), "v1"),
            (format!("{usual} partition_key"), "v2"),
            (usual.to_owned(), "v2 --column partition_key=aggregate_id"),
            (
                format!("{usual} status partition_key event_id"),
                "v1 --column event_id=event_id --column partition_key=partition_key",
            ),
            (
                "eventId aggregate_type aggregate_id type body occurred_at sent_at partition_key"
                    .to_owned(),
                "v2 --column id=eventId --column event_type=type --column payload=body --column created_at=occurred_at --column published_at=sent_at",
            ),
            (
                "id aggregatetype aggregateid type payload".to_owned(),
                "debezium",
            ),
            (
                "id aggregatetype aggregateid type payload timestamp".to_owned(),
                "debezium --column created_at=timestamp",
            ),
        ] {
            assert_eq!(guess(&columns), Ok(format!("--layout {flags}")));
        }
    }

    #[test]
    fn a_table_that_marks_rows_in_an_unknown_way_is_never_taken_for_one_that_deletes_them() {
        let columns = "id aggregate_type aggregate_id event_type payload created_at done";
        assert_eq!(guess(columns), Err(Column::PublishedAt));
    }
}

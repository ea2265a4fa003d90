//! Looks at a table, and finds the settings that fit it.

use std::collections::{BTreeMap, BTreeSet};

use strum::VariantArray as _;

use super::checks;
use super::guess::{self, PENDING, PUBLISHED};
use super::layout::Column::{self, CreatedAt, Id, Listener, Payload, PublishedAt, Status};
use super::layout::Layout;
use super::record::Wrapped;
use super::spec::{NO_MARK, TableSpec, checked_status};
use super::sql::columns::{self, ColumnType};
use super::sql::rows::RowGroup;
use super::sql::shape::Shape;
use crate::admin::views::EventState;
use crate::db::dialect::Dialect;
use crate::db::names::Identifier;
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::error::Error;

/// The settings that fit an existing table, as far as its columns and its rows tell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// Its layout.
    pub layout: Layout,
    /// What to give [`ExistingTable::column`](super::ExistingTable::column).
    pub columns: Vec<(Column, String)>,
    /// What to give [`ExistingTable::status`](super::ExistingTable::status).
    pub statuses: Vec<(EventState, String)>,
    /// Whose rows are to be sent, if not everyone's.
    pub listener: Option<String>,
    /// The zone of its times, if that is not UTC.
    pub time_zone: Option<String>,
    /// Whether sent rows are to be deleted.
    pub delete_sent: bool,
    /// Whether its payloads hold the record's headers and value.
    pub unwrap_payload: bool,
    /// How many rows it has of each event type.
    pub event_types: BTreeMap<String, u64>,
    /// The columns that are neither sent nor set.
    pub left_out: Vec<String>,
    /// Why it gives no order, and the remedies.
    pub order_problem: Option<String>,
    /// What a person should look into before a relay starts.
    pub warnings: Vec<String>,
}

pub async fn run(store: &Store, given: &TableSpec) -> Result<Survey, Error> {
    let (all, mut spec, mut warnings) = (columns::read(store).await?, given.clone(), Vec::new());
    guess::refuse_missing(given, &all)?;
    let mut found = guess::parts(
        &all,
        spec.renamed
            .iter()
            .map(|(part, name)| (*part, name.as_str().to_owned()))
            .collect(),
    );
    if let Some(part) = [Id, Payload].iter().find(|part| !found.contains_key(part)) {
        let names = Vec::from_iter(all.iter().map(|column| &*column.name)).join(", ");
        return Err(spec.refusal(&format!("has no column that looks like `{part}`; name one of these with --column {part}=…: {names}")));
    }
    // MassTransit deletes what it has sent, and has no other way to tell.
    spec.delete_sent |= guess::has_all(&all, "sequencenumber outboxid inboxmessageid senttime");
    found.retain(|part, _| !spec.delete_sent || ![Status, PublishedAt].contains(part));
    let shape_of = async |spec: &mut TableSpec, found: &BTreeMap<Column, String>| {
        let named = found
            .iter()
            .map(|(part, name)| Ok((*part, Identifier::new("column", name)?)));
        spec.renamed = named.collect::<Result<_, Error>>()?;
        Shape::of(store, spec, all.clone()).await
    };
    let shape = shape_of(&mut spec, &found).await?;
    if spec.mark().is_none() && !spec.delete_sent {
        return Err(spec.refusal(NO_MARK));
    }

    let mut groups = shape.groups("true").await?;
    spec.listener = given
        .listener
        .clone()
        .map_or_else(|| listener(&spec, &groups), |given| Ok(Some(given)))?;
    groups.retain(|group| {
        spec.listener
            .as_ref()
            .is_none_or(|listener| group.listener == *listener)
    });
    found.retain(|part, _| *part != Listener || spec.listener.is_some());
    let mut candidates = Vec::new();
    if let Some(status) = shape.column(Status) {
        (spec.pending, candidates) = statuses(&shape, status, &groups)?;
        found.retain(|part, _| *part != Status || !candidates.is_empty());
    }
    // A constraint may tell which of the candidates is right.
    let mut first_failure = None;
    for published in candidates
        .into_iter()
        .map(Some)
        .chain((!found.contains_key(&Status)).then_some(None))
    {
        spec.published = published;
        let shape = shape_of(&mut spec, &found).await?;
        let trial = async {
            checks::pending_status(&shape)
                .await
                .and(checks::try_marking(&shape).await)
        };
        match trial.await {
            Ok(_) => first_failure = None,
            Err(error) => {
                first_failure.get_or_insert((spec.published.clone(), error));
                continue;
            }
        }
        break;
    }
    if let Some((published, error)) = first_failure {
        spec.published = published;
        warnings.push(error.to_string());
    }
    if spec.time_zone.is_none()
        && shape
            .column(CreatedAt)
            .is_some_and(ColumnType::is_wall_clock)
    {
        spec.time_zone = server_zone(store).await?;
        if spec.time_zone.is_some()
            && checks::has_future_rows(&shape_of(&mut spec, &found).await?, "true").await?
        {
            spec.time_zone = None;
        }
    }

    let shape = shape_of(&mut spec, &found).await?;
    warnings.extend(other_statuses(&spec, &groups));
    let sample = shape.select(&shape.text(Payload), "true LIMIT 1").await?;
    let is_wrapped = |payload: Option<&str>| {
        serde_json::from_str::<Wrapped<'_>>(payload.unwrap_or_default()).is_ok()
    };
    let is_cap = guess::has_all(&all, "name content statusname")
        && sample
            .optional(|row| row.at(0).map(is_wrapped))?
            .unwrap_or(true);
    let order_problem = match checks::order(&shape, &shape.is_for_us()).await {
        Err(Error::Schema(problem)) => Some(problem),
        outcome => outcome.map(|()| None)?,
    };
    let mut event_types = BTreeMap::new();
    for group in &groups {
        *event_types.entry(group.event_type.clone()).or_default() += group.rows;
    }
    let is_used = |column: &&ColumnType| {
        column.is_serial == Some(true)
            || Column::VARIANTS.iter().any(|part| {
                shape
                    .column(*part)
                    .is_some_and(|used| used.name == column.name)
            })
    };
    let (layout, columns) = guess::preset(&found, spec.mark());
    let statuses = [
        (EventState::Pending, spec.pending),
        (EventState::Published, spec.published),
        (EventState::Discarded, spec.discarded),
    ];
    Ok(Survey {
        layout,
        columns,
        statuses: statuses
            .into_iter()
            .filter_map(|(state, status)| Some((state, status?)))
            .collect(),
        listener: spec.listener,
        time_zone: spec.time_zone,
        delete_sent: spec.delete_sent,
        unwrap_payload: spec.unwrap_payload || is_cap,
        event_types,
        left_out: all
            .iter()
            .filter(|column| !is_used(column))
            .map(|column| column.name.clone())
            .collect(),
        order_problem,
        warnings,
    })
}

/// To send every listener's row would repeat events, and take them from the listeners within the program.
fn listener(spec: &TableSpec, groups: &[RowGroup]) -> Result<Option<String>, Error> {
    let listeners = BTreeSet::from_iter(groups.iter().map(|group| &group.listener));
    let sends = |listener: &&&String| {
        ["externaliz", "kafka"]
            .iter()
            .any(|word| listener.to_lowercase().contains(word))
    };
    let pairs = BTreeSet::from_iter(
        groups
            .iter()
            .map(|group| (&group.event_type, &group.listener)),
    );
    match Vec::from_iter(listeners.iter().filter(sends))[..] {
        [only] => Ok(Some((*only).clone())),
        _ if pairs.len() == BTreeSet::from_iter(pairs.iter().map(|pair| pair.0)).len() => Ok(None),
        _ => Err(spec.refusal(&format!(
            "has a row for each listener of an event; name the one whose rows go to Kafka with --listener, of {:?}",
            Vec::from_iter(listeners.iter().take(20))
        ))),
    }
}

/// The pending status, if the status tells what is pending, and the candidates for the published one.
/// There are none if the table's poller leaves the status alone.
fn statuses(
    shape: &Shape,
    column: &ColumnType,
    groups: &[RowGroup],
) -> Result<(Option<String>, Vec<String>), Error> {
    let (spec, time) = (&shape.spec, shape.column(PublishedAt));
    let (dated, undated) = (rows_by_status(groups, true), rows_by_status(groups, false));
    let known = |words: &str| {
        words.split(' ').find_map(|word| {
            undated
                .keys()
                .find(|status| status.eq_ignore_ascii_case(word))
                .copied()
        })
    };
    // In Spring Modulith's table, `PUBLISHED` is a row that has yet to be sent.
    let is_modulith = guess::has_all(&shape.all, "listenerid completiondate");
    let default = column
        .default
        .as_deref()
        .and_then(|default| default.split("::").next());
    let default = default.map(|default| {
        default
            .trim_start_matches("b'")
            .trim_matches('\'')
            .replace("false", "0")
    });
    let is_flag = guess::mark_in_name(column).is_some() && shape.has_numeric_status();
    let pending = spec
        .pending
        .as_deref()
        .or(known(PENDING))
        .or(default.as_deref())
        .or(is_flag.then_some("0"));
    let mut pending = pending.filter(|pending| !is_modulith && checked_status(pending).is_ok());
    let commonest = dated
        .iter()
        .filter(|(status, _)| Some(**status) != pending && !status.is_empty())
        .max_by_key(|(_, rows)| **rows);
    let undated_sent = known(PUBLISHED).filter(|status| !is_modulith && Some(*status) != pending);
    let published = spec
        .published
        .as_deref()
        .or(commonest.map(|(status, _)| *status))
        .or(undated_sent);
    let counts = format!(
        "these counts by status: {undated:?} without a time of sending, and {dated:?} with one"
    );

    if spec.pending.is_none()
        && dated
            .keys()
            .any(|status| Some(*status) == pending || status.is_empty())
    {
        if published.is_some() {
            return Err(spec.refusal(&format!("has a status and a time that disagree on what was sent, with {counts}; correct the rows, or give --pending-status to go by the status")));
        }
        // Its poller has set only the time.
        return Ok((None, Vec::from_iter(is_flag.then(|| "1".to_owned()))));
    }
    if pending.is_none() && (time.is_none() || undated_sent.is_some()) {
        if undated.keys().any(|status| Some(*status) != published) {
            return Err(spec.refusal(&format!("has no status that is known to mean pending, with {counts}; name it with --pending-status")));
        }
        let is_cap = guess::has_all(&shape.all, "statusname retries");
        pending = Some(if is_cap {
            "Scheduled"
        } else {
            shape.status_of(EventState::Pending)
        });
    }
    let in_same_case = |word: &str| match pending
        .unwrap_or_default()
        .chars()
        .position(char::is_lowercase)
    {
        Some(upper) if word.len() > upper => {
            [&word[..upper], &word[upper..].to_lowercase()].concat()
        }
        _ => word.to_owned(),
    };
    let likeliest = match pending {
        _ if shape.has_numeric_status() => Some("1"),
        Some("Scheduled") => Some("SUCCEEDED"),
        Some("N") => Some("Y"),
        _ => time.and_then(guess::mark_in_name).map(|(word, _)| word),
    };
    let candidates = match published {
        Some(published) => vec![checked_status(published)?],
        None => likeliest
            .into_iter()
            .chain(PUBLISHED.split(' '))
            .map(in_same_case)
            .collect(),
    };
    Ok((pending.map(String::from), candidates))
}

fn rows_by_status(groups: &[RowGroup], has_published_at: bool) -> BTreeMap<&str, u64> {
    let mut rows = BTreeMap::new();
    for group in groups
        .iter()
        .filter(|group| group.has_published_at == has_published_at)
    {
        *rows.entry(&*group.status).or_default() += group.rows;
    }
    rows
}

fn other_statuses(spec: &TableSpec, groups: &[RowGroup]) -> Vec<String> {
    let known = Vec::from_iter([&spec.pending, &spec.published].into_iter().flatten());
    let guessed = known.iter().filter(|status| {
        !["0", "1"].contains(&status.as_str())
            && !groups.iter().any(|group| group.status == ***status)
    });
    let guessed = guessed.map(|status| format!("no row has the status {status:?}, so that is a guess; check it against the writers and their poller"));
    let others = rows_by_status(groups, false)
        .into_iter()
        .filter(|(status, _)| spec.pending.is_some() && !known.iter().any(|known| known == status));
    let others = others.map(|(status, rows)| format!("{rows} rows have the status {status:?}, and will not be sent; make them pending if they should be"));
    guessed.chain(others.take(20)).collect()
}

/// MySQL's clients take the server's zone unless they are told otherwise. PostgreSQL's bring their own.
async fn server_zone(store: &Store) -> sqlx::Result<Option<String>> {
    if store.dialect() != Dialect::MySql {
        return Ok(None);
    }
    let zone = sql(
        "SELECT @@global.time_zone, TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', @@global.time_zone))",
    );
    let zone = store.read(zone).await?;
    let (name, minutes): (String, i64) = (zone.value()?, zone.first()?.at(1)?);
    let offset = format!(
        "{}{:02}:{:02}",
        if minutes < 0 { '-' } else { '+' },
        minutes.abs() / 60,
        minutes.abs() % 60
    );
    Ok(Some(name)
        .filter(|name| name.contains('/'))
        .or((minutes != 0).then_some(offset)))
}

//! What needs a person, with the remedy for each.

use chrono::TimeDelta;

use crate::db::store::Session;
use crate::inbox::entry::State;
use crate::inbox::sql::held::held_entries;
use crate::inbox::sql::offsets::last_stored_at;
use crate::inbox::sql::rows::Values;
use crate::inbox::views::{ErrorGroup, HeldCount, Status, UnhandledType, Unread};

/// As long as the alerts wait.
const PATIENCE: TimeDelta = TimeDelta::minutes(15);
/// Of each kind.
const MOST_SHOWN: usize = 50;

pub async fn problems(session: &mut Session, status: &Status) -> sqlx::Result<Vec<String>> {
    let mut problems = Vec::from_iter(
        status
            .outages
            .iter()
            .take(MOST_SHOWN)
            .map(ErrorGroup::outage_problem),
    );
    for HeldCount {
        state,
        topic,
        events,
        first_id,
        ..
    } in &status.counts
    {
        let remedy = match state {
            State::Stalled => "get the missing event sent, or run `outbox inbox skip-gap`",
            State::Dead | State::Late => {
                "fix the cause and run `outbox inbox retry`, or `outbox inbox skip`"
            }
            _ => continue,
        };
        let first = held_entries(session, &[*first_id], Values::None)
            .await?
            .pop();
        let reason = first
            .and_then(|entry| entry.status.reason)
            .unwrap_or_default();
        let which = match events {
            1 => format!("1 event of topic {topic} is {state},"),
            _ => format!("{events} events of topic {topic} are {state}, the first"),
        };
        problems.push(format!("{which} under id {first_id}: {reason}; {remedy}"));
    }
    let long_ago = session.now().await? - PATIENCE;
    if let Some(time) = status
        .oldest_held
        .filter(|time| *time < long_ago && problems.is_empty())
    {
        problems.push(format!(
            "an event has been held since {time}; `outbox inbox list` says what it waits for"
        ));
    }
    if let Some(time) = last_stored_at(session)
        .await?
        .filter(|time| *time < long_ago)
    {
        problems.push(format!(
            "no instance of the consumer has been reading since {time}; start one, or see its log"
        ));
    }
    problems.extend(status.unread.iter().map(Unread::problem));
    problems.extend(
        status
            .unhandled
            .iter()
            .filter_map(UnhandledType::problem)
            .take(MOST_SHOWN),
    );
    Ok(problems)
}

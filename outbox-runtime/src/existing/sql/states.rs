//! The SQL that tells and changes a row's state.

use super::columns::{Class, ColumnType};
use super::shape::Shape;
use crate::admin::views::EventState::{self, Blocked, Discarded, Pending, Published};
use crate::error::Error;
use crate::existing::layout::Column::{Listener, PublishedAt, Status};

impl Shape {
    /// The status column holds a number or a flag.
    pub fn has_numeric_status(&self) -> bool {
        self.column(Status)
            .is_some_and(|status| matches!(status.class, Class::Integer | Class::Boolean))
    }

    /// The status of rows in this state, as [`Self::status`] gives it.
    pub fn status_of(&self, state: EventState) -> &str {
        let (given, word, number) = match state {
            Published => (&self.spec.published, "PUBLISHED", "1"),
            Discarded => (&self.spec.discarded, "DISCARDED", self.status_of(Published)),
            _ => (&self.spec.pending, "PENDING", "0"),
        };
        match (given.as_deref(), self.has_numeric_status()) {
            (None, false) => word,
            (None, true) => number,
            (Some("false" | "FALSE" | "f"), true) => "0",
            (Some("true" | "TRUE" | "t"), true) => "1",
            (Some(given), _) => given,
        }
    }

    pub fn statuses(&self) -> [&str; 3] {
        [Pending, Published, Discarded].map(|state| self.status_of(state))
    }

    pub fn check_statuses(&self) -> Result<(), Error> {
        let all = self.statuses();
        // MySQL would take any word for 0.
        let problem = match all.iter().find(|status| status.parse::<i64>().is_err()) {
            Some(word) if self.has_numeric_status() => format!(
                "has numbers or flags for statuses, and {word:?} is none; give a number, true or false"
            ),
            _ if all[1..].contains(&all[0]) => format!(
                "cannot have the status {:?} mean both pending and done; give each its own",
                all[0]
            ),
            _ => return Ok(()),
        };
        Err(self.spec.refusal(&problem))
    }

    /// MySQL would put the character into a `BIT`.
    fn literal(&self, status: &ColumnType, state: EventState) -> String {
        match self.has_numeric_status() && status.kind != "bool" {
            true => self.status_of(state).to_owned(),
            false => format!("'{}'", self.status_of(state)),
        }
    }

    /// As text, since an enum refuses to be compared with a value that it lacks.
    pub fn status(&self) -> String {
        format!("COALESCE({}, '')", self.text(Status))
    }

    pub fn has_published_at(&self) -> String {
        match self.column(PublishedAt) {
            Some(time) if time.class == Class::Integer => {
                format!("COALESCE({}, 0) <> 0", time.sql())
            }
            Some(time) => format!("{} IS NOT NULL", time.sql()),
            None => "false".to_owned(),
        }
    }

    /// The row is not another listener's.
    pub fn is_for_us(&self) -> String {
        self.spec
            .listener
            .as_ref()
            .map_or("true".to_owned(), |listener| {
                self.equals(Listener, listener)
            })
    }

    /// In a form that an index can have.
    pub fn is_unmarked(&self) -> String {
        let Some((part, column)) = self
            .spec
            .mark()
            .and_then(|part| Some((part, self.column(part)?)))
        else {
            return "true".to_owned();
        };
        let (name, pending) = (column.sql(), self.literal(column, Pending));
        match part {
            // The writers may leave a flag unset.
            Status
                if column.is_nullable && column.default.is_none() && self.has_numeric_status() =>
            {
                format!("({name} = {pending} OR {name} IS NULL)")
            }
            Status => format!("{name} = {pending}"),
            _ if column.class == Class::Integer => format!("({name} = 0 OR {name} IS NULL)"),
            _ => format!("{name} IS NULL"),
        }
    }

    pub fn pending(&self) -> String {
        format!("{} AND {}", self.is_unmarked(), self.is_for_us())
    }

    pub fn done(&self) -> String {
        format!(
            "({}) IS NOT TRUE AND {}",
            self.is_unmarked(),
            self.is_for_us()
        )
    }

    /// A row that an earlier poller gave up on, under whatever status, counts as discarded.
    pub fn is_in(&self, state: EventState, is_blocked: &str) -> String {
        let (pending, done, status) = (self.pending(), self.done(), self.status());
        let ([_, published, discarded], is_dated) = (self.statuses(), self.has_published_at());
        let was_sent =
            format!("({status} = '{published}' OR {is_dated} AND {status} <> '{discarded}')");
        match state {
            Pending => format!("{pending} AND NOT {is_blocked}"),
            Blocked => format!("{pending} AND {is_blocked}"),
            Published => format!("{done} AND {was_sent}"),
            Discarded => format!("{done} AND NOT {was_sent}"),
            _ => "false".to_owned(),
        }
    }

    /// What puts a row in this state. It is empty where rows are deleted.
    pub fn assignments(&self, state: EventState) -> String {
        let is_pending = state == Pending;
        let time = self
            .column(PublishedAt)
            .map(|time| match (is_pending, time.is_nullable) {
                (true, true) => (time, "NULL".to_owned()),
                (true, false) => (time, "DEFAULT".to_owned()),
                (false, _) => (time, self.now(PublishedAt)),
            });
        // Where the time tells what is pending, the word for that may not be known.
        let is_known = self.spec.mark() == Some(Status)
            || self.spec.pending.is_some()
            || self.has_numeric_status();
        let status = self
            .column(Status)
            .map(|status| match is_pending && !is_known {
                true if status.default.is_some() => (status, "DEFAULT".to_owned()),
                true => (status, status.sql()),
                false => (status, self.literal(status, state)),
            });
        let all = time
            .into_iter()
            .chain(status)
            .map(|(column, value)| format!("{} = {value}", column.quoted()));
        Vec::from_iter(all).join(", ")
    }
}

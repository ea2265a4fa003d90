//! The parameters of an address. They hold all of a view's state, so every view has a link.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use axum::http::Uri;
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use url::form_urlencoded;

use crate::problem::Problem;

/// Twice the longest id or reason that is stored.
const LONGEST_VALUE: usize = 4000;
const MOST_PARAMETERS: usize = 32;

/// An empty value counts as none, since a form sends its empty fields.
#[derive(Clone, Debug, Default)]
pub struct Query(BTreeMap<String, String>);

impl Query {
    pub fn parse(uri: &Uri) -> Result<Self, Problem> {
        let mut query = Self::default();
        for (count, (name, value)) in
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).enumerate()
        {
            let problem = if count >= MOST_PARAMETERS {
                format!("The address has over {MOST_PARAMETERS} parameters.")
            } else if value.len() > LONGEST_VALUE {
                format!("`{name:.40}` has over {LONGEST_VALUE} bytes; shorten it.")
            } else if value.contains('\0') {
                format!("`{name:.40}` holds a NUL character, which no event has; remove it.")
            } else if query.0.contains_key(&*name) {
                format!("`{name:.40}` is given twice; keep one.")
            } else {
                query = query.with(&name, value);
                continue;
            };
            return Err(Problem::bad_input(problem));
        }
        Ok(query)
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        match value.to_string() {
            value if value.is_empty() => self.0.remove(name),
            value => self.0.insert(name.to_owned(), value),
        };
        self
    }

    #[must_use]
    pub fn without(self, name: &str) -> Self {
        self.with(name, "")
    }

    #[must_use]
    pub fn only(&self, names: &[&str]) -> Self {
        let mut kept = self.clone();
        kept.0.retain(|name, _| names.contains(&&**name));
        kept
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str, Problem> {
        self.get(name).ok_or_else(|| missing(name))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Problem> {
        self.read(name, "a whole number within its range", |text| {
            text.parse().ok()
        })
    }

    pub fn required_number<T: FromStr>(&self, name: &str) -> Result<T, Problem> {
        self.number(name)?.ok_or_else(|| missing(name))
    }

    pub fn time(&self, name: &str) -> Result<Option<DateTime<Utc>>, Problem> {
        let kind = "a time such as 2026-01-02T03:04:05Z, a date, or an age such as 2h";
        self.read(name, kind, parse_time)
    }

    /// `kind` says what the value must be.
    pub fn read<T>(
        &self,
        name: &str,
        kind: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        let unreadable = |text: &str| {
            Problem::bad_input(format!("`{name}` must be {kind}, and is “{text:.60}”."))
        };
        self.get(name)
            .map(|text| read(text.trim()).ok_or_else(|| unreadable(text)))
            .transpose()
    }
}

fn missing(name: &str) -> Problem {
    Problem::bad_input(format!(
        "The address lacks `{name}`; follow a link of the console."
    ))
}

/// With its question mark, unless it is empty.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_empty() {
            true => Ok(()),
            false => write!(
                f,
                "?{}",
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(&self.0)
                    .finish()
            ),
        }
    }
}

/// The address of a page of a console that is nested under `base`.
pub fn link(base: &str, page: &str, query: &Query) -> String {
    let path = [base, page].concat();
    // Two slashes at its start would lead to another host, and a nested router has no slash at its end.
    format!("/{}{query}", path.trim_matches(['/', '\\']))
}

/// Reads an RFC 3339 time, a date in UTC or an age such as `2h`, for the pages and the `outbox` command.
#[doc(hidden)]
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let date = || {
        let date = text.parse::<NaiveDate>().ok()?;
        Some(date.and_time(NaiveTime::MIN).and_utc())
    };
    let ago = || {
        let age = TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()?;
        Utc::now().checked_sub_signed(age)
    };
    let time = text.parse().ok().or_else(date).or_else(ago)?;
    // Each database can store the times between these.
    Some(time.clamp(DateTime::UNIX_EPOCH, Utc::now() + TimeDelta::days(365_000)))
}

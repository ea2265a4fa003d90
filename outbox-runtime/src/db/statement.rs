//! A statement for any database, with its values.
//!
//! Its text is a template. `$1` is the first value, and these words are filled in:
//!
//! | Word | Becomes |
//! |---|---|
//! | `{table}`, `{table_x}` | our table, or the one whose name ends in `_x`, with its schema |
//! | `{name_x}` | the same without the schema |
//! | `{now}`, `{now + n}` | the database's time, and that time after `n` seconds |
//! | `{upsert k} c = {new c}` | what an insert does where the key `k` is taken |
//! | `{find}(a, b)` | where the text `b` starts within `a`, or 0 |
//! | `{index i}` | on MySQL, the index to use |
//! | `{values}` | the columns and values of the statement's rows, for an insert |
//! | `{given}` | those rows as a table, in which the column `c` is `given_c` |
//! | `{first_array}` | on MySQL, their first column as a list |

use std::borrow::Cow;
use std::panic::Location;

use super::deadline::CallSite;
use super::dialect::Dialect;
use super::value::{GivenRow, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Planning {
    /// Prepared once for each connection.
    Cached,
    EachTime,
    /// Sent as text, so that it may be several statements.
    Script,
    /// As a script, and no template.
    Verbatim,
}

#[must_use]
pub struct Statement<'a> {
    template: Cow<'static, str>,
    variants: Vec<(Dialect, Cow<'static, str>)>,
    fragments: Vec<(&'static str, String)>,
    prefix: String,
    pub(super) values: Vec<Value<'a>>,
    pub(super) rows: Option<Vec<GivenRow<'a>>>,
    pub(super) planning: Planning,
    pub(super) is_prepared: bool,
    /// Deadlines are kept for each place that makes a statement.
    pub(super) site: CallSite,
}

#[track_caller]
pub fn sql<'a>(template: impl Into<Cow<'static, str>>) -> Statement<'a> {
    Statement {
        template: template.into(),
        variants: Vec::new(),
        fragments: Vec::new(),
        prefix: String::new(),
        values: Vec::new(),
        rows: None,
        planning: Planning::Cached,
        is_prepared: false,
        site: Location::caller(),
    }
}

/// Any number of statements in one message. PostgreSQL takes no values with them.
#[track_caller]
pub fn script<'a>(template: impl Into<Cow<'static, str>>) -> Statement<'a> {
    Statement {
        planning: Planning::Script,
        ..sql(template)
    }
}

/// A script that is sent as it stands.
#[track_caller]
pub fn verbatim<'a>(text: String) -> Statement<'a> {
    Statement {
        planning: Planning::Verbatim,
        ..sql(text)
    }
}

impl<'a> Statement<'a> {
    /// Another template for one database. It takes the same values.
    pub fn on(mut self, dialect: Dialect, template: impl Into<Cow<'static, str>>) -> Self {
        self.variants.push((dialect, template.into()));
        self
    }

    /// Puts SQL of ours in the place of a word such as `{pending}`. A user's text is never one.
    pub fn with(mut self, word: &'static str, fragment: impl ToString) -> Self {
        self.fragments.push((word, fragment.to_string()));
        self
    }

    /// Statements that go before it in each of its messages.
    pub fn after(mut self, statements: &str) -> Self {
        self.prefix.push_str(statements);
        self
    }

    pub fn bind(mut self, value: impl Into<Value<'a>>) -> Self {
        self.values.push(value.into());
        self
    }

    /// With no rows it is not run. With many it may be run for some of them at a time.
    pub fn rows(mut self, rows: impl IntoIterator<Item = GivenRow<'a>>) -> Self {
        self.rows = Some(rows.into_iter().collect());
        self
    }

    /// Our tables are small most of the time, and a plan that was kept from then could scan them
    /// when they are large.
    pub fn planned_each_time(self) -> Self {
        Self {
            planning: Planning::EachTime,
            ..self
        }
    }

    /// On MySQL, binds its values to it rather than to variables, which suits whole payloads. It must be
    /// a single statement.
    pub fn prepared(self) -> Self {
        Self {
            is_prepared: true,
            ..self
        }
    }

    pub(super) fn template(&self, dialect: Dialect) -> String {
        let variant = self.variants.iter().find(|variant| variant.0 == dialect);
        let own = variant.map_or(&self.template, |variant| &variant.1);
        let fill = |text: String, (word, fragment): &(_, String)| text.replace(word, fragment);
        self.fragments
            .iter()
            .fold([&*self.prefix, own].concat(), fill)
    }
}

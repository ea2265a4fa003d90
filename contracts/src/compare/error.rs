//! Why a comparison could not run.

use std::fmt::Display;

use super::text::{bounded, printable};

/// A comparison could not run: an input is missing, malformed or over a limit.
///
/// The message names the file and the cause.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(super) fn of(cause: impl Display) -> Self {
        Self(bounded(&printable(&cause.to_string())))
    }

    pub(super) fn new(culprit: impl Display, cause: impl Display) -> Self {
        Self(bounded(&printable(&format!("{culprit}: {cause}"))))
    }
}

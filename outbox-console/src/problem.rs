//! Why a request gets no page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use outbox_runtime::Error;

/// It travels in the response's extensions, and the guard draws it.
#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub text: String,
}

impl Problem {
    pub fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
        }
    }

    pub fn bad_input(text: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    pub fn not_found(text: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, text)
    }

    pub fn conflict(text: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, text)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(why) => Self::conflict(why),
            Error::Config(why) | Error::InvalidEvent(why) => Self::bad_input(why),
            Error::Database(error) => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!(
                    "cannot ask the database: {error}; check the server and its URL, or run `outbox doctor`"
                ),
            ),
            other => Self::new(StatusCode::SERVICE_UNAVAILABLE, other.to_string()),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

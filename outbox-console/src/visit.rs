//! What every page knows of its request.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::request::Parts;
use axum::http::{Extensions, Uri};

use crate::fleet::Fleet;
use crate::problem::Problem;
use crate::query::{Query, link};

/// Who is using the console. If your login puts one into the request's extensions, the log of each action has it.
#[derive(Clone, Debug)]
pub struct Operator(pub String);

pub struct Visit {
    pub fleet: Arc<Fleet>,
    /// The path under which the console is nested.
    pub base: String,
    pub query: Query,
    pub operator: Option<String>,
}

impl Visit {
    pub fn link(&self, page: &str, query: &Query) -> String {
        link(&self.base, page, query)
    }

    /// A link with these parameters alone.
    pub fn to(&self, page: &str, parameters: &[(&str, &str)]) -> String {
        let query = parameters
            .iter()
            .fold(Query::default(), |query, (name, value)| {
                query.with(name, value)
            });
        self.link(page, &query)
    }
}

impl FromRequestParts<Arc<Fleet>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, fleet: &Arc<Fleet>) -> Result<Self, Problem> {
        Ok(Self {
            fleet: fleet.clone(),
            base: base_path(&parts.uri, &parts.extensions),
            query: Query::parse(&parts.uri)?.without("token"),
            operator: parts
                .extensions
                .get::<Operator>()
                .map(|operator| operator.0.clone()),
        })
    }
}

pub fn base_path(uri: &Uri, extensions: &Extensions) -> String {
    let whole = extensions
        .get::<OriginalUri>()
        .map_or(uri, |original| original)
        .path();
    whole.strip_suffix(uri.path()).unwrap_or(whole).to_owned()
}

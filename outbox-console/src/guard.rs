//! Decides who gets an answer. Every request passes through here, so no page checks anything itself.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use sha2::{Digest, Sha256};
use tower_http::csrf::ProtectionError;

use crate::problem::Problem;
use crate::query::{Query, link};
use crate::view::layout;
use crate::visit::base_path;

/// These two need no token, since the page that asks for it uses them.
pub const STYLE: &str = "/console.css";
pub const ICON: &str = "/icon.svg";

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, a browser would also hide the origin of our own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
];

pub struct Rules {
    /// `None` behind a login of the user's own.
    pub token: Option<String>,
    pub hosts: Vec<String>,
    pub allows_changes: bool,
}

pub async fn guard(State(rules): State<Arc<Rules>>, request: Request, next: Next) -> Response {
    let base = base_path(request.uri(), request.extensions());
    let mut response = match rules.turn_away(&request, &base) {
        Some(answer) => answer,
        None => next.run(request).await,
    };
    if response.extensions().get::<ProtectionError>().is_some() {
        response = forbidden(
            "This request came from another site, so nothing was changed. Use the console's own buttons.",
        );
    }
    if let Some(problem) = response.extensions_mut().remove::<Problem>() {
        let page = layout::problem_page(&base, &problem);
        response = (problem.status, page).into_response();
        if problem.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
    }
    let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

impl Rules {
    /// The answer for a request that is not to reach its page.
    fn turn_away(&self, request: &Request, base: &str) -> Option<Response> {
        let (uri, headers) = (request.uri(), request.headers());
        // A page of another site can give its own name our address, and then read us as its own.
        let host = uri
            .host()
            .or_else(|| text(headers, header::HOST))
            .and_then(host_name);
        if !host.is_some_and(|host| self.hosts.contains(&host)) {
            return Some(forbidden(
                "This console does not answer to that host name. Name it with `--allow-host`, or with `Console::allow_host`.",
            ));
        }
        let only_reads = [Method::GET, Method::HEAD].contains(request.method());
        if let Some(token) = self
            .token
            .as_deref()
            .filter(|_| !(only_reads && [STYLE, ICON].contains(&uri.path())))
        {
            let query = Query::parse(uri).unwrap_or_default();
            if only_reads
                && query
                    .get("token")
                    .is_some_and(|given| is_same(given, token))
            {
                // The token leaves the address bar, so that every link can be shared.
                let page = link(base, uri.path(), &query.without("token"));
                return Some(log_in(token, headers, base, &page));
            }
            if !has_token(headers, token) {
                let why = "This console needs its token. Open the link that it printed when it started, or enter the token here.";
                return Some(Problem::new(StatusCode::UNAUTHORIZED, why).into_response());
            }
        }
        (!only_reads && !self.allows_changes)
            .then(|| forbidden("This console is read-only. Start it with `--allow-changes`, or call `Console::allow_changes`."))
    }
}

fn forbidden(why: &str) -> Response {
    Problem::new(StatusCode::FORBIDDEN, why).into_response()
}

/// Without its port, and in lower case.
pub fn host_name(text: &str) -> Option<String> {
    let authority = text
        .parse::<Authority>()
        .ok()
        .filter(|_| !text.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The time that it takes to compare digests says nothing about the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}

/// Its name differs with the token, since all the ports of a host share their cookies.
fn session_cookie(token: &str) -> Cookie<'static> {
    let digest = |purpose: &str| hex::encode(Sha256::digest([purpose, token].concat()));
    Cookie::new(
        format!("outbox_console_{:.8}", digest("name ")),
        digest("session "),
    )
}

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    let bearer = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let ours = session_cookie(token);
    let lines = headers
        .get_all(header::COOKIE)
        .into_iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    bearer.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && is_same(given.trim(), token)
    }) || cookies
        .any(|cookie| cookie.name() == ours.name() && is_same(cookie.value(), ours.value()))
}

fn log_in(token: &str, headers: &HeaderMap, base: &str, page: &str) -> Response {
    let cookie = Cookie::build(session_cookie(token))
        .path(if base.is_empty() { "/" } else { base }.to_owned())
        .http_only(true)
        // A link from a chat must open. No request that only reads changes anything.
        .same_site(SameSite::Lax)
        .secure(text(headers, "x-forwarded-proto") == Some("https"));
    (
        [(header::SET_COOKIE, cookie.to_string())],
        Redirect::to(page),
    )
        .into_response()
}

//! Posts an event, and says what the answer means. No message here holds the URL or the secret header.

use std::error::Error as _;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail, ensure};
use outbox_runtime::{HandlerError, Received};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, Url, redirect};

use super::cloud_event;

const SECRET: &str = "OUTBOX_FORWARD_HEADER";
/// An endpoint that asks for more is asked again after this long.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// Reading an answer to its end keeps the connection. A longer one is not worth that.
const BYTES_READ: usize = 64 << 10;
const BYTES_KEPT: usize = 300;

pub struct Endpoint {
    client: Client,
    url: Url,
    secret: HeaderMap,
    started: Instant,
    /// In milliseconds since `started`. Until then, the endpoint has asked for no request at all.
    paused_until: AtomicU64,
}

impl Endpoint {
    pub fn new(url: &str, timeout: Duration) -> anyhow::Result<Self> {
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.context("--to is not an HTTP URL; write it like http://localhost:8080/events")?;
        ensure!(
            cfg!(feature = "tls") || url.scheme() == "http",
            "this build has no TLS; build it with the feature `tls`"
        );
        // Through a redirect or a proxy, the events and the secret would go where nobody has sent them.
        let client = Client::builder()
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(timeout);
        Ok(Self {
            client: client
                .user_agent(concat!("outbox/", env!("CARGO_PKG_VERSION")))
                .build()?,
            url,
            secret: secret_header()?,
            started: Instant::now(),
            paused_until: AtomicU64::new(0),
        })
    }

    pub async fn post(&self, event: &Received<()>) -> Result<(), HandlerError> {
        let pause = Duration::from_millis(self.paused_until.load(Relaxed))
            .saturating_sub(self.started.elapsed());
        if !pause.is_zero() {
            return Err(HandlerError::unavailable_for(
                pause,
                "the endpoint has asked for a pause",
            ));
        }
        let request = self
            .client
            .post(self.url.clone())
            .headers(cloud_event::headers(event))
            .headers(self.secret.clone());
        let answer = request
            .body(event.envelope().payload.get().to_owned())
            .send()
            .await
            .map_err(no_answer)?;
        let (status, pause) = (answer.status(), retry_after(&answer));
        let body = start_of(answer).await;
        match status.as_u16() {
            200..=299 => Ok(()),
            429 | 502..=504 => {
                let until = pause.map_or(0, |pause| (self.started.elapsed() + pause).as_millis() as u64 + 1);
                self.paused_until.fetch_max(until, Relaxed);
                Err(HandlerError::unavailable_for(pause.unwrap_or_default(), format!("the endpoint answered {status}")))
            }
            300..=399 => Err(format!("the endpoint answered {status}, and no redirect is followed; give --to the URL that it leads to").into()),
            _ => Err(format!("the endpoint answered {status}: {}", self.without_secret(&body)).into()),
        }
    }

    /// An endpoint may quote the request, and its answer is stored with the event.
    fn without_secret(&self, body: &[u8]) -> String {
        let secret = self
            .secret
            .values()
            .find_map(|value| value.to_str().ok()?.rsplit(' ').next());
        let body = secret.into_iter().fold(
            String::from_utf8_lossy(body).into_owned(),
            |body, secret| body.replace(secret, "[secret]"),
        );
        body[..body.floor_char_boundary(BYTES_KEPT)]
            .trim()
            .to_owned()
    }
}

fn secret_header() -> anyhow::Result<HeaderMap> {
    let line = std::env::var_os(SECRET).unwrap_or_default();
    let line = line.to_string_lossy();
    if line.trim().is_empty() {
        return Ok(HeaderMap::new());
    }
    let parse = |(name, value): (&str, &str)| {
        Option::zip(
            name.trim().parse::<HeaderName>().ok(),
            value.trim().parse::<HeaderValue>().ok(),
        )
    };
    let Some((name, mut value)) = line
        .split_once(':')
        .and_then(parse)
        .filter(|(_, value)| !value.is_empty() && value.to_str().is_ok())
    else {
        bail!("{SECRET} is not one header with a value; write it like `Authorization: Bearer …`");
    };
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(name, value)]))
}

fn no_answer(error: reqwest::Error) -> HandlerError {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
    HandlerError::unavailable(format!("the endpoint gave no answer: {cause}"))
}

/// It is a number of seconds, or a date.
fn retry_after(answer: &Response) -> Option<Duration> {
    let text = answer.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let date = || {
        httpdate::parse_http_date(text)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    Some(
        text.parse()
            .ok()
            .map(Duration::from_secs)
            .or_else(date)?
            .min(LONGEST_PAUSE),
    )
}

/// The status has said all that matters, so a body that breaks off is no failure.
async fn start_of(mut answer: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < BYTES_READ
        && let Ok(Some(chunk)) = answer.chunk().await
    {
        body.extend(chunk);
    }
    body
}

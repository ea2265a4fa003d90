//! `outbox forward` on a backlog of orders, against an endpoint that answers at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::HeaderMap;
use outbox_rig::wait_until;
use tokio::net::TcpListener;

use crate::engine::Engine;
use crate::figures::{Figures, rate};
use crate::inbox::new_consumer;
use crate::lab::{self, Lab};
use crate::orders::{self, Shape};

#[derive(Default)]
struct Posts {
    times: Vec<Instant>,
    /// By order.
    sequences: HashMap<Vec<u8>, u64>,
    out_of_order: u64,
}

impl Posts {
    fn note(&mut self, headers: &HeaderMap) {
        let order = headers
            .get("ce-subject")
            .map(|order| order.as_bytes().to_vec());
        let sequence = headers
            .get("ce-sequence")
            .and_then(|number| number.to_str().ok()?.parse().ok());
        let last = self.sequences.entry(order.unwrap_or_default()).or_default();
        *last += 1;
        self.out_of_order += u64::from(sequence != Some(*last));
        self.times.push(Instant::now());
    }
}

pub async fn backlog<DB: Engine>(lab: &mut Lab<DB>, events: u64) -> Result<Figures> {
    orders::fill(lab, Shape::FourTopics, events).await?;
    lab.begin_run().await?;
    let (posts, listener) = (
        Arc::new(Mutex::new(Posts::default())),
        TcpListener::bind("127.0.0.1:0").await?,
    );
    let (noted, url) = (posts.clone(), format!("http://{}/", listener.local_addr()?));
    let endpoint =
        axum::Router::new().fallback(async move |headers: HeaderMap, _: axum::body::Bytes| {
            noted
                .lock()
                .map(|mut posts| posts.note(&headers))
                .unwrap_or_default();
        });
    let server = tokio::spawn(axum::serve(listener, endpoint).into_future());
    let mut command = lab::command("forward", lab::RUN)?;
    let mut forward = command
        .args(["--consumer", &new_consumer(), "--to", &url, "--topic"])
        .args(orders::TOPICS)
        .spawn()?;
    wait_until(
        "every event is posted",
        Duration::from_secs(1800),
        async || {
            ensure!(forward.try_wait()?.is_none(), "the command ended");
            Ok(posts
                .lock()
                .is_ok_and(|posts| posts.times.len() as u64 >= events))
        },
    )
    .await?;
    forward.kill().await?;
    server.abort();
    let posts = posts.lock().ok().context("the endpoint panicked")?;
    ensure!(
        posts.out_of_order == 0,
        "{} events were repeated or out of order",
        posts.out_of_order
    );
    Ok(vec![rate(
        events,
        posts.times[posts.times.len() - 1] - posts.times[0],
    )])
}

//! The address at which a command serves.

use std::net::{AddrParseError, Ipv4Addr, SocketAddr};

use anyhow::Context;
use outbox_host::Host;
use tokio::net::TcpListener;

use crate::logging;
use crate::print::{self, Format};

/// A bare port is one on loopback.
pub fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    match text.parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse(),
    }
}

/// It says where it listens, since port 0 lets the system choose.
pub async fn bind(address: SocketAddr, log: Format) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("cannot listen on {address}; give another to --listen"))?;
    let address = listener.local_addr()?;
    match log {
        // On a thread of its own, since a pipe that nobody reads would keep it waiting.
        Format::Text => {
            _ = std::thread::spawn(move || print::note(&format!("listening on http://{address}")))
        }
        Format::Json => tracing::info!(target: logging::NOTES, "listening on http://{address}"),
    }
    Ok(listener)
}

/// A host that serves its probes and metrics if it is given an address.
pub async fn host<'a>(address: Option<SocketAddr>, log: Format) -> anyhow::Result<Host<'a>> {
    Ok(match address {
        Some(address) => Host::new().listen(bind(address, log).await?),
        None => Host::new(),
    })
}

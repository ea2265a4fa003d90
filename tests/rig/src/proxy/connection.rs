//! Passes one connection's bytes, as far as the faults allow.

use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::watch;

use super::kafka::{Renaming, read_frame};
use super::{Action, State, find};

pub struct Connection {
    number: usize,
    state: watch::Sender<State>,
    advertised_port: Option<u16>,
    /// These two are set when it sends the bytes of a trigger.
    silent: AtomicBool,
    cuts_reply: AtomicBool,
}

impl Connection {
    /// Gives none while the proxy is cut.
    pub fn admit(state: &watch::Sender<State>, advertised_port: Option<u16>) -> Option<Self> {
        let mut number = None;
        state.send_modify(|state| {
            if state.faults.cut {
                state.refused += 1;
            } else {
                number = Some(state.accepted);
                state.accepted += 1;
            }
        });
        Some(Self {
            number: number?,
            state: state.clone(),
            advertised_port,
            silent: AtomicBool::new(false),
            cuts_reply: AtomicBool::new(false),
        })
    }

    pub async fn serve(self, mut client: TcpStream) {
        let mut server = None;
        tokio::select! {
            biased;
            () = self.until(|state| self.is_closed(state)) => {}
            _ = self.pass(&mut client, &mut server) => {}
        }
        // Silence also keeps from each end that the other has gone.
        self.until(|state| !self.is_silent(state)).await;
    }

    async fn pass(&self, client: &mut TcpStream, server: &mut Option<TcpStream>) -> io::Result<()> {
        self.until(|state| self.is_open(state)).await;
        let address = self.state.borrow().server.clone();
        let server = server.insert(TcpStream::connect(&address).await?);
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (from_client, to_client) = client.split();
        let (from_server, to_server) = server.split();
        let renaming = self
            .advertised_port
            .map(|port| Renaming::new(&address, port));
        tokio::select! {
            ended = self.pass_requests(from_client, to_server) => ended,
            ended = self.pass_answers(from_server, to_client, renaming) => ended,
        }
    }

    async fn pass_requests(
        &self,
        mut client: ReadHalf<'_>,
        mut server: WriteHalf<'_>,
    ) -> io::Result<()> {
        let mut earlier = Vec::new();
        loop {
            let bytes = read_some(&mut client).await?;
            self.until(|state| self.is_open(state)).await;
            match self.take_trigger(&earlier, &bytes) {
                Some(Action::Silence) => {
                    self.silent.store(true, Ordering::Relaxed);
                    return pending().await;
                }
                Some(Action::CutReply) => self.cuts_reply.store(true, Ordering::Relaxed),
                None => {}
            }
            self.state.borrow().requests.fetch_add(1, Ordering::Relaxed);
            server.write_all(&bytes).await?;
            earlier = bytes;
        }
    }

    async fn pass_answers(
        &self,
        mut server: ReadHalf<'_>,
        mut client: WriteHalf<'_>,
        renaming: Option<Renaming>,
    ) -> io::Result<()> {
        loop {
            let mut bytes = match renaming {
                Some(_) => read_frame(&mut server).await?,
                None => read_some(&mut server).await?,
            };
            if self.cuts_reply.load(Ordering::Relaxed) {
                return Ok(());
            }
            self.until(|state| self.is_open(state) && !state.faults.muted)
                .await;
            if let Some(renaming) = &renaming {
                renaming.edit(&mut bytes, self.state.borrow().faults.leaderless.as_deref());
                self.state.borrow().answers.fetch_add(1, Ordering::Relaxed);
            }
            if let Some((part, first)) = &self.state.borrow().faults.damage
                && let Some(start) = find(&bytes, part)
            {
                bytes[start] = *first;
            }
            client.write_all(&bytes).await?;
            self.state
                .borrow()
                .answered_bytes
                .fetch_add(bytes.len(), Ordering::Relaxed);
        }
    }

    /// Only one connection gets it. Its bytes may have begun in the read before.
    fn take_trigger(&self, earlier: &[u8], bytes: &[u8]) -> Option<Action> {
        let mut taken = None;
        self.state.send_if_modified(|state| {
            taken = state.faults.trigger.take_if(|(wanted, _)| {
                let overlap = &earlier[earlier.len().saturating_sub(wanted.len() - 1)..];
                find(&[overlap, bytes].concat(), wanted).is_some()
            });
            state.triggered += usize::from(taken.is_some());
            taken.is_some()
        });
        taken.map(|(_, action)| action)
    }

    fn is_open(&self, state: &State) -> bool {
        !self.is_silent(state) && !self.is_closed(state)
    }

    fn is_closed(&self, state: &State) -> bool {
        self.number < state.closed_below
    }

    fn is_silent(&self, state: &State) -> bool {
        state.faults.all_silent
            || self.number < state.silent_below
            || self.silent.load(Ordering::Relaxed)
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        // It fails only with no sender left, and we hold one.
        let _ = self.state.subscribe().wait_for(condition).await;
    }
}

/// The end of the stream is an error.
async fn read_some(from: &mut ReadHalf<'_>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(32 * 1024);
    match from.read_buf(&mut bytes).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(bytes),
    }
}

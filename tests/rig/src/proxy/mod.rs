//! A TCP proxy that fails on demand.

mod connection;
mod kafka;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::TcpListener;
use tokio::sync::watch;
use url::Url;

use self::connection::Connection;

/// Stands on loopback between a client and one of the test's servers, and fails on demand.
/// It panics on an address that it cannot use.
pub struct Proxy {
    /// What the client connects to: `host:port` for Kafka, a URL for PostgreSQL.
    pub address: String,
    state: watch::Sender<State>,
}

/// Connections are numbered as they come, so that a fault can apply to those open at the time.
#[derive(Default)]
struct State {
    server: String,
    accepted: usize,
    closed_below: usize,
    silent_below: usize,
    refused: usize,
    requests: AtomicUsize,
    answered_bytes: AtomicUsize,
    answers: AtomicUsize,
    triggered: usize,
    faults: Faults,
}

/// What [`Proxy::restore`] ends.
#[derive(Default)]
struct Faults {
    cut: bool,
    muted: bool,
    all_silent: bool,
    leaderless: Option<String>,
    damage: Option<(Vec<u8>, u8)>,
    trigger: Option<(Vec<u8>, Action)>,
}

#[derive(Clone, Copy)]
enum Action {
    Silence,
    CutReply,
}

impl Proxy {
    /// In front of the database at `url`.
    pub async fn postgres(url: &str) -> Self {
        let mut proxy = Self::forward("127.0.0.1:0", url).await;
        let mut url = Url::parse(url).unwrap();
        let (host, port) = proxy.address.split_once(':').unwrap();
        url.set_host(Some(host)).unwrap();
        url.set_port(port.parse().ok()).unwrap();
        proxy.address = url.into();
        proxy
    }

    /// In front of a cluster of one broker, at `127.0.0.1:port`. A client goes wherever the broker
    /// says that it is, so the proxy puts its own port into the answers.
    pub async fn kafka(broker: impl AsRef<str>) -> Self {
        Self::start("127.0.0.1:0", broker.as_ref(), true).await
    }

    /// Listens at `front` and changes no byte, as for a broker that advertises that address.
    pub async fn forward(front: &str, server: &str) -> Self {
        Self::start(front, server, false).await
    }

    async fn start(front: &str, server: &str, edits_answers: bool) -> Self {
        let listener = TcpListener::bind(front).await.unwrap();
        let front = listener.local_addr().unwrap();
        let state = watch::Sender::new(State::default());
        let proxy = Self {
            address: front.to_string(),
            state: state.clone(),
        };
        proxy.redirect(server);
        let advertised_port = edits_answers.then_some(front.port());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if let Some(connection) = Connection::admit(&state, advertised_port) {
                    tokio::spawn(connection.serve(client));
                }
            }
        });
        proxy
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.state.send_modify(|state| {
            state.faults.cut = true;
            state.closed_below = state.accepted;
        });
    }

    /// Lets requests through and holds back the answers.
    pub fn mute(&self) {
        self.state.send_modify(|state| state.faults.muted = true);
    }

    /// The connections that are open now pass nothing more in either direction, and are never
    /// closed: not by [`Self::restore`], by [`Self::cut`] or by the other end. New ones work.
    pub fn silence(&self) {
        self.state
            .send_modify(|state| state.silent_below = state.accepted);
    }

    /// Closes the connections that [`Self::silence`] has silenced so far, to free their sockets.
    pub fn close_silenced(&self) {
        self.state.send_modify(|state| {
            state.closed_below = state.closed_below.max(state.silent_below);
            state.silent_below = 0;
        });
    }

    /// No connection, open or new, passes anything until [`Self::restore`]. Then each goes on
    /// where it was, unless [`Self::silence`] was called meanwhile.
    pub fn silence_all(&self) {
        self.state
            .send_modify(|state| state.faults.all_silent = true);
    }

    /// The next connection to send these bytes goes silent for good, and the server does not get
    /// that request. sqlx sends the text of a prepared statement only once on each connection.
    pub fn silence_on(&self, bytes: impl AsRef<[u8]>) {
        self.arm(bytes.as_ref(), Action::Silence);
    }

    /// The next request with these bytes, such as `COMMIT`, reaches the server. When the server
    /// replies, that connection is closed instead.
    pub fn cut_reply_to(&self, bytes: impl AsRef<[u8]>) {
        self.arm(bytes.as_ref(), Action::CutReply);
    }

    fn arm(&self, bytes: &[u8], action: Action) {
        assert!(!bytes.is_empty(), "name the bytes to wait for");
        self.state
            .send_modify(|state| state.faults.trigger = Some((bytes.to_vec(), action)));
    }

    /// Wherever an answer has these bytes, puts `first` in the place of the first of them.
    pub fn damage(&self, bytes: impl AsRef<[u8]>, first: u8) {
        let damage = Some((bytes.as_ref().to_vec(), first));
        self.state.send_modify(|state| state.faults.damage = damage);
    }

    /// Tells the clients of [`Self::kafka`] that a topic of one partition has no leader.
    pub fn hide_leader(&self, topic: &str) {
        let topic = Some(topic.to_owned());
        self.state
            .send_modify(|state| state.faults.leaderless = topic);
    }

    /// Sends new connections to another server, given as `host:port` or as a PostgreSQL URL, of
    /// which only the host and port count. Open connections stay where they are.
    pub fn redirect(&self, server: &str) {
        let server = match Url::parse(server) {
            Ok(url) if url.has_host() => {
                format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432))
            }
            _ => server.to_owned(),
        };
        self.state.send_modify(|state| state.server = server);
    }

    /// Ends every fault, except that a connection which went silent for good stays so.
    pub fn restore(&self) {
        self.state
            .send_modify(|state| state.faults = Faults::default());
    }

    /// How many connections were tried while cut.
    pub fn refused(&self) -> usize {
        self.state.borrow().refused
    }

    /// How often a client has sent something. For one that waits for each answer, those are its round trips.
    pub fn requests(&self) -> usize {
        self.state.borrow().requests.load(Ordering::Relaxed)
    }

    /// How many bytes it has passed from the server to clients.
    pub fn answered_bytes(&self) -> usize {
        self.state.borrow().answered_bytes.load(Ordering::Relaxed)
    }

    /// How many requests the broker behind [`Self::kafka`] has answered.
    pub fn answers(&self) -> usize {
        self.state.borrow().answers.load(Ordering::Relaxed)
    }

    /// How often the bytes given to [`Self::silence_on`] or [`Self::cut_reply_to`] have come.
    pub fn triggered(&self) -> usize {
        self.state.borrow().triggered
    }
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

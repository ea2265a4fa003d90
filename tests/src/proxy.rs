use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

use crate::Broker;

/// Stands on loopback between a client and one of the test's servers, and fails on demand.
pub struct Proxy {
    /// What the client connects to: `host:port` for Kafka, a URL for PostgreSQL.
    pub address: String,
    state: watch::Sender<State>,
    refused: Arc<AtomicUsize>,
}

#[derive(Clone, Default)]
struct State {
    cut: bool,
    muted: bool,
    leaderless: Option<String>,
}

/// The bytes with which a broker names itself, and those that name the proxy.
#[derive(Clone)]
struct Renaming {
    from: Vec<u8>,
    to: Vec<u8>,
}

impl Proxy {
    /// In front of the database at `url`.
    pub async fn postgres(url: &str) -> Self {
        let mut url = Url::parse(url).unwrap();
        let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
        let (listener, port) = listen().await;
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(port)).unwrap();
        Self::start(url.into(), listener, server, None)
    }

    /// In front of [`Broker::private`]. A client goes wherever the broker says that it is, so the
    /// proxy puts its own port into the answers.
    pub async fn kafka(broker: &Broker) -> Self {
        let (host, real_port) = broker.address.split_once(':').unwrap();
        let (listener, port) = listen().await;
        let name = |port: u16| [host.as_bytes(), &i32::from(port).to_be_bytes()].concat();
        let (from, to) = (name(real_port.parse().unwrap()), name(port));
        let (address, server) = (format!("{host}:{port}"), broker.address.clone());
        Self::start(address, listener, server, Some(Renaming { from, to }))
    }

    fn start(
        address: String,
        listener: TcpListener,
        server: String,
        as_kafka: Option<Renaming>,
    ) -> Self {
        let (state, watched) = watch::channel(State::default());
        let refused = Arc::new(AtomicUsize::new(0));
        let counter = refused.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if watched.borrow().cut {
                    counter.fetch_add(1, Ordering::Relaxed);
                } else {
                    tokio::spawn(serve(
                        client,
                        server.clone(),
                        as_kafka.clone(),
                        watched.clone(),
                    ));
                }
            }
        });
        Self {
            address,
            state,
            refused,
        }
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.state.send_modify(|state| state.cut = true);
    }

    /// Lets requests through to Kafka and holds back the answers.
    pub fn mute(&self) {
        self.state.send_modify(|state| state.muted = true);
    }

    /// Tells clients that a topic of one partition has no leader.
    pub fn hide_leader(&self, topic: &str) {
        let topic = Some(topic.to_owned());
        self.state.send_modify(|state| state.leaderless = topic);
    }

    /// Ends every fault.
    pub fn mend(&self) {
        self.state.send_replace(State::default());
    }

    /// How many connections were tried while cut.
    pub fn refused(&self) -> usize {
        self.refused.load(Ordering::Relaxed)
    }
}

async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

async fn serve(
    mut client: TcpStream,
    server: String,
    as_kafka: Option<Renaming>,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = server.split();
    let watched = state.clone();
    let answers = async {
        match as_kafka {
            Some(renaming) => pass_answers(from_server, to_client, &renaming, watched).await,
            None => tokio::io::copy(&mut from_server, &mut to_client)
                .await
                .map(drop),
        }
    };
    tokio::select! {
        ended = tokio::io::copy(&mut from_client, &mut to_server) => ended.map(drop),
        ended = answers => ended,
        _ = state.wait_for(|state| state.cut) => Ok(()),
    }
}

async fn pass_answers(
    mut server: ReadHalf<'_>,
    mut client: WriteHalf<'_>,
    renaming: &Renaming,
    mut state: watch::Receiver<State>,
) -> io::Result<()> {
    loop {
        let length = server.read_u32().await?;
        let mut frame = length.to_be_bytes().to_vec();
        frame.resize(4 + length as usize, 0);
        server.read_exact(&mut frame[4..]).await?;
        let unmuted = state.wait_for(|state| !state.muted).await;
        let leaderless = unmuted.map_err(io::Error::other)?.leaderless.clone();
        if let Some(at) = find(&frame, &renaming.from) {
            frame[at..][..renaming.to.len()].copy_from_slice(&renaming.to);
            if let Some(topic) = leaderless
                && let Some(at) = find(&frame, topic.as_bytes())
            {
                // In a metadata answer the name is followed by the topic's id, a flag and the
                // count of partitions; then by the first one's error, index and leader.
                let partition = &mut frame[at + topic.len() + 16 + 1 + 1..];
                partition[..2].copy_from_slice(&5_i16.to_be_bytes());
                partition[6..10].copy_from_slice(&(-1_i32).to_be_bytes());
            }
        }
        client.write_all(&frame).await?;
    }
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

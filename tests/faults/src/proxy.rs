//! Stands between the processes and their servers, to cut their connections.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::copy;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct Proxy {
    is_cut: watch::Sender<bool>,
}

impl Proxy {
    pub fn new() -> Self {
        Self {
            is_cut: watch::Sender::new(false),
        }
    }

    /// Forwards from `front` to `server`, and gives the address that it listens at.
    pub async fn forward(&self, front: &str, server: &str) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind(front).await?;
        let address = listener.local_addr()?;
        let (server, is_cut) = (server.to_owned(), self.is_cut.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, server.clone(), is_cut.subscribe()));
            }
        });
        Ok(address)
    }

    /// Lets requests through and no answers, and then closes every connection. That is the worst
    /// kind of cut: a client cannot know whether its commit or its send took effect.
    pub async fn cut_for(&mut self, time: Duration) {
        self.is_cut.send_replace(true);
        tokio::time::sleep(time).await;
        self.is_cut.send_replace(false);
    }
}

async fn serve(
    mut client: TcpStream,
    server: String,
    mut is_cut: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = server.split();
    let answer_until_cut = async {
        tokio::select! {
            biased;
            _ = is_cut.wait_for(|is_cut| *is_cut) => {}
            ended = copy(&mut from_server, &mut to_client) => return ended.map(drop),
        }
        is_cut
            .wait_for(|is_cut| !is_cut)
            .await
            .map(drop)
            .map_err(io::Error::other)
    };
    tokio::select! {
        ended = copy(&mut from_client, &mut to_server) => ended.map(drop),
        ended = answer_until_cut => ended,
    }
}

//! Reads and edits a broker's answers.

use std::io;

use tokio::io::AsyncReadExt;
use tokio::net::tcp::ReadHalf;

use super::find;

/// The bytes with which a broker names itself, and those that name the proxy.
pub struct Renaming {
    from: Vec<u8>,
    to: Vec<u8>,
}

impl Renaming {
    pub fn new(broker: &str, proxy_port: u16) -> Self {
        let (host, port) = broker.split_once(':').unwrap();
        let name = |port: u16| [host.as_bytes(), &i32::from(port).to_be_bytes()].concat();
        Self {
            from: name(port.parse().unwrap()),
            to: name(proxy_port),
        }
    }

    pub fn edit(&self, frame: &mut [u8], leaderless: Option<&str>) {
        let Some(at) = find(frame, &self.from) else {
            return;
        };
        frame[at..][..self.to.len()].copy_from_slice(&self.to);
        if let Some(topic) = leaderless
            && let Some(at) = find(frame, topic.as_bytes())
        {
            // In a metadata answer the name is followed by the topic's id, a flag and the
            // count of partitions; then by the first one's error, index and leader.
            let partition = &mut frame[at + topic.len() + 16 + 1 + 1..];
            partition[..2].copy_from_slice(&5_i16.to_be_bytes());
            partition[6..10].copy_from_slice(&(-1_i32).to_be_bytes());
        }
    }
}

/// One answer, with the length that comes before it.
pub async fn read_frame(server: &mut ReadHalf<'_>) -> io::Result<Vec<u8>> {
    let length = server.read_u32().await?;
    let mut frame = length.to_be_bytes().to_vec();
    frame.resize(4 + length as usize, 0);
    server.read_exact(&mut frame[4..]).await?;
    Ok(frame)
}

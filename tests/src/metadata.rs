//! What each broker of a cluster knows of a topic. librdkafka picks the broker that it asks, so this
//! speaks Kafka's protocol.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// One broker's answer.
pub(crate) struct Metadata {
    brokers: Vec<String>,
    /// Whether it knows the topic at all.
    pub exists: bool,
    /// How many of the topic's partitions have a leader.
    pub led_partitions: i32,
}

/// The answer of every broker of the cluster at these addresses, which have commas between them.
pub(crate) async fn of_each_broker(bootstrap: &str, topic: &str) -> io::Result<Vec<Metadata>> {
    let first = bootstrap.split(',').next().unwrap_or_default();
    let mut answers = vec![ask(first, topic).await?];
    // A broker that has only just started may be missing from another's list.
    let mut others = answers[0].brokers.clone();
    others.extend(bootstrap.split(',').map(str::to_owned));
    others.sort_unstable();
    others.dedup();
    for broker in others.iter().filter(|broker| *broker != first) {
        answers.push(ask(broker, topic).await?);
    }
    Ok(answers)
}

/// A Metadata request of version 4, the first that can keep the broker from creating the topic.
async fn ask(broker: &str, topic: &str) -> io::Result<Metadata> {
    let key_version_id_and_no_client = [0, 3, 0, 4, 0, 0, 0, 1, 0xff, 0xff];
    let (one_topic, no_creation) = (1_u32.to_be_bytes(), [0]);
    let request = [
        &key_version_id_and_no_client[..],
        &one_topic,
        &(topic.len() as u16).to_be_bytes(),
        topic.as_bytes(),
        &no_creation,
    ]
    .concat();
    let mut stream = TcpStream::connect(broker).await?;
    let size = (request.len() as u32).to_be_bytes();
    stream.write_all(&[&size[..], &request].concat()).await?;
    let mut answer = vec![0; stream.read_u32().await? as usize];
    stream.read_exact(&mut answer).await?;
    Ok(Fields(&answer).metadata())
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn metadata(mut self) -> Metadata {
        const UNKNOWN_TOPIC: i16 = 3;
        let _id_and_throttle = self.take::<8>();
        let mut brokers = Vec::new();
        for _ in 0..self.int() {
            let (_id, host, port, _rack) = (self.int(), self.text(), self.int(), self.text());
            brokers.push(format!("{host}:{port}"));
        }
        let (_cluster, _controller, _one_topic) = (self.text(), self.int(), self.int());
        let (error, _name, _is_internal) = (self.short(), self.text(), self.take::<1>());
        let mut led_partitions = 0;
        for _ in 0..self.int() {
            let (_error, _index, leader) = (self.short(), self.int(), self.int());
            led_partitions += i32::from(leader >= 0);
            for _replicas_then_those_in_sync in 0..2 {
                for _ in 0..self.int() {
                    self.int();
                }
            }
        }
        Metadata {
            brokers,
            exists: error != UNKNOWN_TOPIC,
            led_partitions,
        }
    }

    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (field, rest) = self.0.split_first_chunk().expect("a whole answer");
        self.0 = rest;
        *field
    }

    fn short(&mut self) -> i16 {
        i16::from_be_bytes(self.take())
    }

    fn int(&mut self) -> i32 {
        i32::from_be_bytes(self.take())
    }

    /// Empty for a null.
    fn text(&mut self) -> String {
        let length = self.short().max(0) as usize;
        let (text, rest) = self.0.split_at(length);
        self.0 = rest;
        String::from_utf8_lossy(text).into_owned()
    }
}

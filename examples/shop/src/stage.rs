//! What only a demonstration needs: a broker that can be taken away, and a note of what arrives.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use outbox_runtime::{EventSet, Inbox, Kafka};
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use shop::events::OrderEvent;
use uuid::Uuid;

use crate::db::Db;

pub enum Broker {
    InProcess(MockCluster<'static, DefaultProducerContext>),
    /// A real cluster is not ours to stop, so the relay is sent to a port that never answers.
    Real {
        address: String,
        silent: TcpListener,
    },
}

fn topics() -> impl Iterator<Item = &'static str> {
    OrderEvent::MEMBERS
        .iter()
        .map(|member| member.topic().as_str())
}

impl Broker {
    pub fn in_process(further_topics: &[&'static str]) -> Result<Self> {
        let cluster = MockCluster::new(1)?;
        topics()
            .chain(further_topics.iter().copied())
            .try_for_each(|topic| cluster.create_topic(topic, 1, 1))?;
        Ok(Self::InProcess(cluster))
    }

    pub async fn real(address: String) -> Result<Self> {
        let admin: AdminClient<_> = ClientConfig::new()
            .set("bootstrap.servers", &address)
            .create()?;
        let new = |topic| NewTopic::new(topic, 1, TopicReplication::Fixed(-1));
        let topics: Vec<_> = topics().map(new).collect();
        let options = AdminOptions::new().request_timeout(Some(Duration::from_secs(20)));
        let created = admin.create_topics(&topics, &options).await;
        for outcome in created.context("cannot reach KAFKA_BROKERS")? {
            match outcome {
                Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((topic, error)) => return Err(anyhow!("cannot create {topic}: {error}")),
            }
        }
        let silent = TcpListener::bind("127.0.0.1:0")?;
        Ok(Self::Real { address, silent })
    }

    pub fn take_away(&self) -> Result<Kafka> {
        Ok(Kafka::new(match self {
            Self::InProcess(cluster) => cluster
                .broker_down(1)
                .map(|()| cluster.bootstrap_servers())?,
            Self::Real { silent, .. } => silent.local_addr()?.to_string(),
        }))
    }

    pub fn bring_up(&self) -> Result<Kafka> {
        Ok(Kafka::new(match self {
            Self::InProcess(cluster) => {
                cluster.broker_up(1).map(|()| cluster.bootstrap_servers())?
            }
            Self::Real { address, .. } => address.clone(),
        }))
    }
}

/// The key and the last part of the topic of each record, in the order in which the inbox read them.
#[derive(Clone, Default)]
pub struct Arrivals(Arc<Mutex<Vec<(String, String)>>>);

impl Arrivals {
    /// A decoder sees each record first, and one that returns `None` changes nothing.
    pub fn watch<DB: Db>(&self, inbox: Inbox<DB>) -> Inbox<DB> {
        topics().fold(inbox, |inbox, topic| {
            let seen = self.0.clone();
            inbox.decoder(topic, move |record| {
                let key = String::from_utf8_lossy(record.key().unwrap_or_default());
                let arrival = (key.into_owned(), topic.rsplit('.').take(1).collect());
                let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
                if !seen.contains(&arrival) {
                    seen.push(arrival);
                }
                Ok(None)
            })
        })
    }

    pub fn of(&self, order_id: Uuid) -> Vec<String> {
        let seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = seen.iter().filter(|(key, _)| *key == order_id.to_string());
        own.map(|(_, what)| what.clone()).collect()
    }
}

pub async fn wait_until(what: &str, holds: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds().await? {
        ensure!(
            began.elapsed() < Duration::from_secs(90),
            "gave up waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}

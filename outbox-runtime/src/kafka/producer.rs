//! The two librdkafka producers of one attempt at sending, and their answers.

use std::sync::Arc;
use std::thread;
use std::thread::Thread;
use std::time::Duration;

use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{
    BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext, PurgeConfig,
};
use rdkafka::{ClientConfig, ClientContext};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::config::Kafka;
use super::delivery::{Delivery, DeliveryError, SendMode, TopicLookup};
use super::diagnostics::Diagnostics;
use super::metadata::look_up;
use super::survey::{LOOKUP_TIMEOUT, Survey};
use crate::error::Error;

/// A delivery id, and what became of its record.
pub type DeliveryReport = (usize, Result<(), DeliveryError>);

/// Fails on settings from which no producer can be made. After this, such a failure is taken to
/// pass, as when a certificate is being replaced.
pub async fn check_settings(kafka: &Kafka) -> Result<(), Error> {
    let kafka = kafka.clone();
    let check = tokio::task::spawn_blocking(move || {
        let mut config = kafka.producer_config();
        config.remove("bootstrap.servers");
        kafka.create::<_, BaseProducer<Reporter>>(
            &config,
            Reporter {
                sender: unbounded_channel().0,
                diagnostics: Diagnostics::new(&kafka),
            },
        )
    });
    let producer = check
        .await
        .map_err(|error| Error::Kafka(error.to_string()))??;
    tokio::task::spawn_blocking(move || drop(producer));
    Ok(())
}

pub struct Producers {
    kafka: Kafka,
    pipelined: Producer,
    /// Made when first needed. It is not idempotent, so a refusal leaves it usable.
    isolated: Option<Producer>,
    reporter: Reporter,
    has_looked_up: bool,
    survey: Arc<Survey>,
    pub reports: UnboundedReceiver<DeliveryReport>,
}

impl Producers {
    pub fn new(kafka: &Kafka) -> Result<Self, Error> {
        let (sender, reports) = unbounded_channel();
        let diagnostics = Diagnostics::new(kafka);
        let reporter = Reporter {
            sender,
            diagnostics,
        };
        // A broker works on one request of a connection at a time. With more than one waiting behind
        // it, batches only get smaller, and librdkafka's thread spins.
        let config = kafka.clone().or_set("max.in.flight", "2").producer_config();
        Ok(Self {
            kafka: kafka.clone(),
            pipelined: Producer::new(kafka, &config, reporter.clone())?,
            isolated: None,
            reporter,
            has_looked_up: false,
            survey: Arc::default(),
            reports,
        })
    }

    pub fn send(&mut self, outgoing: &Delivery<'_>) -> Result<(), DeliveryError> {
        let producer = match (outgoing.mode, &mut self.isolated) {
            (SendMode::Pipelined, _) => &self.pipelined,
            (SendMode::Isolated, Some(isolated)) => isolated,
            (SendMode::Isolated, absent) => {
                let mut config = self.kafka.producer_config();
                config.set("enable.idempotence", "false");
                config.set("enable.gapless.guarantee", "false");
                let made = Producer::new(&self.kafka, &config, self.reporter.clone());
                absent.insert(made.map_err(|error| DeliveryError::Interrupted(error.to_string()))?)
            }
        };
        producer.send(outgoing)
    }

    pub fn look_up(
        &mut self,
        topic: String,
    ) -> impl Future<Output = (String, TopicLookup)> + use<> {
        let (producer, name) = (self.pipelined.client.clone(), topic.clone());
        let (reporter, survey) = (self.reporter.clone(), self.survey.clone());
        let is_first = !std::mem::replace(&mut self.has_looked_up, true);
        let asked = tokio::task::spawn_blocking(move || {
            let (client, diagnostics) = (producer.client(), &reporter.diagnostics);
            // librdkafka hangs up on the bootstrap broker once that has answered. Unless another
            // broker answers too, it takes up to a second to ask for its producer id.
            if is_first && let Err(error) = look_up(client, diagnostics, &name, LOOKUP_TIMEOUT) {
                return TopicLookup::Unreachable(error.message);
            }
            survey.look_up(client, &reporter, diagnostics, &name)
        });
        async move {
            let lookup = asked
                .await
                .unwrap_or_else(|error| TopicLookup::Unreachable(error.to_string()));
            (topic, lookup)
        }
    }

    /// Fails what has not left yet. What has left is still answered.
    pub fn purge(&self) {
        for producer in std::iter::once(&self.pipelined).chain(&self.isolated) {
            let queued = PurgeConfig::default().queue().non_blocking();
            producer.client.purge(queued);
            producer.poller.unpark();
        }
    }

    /// Why librdkafka gave up, which a failed delivery does not say.
    pub fn fatal_error(&self) -> Option<String> {
        let fatal = self.pipelined.client.client().fatal_error();
        fatal.map(|(_, reason)| reason)
    }

    /// Ends once librdkafka's threads have. Dropping does the same without waiting.
    pub async fn close(self) {
        let mut reports = self.reports;
        drop((self.pipelined, self.isolated, self.reporter));
        while reports.recv().await.is_some() {}
    }
}

struct Producer {
    client: Arc<BaseProducer<Reporter>>,
    /// After `client`, so that the poller wakes to find itself alone.
    poller: Poller,
}

struct Poller(Thread);

impl Poller {
    fn unpark(&self) {
        self.0.unpark();
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        self.unpark();
    }
}

impl Producer {
    fn new(kafka: &Kafka, config: &ClientConfig, reporter: Reporter) -> Result<Self, Error> {
        // A topic is made only by the survey, which sees to its replicas.
        let made = kafka.create(
            config.clone().set("allow.auto.create.topics", "false"),
            reporter,
        );
        let client = Arc::new(made.map_err(|error| Error::Kafka(error.to_string()))?);
        let polled = Arc::clone(&client);
        let thread = thread::Builder::new()
            .name("outbox-reports".to_owned())
            .spawn(move || poll_until_alone(&polled))
            .map_err(|error| Error::Kafka(format!("cannot start a thread: {error}")))?;
        let poller = Poller(thread.thread().clone());
        Ok(Self { client, poller })
    }

    fn send(&self, outgoing: &Delivery<'_>) -> Result<(), DeliveryError> {
        let record = outgoing.record;
        let event_id = record.event_id.as_ref().unwrap_or(&record.id);
        let ours = [("eventId", &**event_id), ("eventType", &*record.event_type)];
        let others = record
            .headers
            .iter()
            .map(|(name, value)| (&**name, &**value));
        let mut headers = OwnedHeaders::new_with_capacity(ours.len() + record.headers.len());
        // Another program's table may have no types.
        for (key, value) in ours
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .chain(others)
        {
            let value = Some(value);
            headers = headers.insert(Header { key, value });
        }
        // No timestamp is given: one from last week would make the record expire on arrival.
        let topic = self
            .client
            .context()
            .diagnostics
            .kafka()
            .prefixed(&record.topic);
        let mut message = BaseRecord::with_opaque_to(&topic, outgoing.delivery_id).headers(headers);
        message.partition = i32::try_from(outgoing.partition).ok();
        (message.key, message.payload) = (record.key.as_deref(), record.value.as_ref());
        let sent = self.client.send(message);
        self.poller.unpark();
        sent.map_err(|(error, _)| classify(&error))
    }
}

/// The last owner destroys the producer, which blocks; so that is always this thread.
fn poll_until_alone(producer: &Arc<BaseProducer<Reporter>>) {
    while Arc::strong_count(producer) > 1 {
        // rdkafka spins through the last millisecond of each poll, so an idle producer has none.
        if producer.in_flight_count() > 0 {
            producer.poll(Duration::from_millis(100));
        } else {
            thread::park_timeout(Duration::from_millis(250));
        }
    }
}

fn classify(error: &KafkaError) -> DeliveryError {
    let code = error.rdkafka_error_code().unwrap_or(Code::BadMessage);
    let remedy = match code {
        Code::QueueFull => return DeliveryError::QueueFull,
        // A new producer asks about the topic again, and then knows what to do.
        Code::UnknownTopic
        | Code::UnknownPartition
        | Code::UnknownTopicOrPartition
        | Code::Fatal
        | Code::PurgeQueue
        | Code::PurgeInflight
        | Code::MessageTimedOut
        | Code::OutOfOrderSequenceNumber
        | Code::UnknownProducerId
        | Code::InvalidProducerEpoch
        | Code::ClusterAuthorizationFailed
        | Code::NotEnoughReplicas
        | Code::NotEnoughReplicasAfterAppend
        | Code::BrokerDestroy => return DeliveryError::Interrupted(code.to_string()),
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => {
            "raise the topic's `max.message.bytes` and the relay's `message.max.bytes`"
        }
        Code::TopicAuthorizationFailed => "let the relay's user write to the topic",
        _ => "fix the topic's settings",
    };
    DeliveryError::Refused {
        error: format!("{code}; {remedy}, or discard the event"),
        too_large: matches!(code, Code::MessageSizeTooLarge | Code::MessageBatchTooLarge),
    }
}

#[derive(Clone)]
struct Reporter {
    sender: UnboundedSender<DeliveryReport>,
    diagnostics: Diagnostics,
}

impl ClientContext for Reporter {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(
        &self,
        config: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        self.diagnostics.generate_oauth_token(config)
    }

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.diagnostics.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.diagnostics.error(error, reason);
    }
}

impl ProducerContext for Reporter {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, delivery_id: usize) {
        let outcome = result
            .as_ref()
            .map(drop)
            .map_err(|(error, _)| classify(error));
        // Nobody listens once the producer has been replaced.
        let _ = self.sender.send((delivery_id, outcome));
    }
}

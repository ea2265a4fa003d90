//! What librdkafka has to say, passed on to `tracing` without secrets.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use RDKafkaErrorCode::{
    GroupAuthorizationFailed, InconsistentGroupProtocol, InvalidSessionTimeout,
};
use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::config::Kafka;

/// Why a client last failed to connect. A call that times out does not say.
#[derive(Clone, Debug)]
pub struct ConnectError {
    pub message: String,
    /// The broker was reached, and TLS or the credentials failed.
    pub is_denial: bool,
    /// The broker was reached, and refuses this member of a group.
    pub is_group_refusal: bool,
}

/// A client's context, or the part of one that logs. Clones share the last error.
#[derive(Clone)]
pub struct Diagnostics {
    kafka: Kafka,
    last: Arc<Mutex<Option<ConnectError>>>,
    topic_ids: Arc<Mutex<HashMap<String, u32>>>,
    /// How many lines and errors it has been given.
    served: Arc<AtomicU64>,
}

impl Diagnostics {
    pub fn new(kafka: &Kafka) -> Self {
        Self {
            kafka: kafka.clone(),
            last: Arc::default(),
            topic_ids: Arc::default(),
            served: Arc::default(),
        }
    }

    pub fn kafka(&self) -> &Kafka {
        &self.kafka
    }

    pub fn topic_ids(&self) -> HashMap<String, u32> {
        self.topic_ids.lock().clone()
    }

    pub fn last_error(&self) -> Option<ConnectError> {
        self.last.lock().clone()
    }

    pub fn take_error(&self) -> Option<ConnectError> {
        let mut last = self.last.lock();
        last.take()
    }

    /// The cause of a call that got no answer.
    pub fn explain(&self, error: &KafkaError) -> ConnectError {
        let error = self.take_error().unwrap_or_else(|| ConnectError {
            message: format!("{error}; check the broker's address and `security.protocol`"),
            is_denial: false,
            is_group_refusal: false,
        });
        let message = format!(
            "cannot use Kafka at {}: {}",
            self.kafka.brokers(),
            error.message
        );
        ConnectError { message, ..error }
    }
}

impl ClientContext for Diagnostics {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    /// It is called only within a poll of the client.
    fn generate_oauth_token(
        &self,
        _: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        let (token, expires) = self.kafka.token()?;
        Ok(OAuthToken {
            token,
            // The broker goes by the token alone.
            principal_name: "outbox".to_owned(),
            lifetime_ms: expires.duration_since(UNIX_EPOCH)?.as_millis().try_into()?,
        })
    }

    /// Whatever matters also comes as an error or a failed call.
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.served.fetch_add(1, Ordering::Relaxed);
        // rdkafka has no call that gives a topic's id.
        if let Some((start, ids)) = message.split_once(" changed id from ")
            && let Some((topic, id)) = start.rsplit(' ').next().zip(ids.rsplit(' ').next())
        {
            self.topic_ids.lock().insert(
                self.kafka.unprefixed(topic).to_owned(),
                murmur2::murmur2(id.as_bytes(), 0),
            );
        }
        tracing::debug!(target: "librdkafka", facility, "{}", self.kafka.redact(message));
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.served.fetch_add(1, Ordering::Relaxed);
        let reason = self.kafka.redact(reason);
        let (is_denial, remedy) = match error.rdkafka_error_code() {
            // The first only counts the errors before it, and the others are not about connecting.
            Some(
                RDKafkaErrorCode::AllBrokersDown
                | RDKafkaErrorCode::PartitionEOF
                | RDKafkaErrorCode::GaplessGuarantee
                | RDKafkaErrorCode::Fatal,
            ) => return tracing::debug!(target: "librdkafka", "{reason}"),
            // A damaged batch is reported with its offset.
            Some(RDKafkaErrorCode::BadMessage) if !reason.contains("receive.message.max.bytes") => {
                return tracing::debug!(target: "librdkafka", "{reason}");
            }
            // A token server that is down is an outage, and only its refusal a denial.
            Some(RDKafkaErrorCode::Authentication)
                if reason.contains("acquire SASL OAUTHBEARER token") =>
            {
                (
                    [
                        "invalid_client",
                        "unauthorized_client",
                        "invalid_scope",
                        "no source of tokens",
                    ]
                    .iter()
                    .any(|refusal| reason.contains(refusal)),
                    "check the token server or hook, and the `sasl.oauthbearer.` properties",
                )
            }
            Some(RDKafkaErrorCode::Authentication)
                if self.kafka.get("sasl.mechanism") == Some("OAUTHBEARER") =>
            {
                (
                    true,
                    "check that the broker accepts the token's issuer, audience and scope",
                )
            }
            Some(RDKafkaErrorCode::Authentication) => (
                true,
                "check `sasl.username`, `sasl.password` and `sasl.mechanism`",
            ),
            Some(RDKafkaErrorCode::SSL) => (
                true,
                "check `ssl.ca.location`, and that the broker's certificate has its name",
            ),
            code => (false, remedy(code, &reason)),
        };
        let is_group_refusal = matches!(
            error.rdkafka_error_code(),
            Some(GroupAuthorizationFailed | InconsistentGroupProtocol | InvalidSessionTimeout)
        );
        let message = format!("{reason}; {remedy}");
        tracing::warn!(target: "librdkafka", "{message}");
        let mut last = self.last.lock();
        if is_denial || !last.as_ref().is_some_and(|error| error.is_denial) {
            *last = Some(ConnectError {
                message,
                is_denial,
                is_group_refusal,
            });
        }
    }
}

impl ConsumerContext for Diagnostics {}

/// Runs the callbacks that wait, one for each poll, of a consumer that is reading nothing.
pub fn serve_callbacks(consumer: &BaseConsumer<Diagnostics>) {
    let (served, mut quiet_polls) = (|| consumer.context().served.load(Ordering::Relaxed), 0);
    // Several, since some callbacks are not counted.
    while quiet_polls < 10 {
        let before = served();
        consumer.poll(Duration::ZERO);
        quiet_polls = if served() == before {
            quiet_polls + 1
        } else {
            0
        };
    }
}

fn remedy(code: Option<RDKafkaErrorCode>, reason: &str) -> &'static str {
    use RDKafkaErrorCode as Code;
    match code {
        _ if reason.contains("receive.message.max.bytes") && !reason.contains("ApiVersion") => {
            "raise `receive.message.max.bytes`, or check `security.protocol` if the size is absurd"
        }
        Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge | Code::InvalidMessageSize) => {
            "raise the topic's `max.message.bytes`, and this client's `message.max.bytes` or `fetch.max.bytes`"
        }
        Some(Code::GroupAuthorizationFailed) => "allow this user Read on the consumer group",
        Some(Code::TopicAuthorizationFailed) => {
            "allow this user Read on the topic to consume, or Write to send"
        }
        Some(Code::ClusterAuthorizationFailed) => "allow this user IdempotentWrite on the cluster",
        Some(Code::InconsistentGroupProtocol) => {
            "give all members of the group the same `partition.assignment.strategy`, or give this one a group of its own"
        }
        Some(Code::InvalidSessionTimeout) => "set `session.timeout.ms` within the broker's limits",
        Some(Code::PollExceeded) => {
            "the process or a decoder stood still; if that is usual, raise `max.poll.interval.ms`"
        }
        Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => {
            "create the topic, which is used once it exists"
        }
        Some(
            Code::BrokerTransportFailure
            | Code::Resolve
            | Code::OperationTimedOut
            | Code::NetworkException,
        )
        | None => "check the broker's address and `security.protocol`",
        Some(_) => "see the broker's log",
    }
}

/// The cause and the remedy of a failed call.
pub fn describe(error: &KafkaError) -> String {
    format!("{error}; {}", remedy(error.rdkafka_error_code(), ""))
}

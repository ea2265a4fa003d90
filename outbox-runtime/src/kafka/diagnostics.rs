//! What librdkafka has to say, passed on to `tracing` without secrets.

use std::sync::{Arc, Mutex, PoisonError};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::config::Kafka;

/// Why a client last failed to connect. A call that times out does not say.
#[derive(Clone, Debug)]
pub struct ConnectError {
    pub message: String,
    /// The broker was reached, and TLS or the credentials failed.
    pub is_denial: bool,
}

/// A client's context, or the part of one that logs. Clones share the last error.
#[derive(Clone)]
pub struct Diagnostics {
    kafka: Kafka,
    last: Arc<Mutex<Option<ConnectError>>>,
}

impl Diagnostics {
    pub fn new(kafka: &Kafka) -> Self {
        Self {
            kafka: kafka.clone(),
            last: Arc::default(),
        }
    }

    pub fn take_error(&self) -> Option<ConnectError> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take()
    }

    /// The cause of a call that got no answer.
    pub fn explain(&self, error: &KafkaError) -> ConnectError {
        let error = self.take_error().unwrap_or_else(|| ConnectError {
            message: format!("{error}; check the broker's address and `security.protocol`"),
            is_denial: false,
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
    /// Whatever matters also comes as an error or a failed call.
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(target: "librdkafka", facility, "{}", self.kafka.redact(message));
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let reason = self.kafka.redact(reason);
        let (is_denial, remedy) = match error.rdkafka_error_code() {
            // The first only counts the errors before it, and the others are not about connecting.
            Some(
                RDKafkaErrorCode::AllBrokersDown
                | RDKafkaErrorCode::PartitionEOF
                | RDKafkaErrorCode::Fatal,
            ) => return tracing::debug!(target: "librdkafka", "{reason}"),
            Some(RDKafkaErrorCode::Authentication) => (
                true,
                "check `sasl.username`, `sasl.password` and `sasl.mechanism`",
            ),
            Some(RDKafkaErrorCode::SSL) => (
                true,
                "check `ssl.ca.location`, and that the broker's certificate has its name",
            ),
            _ => (false, "check the broker's address and `security.protocol`"),
        };
        let message = format!("{reason}; {remedy}");
        tracing::warn!(target: "librdkafka", "{message}");
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if is_denial || !last.as_ref().is_some_and(|error| error.is_denial) {
            *last = Some(ConnectError { message, is_denial });
        }
    }
}

impl ConsumerContext for Diagnostics {}

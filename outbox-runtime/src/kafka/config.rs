//! How to reach Kafka, and the settings that the promises rest on.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use outbox_contracts::Topic;
use rdkafka::ClientConfig;
use rdkafka::ClientContext;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::KafkaError;

use super::java;
use crate::error::Error;

const ENV_PREFIX: &str = "OUTBOX_KAFKA_";
const TOPIC_PREFIX_VARIABLE: &str = "OUTBOX_TOPIC_PREFIX";
const REDACTED: &str = "<hidden>";

type TokenHook = Box<dyn Fn() -> Result<(String, SystemTime), String> + Send + Sync>;

/// A property that only we may set: its names, the values that agree with ours, and why.
type Fixed = (
    &'static [&'static str],
    &'static [&'static str],
    &'static str,
);

#[rustfmt::skip]
const FIXED: &[Fixed] = &[
    (&["acks", "request.required.acks"], &["all", "-1"], "an acknowledged event could be lost"),
    (&["enable.idempotence", "enable.gapless.guarantee"], &["true"], "a retry could reorder events"),
    (&["message.timeout.ms", "delivery.timeout.ms"], &["0"], "an event could be given up while later ones arrive"),
    (&["retries", "message.send.max.retries"], &["2147483647"], "an event could be given up while later ones arrive"),
    (&["queuing.strategy"], &["fifo"], "events would be reordered"),
    (&["partitioner"], &["murmur2_random"], "a key would not go to the partition that Java picks"),
    (&["delivery.report.only.error"], &["false"], "no event would be marked as published"),
    (&["transactional.id"], &[], "the relay does not send in Kafka transactions"),
    // The inbox does have librdkafka commit, but only the offsets that it has stored itself.
    (&["enable.auto.commit", "enable.auto.offset.store"], &["false"], "an offset could pass unhandled events"),
    (&["auto.offset.reset"], &["earliest", "smallest", "beginning"], "events would be skipped in silence"),
    (&["check.crcs"], &["true"], "a damaged event could be handled"),
    (&["isolation.level"], &["read_committed"], "aborted events would be handled"),
    (&["group.id"], &[], "the inbox sets its own group"),
];

/// The address of a Kafka cluster, and
/// [librdkafka properties](https://github.com/confluentinc/librdkafka/blob/master/CONFIGURATION.md)
/// for it. Secrets are hidden when it is printed.
///
/// ```
/// # use outbox_runtime::Kafka;
/// let kafka = Kafka::new("localhost:9092").set("compression.type", "zstd")?;
/// assert!(kafka.set("acks", "1").is_err());
/// # Ok::<(), outbox_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Kafka {
    properties: BTreeMap<String, String>,
    topic_prefix: String,
    token_hook: Option<Arc<AssertUnwindSafe<TokenHook>>>,
}

impl Kafka {
    /// A cluster at `host:port`, or at several of them with commas between.
    pub fn new(brokers: impl Into<String>) -> Self {
        let properties = BTreeMap::from([("bootstrap.servers".to_owned(), brokers.into())]);
        Self {
            properties,
            topic_prefix: String::new(),
            token_hook: None,
        }
    }

    /// Puts a prefix such as `staging.` before the name of every topic on this cluster, including
    /// those of dead letters. Events, tables and handlers keep the names without it, so order holds
    /// between a relay and an inbox whose prefixes differ, as on either side of a mirror.
    pub fn topic_prefix(mut self, prefix: &str) -> Result<Self, Error> {
        Topic::check(&format!("{prefix}a")).map_err(|error| {
            Error::Config(format!("{prefix:?} cannot be a topic prefix: {error}"))
        })?;
        prefix.clone_into(&mut self.topic_prefix);
        Ok(self)
    }

    /// Logs in by `OAUTHBEARER`, with tokens from `hook`, which gives each with the time when it
    /// expires. MSK IAM works so. The protocol is `SASL_SSL` unless you set another.
    ///
    /// The hook is called for each client, and again before its token expires. It runs on a thread
    /// outside the async runtime's own, and may block. After an error it is tried every ten seconds.
    pub fn oauth_token<E: fmt::Display>(
        mut self,
        hook: impl Fn() -> Result<(String, SystemTime), E> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let hook: TokenHook = Box::new(move || hook().map_err(|error| error.to_string()));
        self.token_hook = Some(Arc::new(AssertUnwindSafe(hook)));
        let protocol = self
            .get("security.protocol")
            .unwrap_or("SASL_SSL")
            .to_owned();
        self.set("security.protocol", protocol)?
            .set("sasl.mechanism", "OAUTHBEARER")
    }

    /// Sets a property. One that librdkafka does not know, or that would break a promise, is
    /// refused. Java's `sasl.jaas.config` and its stores in PEM are translated, as are its other names for what
    /// librdkafka has. What only Java's client has, such as serializers, is passed over.
    pub fn set(self, name: &str, value: impl Into<String>) -> Result<Self, Error> {
        let value = value.into();
        let Some(translated) = java::translate(name, &value) else {
            return self.set_native(name, value);
        };
        let translated = translated
            .map_err(|problem| Error::Config(format!("Kafka property `{name}`: {problem}")))?;
        let mut translated = translated.into_iter();
        translated.try_fold(self, |kafka, (name, value)| kafka.set_native(name, value))
    }

    fn set_native(mut self, name: &str, value: String) -> Result<Self, Error> {
        // librdkafka takes a topic's properties with or without this prefix.
        let bare = name.strip_prefix("topic.").unwrap_or(name);
        if let Some((_, agreeing, why)) = FIXED.iter().find(|fixed| fixed.0.contains(&bare)) {
            if agreeing
                .iter()
                .any(|ours| ours.eq_ignore_ascii_case(&value))
            {
                return Ok(self);
            }
            return Err(Error::Config(format!(
                "Kafka property `{name}` cannot be {value:?}, because {why}; leave it out"
            )));
        }
        let checked = ClientConfig::new().set(name, &value).create_native_config();
        self.properties
            .insert(preferred_name(name).to_owned(), value);
        match checked {
            Ok(_) => Ok(self),
            Err(error) => Err(self.config_error(&error)),
        }
    }

    /// Sets a property for each environment variable such as `OUTBOX_KAFKA_SASL_PASSWORD`, which
    /// sets `sasl.password`, and the [topic prefix](Self::topic_prefix) from `OUTBOX_TOPIC_PREFIX`.
    /// It passes over the variables that Kubernetes makes for a Service named `outbox-kafka`.
    pub fn with_env(mut self) -> Result<Self, Error> {
        for (variable, value) in std::env::vars_os() {
            let variable = variable.to_string_lossy();
            if variable == TOPIC_PREFIX_VARIABLE {
                self = self.topic_prefix(&value.to_string_lossy())?;
            }
            let name = variable.strip_prefix(ENV_PREFIX);
            let Some(name) = name.filter(|name| !is_from_kubernetes(name)) else {
                continue;
            };
            let in_variable = |problem: String| Error::Config(format!("{variable}: {problem}"));
            let value = value
                .into_string()
                .map_err(|_| in_variable("the value is not UTF-8; set it again".to_owned()))?;
            self = self
                .set(&name.to_lowercase().replace('_', "."), value)
                .map_err(|error| in_variable(error.to_string()))?;
        }
        Ok(self)
    }

    /// The address that it was made with, unless a property has named another.
    pub fn brokers(&self) -> &str {
        self.get("bootstrap.servers").unwrap_or_default()
    }

    /// What the cluster calls the topic. Outside `kafka/`, no name has the prefix.
    pub(super) fn prefixed<'a>(&self, topic: &'a str) -> Cow<'a, str> {
        match self.topic_prefix.is_empty() {
            true => topic.into(),
            false => [&self.topic_prefix, topic].concat().into(),
        }
    }

    pub(crate) fn given_prefix(&self) -> Option<String> {
        Some(self.topic_prefix.clone()).filter(|prefix| !prefix.is_empty())
    }

    pub(super) fn unprefixed<'a>(&self, topic: &'a str) -> &'a str {
        topic.strip_prefix(&self.topic_prefix).unwrap_or(topic)
    }

    pub(super) fn has_token_hook(&self) -> bool {
        self.token_hook.is_some()
    }

    pub(super) fn token(&self) -> Result<(String, SystemTime), String> {
        let hook = self.token_hook.as_ref().ok_or(
            "there is no source of tokens; set `sasl.oauthbearer.method=oidc`, or call `Kafka::oauth_token`",
        )?;
        catch_unwind(AssertUnwindSafe(|| hook.0()))
            .unwrap_or_else(|_| Err("the token hook panicked".to_owned()))
    }

    pub(crate) fn or_set(mut self, name: &str, value: &str) -> Self {
        self.properties
            .entry(name.to_owned())
            .or_insert_with(|| value.to_owned());
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    /// For a producer that keeps order, and retries for as long as it lives.
    pub(crate) fn producer_config(&self) -> ClientConfig {
        let mut config = self.config(&[("linger.ms", "0"), ("compression.type", "lz4")]);
        config
            .set("acks", "all")
            .set("enable.idempotence", "true")
            .set("enable.gapless.guarantee", "true")
            .set("message.timeout.ms", "0")
            .set("partitioner", "murmur2_random");
        config
    }

    /// For a consumer that commits only the offsets that it is told to.
    pub(crate) fn consumer_config(&self, group: &str) -> ClientConfig {
        let mut config = self.config(&[]);
        config
            .set("group.id", group)
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("auto.offset.reset", "earliest")
            .set("check.crcs", "true");
        config
    }

    /// The user's properties over `defaults`.
    pub(super) fn config(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        let common = [
            ("client.id", "outbox"),
            ("socket.keepalive.enable", "true"),
            ("reconnect.backoff.max.ms", "2000"),
        ];
        for (name, value) in common.iter().chain(defaults) {
            config.set(*name, *value);
        }
        // librdkafka would ignore a login and an authority, and send plain text.
        match (self.names_any("sasl."), self.names_any("ssl.")) {
            (true, _) => _ = config.set("security.protocol", "SASL_SSL"),
            (false, true) => _ = config.set("security.protocol", "SSL"),
            (false, false) => {}
        }
        for (name, value) in &self.properties {
            config.set(name, value);
        }
        config
    }

    fn names_any(&self, start: &str) -> bool {
        self.properties
            .iter()
            .any(|(name, value)| name.starts_with(start) && !value.is_empty())
    }

    /// For the line that says what a topic's id is. `debug=topic` has it too, but also many lines for each
    /// seek, and librdkafka walks its whole queue of lines to add one.
    pub(super) fn log_topic_ids(&self, config: &mut ClientConfig) {
        let debug = self
            .get("debug")
            .map_or("metadata".to_owned(), |debug| format!("{debug},metadata"));
        config
            .set("debug", debug)
            .set_log_level(RDKafkaLogLevel::Debug)
            .remove("log_level");
    }

    /// Every client is made here.
    pub(super) fn create<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        config: &ClientConfig,
        context: C,
    ) -> Result<T, Error> {
        let protocol = config
            .get("security.protocol")
            .unwrap_or_default()
            .to_uppercase();
        let needs = [
            ("ssl.ca.", "SSL"),
            ("ssl.certificate.", "SSL"),
            ("ssl.keystore.", "SSL"),
            ("sasl.username", "SASL"),
        ];
        if let Some((name, part)) = needs
            .iter()
            .find(|(name, part)| self.names_any(name) && !protocol.contains(part))
        {
            return Err(Error::Config(format!(
                "`security.protocol={protocol}` would ignore the Kafka property `{name}…`; set a protocol with {part}, or leave the property out"
            )));
        }
        config
            .create_with_context(context)
            .map_err(|error| self.config_error(&error))
    }

    /// Why a client could not be made, without any secret: rdkafka's own message has the value.
    fn config_error(&self, error: &KafkaError) -> Error {
        let problem = match error {
            // librdkafka may speak of an alias, or of no property at all.
            KafkaError::ClientConfig(_, problem, name, _) if !problem.contains(name) => {
                format!("{name}: {}", self.redact(problem.trim_end()))
            }
            KafkaError::ClientConfig(_, problem, _, _) | KafkaError::ClientCreation(problem) => {
                self.redact(problem.trim_end())
            }
            _ => "a name or value holds a NUL character".to_owned(),
        };
        let remedy = if !cfg!(feature = "kafka-oidc") && problem.contains("OIDC") {
            "build with the `kafka-oidc` feature"
        } else if !cfg!(feature = "kafka-tls") && problem.contains("SSL") {
            "build with the `kafka-tls` feature"
        } else {
            "see librdkafka's CONFIGURATION.md for its names and values, which are not all Java's"
        };
        Error::Config(format!("bad Kafka property: {problem}; {remedy}"))
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let secrets = self.properties.iter();
        secrets
            .filter(|(name, value)| is_secret(name) && !value.is_empty())
            .fold(text.to_owned(), |text, (_, secret)| {
                text.replace(secret, REDACTED)
            })
    }
}

/// As in `SERVICE_HOST` and `PORT_9092_TCP`. No property has such a name.
fn is_from_kubernetes(name: &str) -> bool {
    name.ends_with("SERVICE_HOST") || name.split('_').any(|word| word == "PORT")
}

/// Properties reach librdkafka in no order, so each is kept under one name, and the last set wins.
fn preferred_name(name: &str) -> &str {
    match name {
        "queue.buffering.max.ms" => "linger.ms",
        "max.in.flight.requests.per.connection" => "max.in.flight",
        "compression.codec" => "compression.type",
        "sasl.mechanisms" => "sasl.mechanism",
        "metadata.broker.list" => "bootstrap.servers",
        name => name,
    }
}

pub fn is_secret(name: &str) -> bool {
    let words = [
        "pass",
        "secret",
        "key.pem",
        "keystore.key",
        "jaas",
        "oauthbearer.config",
        "token",
    ];
    let name = name.to_lowercase();
    words.iter().any(|word| name.contains(word))
}

impl fmt::Debug for Kafka {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self
            .properties
            .iter()
            .map(|(name, value)| (name, if is_secret(name) { REDACTED } else { value }));
        let prefix =
            (!self.topic_prefix.is_empty()).then_some(("topic prefix", &self.topic_prefix));
        formatter
            .debug_map()
            .entries(shown)
            .entries(prefix)
            .finish()
    }
}

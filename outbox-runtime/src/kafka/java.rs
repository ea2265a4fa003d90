//! Translates the properties of Java's client that librdkafka knows by other names.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read as _;

pub type Properties = Vec<(&'static str, String)>;

const IAM: &str = "MSK IAM has no property here; set `sasl.mechanism=SCRAM-SHA-512` with a user's name and password, or in a program call `Kafka::oauth_token`";

/// What only Java's client has, and that changes no record. A name that ends in `.` stands for all that start so.
const UNUSED: [&str; 6] = [
    "schema.registry. basic.auth. bearer.auth. apicurio. spring. auto.register.schemas use.latest.version specific.avro.reader",
    "buffer.memory max.block.ms max.poll.records default.api.timeout.ms metadata.max.idle.ms socket.connection.setup.timeout.max.ms",
    "exclude.internal.topics internal.leave.group.on.close partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms",
    "metrics. metric.reporters auto.include.jmx.reporter confluent.monitoring. compression.gzip.level compression.lz4.level compression.zstd.level",
    "ssl.protocol ssl.provider security.providers ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation",
    "ssl.truststore.type ssl.truststore.password ssl.keystore.type sasl.login.refresh. sasl.login.retry. sasl.login.connect.timeout.ms sasl.login.read.timeout.ms",
];

/// The properties to set in its place, or the cause and the remedy. `None` leaves it as it is.
pub fn translate(name: &str, value: &str) -> Option<Result<Properties, String>> {
    let same = |name| Ok(vec![(name, value.to_owned())]);
    let is_unused = name.ends_with("serializer")
        || UNUSED
            .iter()
            .flat_map(|names| names.split(' '))
            .any(|unused| name == unused || unused.ends_with('.') && name.starts_with(unused));
    let class = || Err("a Java class cannot be loaded; leave it out".to_owned());
    Some(match name {
        "sasl.jaas.config" => jaas(value),
        "sasl.mechanism" if value == "AWS_MSK_IAM" => Err(IAM.to_owned()),
        "sasl.login.callback.handler.class" | "sasl.client.callback.handler.class" => match value {
            _ if value.ends_with(".OAuthBearerLoginCallbackHandler") => Ok(vec![("sasl.oauthbearer.method", "oidc".to_owned())]),
            _ if value.contains(".msk.") => Err(IAM.to_owned()),
            _ => Err("a Java class cannot be loaded; leave it out, and in a program give tokens with `Kafka::oauth_token`".to_owned()),
        },
        "ssl.truststore.location" if is_pem(value) => same("ssl.ca.location"),
        "ssl.truststore.location" => Err(format!(
            "{value:?} cannot be read as PEM; run `keytool -list -rfc -keystore TRUSTSTORE > ca.pem`, and write `ssl.ca.location=ca.pem` in its place"
        )),
        "ssl.keystore.location" if is_pem(value) => Ok(vec![
            ("ssl.certificate.location", value.to_owned()),
            ("ssl.key.location", value.to_owned()),
        ]),
        "ssl.keystore.type" if value.eq_ignore_ascii_case("JKS") => Err(
            "a JKS keystore cannot be read; run `keytool -importkeystore -srckeystore KEYSTORE -destkeystore client.p12 -deststoretype PKCS12`, and write `ssl.keystore.location=client.p12`".to_owned(),
        ),
        "ssl.endpoint.identification.algorithm" if value.is_empty() => {
            Ok(vec![("ssl.endpoint.identification.algorithm", "none".to_owned())])
        }
        "ssl.truststore.certificates" => Ok(vec![("ssl.ca.pem", pem(value))]),
        "ssl.keystore.certificate.chain" => Ok(vec![("ssl.certificate.pem", pem(value))]),
        "ssl.keystore.key" => Ok(vec![("ssl.key.pem", pem(value))]),
        // OpenSSL offers nothing below TLS 1.2, and with only these ciphers it cannot agree on that.
        "ssl.enabled.protocols" if value.contains("1.3") && !value.contains("1.2") => Ok(vec![("ssl.cipher.suites", "kPSK".to_owned())]),
        "ssl.enabled.protocols" => Ok(Vec::new()),
        "max.request.size" => same("message.max.bytes"),
        "fetch.max.wait.ms" => same("fetch.wait.max.ms"),
        "send.buffer.bytes" | "receive.buffer.bytes" if value == "-1" => Ok(Vec::new()),
        "send.buffer.bytes" => same("socket.send.buffer.bytes"),
        "receive.buffer.bytes" => same("socket.receive.buffer.bytes"),
        "batch.size" if value == "0" => Ok(vec![("batch.num.messages", "1".to_owned())]),
        // Java takes the first that every member has.
        "partition.assignment.strategy" if value.contains("Assignor") => match value.split(',').next().unwrap_or_default().trim().rsplit('.').next() {
            Some("RangeAssignor") => Ok(vec![("partition.assignment.strategy", "range".to_owned())]),
            Some("RoundRobinAssignor") => Ok(vec![("partition.assignment.strategy", "roundrobin".to_owned())]),
            Some("CooperativeStickyAssignor" | "StickyAssignor") => Ok(vec![("partition.assignment.strategy", "cooperative-sticky".to_owned())]),
            _ => class(),
        },
        "partitioner.ignore.keys" if value == "false" => Ok(Vec::new()),
        "partitioner.class" | "interceptor.classes" if value.split(',').all(|class| class.is_empty() || class.ends_with(".DefaultPartitioner") || class.contains(".monitoring.")) => {
            Ok(Vec::new())
        }
        "partitioner.class" | "interceptor.classes" | "ssl.engine.factory.class" => class(),
        _ if is_unused => Ok(Vec::new()),
        _ => return None,
    })
}

/// In a properties file it is mostly on one line.
fn pem(text: &str) -> String {
    let parts = text.split("-----").map(|part| {
        match part.starts_with("BEGIN ") || part.starts_with("END ") {
            true => format!("-----{part}-----\n"),
            false => part
                .split_whitespace()
                .flat_map(|line| [line, "\n"])
                .collect(),
        }
    });
    parts.collect()
}

/// `keytool` and `openssl` put some lines of their own before the first block.
fn is_pem(path: &str) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(1 << 16).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains("-----BEGIN ")
}

/// No message here quotes the text, which holds a password.
fn jaas(text: &str) -> Result<Properties, String> {
    let unreadable = || {
        "this JAAS configuration is not one that can be translated; in its place write `sasl.username=…` and `sasl.password=…`, or for OAUTHBEARER `sasl.oauthbearer.method=oidc`, `sasl.oauthbearer.client.id=…` and `sasl.oauthbearer.client.secret=…`".to_owned()
    };
    let (module, mut options) = login_module(text).ok_or_else(unreadable)?;
    let mut take = |option: &str, name| options.remove(option).map(|value| (name, value));
    let mut properties = match module.rsplit('.').next() {
        Some("PlainLoginModule" | "ScramLoginModule") => {
            vec![
                take("username", "sasl.username"),
                take("password", "sasl.password"),
            ]
        }
        Some("OAuthBearerLoginModule") => {
            let mut properties = vec![
                Some(("sasl.oauthbearer.method", "oidc".to_owned())),
                take("clientId", "sasl.oauthbearer.client.id"),
                take("clientSecret", "sasl.oauthbearer.client.secret"),
            ];
            properties.extend(take("scope", "sasl.oauthbearer.scope").map(Some));
            properties
        }
        Some("IAMLoginModule") => return Err(IAM.to_owned()),
        _ => vec![None],
    };
    let extensions = options
        .iter()
        .map(|(name, value)| Some(format!("{}={value}", name.strip_prefix("extension_")?)));
    let extensions = extensions
        .collect::<Option<Vec<_>>>()
        .ok_or_else(unreadable)?;
    if !extensions.is_empty() {
        properties.push(Some(("sasl.oauthbearer.extensions", extensions.join(","))));
    }
    properties
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(unreadable)
}

/// Reads `module flag name="value" …;`.
fn login_module(text: &str) -> Option<(&str, HashMap<&str, String>)> {
    let (module, rest) = text.trim_start().split_once(char::is_whitespace)?;
    let mut rest = rest
        .trim_start()
        .trim_start_matches(char::is_alphabetic)
        .trim();
    let mut options = HashMap::new();
    while !matches!(rest, "" | ";") {
        let (name, after) = rest.split_once('=')?;
        let (value, after) = jaas_value(after.trim_start())?;
        options.insert(name.trim_end(), value);
        rest = after.trim_start();
    }
    Some((module, options))
}

/// The value at the start of the text, and what follows it.
fn jaas_value(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let end = text.find(|c: char| c.is_whitespace() || c == ';');
        let (value, rest) = text.split_at(end.unwrap_or(text.len()));
        return Some((value.to_owned(), rest));
    };
    let mut value = String::new();
    loop {
        match characters.next()? {
            // Java gives a letter or a digit another meaning here.
            '\\' => value.push(characters.next().filter(|c| !c.is_alphanumeric())?),
            c if c == quote => return Some((value, characters.as_str())),
            c => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jaas_line_gives_the_same_login_however_it_is_quoted() {
        for line in [
            r#"org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="p;= \"\\'";"#,
            r#" x.ScramLoginModule  required  password = 'p;= "\\\''  username=ann ; "#,
            r#"x.ScramLoginModule optional username=ann password="p;= \"\\'""#,
        ] {
            let login = [("sasl.username", "ann"), ("sasl.password", r#"p;= "\'"#)];
            assert_eq!(
                jaas(line).unwrap(),
                login.map(|(name, value)| (name, value.to_owned()))
            );
        }
    }

    #[test]
    fn what_cannot_be_translated_gives_the_lines_to_write_and_no_secret() {
        for line in [
            "",
            "x.PlainLoginModule required username=ann;",
            "x.PlainLoginModule required username=ann password=\"hunter2;",
            "x.PlainLoginModule required username=ann password=\"hunter2\\n\";",
            "x.ScramLoginModule required username=ann password=hunter2 tokenauth=true;",
            "x.Krb5LoginModule required keyTab=hunter2;",
        ] {
            let error = jaas(line).unwrap_err();
            assert!(
                error.contains("sasl.username=") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}

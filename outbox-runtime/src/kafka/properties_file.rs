//! Kafka properties from a file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use java_properties::{LineContent, PropertiesIter};

use super::config::{Kafka, is_secret};
use crate::error::Error;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_REFUSALS: usize = 50;

/// Vendors' files have these for their sample programs. We retry for longer, and an inbox names its own group.
const OF_ANOTHER_CLIENT: [&str; 3] = ["retries", "delivery.timeout.ms", "group.id"];

impl Kafka {
    /// Sets each property in a file of up to 1 MiB, in UTF-8 and Java's `name=value` syntax,
    /// where a backslash is written twice. The error names every property that is refused.
    pub fn with_properties_file(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let in_file = |problem: String| Error::Config(format!("{}: {problem}", path.display()));
        let text = read_text(path).map_err(in_file)?;
        let (mut seen, mut refusals) = (HashMap::new(), Vec::new());
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            // The parser's message may quote the line, and so a secret.
            let line = line.map_err(|error| {
                let number = error.line_number().unwrap_or(0);
                in_file(format!(
                    "line {number} has a bad escape; write a backslash twice"
                ))
            })?;
            let number = line.line_number();
            let LineContent::KVPair(name, value) = line.consume_content() else {
                continue;
            };
            let on_line = |problem: String| in_file(format!("line {number}: {problem}"));
            // A stray line may be half of a secret, so its text stays out of the message.
            if value.is_empty() && !name.contains('.') {
                return Err(on_line("no value; write `name=value`".to_owned()));
            }
            let trimmed = value.trim_end();
            let may_end_in_space = [".pem", "keystore.key", "jaas.config", ".url"]
                .iter()
                .any(|end| name.ends_with(end));
            if is_secret(&name) && !may_end_in_space && trimmed != value {
                return Err(on_line(format!(
                    "`{name}` ends in white space; remove it, or give the secret in the environment"
                )));
            }
            let earlier = seen.insert(name.clone(), trimmed.to_owned());
            if earlier.is_some_and(|earlier| earlier != trimmed) {
                return Err(on_line(format!("{name:?} has two values; keep one")));
            }
            match self.clone().set(&name, trimmed) {
                Ok(kafka) => self = kafka,
                Err(_) if OF_ANOTHER_CLIENT.contains(&&*name) => tracing::info!(
                    "the Kafka property `{name}` is passed over, since outbox sets its own"
                ),
                Err(error) => refusals.push(format!("line {number}: {error}")),
            }
            if refusals.len() >= MAX_REFUSALS {
                break;
            }
        }
        match refusals.is_empty() {
            true => Ok(self),
            false => Err(in_file(refusals.join(". Also, "))),
        }
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("{error}; check the path"))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err("the file is over 1 MiB; check the path".to_owned());
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err("the file is not UTF-8 text; save it as UTF-8".to_owned());
    }
    Ok(text.into_owned())
}

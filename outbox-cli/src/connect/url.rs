//! What sqlx would misread in a database URL, or pass over in silence.

use anyhow::bail;
use url::Url;

use crate::nearest::nearest;

#[rustfmt::skip]
const POSTGRES: &[&str] = &[
    "sslmode", "ssl-mode", "sslrootcert", "ssl-root-cert", "ssl-ca", "sslcert", "ssl-cert", "sslkey", "ssl-key",
    "statement-cache-capacity", "host", "hostaddr", "port", "dbname", "user", "password", "application_name", "options",
];
#[rustfmt::skip]
const MYSQL: &[&str] = &[
    "sslmode", "ssl-mode", "sslca", "ssl-ca", "sslcert", "ssl-cert", "sslkey", "ssl-key", "tls-sni-servername",
    "statement-cache-capacity", "charset", "collation", "socket", "timezone", "time-zone",
];

pub fn refuse_other_forms(url: &str) -> anyhow::Result<()> {
    if url.starts_with("jdbc:") {
        bail!(
            "the database URL is one for JDBC; write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, or mysql://USER:PASSWORD@HOST:PORT/DATABASE?ssl-mode=verify_identity, and give `currentSchema` as --schema"
        );
    }
    let authority = url
        .split_once("//")
        .and_then(|(_, rest)| rest.split(['/', '?']).next());
    let hosts = authority.and_then(|authority| authority.rsplit('@').next());
    let named = parameter(url, &["host", "hostaddr"]);
    if !url.starts_with("sqlite")
        && [hosts, named.as_deref()]
            .iter()
            .flatten()
            .any(|hosts| hosts.contains(','))
    {
        bail!(
            "the database URL names several hosts; write one name that always leads to the primary, such as the cluster's writer endpoint or a proxy's, as in postgres://USER@HOST:PORT/DATABASE"
        );
    }
    Ok(())
}

fn parameters(url: &str) -> Vec<(String, String)> {
    Url::parse(url).map_or_else(
        |_| Vec::new(),
        |url| url.query_pairs().into_owned().collect(),
    )
}

/// The last value under any of the names.
pub fn parameter(url: &str, names: &[&str]) -> Option<String> {
    let found = parameters(url)
        .into_iter()
        .rfind(|(name, _)| names.contains(&&**name));
    found.map(|(_, value)| value)
}

/// A warning for each parameter that has no effect.
pub fn ignored_parameters(url: &str) -> Vec<String> {
    let known = match url {
        _ if url.starts_with("sqlite") => return Vec::new(),
        _ if url.starts_with("postgres") => POSTGRES,
        _ => MYSQL,
    };
    let is_known =
        |name: &str| known.contains(&name) || known == POSTGRES && name.starts_with("options[");
    let warning = |(name, value): (String, String)| {
        let remedy = match nearest(&name, known.iter().copied()) {
            Some((meant, distance)) if distance <= 2 => {
                format!("write `{meant}` if you meant that")
            }
            _ => "leave it out, and do not rely on it".to_owned(),
        };
        // What follows a stray `?` in a password is taken for a parameter.
        let is_plain = !value.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
        match is_plain {
            true => format!("the database URL's parameter `{name}` is ignored; {remedy}"),
            false => {
                "a parameter of the database URL is ignored; write each as name=value".to_owned()
            }
        }
    };
    parameters(url)
        .into_iter()
        .filter(|(name, _)| !is_known(name))
        .map(warning)
        .collect()
}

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
    if let Some(name) = unknown_parameters(url)
        .iter()
        .find_map(|(name, value)| is_about_tls(name, value).then_some(name))
    {
        let remedy = if url.starts_with("postgres") {
            "sslmode=verify-full&sslrootcert=FILE"
        } else {
            "ssl-mode=verify_identity&ssl-ca=FILE"
        };
        let shown = if is_plain(name) { name } else { "…" };
        bail!(
            "the database URL's parameter `{shown}` is unknown, so it cannot be enforced; in its place write {remedy}"
        );
    }
    Ok(())
}

fn is_about_tls(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let is_misspelt = nearest(&name, ["sslmode", "sslrootcert", "ssl-ca"].into_iter())
        .is_some_and(|(_, distance)| distance <= 2);
    is_misspelt
        || ["ssl", "tls", "cert", "encrypt"]
            .iter()
            .any(|word| name.contains(word))
        || value == "require"
}

/// What follows a stray `?` in a password is taken for a parameter.
fn is_plain(name: &str) -> bool {
    name.chars()
        .all(|c| c.is_ascii_alphabetic() || "_-".contains(c))
}

/// Each is a path, or else the PEM itself.
#[cfg_attr(not(all(unix, feature = "tls")), expect(dead_code))]
pub struct TlsFiles {
    pub authority: String,
    /// The client's certificate and key.
    pub identity: Option<(String, String)>,
}

/// `None` if no authority is named. Where the URL turns TLS off, only one that it names itself counts.
pub fn tls_files(url: &str, is_off: bool) -> anyhow::Result<Option<TlsFiles>> {
    let variable = |name| {
        std::env::var(name)
            .ok()
            .filter(|_| url.starts_with("postgres") && !is_off)
    };
    let file = |names, name| {
        parameter(url, names)
            .or_else(|| variable(name))
            .filter(|path| !path.is_empty())
    };
    let Some(authority) = file(
        &["sslrootcert", "ssl-root-cert", "ssl-ca", "sslca"],
        "PGSSLROOTCERT",
    ) else {
        return Ok(None);
    };
    if is_off {
        bail!(
            "the database URL names an authority, and turns TLS off or uses a socket; leave one of them out"
        );
    }
    let identity =
        file(&["sslcert", "ssl-cert"], "PGSSLCERT").zip(file(&["sslkey", "ssl-key"], "PGSSLKEY"));
    Ok(Some(TlsFiles {
        authority,
        identity,
    }))
}

fn unknown_parameters(url: &str) -> Vec<(String, String)> {
    let is_known = |name: &str| {
        url.starts_with("sqlite")
            || known(url).contains(&name)
            || known(url) == POSTGRES && name.starts_with("options[")
    };
    parameters(url)
        .into_iter()
        .filter(|(name, _)| !is_known(name))
        .collect()
}

fn known(url: &str) -> &'static [&'static str] {
    if url.starts_with("postgres") {
        POSTGRES
    } else {
        MYSQL
    }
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
    let warning = |(name, value): (String, String)| {
        let remedy = match nearest(&name, known(url).iter().copied()) {
            Some((meant, distance)) if distance <= 2 => {
                format!("write `{meant}` if you meant that")
            }
            _ => "leave it out, and do not rely on it".to_owned(),
        };
        match !value.is_empty() && is_plain(&name) {
            true => format!("the database URL's parameter `{name}` is ignored; {remedy}"),
            false => {
                "a parameter of the database URL is ignored; write each as name=value".to_owned()
            }
        }
    };
    unknown_parameters(url).into_iter().map(warning).collect()
}

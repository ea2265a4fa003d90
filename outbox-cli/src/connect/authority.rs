//! The certificate authorities that a database URL names. With OpenSSL, sqlx reads only the first
//! of a file, while cloud providers hand out bundles.

use super::url::parameter;

const END: &str = "-----END CERTIFICATE-----";

/// Each certificate of the file, in PEM. None if no file is named, or it cannot be read.
pub fn certificates(url: &str) -> Vec<Vec<u8>> {
    let from_environment = || {
        std::env::var("PGSSLROOTCERT")
            .ok()
            .filter(|_| url.starts_with("postgres"))
    };
    let path = parameter(url, &["sslrootcert", "ssl-root-cert", "ssl-ca", "sslca"])
        .or_else(from_environment);
    let bytes = path
        .and_then(|path| std::fs::read(path).ok())
        .unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let blocks = text
        .split_inclusive(END)
        .filter(|block| block.ends_with(END));
    blocks
        .map(|block| format!("{block}\n").into_bytes())
        .collect()
}

//! Makes text from anywhere fit for a database column.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

/// Three of these must fit in one entry of a PostgreSQL index.
const MAX_IDENTIFIER: usize = 400;
const MAX_MESSAGE: usize = 2000;
const DIGEST: &str = "#sha256:";

/// Ordinary ids stay as they are. One that is huge, not UTF-8 or has a NUL becomes its start
/// and a digest, so that different ids stay different.
pub fn as_identifier(bytes: &[u8]) -> Cow<'_, str> {
    let plain = |text: &&str| {
        text.len() <= MAX_IDENTIFIER && !text.contains('\0') && !text.contains(DIGEST)
    };
    if let Some(text) = str::from_utf8(bytes).ok().filter(plain) {
        return text.into();
    }
    let start = shorten(&String::from_utf8_lossy(bytes), 100);
    let digest = Sha256::digest(bytes);
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{start}{DIGEST}{digest}").into()
}

pub fn identifier(bytes: &[u8]) -> String {
    as_identifier(bytes).into_owned()
}

/// For an error, which may quote a whole payload.
pub fn message(text: &str) -> String {
    shorten(text, MAX_MESSAGE)
}

fn shorten(text: &str, limit: usize) -> String {
    let end = text.floor_char_boundary(limit);
    let ellipsis = if end < text.len() { "…" } else { "" };
    text[..end].replace('\0', "\u{fffd}") + ellipsis
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn odd_ids_become_storable_and_stay_distinct() {
        let long = "é".repeat(5000);
        let stand_in = identifier(b"a\0");
        let ids = [
            b"a\0",
            &b"a\xff"[..],
            b"a\xfe",
            long.as_bytes(),
            &long.as_bytes()[2..],
            stand_in.as_bytes(),
        ];
        let stored: HashSet<String> = ids.into_iter().map(identifier).collect();
        assert_eq!(stored.len(), ids.len());
        assert!(
            stored
                .iter()
                .all(|id| id.len() <= MAX_IDENTIFIER && !id.contains('\0'))
        );
        assert_eq!(identifier("ordre-é".as_bytes()), "ordre-é");
    }
}

//! Which names may stand in SQL. Each check gives the cause and the remedy.

/// PostgreSQL cuts names at 63 bytes, without an error.
const MAX_IDENTIFIER: usize = 63;
/// Leaves room for the longest ending that we add.
const MAX_TABLE: usize = MAX_IDENTIFIER - 15;

/// `what` says in an error what the name is for.
pub fn check_identifier(what: &str, name: &str) -> Result<(), String> {
    check_plain(MAX_IDENTIFIER, what, name)
}

/// For a table that others are named after.
pub fn check_table(name: &str) -> Result<(), String> {
    check_plain(MAX_TABLE, "table", name)
}

fn check_plain(limit: usize, what: &str, name: &str) -> Result<(), String> {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.len() > limit
        || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        || !name.chars().all(plain)
    {
        return Err(format!(
            "{name:?} cannot name a {what}; use up to {limit} letters, digits and `_`, with no digit first"
        ));
    }
    Ok(())
}

/// `order` and `outbox` give `order_outbox`; a `-` in the service becomes `_`.
pub fn service_table(service: &str, ending: &str) -> Result<String, String> {
    let limit = MAX_TABLE - ending.len() - 1;
    let plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
    if service.len() > limit
        || !service.starts_with(|c: char| c.is_ascii_lowercase())
        || !service.chars().all(plain)
    {
        return Err(format!(
            "{service:?} cannot name a service; use up to {limit} lower-case letters, digits, `-` and `_`, with a letter first"
        ));
    }
    Ok(format!("{}_{ending}", service.replace('-', "_")))
}

//! Puts users' text into Markdown as text.

/// One line that renders as `raw` does in plain text, in a paragraph, a heading or a table cell.
pub(super) fn text(raw: &str) -> String {
    let line = raw.split_whitespace().collect::<Vec<_>>().join(" ");
    let after_number = line.find(|c: char| !c.is_ascii_digit());
    let mut escaped = String::new();
    for (index, c) in line.char_indices() {
        let opens_list = Some(index) == after_number && "-+.)".contains(c);
        if opens_list || "\\`*_[]<>|#&~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { '\u{fffd}' } else { c });
    }
    escaped
}

/// A name as code, or as text if it could end the code span or the table cell.
pub(super) fn code(raw: &str) -> String {
    if raw.is_empty() || raw.contains(|c: char| "`|\\".contains(c) || c.is_control()) {
        text(raw)
    } else {
        format!("`{raw}`")
    }
}

/// Cells must be escaped already.
pub(super) fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![
        format!("| {} |", head.join(" | ")),
        format!("|{}", "---|".repeat(N)),
    ];
    lines.extend(
        rows.into_iter()
            .map(|row| format!("| {} |", row.join(" | "))),
    );
    lines.join("\n")
}

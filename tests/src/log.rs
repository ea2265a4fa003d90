//! All that any library logs on this thread, at every level.

use std::fmt::Write as _;

use tempfile::NamedTempFile;
use tracing::subscriber::DefaultGuard;
use tracing::{Dispatch, Level};
use tracing_subscriber::fmt::format::FmtSpan;

/// It records until it is dropped.
pub struct Log {
    file: NamedTempFile,
    _logging: DefaultGuard,
    /// With only one subscriber, a line that another thread logs first would be turned off for all.
    _second: Dispatch,
}

impl Log {
    /// Begins to record.
    pub fn start() -> Self {
        let file = NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt()
            .with_ansi(false)
            .with_max_level(Level::TRACE)
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(file.reopen().unwrap());
        Self {
            _second: Dispatch::new(tracing_subscriber::registry()),
            _logging: tracing::subscriber::set_default(subscriber.finish()),
            file,
        }
    }

    /// All that was logged so far.
    pub fn text(&self) -> String {
        std::fs::read_to_string(self.file.path()).unwrap()
    }
}

/// Fails with the start of the first line that has the mark, as it is or in hexadecimal.
#[track_caller]
pub fn assert_unseen(mark: &str, text: &str) {
    let hex = mark.bytes().fold(String::new(), |mut hex, byte| {
        write!(hex, "{byte:02x}").unwrap();
        hex
    });
    let leak = text
        .lines()
        .find(|line| line.contains(mark) || line.contains(&hex));
    assert_eq!(
        leak.map(|line| &line[..line.floor_char_boundary(600)]),
        None
    );
}

//! The log, on standard error.

use std::io::{self, IsTerminal, Write};

use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

use crate::print::{Format, harmless_json};

/// Lines that standard error will not take are dropped, so that a relay never waits for its log.
pub fn start(format: Format) -> WorkerGuard {
    let wanted = std::env::var("RUST_LOG");
    let wanted = wanted
        .as_deref()
        .unwrap_or("warn,outbox_runtime=info,sqlx=error");
    // sqlx would log a URL's unknown parameters, and a line of .pgpass that it cannot read.
    let filter = EnvFilter::new(format!(
        "{wanted},sqlx_postgres::options=off,{NOTES}=info,outbox_console=info"
    ));
    let (writer, flush) = NonBlockingBuilder::default()
        .buffered_lines_limit(10_000)
        .finish(Harmless);
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(writer);
    match format {
        Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    flush
}

/// The target of what is otherwise printed plainly, whatever `RUST_LOG` says.
pub const NOTES: &str = "outbox::notes";

/// Standard error, which is given whole lines.
struct Harmless;

impl Write for Harmless {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(harmless_json(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! The promises, as plain SQL on what was `written`, the `records` in Kafka and the `effects`.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::database::Database;

pub const UNHANDLED: &str = "written WHERE id NOT IN (SELECT id FROM effects)";

/// What would be wrong, and the rows that show it.
type Violation = (&'static str, &'static str);

const IN_EFFECTS: [Violation; 6] = [
    ("events never handled", UNHANDLED),
    (
        "events applied twice",
        "(SELECT id FROM effects GROUP BY id HAVING count(*) > 1) AS twice",
    ),
    (
        "effects of events that were never committed",
        "effects WHERE id NOT IN (SELECT id FROM written)",
    ),
    (
        "events handled out of order",
        "(SELECT w.n, lag(w.n) OVER (PARTITION BY w.order_id ORDER BY e.n) AS prior
          FROM effects e JOIN written w USING (id) WHERE w.sequenced) AS pairs WHERE n < prior",
    ),
    ("events still held", "billing_inbox"),
    ("events skipped", "billing_inbox_skips"),
];

const IN_RECORDS: [Violation; 3] = [
    (
        "events of today's writer that Kafka has in only one of their two versions",
        "(SELECT id FROM records JOIN written USING (id) WHERE build = 'today' AND topic LIKE 'placed%'
          GROUP BY id HAVING count(DISTINCT topic) < 2) AS halves",
    ),
    (
        "events missing from Kafka",
        "written WHERE id NOT IN (SELECT id FROM records)",
    ),
    (
        "events that first appear out of order on their topic",
        "(SELECT w.n, lag(w.n) OVER (PARTITION BY w.order_id, r.topic ORDER BY r.n) AS prior
          FROM (SELECT id, topic, min(n) AS n FROM records GROUP BY id, topic) AS r
          JOIN written w USING (id) WHERE w.sequenced) AS pairs WHERE n < prior",
    ),
];

/// Fails unless each event has been handled, once and in order.
pub async fn effects(database: &Database) -> Result<()> {
    find_none(database, &IN_EFFECTS).await
}

/// Fails unless each event is among the records, and first appears in order.
pub async fn records(database: &Database, records: &[(i64, &str)]) -> Result<()> {
    for some in records.chunks(500) {
        let row = |(id, topic): &(i64, &str)| format!("({id}, '{topic}')");
        let rows = some.iter().map(row).collect::<Vec<_>>().join(", ");
        let insert = format!("INSERT INTO records (id, topic) VALUES {rows}");
        database.execute(&insert).await?;
    }
    find_none(database, &IN_RECORDS).await
}

async fn find_none(database: &Database, violations: &[Violation]) -> Result<()> {
    let mut found = Vec::new();
    for (what, rows) in violations {
        let count = database.count(rows).await?;
        found.extend((count > 0).then(|| format!("{count} {what}")));
    }
    ensure!(found.is_empty(), "{}", found.join("; "));
    Ok(())
}

/// Fails on a statement that the database refused. The relay and the inbox only log that and try
/// again, so a missing grant or a stale plan might show nowhere else.
pub fn logs(folder: &Path) -> Result<()> {
    const REFUSALS: [&str; 2] = ["error returned from database", "permission denied"];
    const CONTENTION: [&str; 2] = ["deadlock detected", "database is locked"];
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let log = std::fs::read(entry.path())?;
        for line in String::from_utf8_lossy(&log).lines() {
            let has = |words: &&str| line.contains(words);
            if REFUSALS.iter().any(has) && !CONTENTION.iter().any(has) {
                bail!("{} has: {line}", entry.file_name().display());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the checks say when events 1 and 2 of one order were written.
    async fn verdict(handled: &[i64], sent: &[i64]) -> Result<String> {
        let database = Database::sqlite().await?;
        let mut sql = "CREATE TABLE billing_inbox (id); CREATE TABLE billing_inbox_skips (id);
            INSERT INTO written (id, order_id, sequenced) VALUES (1, 7, true), (2, 7, true);"
            .to_owned();
        for id in handled {
            sql += &format!("INSERT INTO effects (id) VALUES ({id});");
        }
        database.execute(&sql).await?;
        let sent: Vec<_> = sent.iter().map(|id| (*id, "paid")).collect();
        let outcome = effects(&database)
            .await
            .and(records(&database, &sent).await);
        Ok(outcome.map_or_else(|error| error.to_string(), |()| "ok".to_owned()))
    }

    #[tokio::test]
    async fn each_broken_promise_is_named() -> Result<()> {
        for (handled, sent, expected) in [
            (&[1, 2][..], &[1, 2, 1][..], "ok"),
            (&[1], &[1, 2], "1 events never handled"),
            (&[1, 2, 2], &[1, 2], "1 events applied twice"),
            (&[1, 2, 3], &[1, 2], "never committed"),
            (&[2, 1], &[1, 2], "1 events handled out of order"),
            (&[1, 2], &[2], "1 events missing from Kafka"),
            (&[1, 2], &[2, 1, 2], "out of order on their topic"),
        ] {
            let found = verdict(handled, sent).await?;
            assert!(found.ends_with(expected), "{expected}: {found}");
        }
        Ok(())
    }
}

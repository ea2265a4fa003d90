CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- The same tables as on PostgreSQL, whose migration explains them.
CREATE TABLE {table} (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    stream           TEXT    NOT NULL,
    position         INTEGER NOT NULL,
    state            TEXT    NOT NULL,
    aside            BOOLEAN NOT NULL,
    attempts         INTEGER NOT NULL,
    reason           TEXT,
    retry_at         TEXT,
    failed_at        TEXT,
    early_turn       INTEGER NOT NULL,
    excuse           TEXT,
    unclaimed_at     TEXT,
    letter_at        TEXT,
    received_at      TEXT    NOT NULL,
    topic            TEXT    NOT NULL,
    event_id         TEXT    NOT NULL,
    event_type       TEXT,
    aggregate_id     TEXT,
    sequence         INTEGER,
    previous         TEXT,
    occurred_ms      INTEGER,
    record_partition INTEGER NOT NULL,
    record_offset    INTEGER NOT NULL,
    record_key       BLOB,
    record_value     BLOB,
    record_headers   TEXT    NOT NULL
);
CREATE UNIQUE INDEX {name_event} ON {table} (event_id, topic, stream, coalesce(sequence, -1));
CREATE INDEX {name_line} ON {table} (stream, position, id) WHERE NOT (aside AND state IN ('dead', 'late'));
CREATE INDEX {name_letters} ON {table} (letter_at) WHERE letter_at IS NOT NULL;

CREATE TABLE {table_cursors} (
    stream   TEXT    PRIMARY KEY,
    progress TEXT    NOT NULL DEFAULT '{}',
    wake_at  TEXT
) WITHOUT ROWID;
CREATE INDEX {name_due} ON {table_cursors} (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE {table_seen} (
    topic    TEXT    NOT NULL,
    event_id TEXT    NOT NULL,
    seen_at  TEXT    NOT NULL,
    PRIMARY KEY (event_id, topic)
) WITHOUT ROWID;
CREATE INDEX {name_seen_at} ON {table_seen} (seen_at);

CREATE TABLE {table_skips} (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    skipped_at TEXT    NOT NULL,
    gap        BOOLEAN NOT NULL,
    decided_by TEXT    NOT NULL,
    stream     TEXT    NOT NULL,
    topic      TEXT    NOT NULL,
    event_id   TEXT    NOT NULL,
    sequence   INTEGER,
    detail     TEXT    NOT NULL
);

CREATE TABLE {table_joined} (
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    joined_at TEXT    NOT NULL
);

INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 1);

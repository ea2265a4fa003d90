-- The same changes as on PostgreSQL, whose migration explains them.
ALTER TABLE {table} ADD COLUMN source TEXT NOT NULL DEFAULT '#sha256:any';
DROP INDEX {name_event};
CREATE UNIQUE INDEX {name_event} ON {table} (event_id, topic, stream, coalesce(sequence, -1), source);

ALTER TABLE {table_seen} RENAME TO {name_seen_2};
CREATE TABLE {table_seen} (
    topic    TEXT NOT NULL,
    event_id TEXT NOT NULL,
    seen_at  TEXT NOT NULL,
    source   TEXT NOT NULL,
    PRIMARY KEY (event_id, topic, source)
) WITHOUT ROWID;
INSERT INTO {table_seen} SELECT topic, event_id, seen_at, coalesce(source, '#sha256:any') FROM {table_seen_2};
DROP TABLE {table_seen_2};
CREATE INDEX {name_seen_at} ON {table_seen} (seen_at);

ALTER TABLE {table} ADD COLUMN waits_for TEXT;
UPDATE {table} SET waits_for = CASE
    WHEN reason LIKE 'waits for a dependency of its handler: %' THEN 'dependency'
    WHEN reason LIKE 'waits for its twin on %' THEN 'twin'
    WHEN reason LIKE 'waits for an instance that subscribes to %' THEN 'subscriber'
    WHEN state IN ('parked', 'stalled') THEN 'predecessor'
END WHERE reason LIKE 'waits for %' AND state NOT IN ('dead', 'late');
CREATE INDEX {name_unskipped} ON {table} (stream, position, id)
    WHERE state <> 'skipped' AND NOT (aside AND state IN ('dead', 'late'));

ALTER TABLE {table_cursors} ADD COLUMN holds BOOLEAN NOT NULL DEFAULT true;
ALTER TABLE {table_cursors} ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE {table_cursors} ADD COLUMN previous_version INTEGER;

CREATE TABLE {table_outages} (
    handler_key TEXT NOT NULL PRIMARY KEY,
    verdict     TEXT NOT NULL
);

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

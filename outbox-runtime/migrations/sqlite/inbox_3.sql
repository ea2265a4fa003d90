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
    key_digest INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (event_id, topic, source, key_digest)
) WITHOUT ROWID;
INSERT INTO {table_seen} SELECT topic, event_id, seen_at, coalesce(source, '#sha256:any'), 0 FROM {table_seen_2};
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

CREATE TABLE {table_ids} (
    id_digest     BIGINT NOT NULL,
    source_digest INTEGER NOT NULL,
    key_digest    INTEGER NOT NULL,
    PRIMARY KEY (id_digest, source_digest, key_digest)
) WITHOUT ROWID;

CREATE TABLE {table_consumer} (
    id         TEXT NOT NULL PRIMARY KEY,
    rebuilt_at TEXT
) WITHOUT ROWID;
INSERT INTO {table_consumer} (id) SELECT lower(hex(randomblob(6)));

CREATE TABLE {table_topics} (
    consumer_group TEXT NOT NULL,
    topic          TEXT NOT NULL,
    partitions     INTEGER NOT NULL,
    forgot_at      TEXT,
    PRIMARY KEY (consumer_group, topic)
) WITHOUT ROWID;
INSERT INTO {table_topics} (consumer_group, topic, partitions, forgot_at)
SELECT consumer_group, topic, max(partition_id) + 1, CASE WHEN max(next_offset) > 0 THEN max(stored_at) END
FROM {table_offsets} GROUP BY consumer_group, topic;
UPDATE {table_topics} SET forgot_at = (SELECT max(seen_at) FROM {table_seen})
WHERE forgot_at < (SELECT max(seen_at) FROM {table_seen});
DELETE FROM {table_unread} WHERE cause = 'read_by_another';

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

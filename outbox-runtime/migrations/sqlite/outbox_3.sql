-- PostgreSQL's migration explains these columns and tables.
ALTER TABLE {table_relay} ADD COLUMN source TEXT;
ALTER TABLE {table_relay} ADD COLUMN topic_prefix TEXT;
ALTER TABLE {table_relay} ADD COLUMN wire_format TEXT;
ALTER TABLE {table_relay} ADD COLUMN former_sources TEXT;
ALTER TABLE {table_relay} ADD COLUMN lease_seconds INTEGER NOT NULL DEFAULT 60;

CREATE TABLE {table_cursor} (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    newest         INTEGER NOT NULL
);

CREATE TABLE {table_checkpoints} (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    row_count      INTEGER NOT NULL,
    sent_at        TEXT    NOT NULL
);
CREATE INDEX {name_by_time} ON {table_checkpoints} (sent_at);

CREATE TABLE {table_exceptions} (
    position       INTEGER PRIMARY KEY,
    sent_at        TEXT,
    held           BOOLEAN NOT NULL,
    counted        BOOLEAN NOT NULL,
    aggregate_type TEXT,
    aggregate_id   TEXT
);
CREATE INDEX {name_by_state} ON {table_exceptions} (sent_at, held, position);
CREATE INDEX {name_waiting} ON {table_exceptions} (aggregate_id, aggregate_type) WHERE held;

INSERT INTO {table_cursor} (first_position, last_position, newest)
SELECT coalesce(max(CASE WHEN published_at IS NOT NULL OR held THEN position + 1 END), -9223372036854775807),
    9223372036854775807, coalesce(max(strftime('%s', created_at) + 1) * 1000000, 0)
FROM {table};
INSERT INTO {table_exceptions} (position, held, counted, aggregate_type, aggregate_id)
SELECT position, held, false, aggregate_type, aggregate_id FROM {table}
WHERE published_at IS NULL AND position < (SELECT first_position FROM {table_cursor});
INSERT INTO {table_checkpoints} (first_position, last_position, row_count, sent_at)
SELECT min(position), max(position), count(*), published_at
FROM (
    SELECT position, published_at,
        row_number() OVER (ORDER BY position) - row_number() OVER (PARTITION BY published_at ORDER BY position) AS run
    FROM {table} WHERE published_at IS NOT NULL
) sent
GROUP BY published_at, run, position >> 10;

DROP INDEX IF EXISTS {name_pending};
DROP INDEX IF EXISTS {name_held};
DROP INDEX IF EXISTS {name_published};
ALTER TABLE {table} DROP COLUMN published_at;
ALTER TABLE {table} DROP COLUMN held;
ALTER TABLE {table} ADD COLUMN erased BOOLEAN NOT NULL DEFAULT false;
CREATE INDEX {name_unsequenced} ON {table} (aggregate_type, aggregate_id) WHERE sequence IS NULL;

CREATE TABLE {table_scheduled} (
    schedule_key   TEXT NOT NULL PRIMARY KEY,
    due_at         TEXT NOT NULL,
    created_at     TEXT NOT NULL,
    id             TEXT NOT NULL,
    aggregate_type TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    events         TEXT NOT NULL
);
CREATE INDEX {name_due} ON {table_scheduled} (due_at, schedule_key);
CREATE INDEX {name_due_for} ON {table_scheduled} (aggregate_id, aggregate_type);

CREATE VIEW {table_events} AS
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, NULL AS published_at
FROM {table_cursor} c CROSS JOIN {table} e ON e.position BETWEEN c.first_position AND c.last_position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, x.sent_at
FROM {table_exceptions} x JOIN {table} e ON e.position = x.position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, s.sent_at
FROM {table_checkpoints} s CROSS JOIN {table} e ON e.position BETWEEN s.first_position AND s.last_position
    AND s.last_position BETWEEN e.position AND e.position + 1023
WHERE NOT EXISTS (SELECT 1 FROM {table_exceptions} x WHERE x.position = e.position)
    AND NOT EXISTS (SELECT 1 FROM {table_cursor} c WHERE e.position BETWEEN c.first_position AND c.last_position);

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 3);
DELETE FROM {table_migrations} WHERE version < 3 AND component <> 'history';

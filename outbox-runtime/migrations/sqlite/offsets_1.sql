CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- The same tables as on PostgreSQL, whose migration explains them.
CREATE TABLE {table_offsets} (
    consumer_group TEXT        NOT NULL,
    topic          TEXT        NOT NULL,
    partition_id   INTEGER     NOT NULL,
    next_offset    INTEGER     NOT NULL,
    first_offset   INTEGER     NOT NULL,
    generation     INTEGER     NOT NULL,
    sought         BOOLEAN     NOT NULL,
    fingerprints   TEXT        NOT NULL,
    stored_at      TEXT        NOT NULL,
    PRIMARY KEY (consumer_group, topic, partition_id)
);

CREATE TABLE {table_workers} (
    instance TEXT        NOT NULL,
    worker   INTEGER     NOT NULL,
    counter  INTEGER     NOT NULL DEFAULT 0,
    running  TEXT,
    alive_at TEXT        NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
    PRIMARY KEY (instance, worker)
);

CREATE TABLE {table_unread} (
    topic        TEXT        NOT NULL,
    partition_id INTEGER     NOT NULL,
    cause        TEXT        NOT NULL,
    first_offset INTEGER     NOT NULL,
    end_offset   INTEGER     NOT NULL,
    noticed_at   TEXT        NOT NULL,
    PRIMARY KEY (topic, partition_id, cause, first_offset)
);

CREATE TABLE {table_types} (
    topic              TEXT    NOT NULL,
    event_type         TEXT    NOT NULL,
    topic_has_handlers BOOLEAN NOT NULL,
    handled            BOOLEAN NOT NULL,
    unhandled          INTEGER NOT NULL,
    acknowledged       BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (topic, event_type)
);

ALTER TABLE {table_seen} ADD COLUMN source TEXT;

-- For each step since the first release, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
INSERT INTO {table_compat} (component, version, oldest_format) VALUES ('offsets', 1, 1);
INSERT INTO {table_migrations} (component, version) VALUES ('offsets', 1);

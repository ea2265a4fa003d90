CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

CREATE TABLE {table} (
    -- Without AUTOINCREMENT, a deleted row's position would be used again.
    position       INTEGER PRIMARY KEY AUTOINCREMENT,
    sequence       INTEGER,
    created_at     TEXT    NOT NULL,
    occurred_at    TEXT    NOT NULL,
    published_at   TEXT,
    id             TEXT    NOT NULL UNIQUE,
    event_version  INTEGER NOT NULL,
    -- Waits behind a blocked aggregate.
    held           BOOLEAN NOT NULL DEFAULT false,
    -- Is sent as a placeholder.
    discarded      BOOLEAN NOT NULL DEFAULT false,
    topic          TEXT    NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    partition_key  TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    previous       TEXT,
    actor_id       TEXT,
    traceparent    TEXT,
    tracestate     TEXT,
    headers        TEXT,
    extra          TEXT,
    payload        TEXT    NOT NULL
);
CREATE INDEX {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held;
CREATE INDEX {name_held} ON {table} (aggregate_type, aggregate_id, position) WHERE held;
CREATE INDEX {name_published} ON {table} (published_at) WHERE published_at IS NOT NULL;

-- One row per aggregate, which outlives its events.
CREATE TABLE {table_counters} (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;

INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 1);

CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- One row: the lease of the active relay.
CREATE TABLE {table_relay} (
    term          INTEGER NOT NULL,
    holder        TEXT,
    expires_at    TEXT    NOT NULL,
    -- Of use only where there is a server that can fail over.
    server        TEXT,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  INTEGER,
    -- No published row may be deleted.
    keeps_history BOOLEAN NOT NULL DEFAULT false
);
INSERT INTO {table_relay} (term, expires_at) VALUES (0, '1970-01-01T00:00:00+00:00');

-- Aggregates that wait behind an event that could not be sent.
CREATE TABLE {table_blocked} (
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    position       INTEGER NOT NULL,
    event_id       TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    topic          TEXT,
    error          TEXT    NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       INTEGER NOT NULL,
    blocked_at     TEXT    NOT NULL,
    -- The event has been let through for another try.
    trying         BOOLEAN NOT NULL DEFAULT false,
    retry_at       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);
CREATE INDEX {name_blocked_due} ON {table_blocked} (retry_at);

INSERT INTO {table_migrations} (component, version) VALUES ('relay', 1);

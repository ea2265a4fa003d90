CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- One row: the lease of the active relay. `term` is the key so that a takeover, which changes it,
-- waits for a statement of the old leader that is still running, while a renewal does not.
CREATE TABLE {table_relay} (
    term          bigint      PRIMARY KEY,
    holder        text,
    expires_at    timestamptz NOT NULL,
    -- The server on which the term began. After a failover, positions may be drawn again.
    server        timestamptz,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  bigint,
    -- No published row may be deleted.
    keeps_history boolean     NOT NULL DEFAULT false
) WITH (fillfactor = 20);
INSERT INTO {table_relay} (term, expires_at) VALUES (0, 'epoch');

-- Aggregates that wait behind an event that could not be sent.
CREATE TABLE {table_blocked} (
    aggregate_type text        NOT NULL,
    aggregate_id   text        NOT NULL,
    position       bigint      NOT NULL,
    event_id       text        NOT NULL,
    event_type     text        NOT NULL,
    topic          text,
    error          text        NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       bigint      NOT NULL,
    blocked_at     timestamptz NOT NULL,
    -- The event has been let through for another try.
    trying         boolean     NOT NULL DEFAULT false,
    retry_at       timestamptz NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);
CREATE INDEX {name_blocked_due} ON {table_blocked} (retry_at);

INSERT INTO {table_migrations} (component, version) VALUES ('relay', 1);

CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- Events that have arrived and are not applied yet.
CREATE TABLE {table} (
    id               bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream           text        COLLATE "C" NOT NULL,
    -- The sequence, or else the order of arrival.
    position         bigint      NOT NULL,
    state            text        NOT NULL,
    -- The stream has gone on without it.
    aside            boolean     NOT NULL,
    attempts         bigint      NOT NULL,
    reason           text,
    retry_at         timestamptz,
    failed_at        timestamptz,
    early_turn       bigint      NOT NULL,
    -- Who let it go ahead of a missing predecessor.
    excuse           text,
    unclaimed_at     timestamptz,
    -- When to send its dead letter; null once that is sent.
    letter_at        timestamptz,
    received_at      timestamptz NOT NULL,
    topic            text        COLLATE "C" NOT NULL,
    event_id         text        COLLATE "C" NOT NULL,
    event_type       text,
    aggregate_id     text,
    sequence         bigint,
    -- Whole, since what it waits for depends on the subscription of the day.
    previous         text,
    occurred_ms      bigint,
    record_partition integer     NOT NULL,
    record_offset    bigint      NOT NULL,
    record_key       bytea,
    record_value     bytea,
    record_headers   text        NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, vacuum_index_cleanup = on);
CREATE UNIQUE INDEX {name_event} ON {table} (event_id, topic, stream, coalesce(sequence, -1));
CREATE INDEX {name_line} ON {table} (stream, position, id) WHERE NOT (aside AND state IN ('dead', 'late'));
CREATE INDEX {name_letters} ON {table} (letter_at) WHERE letter_at IS NOT NULL;

-- One row per aggregate, for ever; one per key while it has events held. Its lock guards the stream.
CREATE TABLE {table_cursors} (
    stream   text COLLATE "C" PRIMARY KEY,
    -- JSON: the last event on each topic, and the numbers that were jumped over.
    progress text NOT NULL DEFAULT '{}',
    wake_at  timestamptz
) WITH (fillfactor = 60, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX {name_due} ON {table_cursors} (wake_at) WHERE wake_at IS NOT NULL;

-- Events without a sequence that have had their turn.
CREATE TABLE {table_seen} (
    topic    text        COLLATE "C" NOT NULL,
    event_id text        COLLATE "C" NOT NULL,
    seen_at  timestamptz NOT NULL,
    PRIMARY KEY (event_id, topic)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX {name_seen_at} ON {table_seen} (seen_at);

CREATE TABLE {table_skips} (
    id         bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    skipped_at timestamptz NOT NULL,
    -- What was given up: the gap before the event, or else the event.
    gap        boolean     NOT NULL,
    decided_by text        NOT NULL,
    stream     text        NOT NULL,
    topic      text        NOT NULL,
    event_id   text        NOT NULL,
    sequence   bigint,
    detail     text        NOT NULL
);

-- When the consumer first ran with leave to join mid-history.
CREATE TABLE {table_joined} (
    id        integer     PRIMARY KEY CHECK (id = 1),
    joined_at timestamptz NOT NULL
);

INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 1);

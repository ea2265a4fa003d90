-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('inbox', 0);


-- Events that have arrived and are not applied yet. Text is kept as UTF-8 bytes, since collations
-- take "a", "A" and "a " for one key. Times are in UTC.
CREATE TABLE IF NOT EXISTS {table} (
    id               BIGINT         NOT NULL AUTO_INCREMENT PRIMARY KEY,
    stream           VARBINARY(512) NOT NULL,
    -- The sequence, or else the order of arrival.
    position         BIGINT         NOT NULL,
    state            VARBINARY(32)  NOT NULL,
    -- The stream has gone on without it.
    aside            BOOLEAN        NOT NULL,
    attempts         BIGINT         NOT NULL,
    reason           LONGBLOB,
    retry_at         DATETIME(6),
    failed_at        DATETIME(6),
    early_turn       BIGINT         NOT NULL,
    -- Who let it go ahead of a missing predecessor.
    excuse           VARBINARY(32),
    unclaimed_at     DATETIME(6),
    -- When to send its dead letter; null once that is sent.
    letter_at        DATETIME(6),
    received_at      DATETIME(6)    NOT NULL,
    topic            VARBINARY(512) NOT NULL,
    event_id         VARBINARY(512) NOT NULL,
    event_type       LONGBLOB,
    aggregate_id     LONGBLOB,
    sequence         BIGINT,
    -- Whole, since what it waits for depends on the subscription of the day.
    previous         LONGBLOB,
    occurred_ms      BIGINT,
    record_partition INT            NOT NULL,
    record_offset    BIGINT         NOT NULL,
    record_key       LONGBLOB,
    record_value     LONGBLOB,
    record_headers   LONGBLOB       NOT NULL,
    -- These two stand in for an index on an expression, and for a partial one.
    sequence_or_none BIGINT         AS (COALESCE(sequence, -1)) STORED,
    in_line          BOOLEAN        AS (aside = 0 OR state NOT IN ('dead', 'late')) STORED,
    UNIQUE KEY by_event (event_id, topic, stream, sequence_or_none),
    KEY by_line (in_line, stream, position, id),
    KEY by_letter (letter_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row per aggregate, for ever; one per key while it has events held. Its lock guards the stream.
CREATE TABLE IF NOT EXISTS {table_cursors} (
    stream   VARBINARY(512) NOT NULL PRIMARY KEY,
    -- JSON: the last event on each topic, and the numbers that were jumped over.
    progress LONGBLOB       NOT NULL,
    wake_at  DATETIME(6),
    KEY by_wake (wake_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Events without a sequence that have had their turn.
CREATE TABLE IF NOT EXISTS {table_seen} (
    event_id VARBINARY(1024) NOT NULL,
    topic    VARBINARY(512)  NOT NULL,
    seen_at  DATETIME(6)     NOT NULL,
    -- An id is unique only within its source. NULL matches any source.
    source   LONGBLOB,
    PRIMARY KEY (event_id, topic),
    KEY by_time (seen_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS {table_skips} (
    id         BIGINT         NOT NULL AUTO_INCREMENT PRIMARY KEY,
    skipped_at DATETIME(6)    NOT NULL,
    -- What was given up: the gap before the event, or else the event.
    gap        BOOLEAN        NOT NULL,
    decided_by VARBINARY(32)  NOT NULL,
    stream     VARBINARY(512) NOT NULL,
    topic      VARBINARY(512) NOT NULL,
    event_id   VARBINARY(512) NOT NULL,
    sequence   BIGINT,
    detail     LONGBLOB       NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- When the consumer first ran with leave to join mid-history.
CREATE TABLE IF NOT EXISTS {table_joined} (
    id        INT         NOT NULL PRIMARY KEY,
    joined_at DATETIME(6) NOT NULL
) ENGINE = InnoDB;

REPLACE INTO {table_migrations} (component, version) VALUES ('inbox', 1);
DELETE FROM {table_migrations} WHERE component = 'inbox' AND version = 0;


-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('relay', 0);


-- One row: the lease of the active relay.
CREATE TABLE IF NOT EXISTS {table_relay} (
    id            TINYINT     NOT NULL PRIMARY KEY DEFAULT 1,
    term          BIGINT      NOT NULL,
    holder        BLOB,
    expires_at    DATETIME(6) NOT NULL,
    -- The server on which the term began. After a failover, positions may be drawn again.
    server        BLOB,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  BIGINT,
    -- No published row may be deleted.
    keeps_history BOOLEAN     NOT NULL DEFAULT false
) ENGINE = InnoDB;
INSERT INTO {table_relay} (term, expires_at) VALUES (0, '1970-01-01') ON DUPLICATE KEY UPDATE term = term;

-- Aggregates that wait behind an event that could not be sent.
CREATE TABLE IF NOT EXISTS {table_blocked} (
    aggregate_type VARBINARY(1024) NOT NULL,
    aggregate_id   VARBINARY(2048) NOT NULL,
    position       BIGINT          NOT NULL,
    event_id       BLOB            NOT NULL,
    event_type     LONGBLOB        NOT NULL,
    topic          LONGBLOB,
    error          LONGBLOB        NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       BIGINT          NOT NULL,
    blocked_at     DATETIME(6)     NOT NULL,
    -- The event has been let through for another try.
    trying         BOOLEAN         NOT NULL DEFAULT false,
    retry_at       DATETIME(6)     NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id),
    KEY by_retry (retry_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

REPLACE INTO {table_migrations} (component, version) VALUES ('relay', 1);
DELETE FROM {table_migrations} WHERE component = 'relay' AND version = 0;


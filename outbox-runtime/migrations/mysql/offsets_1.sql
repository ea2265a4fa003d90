-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('offsets', 0);


-- How far each partition has been read. It is written after the effects, so a backup or a replica
-- that has it has them too.
CREATE TABLE IF NOT EXISTS {table_offsets} (
    consumer_group VARBINARY(2048) NOT NULL,
    topic          VARBINARY(512)  NOT NULL,
    partition_id   INT             NOT NULL,
    -- Every record below this is applied or held.
    next_offset    BIGINT          NOT NULL,
    -- Where reading began.
    first_offset   BIGINT          NOT NULL,
    -- Rises when the offset is moved other than by reading, so that its reader lets go.
    generation     BIGINT          NOT NULL,
    -- An operator has just set it, so it holds against the group's offset.
    sought         BOOLEAN         NOT NULL,
    -- JSON: records that were read, by which this log is told from another of the same name.
    fingerprints   LONGBLOB        NOT NULL,
    stored_at      DATETIME(6)     NOT NULL,
    PRIMARY KEY (consumer_group, topic, partition_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row for each worker of each instance, until the instance shuts down.
CREATE TABLE IF NOT EXISTS {table_workers} (
    instance VARBINARY(512) NOT NULL,
    worker   INT            NOT NULL,
    -- Rises with each transaction. A lower value than was committed shows that the database went back.
    counter  BIGINT         NOT NULL DEFAULT 0,
    -- JSON: what it is about to handle. Kept only after a crash, to find an event that causes them.
    running  LONGBLOB,
    alive_at DATETIME(6)    NOT NULL,
    PRIMARY KEY (instance, worker)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Records that were, or may have been, never read. A row stays until an operator acknowledges it.
CREATE TABLE IF NOT EXISTS {table_unread} (
    topic        VARBINARY(512) NOT NULL,
    partition_id INT            NOT NULL,
    cause        VARBINARY(32)  NOT NULL,
    first_offset BIGINT         NOT NULL,
    end_offset   BIGINT         NOT NULL,
    noticed_at   DATETIME(6)    NOT NULL,
    PRIMARY KEY (topic, partition_id, cause, first_offset)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The event types that each topic has delivered.
CREATE TABLE IF NOT EXISTS {table_types} (
    topic              VARBINARY(512) NOT NULL,
    event_type         VARBINARY(512) NOT NULL,
    topic_has_handlers BOOLEAN        NOT NULL,
    -- A handler has taken this type.
    handled            BOOLEAN        NOT NULL,
    -- How many of its events no handler took.
    unhandled          BIGINT         NOT NULL,
    acknowledged       BOOLEAN        NOT NULL DEFAULT false,
    PRIMARY KEY (topic, event_type)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- For each step, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, oldest_format INT NOT NULL,
    PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_compat} (component, version, oldest_format) VALUES ('offsets', 1, 1);
REPLACE INTO {table_migrations} (component, version) VALUES ('offsets', 1);
DELETE FROM {table_migrations} WHERE component = 'offsets' AND version = 0;


-- The same changes as on PostgreSQL, whose migration explains them. Each statement can be run again.
DROP PROCEDURE IF EXISTS {table_upgrade};
CREATE PROCEDURE {table_upgrade}() SQL SECURITY INVOKER
BEGIN
    -- The columns are there from an earlier run.
    DECLARE CONTINUE HANDLER FOR 1060 BEGIN END;
    ALTER TABLE {table} ADD COLUMN source VARBINARY(512) NOT NULL DEFAULT '#sha256:any',
        DROP KEY by_event, ADD UNIQUE KEY by_event (event_id, topic, stream, sequence_or_none, source),
        ADD COLUMN waits_for VARBINARY(32),
        ADD COLUMN unskipped BOOLEAN AS (state <> 'skipped' AND (aside = 0 OR state NOT IN ('dead', 'late'))) STORED,
        ADD KEY by_unskipped (unskipped, stream, position, id);
    ALTER TABLE {table_cursors} ADD COLUMN holds BOOLEAN NOT NULL DEFAULT true,
        ADD COLUMN version BIGINT NOT NULL DEFAULT 0, ADD COLUMN previous_version BIGINT;
    ALTER TABLE {table_seen} ADD COLUMN key_digest INT NOT NULL DEFAULT 0;
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};

UPDATE {table_seen} SET source = '#sha256:any' WHERE source IS NULL;
ALTER TABLE {table_seen} MODIFY source VARBINARY(512) NOT NULL,
    DROP PRIMARY KEY, ADD PRIMARY KEY (event_id, topic, source, key_digest);

UPDATE {table} SET waits_for = CASE
    WHEN reason LIKE 'waits for a dependency of its handler: %' THEN 'dependency'
    WHEN reason LIKE 'waits for its twin on %' THEN 'twin'
    WHEN reason LIKE 'waits for an instance that subscribes to %' THEN 'subscriber'
    WHEN state IN ('parked', 'stalled') THEN 'predecessor'
END WHERE reason LIKE 'waits for %' AND state NOT IN ('dead', 'late');

CREATE TABLE IF NOT EXISTS {table_outages} (
    handler_key VARBINARY(512) NOT NULL PRIMARY KEY,
    verdict     LONGBLOB       NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS {table_ids} (
    id_digest     BIGINT NOT NULL,
    source_digest INT NOT NULL,
    key_digest    INT NOT NULL,
    PRIMARY KEY (id_digest, source_digest, key_digest)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS {table_consumer} (
    id         VARBINARY(512) NOT NULL PRIMARY KEY,
    rebuilt_at DATETIME(6)
) ENGINE = InnoDB;
INSERT INTO {table_consumer} (id) SELECT LOWER(HEX(RANDOM_BYTES(6))) FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM {table_consumer});

CREATE TABLE IF NOT EXISTS {table_topics} (
    consumer_group VARBINARY(1024) NOT NULL,
    topic          VARBINARY(512) NOT NULL,
    partitions     INT NOT NULL,
    forgot_at      DATETIME(6),
    PRIMARY KEY (consumer_group, topic)
) ENGINE = InnoDB;
REPLACE INTO {table_topics} (consumer_group, topic, partitions, forgot_at)
SELECT consumer_group, topic, max(partition_id) + 1, CASE WHEN max(next_offset) > 0 THEN max(stored_at) END
FROM {table_offsets} GROUP BY consumer_group, topic;
UPDATE {table_topics} SET forgot_at = (SELECT max(seen_at) FROM {table_seen})
WHERE forgot_at < (SELECT max(seen_at) FROM {table_seen});
DELETE FROM {table_unread} WHERE cause = 'read_by_another';

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
REPLACE INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

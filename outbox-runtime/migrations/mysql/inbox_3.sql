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
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};

UPDATE {table_seen} SET source = '#sha256:any' WHERE source IS NULL;
ALTER TABLE {table_seen} MODIFY source VARBINARY(512) NOT NULL,
    DROP PRIMARY KEY, ADD PRIMARY KEY (event_id, topic, source);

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

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
REPLACE INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

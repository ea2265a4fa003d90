-- The same changes as on PostgreSQL, whose migration explains them. Each statement can be run again.
DROP PROCEDURE IF EXISTS {table_upgrade};
CREATE PROCEDURE {table_upgrade}() SQL SECURITY INVOKER
BEGIN
    -- The column is there from an earlier run.
    DECLARE CONTINUE HANDLER FOR 1060 BEGIN END;
    ALTER TABLE {table} ADD COLUMN source VARBINARY(512) NOT NULL DEFAULT '#sha256:any',
        DROP KEY by_event, ADD UNIQUE KEY by_event (event_id, topic, stream, sequence_or_none, source);
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};

UPDATE {table_seen} SET source = '#sha256:any' WHERE source IS NULL;
ALTER TABLE {table_seen} MODIFY source VARBINARY(512) NOT NULL,
    DROP PRIMARY KEY, ADD PRIMARY KEY (event_id, topic, source);

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
REPLACE INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

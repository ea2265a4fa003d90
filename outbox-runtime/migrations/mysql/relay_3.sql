-- PostgreSQL's migration explains these columns. Each statement can be run again.
DROP PROCEDURE IF EXISTS {table_upgrade};
CREATE PROCEDURE {table_upgrade}() SQL SECURITY INVOKER
BEGIN
    -- The columns are there from an earlier run.
    DECLARE CONTINUE HANDLER FOR 1060 BEGIN END;
    ALTER TABLE {table_relay} ADD COLUMN source BLOB, ADD COLUMN topic_prefix BLOB, ADD COLUMN wire_format BLOB,
        ADD COLUMN former_sources MEDIUMBLOB, ADD COLUMN lease_seconds BIGINT NOT NULL DEFAULT 60,
        ADD COLUMN has_seen_rows BOOLEAN NOT NULL DEFAULT false;
    UPDATE {table_relay} SET has_seen_rows = term > 0;
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};

-- From here on, one row says which format the tables have.
REPLACE INTO {table_migrations} (component, version) VALUES ('relay', 3);
DELETE FROM {table_migrations} WHERE version < 3;

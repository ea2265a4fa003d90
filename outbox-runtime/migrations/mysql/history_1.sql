-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('history', 0);


-- A new index waits for every open writer, and new writers would queue behind it. So it waits only
-- briefly each time.
DROP PROCEDURE IF EXISTS {table_add_history};
CREATE PROCEDURE {table_add_history}() SQL SECURITY INVOKER
BEGIN
    DECLARE v_timeout BIGINT DEFAULT @@lock_wait_timeout;
    DECLARE v_timed_out BOOLEAN DEFAULT true;
    DECLARE CONTINUE HANDLER FOR 1205 SET v_timed_out = true;
    -- The index is there from an earlier run.
    DECLARE CONTINUE HANDLER FOR 1061 SET v_timed_out = false;
    SET SESSION lock_wait_timeout = 1;
    WHILE v_timed_out DO
        SET v_timed_out = false;
        CREATE INDEX by_aggregate ON {table} (aggregate_type, aggregate_id, sequence);
        DO SLEEP(v_timed_out * 2);
    END WHILE;
    SET SESSION lock_wait_timeout = v_timeout;
END;
CALL {table_add_history}();
DROP PROCEDURE {table_add_history};
UPDATE {table_relay} SET keeps_history = true;

REPLACE INTO {table_migrations} (component, version) VALUES ('history', 1);
DELETE FROM {table_migrations} WHERE component = 'history' AND version = 0;


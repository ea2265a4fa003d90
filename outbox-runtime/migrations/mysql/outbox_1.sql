-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('outbox', 0);


-- Text is kept as UTF-8 bytes, since collations take "a", "A" and "a " for one key. Times are in UTC.
CREATE TABLE IF NOT EXISTS {table} (
    -- With any other primary key, a refused duplicate would lock a gap that every writer needs.
    id             BINARY(16)      NOT NULL PRIMARY KEY,
    position       BIGINT          NOT NULL AUTO_INCREMENT,
    sequence       BIGINT,
    created_at     DATETIME(6)     NOT NULL,
    occurred_at    DATETIME(6)     NOT NULL,
    published_at   DATETIME(6),
    event_version  BIGINT          NOT NULL,
    -- Waits behind a blocked aggregate.
    held           BOOLEAN         NOT NULL DEFAULT false,
    -- Is sent as a placeholder.
    discarded      BOOLEAN         NOT NULL DEFAULT false,
    topic          VARBINARY(249)  NOT NULL,
    aggregate_type VARBINARY(255)  NOT NULL,
    aggregate_id   VARBINARY(1024) NOT NULL,
    partition_key  VARBINARY(1024) NOT NULL,
    event_type     VARBINARY(255)  NOT NULL,
    previous       LONGBLOB,
    actor_id       LONGBLOB,
    traceparent    LONGBLOB,
    tracestate     LONGBLOB,
    headers        LONGBLOB,
    extra          LONGBLOB,
    -- Not JSON, which reorders keys and rounds numbers.
    payload        LONGBLOB        NOT NULL,
    KEY by_position (position),
    -- Finds pending, held and expired rows alike.
    KEY by_state (published_at, held, position)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row per aggregate, which outlives its events. Its lock puts the events in commit order.
CREATE TABLE IF NOT EXISTS {table_counters} (
    aggregate_type VARBINARY(255)  NOT NULL,
    aggregate_id   VARBINARY(1024) NOT NULL,
    sequence       BIGINT          NOT NULL,
    -- JSON: the last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         MEDIUMTEXT      NOT NULL,
    -- `latest` as it was before the last event.
    previous       MEDIUMTEXT      NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- Writes one event. `p_outcome` is written, duplicate or conflict, and the last two change nothing.
DROP PROCEDURE IF EXISTS {table_append};
CREATE PROCEDURE {table_append}(
    p_id BINARY(16), p_topic VARCHAR(249) CHARACTER SET utf8mb4, p_aggregate_type VARBINARY(255),
    p_aggregate_id VARBINARY(1024), p_partition_key VARBINARY(1024), p_event_type VARBINARY(255),
    p_event_version BIGINT, p_payload LONGBLOB, p_occurred_at DATETIME(6), p_actor_id LONGBLOB,
    p_traceparent LONGBLOB, p_tracestate LONGBLOB, p_headers LONGBLOB, p_extra LONGBLOB,
    p_sequenced BOOLEAN, p_expected BIGINT,
    OUT p_outcome VARBINARY(9), OUT p_number BIGINT
) SQL SECURITY INVOKER
BEGIN
    DECLARE v_previous LONGBLOB;
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE CONTINUE HANDLER FOR 1062 SET p_outcome = 'duplicate';
    -- The change must not be committed without its event, whatever the caller does with the error.
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        ROLLBACK;
        START TRANSACTION READ ONLY;
        RESIGNAL;
    END;
    -- Fails outside a transaction, as after a deadlock that the caller ignored.
    SAVEPOINT outbox_transaction_is_open;
    RELEASE SAVEPOINT outbox_transaction_is_open;

    SET p_outcome = 'written';
    IF p_sequenced THEN
        -- Assignments take effect from left to right, so none reads a column that an earlier one set.
        INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1, JSON_OBJECT(p_topic, 1), '{}')
        ON DUPLICATE KEY UPDATE previous = latest,
            latest = JSON_SET(latest, CONCAT('$."', p_topic, '"'), sequence + 1), sequence = sequence + 1;
        -- The row has just been changed, so even an old snapshot shows it as it is.
        SELECT sequence, previous INTO p_number, v_previous FROM {table_counters}
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id;
    END IF;

    -- Also before a conflict: a repeated command is behind its own first event, and only an insert
    -- finds that event without locking a gap.
    INSERT INTO {table} (
        id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, payload,
        created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
    VALUES (
        p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type, p_event_version, p_payload,
        UTC_TIMESTAMP(6), COALESCE(p_occurred_at, UTC_TIMESTAMP(6)), p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_number, v_previous);
    DO LAST_INSERT_ID(v_callers_id);

    IF p_outcome <> 'written' OR p_expected <> p_number - 1 THEN
        IF p_outcome = 'written' THEN
            -- Rolling it back would lock a gap too.
            DELETE FROM {table} WHERE id = p_id;
            SET p_outcome = 'conflict';
        END IF;
        IF p_sequenced THEN
            UPDATE {table_counters} SET sequence = sequence - 1, latest = previous
            WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id;
            SET p_number = p_number - 1;
        END IF;
    END IF;
END;

REPLACE INTO {table_migrations} (component, version) VALUES ('outbox', 1);
DELETE FROM {table_migrations} WHERE component = 'outbox' AND version = 0;


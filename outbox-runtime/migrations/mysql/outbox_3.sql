-- PostgreSQL's migration explains these columns and tables. Each statement can be run again.
DROP PROCEDURE IF EXISTS {table_upgrade};
CREATE PROCEDURE {table_upgrade}() SQL SECURITY INVOKER
BEGIN
    -- The columns are there from an earlier run.
    DECLARE CONTINUE HANDLER FOR 1060 BEGIN END;
    ALTER TABLE {table_relay} ADD COLUMN source BLOB, ADD COLUMN topic_prefix BLOB, ADD COLUMN wire_format BLOB,
        ADD COLUMN former_sources MEDIUMBLOB, ADD COLUMN lease_seconds BIGINT NOT NULL DEFAULT 60;
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};

-- An outbox that takes the place of an existing table does not take its source.
UPDATE {table_relay} SET source = NULL, wire_format = NULL
WHERE EXISTS (SELECT 1 FROM {table_migrations} WHERE component = 'relay' AND version = 3)
    AND NOT EXISTS (SELECT 1 FROM {table_migrations} WHERE component = 'outbox' AND version = 3);

CREATE TABLE IF NOT EXISTS {table_cursor} (
    first_position BIGINT NOT NULL,
    last_position  BIGINT NOT NULL PRIMARY KEY,
    newest         BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS {table_checkpoints} (
    first_position BIGINT      NOT NULL,
    last_position  BIGINT      NOT NULL PRIMARY KEY,
    row_count      BIGINT      NOT NULL,
    sent_at        DATETIME(6) NOT NULL,
    KEY by_time (sent_at)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS {table_exceptions} (
    position       BIGINT  NOT NULL PRIMARY KEY,
    sent_at        DATETIME(6),
    held           BOOLEAN NOT NULL,
    counted        BOOLEAN NOT NULL,
    aggregate_type VARBINARY(255),
    aggregate_id   VARBINARY(1024),
    KEY by_state (sent_at, held, position),
    KEY by_aggregate (aggregate_id, aggregate_type, held)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A writer takes a shared lock on the gate of this quarter of a second before it draws a position. Once
-- the relay has found each gate free, every writer that was open before has ended.
CREATE TABLE IF NOT EXISTS {table_gates} (id TINYINT NOT NULL PRIMARY KEY) ENGINE = InnoDB;
INSERT IGNORE INTO {table_gates} (id)
WITH RECURSIVE numbers (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM numbers WHERE id < 59)
SELECT id FROM numbers WHERE NOT EXISTS (SELECT 1 FROM {table_gates});

-- A change of the table waits for every open writer, and new writers would queue behind it. So it waits
-- only briefly each time.
DROP PROCEDURE IF EXISTS {table_alter};
CREATE PROCEDURE {table_alter}(p_change TEXT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_timeout BIGINT DEFAULT @@lock_wait_timeout;
    DECLARE v_timed_out BOOLEAN DEFAULT true;
    DECLARE CONTINUE HANDLER FOR 1205 SET v_timed_out = true;
    -- An earlier run has made it.
    DECLARE CONTINUE HANDLER FOR 1060, 1091 BEGIN END;
    SET SESSION lock_wait_timeout = 1, @outbox_alter = CONCAT('ALTER TABLE {table} ', p_change);
    PREPARE outbox_alter FROM @outbox_alter;
    WHILE v_timed_out DO
        SET v_timed_out = false;
        EXECUTE outbox_alter;
        DO SLEEP(v_timed_out * 2);
    END WHILE;
    DEALLOCATE PREPARE outbox_alter;
    SET SESSION lock_wait_timeout = v_timeout;
END;
CALL {table_alter}('ADD COLUMN gate TINYINT NOT NULL DEFAULT 0, ADD COLUMN erased BOOLEAN NOT NULL DEFAULT false');

CREATE TABLE IF NOT EXISTS {table_scheduled} (
    schedule_key   VARBINARY(1024) NOT NULL PRIMARY KEY,
    due_at         DATETIME(6)     NOT NULL,
    created_at     DATETIME(6)     NOT NULL,
    id             BINARY(16)      NOT NULL,
    aggregate_type VARBINARY(255)  NOT NULL,
    aggregate_id   VARBINARY(1024) NOT NULL,
    events         LONGBLOB        NOT NULL,
    KEY by_due (due_at, schedule_key),
    KEY by_aggregate (aggregate_id, aggregate_type)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- This step makes every procedure, so that it can restore those which a dump has left out.

-- Makes a UUID of version 7, which sorts by time and so keeps inserts at the end of the table.
DROP PROCEDURE IF EXISTS {table_new_id};
CREATE PROCEDURE {table_new_id}(OUT p_id CHAR(36) CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_time CHAR(12) CHARACTER SET utf8mb4
        DEFAULT LPAD(HEX(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000), 12, '0');
    DECLARE v_random CHAR(18) CHARACTER SET utf8mb4 DEFAULT HEX(RANDOM_BYTES(9));
    SET p_id = LOWER(CONCAT(LEFT(v_time, 8), '-', RIGHT(v_time, 4),
        '-7', LEFT(v_random, 3), '-8', MID(v_random, 4, 3), '-', RIGHT(v_random, 12)));
END;

-- Fails outside a transaction.
DROP PROCEDURE IF EXISTS {table_check_open};
CREATE PROCEDURE {table_check_open}() SQL SECURITY INVOKER
BEGIN
    DECLARE EXIT HANDLER FOR 1305 SIGNAL SQLSTATE '25000'
        SET MESSAGE_TEXT = 'no transaction is open, or a deadlock has ended it; start one, make the change and publish in it';
    SAVEPOINT outbox_transaction_is_open;
    RELEASE SAVEPOINT outbox_transaction_is_open;
END;

-- An inbox's transaction cannot be rolled back from within. While one is open, `@outbox_failed` is
-- set, and each procedure reports its failure there. The inbox then refuses to commit.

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
    DECLARE v_gate TINYINT DEFAULT SECOND(UTC_TIMESTAMP(6)) MOD 15 * 4 + MICROSECOND(UTC_TIMESTAMP(6)) DIV 250000;
    DECLARE v_digest BIGINT DEFAULT CONV(MID(HEX(p_id), 1, 8), 16, 10) ^ CONV(MID(HEX(p_id), 9, 8), 16, 10)
        ^ CONV(MID(HEX(p_id), 17, 8), 16, 10) ^ CONV(MID(HEX(p_id), 25, 8), 16, 10);
    DECLARE v_history VARCHAR(32) CHARACTER SET utf8mb4
        DEFAULT CONCAT(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000, '-', CONV(HEX(RANDOM_BYTES(4)), 16, 10));
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    -- With no gate, the insert fails.
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_gate = NULL;
    DECLARE CONTINUE HANDLER FOR 1062 SET p_outcome = 'duplicate';
    -- The change must not be committed without its event, whatever the caller does with the error.
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        IF @outbox_failed IS NULL THEN
            ROLLBACK;
            START TRANSACTION READ ONLY;
        ELSE
            SET @outbox_failed = 1;
        END IF;
        RESIGNAL;
    END;
    -- Fails outside a transaction, as after a deadlock that the caller ignored.
    SAVEPOINT outbox_transaction_is_open;
    RELEASE SAVEPOINT outbox_transaction_is_open;

    SET p_outcome = 'written';
    IF p_sequenced THEN
        -- Assignments take effect from left to right, so none reads a column that an earlier one set.
        INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1,
            JSON_OBJECT('#', v_history, p_topic, CONCAT('1:', v_digest)), JSON_OBJECT('#', v_history))
        ON DUPLICATE KEY UPDATE previous = latest,
            latest = JSON_SET(latest, CONCAT('$."', p_topic, '"'), CONCAT(sequence + 1, ':', v_digest)),
            sequence = sequence + 1;
        SELECT sequence, previous, id INTO p_number, v_previous, v_gate FROM {table_counters}, {table_gates}
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id AND id = v_gate LOCK IN SHARE MODE;
    ELSE
        SELECT id INTO v_gate FROM {table_gates} WHERE id = v_gate LOCK IN SHARE MODE;
    END IF;

    -- Also before a conflict: a repeated command is behind its own first event, and only an insert
    -- finds that event without locking a gap.
    INSERT INTO {table} (
        id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, payload,
        created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous, gate)
    VALUES (
        p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type, p_event_version, p_payload,
        UTC_TIMESTAMP(6), COALESCE(p_occurred_at, UTC_TIMESTAMP(6)), p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_number, v_previous, v_gate);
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

-- Stores a scheduled event, unless one with its id has been published.
DROP PROCEDURE IF EXISTS {table_append_later};
CREATE PROCEDURE {table_append_later}(
    p_key VARBINARY(1024), p_due_at DATETIME(6), p_id BINARY(16), p_aggregate_type VARBINARY(255),
    p_aggregate_id VARBINARY(1024), p_events LONGBLOB, OUT p_is_stored BIGINT
) SQL SECURITY INVOKER
BEGIN
    CALL {table_check_open}();
    -- As a statement of its own it locks no gap.
    SELECT count(*) = 0 INTO p_is_stored FROM {table} WHERE id = p_id;
    IF p_is_stored THEN
        INSERT INTO {table_scheduled} (schedule_key, due_at, created_at, id, aggregate_type, aggregate_id, events)
        VALUES (p_key, p_due_at, UTC_TIMESTAMP(6), p_id, p_aggregate_type, p_aggregate_id, p_events)
        ON DUPLICATE KEY UPDATE due_at = p_due_at, created_at = UTC_TIMESTAMP(6), id = p_id,
            aggregate_type = p_aggregate_type, aggregate_id = p_aggregate_id, events = p_events;
    END IF;
END;

-- `p_in_time` says whether an event still waited under this key.
DROP PROCEDURE IF EXISTS {table_cancel};
CREATE PROCEDURE {table_cancel}(p_key LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin, OUT p_in_time BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_key LONGBLOB DEFAULT p_key;
    CALL {table_check_open}();
    BEGIN
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            IF @outbox_failed IS NULL THEN
                ROLLBACK;
                START TRANSACTION READ ONLY;
            ELSE
                SET @outbox_failed = 1;
            END IF;
            RESIGNAL;
        END;
        IF COALESCE(LENGTH(v_key), 0) NOT BETWEEN 1 AND 1024 THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'key is empty or too long; give 1 to 1024 bytes';
        END IF;
        -- Deleting a row that is not there would lock a gap, so one is made first.
        INSERT INTO {table_scheduled} (schedule_key, due_at, created_at, id, aggregate_type, aggregate_id, events)
        VALUES (v_key, '9999-01-01', '9999-01-01', '', '', '', '') ON DUPLICATE KEY UPDATE schedule_key = schedule_key;
        SELECT LENGTH(events) > 0 INTO p_in_time FROM {table_scheduled} WHERE schedule_key = v_key FOR UPDATE;
        DELETE FROM {table_scheduled} WHERE schedule_key = v_key;
    END;
END;

-- Checks an event that comes from SQL. Without `p_schedule_key` it publishes it, and with one it schedules it.
DROP PROCEDURE IF EXISTS {table_append_checked};
CREATE PROCEDURE {table_append_checked}(
    p_schedule_key LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_due_at LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_topic LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payload LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
) SQL SECURITY INVOKER
BEGIN
    DECLARE v_options, v_id, v_time, v_actor, v_traceparent, v_tracestate, v_headers, v_extra,
        v_expected, v_problem LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_key LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT p_aggregate_id;
    DECLARE v_version LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT '1';
    DECLARE v_sequenced LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT 'true';
    DECLARE v_max_bytes LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT '900000';
    DECLARE v_unreadable BOOLEAN DEFAULT false;
    DECLARE v_outcome VARBINARY(9);
    DECLARE v_bytes, v_number BIGINT;
    CALL {table_check_open}();
    BEGIN
        -- The change must not be committed without its event, whatever the caller does with the error.
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            IF @outbox_failed IS NULL THEN
                ROLLBACK;
                START TRANSACTION READ ONLY;
            ELSE
                SET @outbox_failed = 1;
            END IF;
            RESIGNAL;
        END;
        -- Each expression takes time even where its values are NULL, so a usual event steps around these.
        IF LOCATE('.v', p_topic) THEN
            SET v_version = COALESCE(NULLIF(MID(REGEXP_SUBSTR(p_topic, '[.]v[0-9]{1,9}$'), 3), ''), v_version);
        END IF;
        IF p_options IS NOT NULL THEN
            IF NOT JSON_VALID(p_options) OR JSON_TYPE(p_options) <> 'OBJECT' THEN
                SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'options is not a JSON object; give one, or NULL';
            END IF;
            -- Without the options that are null. Nulls within `headers` and `extra` must stay.
            SET v_options = JSON_MERGE_PATCH('{}', p_options);
            SET v_key = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.partition_key')), v_key),
                v_version = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_version')), v_version),
                v_id = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_id')),
                v_time = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.occurred_at')),
                v_actor = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.actor_id')),
                v_traceparent = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.traceparent')),
                v_tracestate = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.tracestate')),
                v_headers = JSON_EXTRACT(p_options, '$.headers'),
                v_extra = JSON_EXTRACT(p_options, '$.extra'),
                v_expected = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.expected_sequence')),
                v_sequenced = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.sequenced')), v_sequenced),
                v_max_bytes = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.max_bytes')), v_max_bytes);
            SET v_headers = NULLIF(NULLIF(v_headers, 'null'), '{}'), v_extra = NULLIF(NULLIF(v_extra, 'null'), '{}');
            SELECT MIN(problem) INTO v_problem FROM (
                SELECT CONCAT('option ', QUOTE(LEFT(name, 40)), ' is unknown; check its spelling') AS problem
                FROM JSON_TABLE(JSON_KEYS(v_options), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
                WHERE CAST(name AS BINARY) NOT IN ('partition_key', 'event_version', 'event_id', 'occurred_at', 'actor_id',
                    'traceparent', 'tracestate', 'headers', 'extra', 'expected_sequence', 'sequenced', 'max_bytes')
                UNION ALL
                SELECT CONCAT('header ', QUOTE(LEFT(name, 40)), ' is reserved, unnamed or not a string; rename it or give text')
                FROM JSON_TABLE(JSON_KEYS(v_headers), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
                WHERE name COLLATE utf8mb4_bin REGEXP '^(|eventId|eventType|traceparent|tracestate|content-type|ce_.*)$'
                    OR JSON_TYPE(JSON_EXTRACT(v_headers, CONCAT('$.', JSON_QUOTE(name)))) <> 'STRING'
                UNION ALL
                SELECT CONCAT('field ', QUOTE(name), ' belongs to the envelope; rename it')
                FROM JSON_TABLE(JSON_KEYS(v_extra), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
                WHERE name COLLATE utf8mb4_bin REGEXP
                    '^(event(Id|_id|Type|_type|Version|_version)|occurred(At|_at)|source|aggregate(Type|_type|Id|_id)|(trace|actor)(Id|_id)|sequence|previous|payload)$'
            ) AS problems;
            SET v_problem = CASE
                WHEN LENGTH(v_key) NOT BETWEEN 1 AND 1024 THEN
                    'partition_key is empty or too long; give 1 to 1024 bytes'
                WHEN v_version NOT REGEXP '^[0-9]{1,9}$' OR v_max_bytes NOT REGEXP '^[0-9]{1,10}$'
                    OR v_expected NOT REGEXP '^[0-9]{1,18}$' THEN
                    'event_version, expected_sequence or max_bytes is negative or not a whole number; give one'
                WHEN v_id NOT REGEXP '^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$' THEN
                    'event_id is not a UUID; give one with hyphens'
                WHEN v_time NOT REGEXP '^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?Z?$'
                    OR v_time REGEXP '^0000|-00' THEN
                    'occurred_at is not a time in UTC in the years 1 to 9999; write it as 2026-01-31 12:00:00.000000'
                WHEN v_sequenced NOT IN ('true', 'false', '1', '0') OR (v_sequenced IN ('false', '0') AND v_expected IS NOT NULL) THEN
                    'sequenced is not true or false, or is false beside an expected_sequence; leave it out'
                WHEN JSON_TYPE(v_headers) <> 'OBJECT' OR JSON_TYPE(v_extra) <> 'OBJECT' THEN
                    'headers or extra is not a JSON object; give one, or leave it out'
                ELSE v_problem
            END;
        END IF;
        IF p_schedule_key IS NOT NULL THEN
            SET v_problem = CASE
                WHEN LENGTH(p_schedule_key) NOT BETWEEN 1 AND 1024 THEN
                    'key is empty or too long; give 1 to 1024 bytes'
                WHEN p_due_at IS NULL OR p_due_at REGEXP '^0000|-00'
                    OR p_due_at NOT REGEXP '^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?Z?$' THEN
                    'due_at is NULL, or not a time in the years 1 to 9999; write it as 2026-01-31 12:00:00.000000Z'
                -- It may have come from NOW() as well as from UTC_TIMESTAMP().
                WHEN RIGHT(p_due_at, 1) <> 'Z' AND NOW() <> UTC_TIMESTAMP() THEN
                    'due_at names no zone, and the session is not in UTC; give CONCAT(UTC_TIMESTAMP(6) + INTERVAL 1 HOUR, ''Z'') or the like'
                WHEN v_expected IS NOT NULL THEN
                    'a scheduled event takes its number when it falls due; leave out expected_sequence'
                ELSE v_problem
            END;
        END IF;

        SET v_bytes = LENGTH(CONCAT_WS('', p_payload, v_headers, v_extra, v_actor, v_traceparent, v_tracestate));
        -- MariaDB takes unknown escapes, `1.` and numbers of any size for JSON. This skips each valid
        -- string, and looks for those in what is left. How a backslash is written depends on `sql_mode`.
        IF CAST(VERSION() AS BINARY) LIKE '%MariaDB%' THEN
            SET v_unreadable = CONCAT_WS(' ', p_payload, v_extra, '') REGEXP REPLACE(CONCAT(
                '"(?:[^"~~]++|~~["/bfnrtu~~])*+"(*SKIP)(*FAIL)|~~|[.][^0-9]|(?<![0-9.])[0-9]{310}',
                '|[eE][+]?0*(309|3[1-9][0-9]|[4-9][0-9]{2}|[1-9][0-9]{3})'), '~', CHAR(92 USING utf8mb4));
        END IF;
        SET v_problem = CASE
            WHEN COALESCE(LENGTH(p_topic), 0) NOT BETWEEN 1 AND 245 OR p_topic REGEXP '[^a-zA-Z0-9._-]|^__|^[.][.]?$' THEN
                'topic is not a Kafka topic; use up to 245 letters, digits, ".", "_" and "-", with no leading "__"'
            WHEN COALESCE(LENGTH(p_aggregate_type), 0) NOT BETWEEN 1 AND 255 THEN
                'aggregate_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_event_type), 0) NOT BETWEEN 1 AND 255 THEN
                'event_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_aggregate_id), 0) NOT BETWEEN 1 AND 1024 THEN
                'aggregate_id is empty or too long; give 1 to 1024 bytes'
            WHEN v_problem IS NOT NULL THEN v_problem
            WHEN v_bytes > CAST(v_max_bytes AS SIGNED) THEN
                CONCAT('the event has ', v_bytes, ' bytes, over the limit of ', v_max_bytes,
                    '; send a reference to the data, or raise max_bytes')
            -- The relay copies the payload into the envelope unread.
            WHEN p_payload IS NULL OR NOT JSON_VALID(p_payload) THEN
                'payload is NULL, not JSON, or nested too deeply for this server; give JSON text'
            WHEN v_unreadable THEN
                'payload or extra holds an escape or a number that no inbox can read; correct it, or send it as a string'
        END;
        IF v_problem IS NOT NULL THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = v_problem;
        END IF;

        SET p_event_id = LOWER(v_id);
        IF v_id IS NULL THEN
            CALL {table_new_id}(p_event_id);
        END IF;
        IF p_schedule_key IS NULL THEN
            CALL {table_append}(
                UNHEX(REPLACE(p_event_id, '-', '')), p_topic, p_aggregate_type, p_aggregate_id, v_key, p_event_type,
                v_version, p_payload, TRIM(TRAILING 'Z' FROM v_time), v_actor, v_traceparent, v_tracestate,
                v_headers, v_extra, v_sequenced IN ('true', '1'), v_expected, v_outcome, v_number);
        ELSE
            -- Where the session's mode is lax, a date that does not exist would become zero, and be due at once.
            IF CAST(TRIM(TRAILING 'Z' FROM p_due_at) AS DATETIME(6)) IS NULL
                OR v_time IS NOT NULL AND CAST(TRIM(TRAILING 'Z' FROM v_time) AS DATETIME(6)) IS NULL
            THEN
                SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'due_at or occurred_at is no time of the calendar; correct it';
            END IF;
            CALL {table_append_later}(
                p_schedule_key, TRIM(TRAILING 'Z' FROM p_due_at), UNHEX(REPLACE(p_event_id, '-', '')), p_aggregate_type, p_aggregate_id,
                CONCAT('[{"id_given":', IF(v_id IS NULL, 'false', 'true'), ',"is_twin":false,"is_sequenced":',
                    IF(v_sequenced IN ('true', '1'), 'true', 'false'), ',"event_version":', CAST(v_version AS UNSIGNED),
                    ',"id":', JSON_QUOTE(p_event_id), ',"topic":', JSON_QUOTE(p_topic), ',"event_type":', JSON_QUOTE(p_event_type),
                    ',"aggregate_type":', JSON_QUOTE(p_aggregate_type), ',"aggregate_id":', JSON_QUOTE(p_aggregate_id),
                    ',"partition_key":', JSON_QUOTE(v_key), ',"payload":', JSON_QUOTE(p_payload),
                    ',"occurred_at":', COALESCE(JSON_QUOTE(CONCAT(TRIM(TRAILING 'Z' FROM v_time), 'Z')), 'null'),
                    ',"actor_id":', COALESCE(JSON_QUOTE(v_actor), 'null'), ',"traceparent":', COALESCE(JSON_QUOTE(v_traceparent), 'null'),
                    ',"tracestate":', COALESCE(JSON_QUOTE(v_tracestate), 'null'), ',"headers":', COALESCE(JSON_QUOTE(v_headers), 'null'),
                    ',"extra":', COALESCE(JSON_QUOTE(v_extra), 'null'), '}]'),
                v_number);
            SET v_outcome = IF(v_number, 'written', 'duplicate');
        END IF;
        IF v_outcome = 'conflict' THEN
            SET v_problem = CONCAT('the aggregate is at sequence ', v_number, ', not ', v_expected, '; read it again and decide anew');
            SIGNAL SQLSTATE 'OB409' SET MESSAGE_TEXT = v_problem;
        END IF;
        IF v_outcome = 'duplicate' THEN
            SET p_event_id = NULL;
        END IF;
    END;
END;

-- Publishes from SQL. `p_options` is a JSON object or NULL. `p_event_id` is set to the event's id,
-- or to NULL if an event with the id in the options is there already.
DROP PROCEDURE IF EXISTS {table_publish};
CREATE PROCEDURE {table_publish}(
    p_topic LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payload LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
) SQL SECURITY INVOKER
CALL {table_append_checked}(NULL, NULL, p_topic, p_aggregate_type, p_aggregate_id, p_event_type, p_payload, p_options, p_event_id);

DROP PROCEDURE IF EXISTS {table_schedule};
CREATE PROCEDURE {table_schedule}(
    p_key LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_due_at LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_topic LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payload LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
) SQL SECURITY INVOKER
CALL {table_append_checked}(
    COALESCE(p_key, ''), p_due_at, p_topic, p_aggregate_type, p_aggregate_id, p_event_type, p_payload, p_options, p_event_id);

-- Publishes several versions of one event from SQL. `p_topics` is a JSON array of topics, and
-- `p_payloads` one of as many strings of JSON text. The option `event_versions` is a third such array.
DROP PROCEDURE IF EXISTS {table_publish_twins};
CREATE PROCEDURE {table_publish_twins}(
    p_topics LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payloads LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
) SQL SECURITY INVOKER
BEGIN
    DECLARE v_options, v_versions, v_twins, v_payloads, v_twin, v_topic, v_payload, v_id
        LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_version BIGINT;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_sequenced BOOLEAN;
    DECLARE by_version CURSOR FOR
        SELECT topic, JSON_UNQUOTE(JSON_EXTRACT(p_payloads, CONCAT('$[', number - 1, ']'))), CAST(COALESCE(
            JSON_UNQUOTE(JSON_EXTRACT(v_versions, CONCAT('$[', number - 1, ']'))),
            NULLIF(MID(REGEXP_SUBSTR(topic, '[.]v[0-9]{1,9}$'), 3), ''), '1') AS SIGNED) AS version
        FROM JSON_TABLE(p_topics, '$[*]' COLUMNS (
            number FOR ORDINALITY, topic TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$')) AS topics
        ORDER BY version;
    CALL {table_check_open}();
    BEGIN
        -- The change must not be committed without its event, whatever the caller does with the error.
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            IF @outbox_failed IS NULL THEN
                ROLLBACK;
                START TRANSACTION READ ONLY;
            ELSE
                SET @outbox_failed = 1;
            END IF;
            RESIGNAL;
        END;
        SET v_options = JSON_MERGE_PATCH('{}', COALESCE(p_options, '{}'));
        SET v_versions = JSON_EXTRACT(v_options, '$.event_versions'),
            v_id = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_id')),
            v_sequenced = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.sequenced')), '1') IN ('true', '1');
        IF (JSON_TYPE(p_topics) = 'ARRAY' AND JSON_TYPE(p_payloads) = 'ARRAY' AND JSON_LENGTH(p_topics) BETWEEN 2 AND 8
            AND JSON_LENGTH(p_payloads) = JSON_LENGTH(p_topics)
            AND JSON_LENGTH(COALESCE(v_versions, p_topics)) = JSON_LENGTH(p_topics)) IS NOT TRUE
        THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT =
                'the arrays differ in length, or are too short or long; give 2 to 8 topics, and as many payloads and versions';
        END IF;

        SET v_twins = '[]', v_payloads = '[]';
        OPEN by_version;
        WHILE JSON_LENGTH(v_twins) < JSON_LENGTH(p_topics) DO
            FETCH by_version INTO v_topic, v_payload, v_version;
            IF JSON_CONTAINS(v_twins, JSON_OBJECT('topic', v_topic))
                OR JSON_CONTAINS(v_twins, JSON_OBJECT('eventVersion', v_version + 0))
            THEN
                SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT =
                    'two twins have the same topic or version; give each its own, with an ending such as .v2';
            END IF;
            IF v_id IS NULL OR v_twins <> '[]' THEN
                CALL {table_new_id}(v_id);
            END IF;
            SET v_payloads = JSON_ARRAY_APPEND(v_payloads, '$', v_payload),
                v_twins = JSON_ARRAY_APPEND(v_twins, '$', JSON_OBJECT(
                    'topic', v_topic, 'eventType', p_event_type, 'eventVersion', v_version + 0, 'rowId', LOWER(v_id)));
        END WHILE;
        CLOSE by_version;

        -- From the caller's options again, since nulls within `extra` must stay.
        SET v_options = JSON_MERGE_PATCH(COALESCE(p_options, '{}'), JSON_OBJECT(
            'event_versions', NULL, 'headers', JSON_OBJECT('outbox-twins', CONCAT(v_twins)),
            'occurred_at', COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.occurred_at')), CONCAT(UTC_TIMESTAMP(6)))));
        -- Each goes through every check of a single event, and draws the same number anew.
        WHILE v_index < JSON_LENGTH(v_twins) AND v_id IS NOT NULL DO
            IF v_index > 0 AND v_sequenced THEN
                UPDATE {table_counters} SET sequence = sequence - 1, latest = previous
                WHERE aggregate_type = CAST(p_aggregate_type AS BINARY) AND aggregate_id = CAST(p_aggregate_id AS BINARY);
            END IF;
            SET v_twin = JSON_EXTRACT(v_twins, CONCAT('$[', v_index, ']'));
            CALL {table_publish}(
                JSON_UNQUOTE(JSON_EXTRACT(v_twin, '$.topic')), p_aggregate_type, p_aggregate_id, p_event_type,
                JSON_UNQUOTE(JSON_EXTRACT(v_payloads, CONCAT('$[', v_index, ']'))),
                JSON_SET(v_options, '$.event_id', JSON_EXTRACT(v_twin, '$.rowId'),
                    '$.event_version', JSON_EXTRACT(v_twin, '$.eventVersion')), v_id);
            SET p_event_id = COALESCE(p_event_id, v_id), v_index = v_index + 1;
        END WHILE;
        SET v_id = IF(v_id IS NULL, NULL, REPLACE(p_event_id, '-', ''));
        WHILE v_index > 0 AND v_id IS NOT NULL AND v_sequenced DO
            SET v_index = v_index - 1;
            UPDATE {table_counters}
            SET latest = JSON_SET(latest, CONCAT('$.', JSON_EXTRACT(p_topics, CONCAT('$[', v_index, ']'))),
                CONCAT(sequence, ':', CONV(MID(v_id, 1, 8), 16, 10) ^ CONV(MID(v_id, 9, 8), 16, 10)
                    ^ CONV(MID(v_id, 17, 8), 16, 10) ^ CONV(MID(v_id, 25, 8), 16, 10)))
            WHERE aggregate_type = CAST(p_aggregate_type AS BINARY) AND aggregate_id = CAST(p_aggregate_id AS BINARY);
        END WHILE;
    END;
END;

CREATE PROCEDURE {table_upgrade}() SQL SECURITY INVOKER
BEGIN
    DECLARE v_is_done BOOLEAN DEFAULT false;
    DECLARE v_restarted_at DATETIME(6);
    BEGIN
        DECLARE CONTINUE HANDLER FOR 1050 BEGIN END;
        CREATE SQL SECURITY INVOKER VIEW {table_events} AS
        SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
            e.payload, e.partition_key, e.created_at, CAST(NULL AS DATETIME(6)) AS published_at
        FROM {table_cursor} c STRAIGHT_JOIN {table} e FORCE INDEX (by_position)
            ON e.position BETWEEN c.first_position AND c.last_position
        UNION ALL
        SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
            e.payload, e.partition_key, e.created_at, x.sent_at
        FROM {table_exceptions} x JOIN {table} e ON e.position = x.position
        UNION ALL
        SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
            e.payload, e.partition_key, e.created_at, s.sent_at
        FROM {table_checkpoints} s JOIN {table} e ON e.position BETWEEN s.first_position AND s.last_position
            AND s.last_position BETWEEN e.position AND e.position + 1023
        WHERE NOT EXISTS (SELECT 1 FROM {table_exceptions} x WHERE x.position = e.position)
            AND NOT EXISTS (SELECT 1 FROM {table_cursor} c WHERE e.position BETWEEN c.first_position AND c.last_position);
    END;
    BEGIN
        DECLARE CONTINUE HANDLER FOR 1054 SET v_is_done = true;
        SELECT max(published_at) INTO v_restarted_at FROM {table} WHERE false;
    END;
    IF NOT v_is_done THEN
        -- From now on an insert that has taken no gate fails, and those that were open have ended.
        CALL {table_alter}('ALTER COLUMN gate DROP DEFAULT');

        -- At this level, reading the table locks no gap.
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        START TRANSACTION;
        DELETE FROM {table_cursor};
        DELETE FROM {table_checkpoints};
        DELETE FROM {table_exceptions};
        SELECT max(created_at) INTO v_restarted_at FROM (
            SELECT created_at, position = lead(position) OVER (ORDER BY position, created_at) AS is_reused FROM {table}
        ) e WHERE is_reused;
        IF v_restarted_at IS NOT NULL THEN
            UPDATE {table} e JOIN (
                SELECT id, (SELECT least(min(position), 0) FROM {table})
                    - CAST(row_number() OVER (ORDER BY created_at DESC, position DESC) AS SIGNED) AS position
                FROM {table} WHERE created_at <= v_restarted_at
            ) moved ON e.id = moved.id SET e.position = moved.position;
            UPDATE {table_blocked} b JOIN {table} e ON e.id = UNHEX(REPLACE(b.event_id, '-', '')) SET b.position = e.position;
        END IF;
        INSERT INTO {table_cursor} (first_position, last_position, newest)
        SELECT coalesce(max(CASE WHEN published_at IS NOT NULL OR held THEN position + 1 END), -9223372036854775807),
            9223372036854775807, coalesce(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', max(created_at)), 0)
        FROM {table};
        INSERT INTO {table_exceptions} (position, held, counted, aggregate_type, aggregate_id)
        SELECT position, held, false, aggregate_type, aggregate_id FROM {table}
        WHERE published_at IS NULL AND position < (SELECT first_position FROM {table_cursor});
        INSERT INTO {table_checkpoints} (first_position, last_position, row_count, sent_at)
        SELECT min(position), max(position), count(*), published_at
        FROM (
            SELECT position, published_at,
                row_number() OVER (ORDER BY position) - row_number() OVER (PARTITION BY published_at ORDER BY position) AS run
            FROM {table} WHERE published_at IS NOT NULL
        ) sent
        GROUP BY published_at, run, position >> 10;
        COMMIT;

        CALL {table_alter}('DROP INDEX by_state');
        CALL {table_alter}('DROP INDEX by_position, ADD UNIQUE INDEX by_position (position)');
        CALL {table_alter}('DROP COLUMN published_at, DROP COLUMN held');
    END IF;
END;
CALL {table_upgrade}();
DROP PROCEDURE {table_upgrade};
DROP PROCEDURE {table_alter};

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
REPLACE INTO {table_migrations} (component, version) VALUES ('outbox', 3);
DELETE FROM {table_migrations} WHERE version < 3 AND component <> 'history';

-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('checks', 0);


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
BEGIN
    DECLARE v_options, v_key, v_version, v_id, v_time, v_actor, v_traceparent, v_tracestate, v_headers, v_extra,
        v_expected, v_sequenced, v_max_bytes, v_problem LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_unreadable BOOLEAN DEFAULT false;
    DECLARE v_outcome VARBINARY(9);
    DECLARE v_bytes, v_number BIGINT;
    CALL {table_check_open}();
    BEGIN
        -- The change must not be committed without its event, whatever the caller does with the error.
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            ROLLBACK;
            START TRANSACTION READ ONLY;
            RESIGNAL;
        END;
        IF NOT JSON_VALID(COALESCE(p_options, '{}')) OR JSON_TYPE(p_options) <> 'OBJECT' THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'options is not a JSON object; give one, or NULL';
        END IF;
        -- Without the options that are null. Nulls within `headers` and `extra` must stay.
        SET v_options = JSON_MERGE_PATCH('{}', COALESCE(p_options, '{}'));
        SET v_key = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.partition_key')), p_aggregate_id),
            v_version = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_version')),
                NULLIF(MID(REGEXP_SUBSTR(p_topic, '[.]v[0-9]{1,9}$'), 3), ''), '1'),
            v_id = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_id')),
            v_time = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.occurred_at')),
            v_actor = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.actor_id')),
            v_traceparent = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.traceparent')),
            v_tracestate = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.tracestate')),
            v_headers = JSON_EXTRACT(p_options, '$.headers'),
            v_extra = JSON_EXTRACT(p_options, '$.extra'),
            v_expected = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.expected_sequence')),
            v_sequenced = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.sequenced')), 'true'),
            v_max_bytes = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.max_bytes')), '900000');
        SET v_headers = NULLIF(NULLIF(v_headers, 'null'), '{}'), v_extra = NULLIF(NULLIF(v_extra, 'null'), '{}');
        SET v_bytes = LENGTH(CONCAT_WS('', p_payload, v_headers, v_extra, v_actor, v_traceparent, v_tracestate));
        -- MariaDB takes unknown escapes, `1.` and numbers of any size for JSON. This skips each valid
        -- string, and looks for those in what is left. How a backslash is written depends on `sql_mode`.
        IF CAST(VERSION() AS BINARY) LIKE '%MariaDB%' THEN
            SET v_unreadable = CONCAT_WS(' ', p_payload, v_extra, '') REGEXP REPLACE(CONCAT(
                '"(?:[^"~~]++|~~["/bfnrtu~~])*+"(*SKIP)(*FAIL)|~~|[.][^0-9]|(?<![0-9.])[0-9]{310}',
                '|[eE][+]?0*(309|3[1-9][0-9]|[4-9][0-9]{2}|[1-9][0-9]{3})'), '~', CHAR(92 USING utf8mb4));
        END IF;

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
            WHEN COALESCE(LENGTH(p_topic), 0) NOT BETWEEN 1 AND 245 OR p_topic REGEXP '[^a-zA-Z0-9._-]|^__|^[.][.]?$' THEN
                'topic is not a Kafka topic; use up to 245 letters, digits, ".", "_" and "-", with no leading "__"'
            WHEN COALESCE(LENGTH(p_aggregate_type), 0) NOT BETWEEN 1 AND 255 THEN
                'aggregate_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_event_type), 0) NOT BETWEEN 1 AND 255 THEN
                'event_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_aggregate_id), 0) NOT BETWEEN 1 AND 1024 THEN
                'aggregate_id is empty or too long; give 1 to 1024 bytes'
            WHEN LENGTH(v_key) NOT BETWEEN 1 AND 1024 THEN
                'partition_key is empty or too long; give 1 to 1024 bytes'
            WHEN v_version NOT REGEXP '^[0-9]{1,9}$' OR v_max_bytes NOT REGEXP '^[0-9]{1,10}$'
                OR v_expected NOT REGEXP '^[0-9]{1,18}$' THEN
                'event_version, expected_sequence or max_bytes is negative or not a whole number; give one'
            WHEN v_bytes > CAST(v_max_bytes AS SIGNED) THEN
                CONCAT('the event has ', v_bytes, ' bytes, over the limit of ', v_max_bytes,
                    '; send a reference to the data, or raise max_bytes')
            -- The relay copies the payload into the envelope unread.
            WHEN p_payload IS NULL OR NOT JSON_VALID(p_payload) THEN
                'payload is NULL, not JSON, or nested too deeply for this server; give JSON text'
            WHEN v_unreadable THEN
                'payload or extra holds an escape or a number that no inbox can read; correct it, or send it as a string'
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
        IF v_problem IS NOT NULL THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = v_problem;
        END IF;

        SET p_event_id = LOWER(v_id);
        IF v_id IS NULL THEN
            CALL {table_new_id}(p_event_id);
        END IF;
        CALL {table_append}(
            UNHEX(REPLACE(p_event_id, '-', '')), p_topic, p_aggregate_type, p_aggregate_id, v_key, p_event_type,
            v_version, p_payload, TRIM(TRAILING 'Z' FROM v_time), v_actor, v_traceparent, v_tracestate,
            v_headers, v_extra, v_sequenced IN ('true', '1'), v_expected, v_outcome, v_number);
        IF v_outcome = 'conflict' THEN
            SET v_problem = CONCAT('the aggregate is at sequence ', v_number, ', not ', v_expected, '; read it again and decide anew');
            SIGNAL SQLSTATE 'OB409' SET MESSAGE_TEXT = v_problem;
        END IF;
        IF v_outcome = 'duplicate' THEN
            SET p_event_id = NULL;
        END IF;
    END;
END;

-- For each step, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, oldest_format INT NOT NULL,
    PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_compat} (component, version, oldest_format) VALUES ('checks', 1, 1);
REPLACE INTO {table_migrations} (component, version) VALUES ('checks', 1);
DELETE FROM {table_migrations} WHERE component = 'checks' AND version = 0;


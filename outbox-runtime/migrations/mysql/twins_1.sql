-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('twins', 0);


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
            ROLLBACK;
            START TRANSACTION READ ONLY;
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
        WHILE v_index > 0 AND v_id IS NOT NULL AND v_sequenced DO
            SET v_index = v_index - 1;
            UPDATE {table_counters}
            SET latest = JSON_SET(latest, CONCAT('$.', JSON_EXTRACT(p_topics, CONCAT('$[', v_index, ']'))), sequence)
            WHERE aggregate_type = CAST(p_aggregate_type AS BINARY) AND aggregate_id = CAST(p_aggregate_id AS BINARY);
        END WHILE;
    END;
END;

-- For each step, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, oldest_format INT NOT NULL,
    PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_compat} (component, version, oldest_format) VALUES ('twins', 1, 1);
REPLACE INTO {table_migrations} (component, version) VALUES ('twins', 1);
DELETE FROM {table_migrations} WHERE component = 'twins' AND version = 0;


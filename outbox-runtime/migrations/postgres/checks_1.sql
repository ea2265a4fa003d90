CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- A new trigger waits for every open writer, and new writers would queue behind it. So it waits
-- only briefly each time.
DO $$
DECLARE
    v_timeout text := current_setting('lock_timeout');
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '500ms';
            LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', v_timeout, true);
END
$$;

-- An idle relay stores here the last position that it knows of, to be told of the next few.
CREATE SEQUENCE {table_wake} MINVALUE -9223372036854775808;
DO $$
DECLARE
    v_role oid;
BEGIN
    FOR v_role IN SELECT grantee FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = '{table_relay}'::regclass AND privilege_type = 'UPDATE'
    LOOP
        EXECUTE format('GRANT UPDATE ON SEQUENCE {table_wake} TO %s',
            CASE v_role WHEN 0 THEN 'PUBLIC' ELSE v_role::regrole::text END);
    END LOOP;
END
$$;

-- Refuses a position that is not above every unsent one, as after a move by logical replication,
-- which restarts sequences. Being STABLE, it sees only rows from before the position was drawn.
-- It runs as the owner, since a writer may not read the table. It also wakes an idle relay, since a
-- second trigger would cost each writer far more.
CREATE FUNCTION {table_check_position}() RETURNS trigger
LANGUAGE plpgsql STABLE SECURITY DEFINER SET enable_seqscan = off AS $$
BEGIN
    IF pg_sequence_last_value('{table_wake}') BETWEEN NEW.position - 4 AND NEW.position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || TG_RELID, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    -- Under SERIALIZABLE, reading the table would make any two writers conflict.
    IF current_setting('transaction_isolation') = 'serializable' THEN
        RETURN NEW;
    END IF;
    IF EXISTS (SELECT FROM {table} WHERE published_at IS NULL AND NOT held AND position >= NEW.position)
        OR EXISTS (SELECT FROM {table} WHERE held AND published_at IS NULL AND position >= NEW.position
            AND aggregate_type = NEW.aggregate_type AND aggregate_id = NEW.aggregate_id)
    THEN
        BEGIN
            IF currval('{table_position}') = NEW.position THEN
                RAISE SQLSTATE 'OB500' USING MESSAGE = format(
                    'the positions of %I.%I have restarted below events that are not sent yet, so this event would overtake them; run: SELECT setval(%3$L, max(position)) FROM %1$I.%2$I',
                    TG_TABLE_SCHEMA, TG_TABLE_NAME, format('%I.%I', TG_TABLE_SCHEMA, TG_TABLE_NAME || '_position'));
            END IF;
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            -- The row came with its own position, as from a dump.
        END;
    END IF;
    RETURN NEW;
END
$$;

CREATE TRIGGER check_position BEFORE INSERT ON {table} FOR EACH ROW
EXECUTE FUNCTION {table_check_position}();

-- Publishes from SQL, and refuses what no inbox could read.
-- Returns the event's id, or NULL if an event with `event_id` is there already.
CREATE OR REPLACE FUNCTION {table_publish}(
    topic text, aggregate_type text, aggregate_id text, event_type text, payload text,
    partition_key text DEFAULT NULL, event_version integer DEFAULT NULL, event_id uuid DEFAULT NULL,
    occurred_at timestamptz DEFAULT NULL, actor_id text DEFAULT NULL,
    traceparent text DEFAULT NULL, tracestate text DEFAULT NULL,
    headers jsonb DEFAULT NULL, extra jsonb DEFAULT NULL,
    expected_sequence bigint DEFAULT NULL, sequenced boolean DEFAULT true,
    max_bytes integer DEFAULT 900000
) RETURNS uuid LANGUAGE plpgsql SET standard_conforming_strings = on AS $$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_bytes bigint := octet_length(
        concat(payload, headers::text, extra::text, actor_id, traceparent, tracestate));
    v_problem text;
    v_result record;
    v_json text;
    v_value jsonb;
BEGIN
    v_problem := CASE
        WHEN topic IS NULL OR topic !~ '^[a-zA-Z0-9._-]{1,245}$' OR topic ~ '^(__|\.\.?$)' THEN
            format('topic %L is not a Kafka topic; use up to 245 letters, digits, ".", "_" and "-", with no leading "__"', topic)
        WHEN coalesce(octet_length(aggregate_type), 0) NOT BETWEEN 1 AND 255 THEN
            'aggregate_type is empty or too long; give 1 to 255 bytes'
        WHEN coalesce(octet_length(event_type), 0) NOT BETWEEN 1 AND 255 THEN
            'event_type is empty or too long; give 1 to 255 bytes'
        WHEN coalesce(octet_length(aggregate_id), 0) NOT BETWEEN 1 AND 1024 THEN
            'aggregate_id is empty or too long; give 1 to 1024 bytes'
        WHEN octet_length(v_key) NOT BETWEEN 1 AND 1024 THEN
            'partition_key is empty or too long; give 1 to 1024 bytes'
        WHEN payload IS NULL THEN
            'payload is NULL; give JSON text'
        WHEN v_bytes > max_bytes THEN
            format('the event has %s bytes, over the limit of %s; send a reference to the data, or raise max_bytes and Kafka''s limits', v_bytes, max_bytes)
        WHEN event_version < 0 THEN
            'event_version is negative; count from 1'
        WHEN occurred_at NOT BETWEEN '0001-01-01 00:00Z' AND '9999-12-31 23:59:59.999999Z' THEN
            'occurred_at is out of range; give a time in the years 1 to 9999'
        WHEN sequenced IS NULL OR (NOT sequenced AND expected_sequence IS NOT NULL) THEN
            'sequenced is NULL, or false beside an expected_sequence; leave it out'
        WHEN jsonb_typeof(headers) <> 'object' OR jsonb_typeof(extra) <> 'object' THEN
            'headers or extra is not a JSON object; give one, or NULL'
    END;
    IF v_problem IS NULL AND headers IS NOT NULL THEN
        SELECT format('header %L is reserved, unnamed or not a string; rename it or give text', key)
        INTO v_problem FROM jsonb_each(headers)
        WHERE jsonb_typeof(value) <> 'string'
            OR key ~ '^(|eventId|eventType|traceparent|tracestate|content-type|ce_.*)$';
    END IF;
    IF v_problem IS NULL AND extra IS NOT NULL THEN
        SELECT format('field %L belongs to the envelope; rename it', key)
        INTO v_problem FROM jsonb_each(extra)
        WHERE key ~ '^(event(Id|_id|Type|_type|Version|_version)|occurred(At|_at)|source|aggregate(Type|_type|Id|_id)|(trace|actor)(Id|_id)|sequence|previous|payload)$';
    END IF;
    IF v_problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = v_problem;
    END IF;
    -- The relay copies the payload into the envelope unread.
    PERFORM payload::json;
    -- A database in SQL_ASCII takes any bytes, and could not give these back to the relay.
    IF getdatabaseencoding() <> 'UTF8' THEN
        PERFORM convert_to(concat(
            aggregate_type, aggregate_id, v_key, event_type, payload, actor_id, traceparent, tracestate,
            headers::text, extra::text), 'UTF8');
    END IF;
    -- Few payloads have a surrogate, a huge number or many brackets, and only those are parsed again.
    FOREACH v_json IN ARRAY ARRAY[payload, coalesce(extra::text, '')] LOOP
        CONTINUE WHEN v_json !~ '\\u[dD]|[0-9][eE]\+?[0-9]{3,}\s*([],}]|$)'
            AND (octet_length(v_json) < 250 OR (octet_length(v_json) - octet_length(translate(v_json, '[{', '')) < 127
                AND v_json !~ '[0-9]{200}'));
        -- Without its valid escapes, some of which jsonb refuses. What is left fails on a lone surrogate.
        v_value := regexp_replace(
            v_json, '\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u(?![dD][89a-fA-F])....', 'x', 'g')::jsonb;
        IF v_value @? 'strict $.**{127} ? (@.type() == "array" || @.type() == "object")' THEN
            RAISE invalid_parameter_value USING MESSAGE =
                'payload or extra nests more than 127 levels deep, which no inbox can read; flatten it';
        ELSIF v_value @? 'strict $.** ? (@.type() == "number" && @.abs() > 1.7976931348623158e308)' THEN
            RAISE invalid_parameter_value USING MESSAGE =
                'payload or extra holds a number too large for any inbox to read; send it as a string';
        END IF;
    END LOOP;

    v_result := {table_append}(
        v_id, topic, aggregate_type, aggregate_id, v_key, event_type,
        coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        payload, occurred_at, actor_id, traceparent, tracestate,
        nullif(headers, '{}')::text, nullif(extra, '{}')::text, sequenced, expected_sequence);
    IF v_result.outcome = 'conflict' THEN
        RAISE SQLSTATE 'OB409' USING MESSAGE = format(
            '%s %L is at sequence %s, not %s; read it again and decide anew',
            aggregate_type, aggregate_id, v_result.number, expected_sequence);
    END IF;
    RETURN CASE WHEN v_result.outcome = 'written' THEN v_id END;
END
$$;

-- Both functions look in the table's own schema. A path with "$user" in it would depend on who calls them.
DO $$
DECLARE
    v_schema regnamespace := relnamespace FROM pg_class WHERE oid = '{table}'::regclass;
BEGIN
    EXECUTE format('ALTER FUNCTION {table_check_position}() SET search_path = %s, pg_temp', v_schema);
    EXECUTE format(
        'ALTER FUNCTION {table_publish}(text, text, text, text, text, text, integer, uuid, timestamptz, text, text, text,
            jsonb, jsonb, bigint, boolean, integer) SET search_path = %s, pg_temp', v_schema);
END
$$;

-- For each step since the first release, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
-- Every role reads it at start-up, and it holds nothing but these numbers.
GRANT SELECT ON {table_compat} TO PUBLIC;
INSERT INTO {table_compat} (component, version, oldest_format) VALUES ('checks', 1, 1);
INSERT INTO {table_migrations} (component, version) VALUES ('checks', 1);

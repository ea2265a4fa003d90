SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE FUNCTION public.ledger_outbox_append(p_id uuid, p_topic text, p_aggregate_type text, p_aggregate_id text, p_partition_key text, p_event_type text, p_event_version bigint, p_payload text, p_occurred_at timestamp with time zone, p_actor_id text, p_traceparent text, p_tracestate text, p_headers text, p_extra text, p_sequenced boolean, p_expected bigint, OUT outcome text, OUT number bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_previous text;
BEGIN
    IF p_sequenced THEN
        INSERT INTO "ledger_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1, jsonb_build_object(p_topic, 1), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1)
        RETURNING c.sequence, c.previous::text INTO number, v_previous;
    END IF;

    IF p_expected IS NULL OR p_expected = number - 1 THEN
        INSERT INTO "ledger_outbox" (
            id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
            payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
        VALUES (
            p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
            p_event_version, p_payload, coalesce(p_occurred_at, clock_timestamp()), p_actor_id,
            p_traceparent, p_tracestate, p_headers, p_extra, number, v_previous)
        ON CONFLICT DO NOTHING;
        IF FOUND THEN
            outcome := 'written';
            RETURN;
        END IF;
        outcome := 'duplicate';
    ELSIF EXISTS (SELECT FROM "ledger_outbox" WHERE id = p_id) THEN
        -- A repeated command is behind its own first event; say what it is.
        outcome := 'duplicate';
    ELSE
        outcome := 'conflict';
    END IF;

    IF p_sequenced THEN
        UPDATE "ledger_outbox_counters" SET sequence = sequence - 1, latest = previous
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id
        RETURNING sequence INTO number;
    END IF;
END
$$;

CREATE FUNCTION public.ledger_outbox_append_all(p_counter_type text[], p_counter_id text[], p_slot integer[], p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[], p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[], p_occurred_at timestamp with time zone[], p_actor_id text[], p_traceparent text[], p_tracestate text[], p_headers text[], p_extra text[], p_expected bigint[], OUT outcome text, OUT numbers bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_sequence bigint[] := '{}';
    v_latest jsonb[] := '{}';
    v_number bigint;
    v_before jsonb;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "ledger_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, '{}', '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest
        RETURNING c.sequence, c.latest INTO v_number, v_before;
        v_sequence := array_append(v_sequence, v_number);
        v_latest := array_append(v_latest, v_before);
    END LOOP;

    FOR e IN SELECT * FROM unnest(
        p_slot, p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
        p_event_version, p_payload, p_occurred_at, p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_expected
    ) AS u (
        slot, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
        event_version, payload, occurred_at, actor_id, traceparent, tracestate,
        headers, extra, expected
    ) LOOP
        v_number := v_sequence[e.slot] + 1;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "ledger_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "ledger_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, coalesce(e.occurred_at, clock_timestamp()), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_latest[e.slot]::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "ledger_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous)
    SELECT *, '{}' FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.ledger_outbox_append_twins(p_counter_type text[], p_counter_id text[], p_slot integer[], p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[], p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[], p_occurred_at timestamp with time zone[], p_actor_id text[], p_traceparent text[], p_tracestate text[], p_headers text[], p_extra text[], p_expected bigint[], p_twin boolean[], OUT outcome text, OUT numbers bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_sequence bigint[] := '{}';
    v_latest jsonb[] := '{}';
    v_number bigint;
    v_before jsonb;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "ledger_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, '{}', '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest
        RETURNING c.sequence, c.latest INTO v_number, v_before;
        v_sequence := array_append(v_sequence, v_number);
        v_latest := array_append(v_latest, v_before);
    END LOOP;

    FOR e IN SELECT * FROM unnest(
        p_slot, p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
        p_event_version, p_payload, p_occurred_at, p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_expected, p_twin
    ) AS u (
        slot, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
        event_version, payload, occurred_at, actor_id, traceparent, tracestate,
        headers, extra, expected, twin
    ) LOOP
        IF NOT e.twin THEN
            v_number := v_sequence[e.slot] + 1;
            v_before := v_latest[e.slot];
        END IF;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "ledger_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "ledger_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, coalesce(e.occurred_at, clock_timestamp()), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_before::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "ledger_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous)
    SELECT *, '{}' FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.ledger_outbox_check_position() RETURNS trigger
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET enable_seqscan TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
BEGIN
    IF pg_sequence_last_value('"ledger_outbox_wake"') BETWEEN NEW.position - 4 AND NEW.position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || TG_RELID, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    -- Under SERIALIZABLE, reading the table would make any two writers conflict.
    IF current_setting('transaction_isolation') = 'serializable' THEN
        RETURN NEW;
    END IF;
    IF EXISTS (SELECT FROM "ledger_outbox" WHERE published_at IS NULL AND NOT held AND position >= NEW.position)
        OR EXISTS (SELECT FROM "ledger_outbox" WHERE held AND published_at IS NULL AND position >= NEW.position
            AND aggregate_type = NEW.aggregate_type AND aggregate_id = NEW.aggregate_id)
    THEN
        BEGIN
            IF currval('"ledger_outbox_position"') = NEW.position THEN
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
$_$;

CREATE FUNCTION public.ledger_outbox_publish(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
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

    v_result := "ledger_outbox_append"(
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
$_$;

CREATE FUNCTION public.ledger_outbox_publish_twins(topics text[], aggregate_type text, aggregate_id text, event_type text, payloads text[], partition_key text DEFAULT NULL::text, event_versions integer[] DEFAULT NULL::integer[], event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
#variable_conflict use_variable
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_time timestamptz := coalesce(occurred_at, clock_timestamp());
    v_twins jsonb;
    v_payloads text[];
    v_distinct boolean;
BEGIN
    IF (cardinality(topics) BETWEEN 2 AND 8 AND cardinality(payloads) = cardinality(topics)
        AND coalesce(cardinality(event_versions) = cardinality(topics), true)) IS NOT TRUE
    THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'the arrays differ in length, or are too short or long; give 2 to 8 topics, and as many payloads and versions';
    END IF;
    SELECT jsonb_agg(jsonb_build_object(
            'topic', t.topic, 'eventType', event_type, 'eventVersion', t.version,
            'rowId', CASE WHEN t.version = t.lowest THEN v_id ELSE gen_random_uuid() END) ORDER BY t.version),
        array_agg(t.payload ORDER BY t.version),
        count(DISTINCT t.topic) = count(*) AND count(DISTINCT t.version) = count(*)
    INTO v_twins, v_payloads, v_distinct
    FROM (
        SELECT u.topic, u.payload, v.version, min(v.version) OVER () AS lowest
        FROM unnest(topics, payloads, event_versions) AS u (topic, payload, version),
            coalesce(u.version, substring(u.topic FROM '\.v([0-9]{1,9})$')::integer, 1) AS v (version)
    ) AS t;
    IF NOT v_distinct THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'two twins have the same topic or version; give each its own, with an ending such as .v2';
    END IF;

    -- Each goes through every check of a single event, and draws the same number anew.
    FOR i IN 0 .. cardinality(topics) - 1 LOOP
        UPDATE "ledger_outbox_counters" AS c SET sequence = c.sequence - 1, latest = c.previous
        WHERE i > 0 AND sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
        IF "ledger_outbox_publish"(
            v_twins -> i ->> 'topic', aggregate_type, aggregate_id, event_type, v_payloads[i + 1], partition_key,
            (v_twins -> i ->> 'eventVersion')::integer, (v_twins -> i ->> 'rowId')::uuid, v_time, actor_id,
            traceparent, tracestate, coalesce(headers, '{}') || jsonb_build_object('outbox-twins', v_twins::text),
            extra, expected_sequence, sequenced, max_bytes) IS NULL
        THEN
            RETURN NULL;
        END IF;
    END LOOP;
    UPDATE "ledger_outbox_counters" AS c
    SET latest = c.latest || (SELECT jsonb_object_agg(t.topic, c.sequence) FROM unnest(topics) AS t (topic))
    WHERE sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
    RETURN v_id;
END
$_$;

CREATE FUNCTION public.order_outbox_append(p_id uuid, p_topic text, p_aggregate_type text, p_aggregate_id text, p_partition_key text, p_event_type text, p_event_version bigint, p_payload text, p_occurred_at timestamp with time zone, p_actor_id text, p_traceparent text, p_tracestate text, p_headers text, p_extra text, p_sequenced boolean, p_expected bigint, OUT outcome text, OUT number bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_previous text;
BEGIN
    IF p_sequenced THEN
        INSERT INTO "order_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1, jsonb_build_object(p_topic, 1), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1)
        RETURNING c.sequence, c.previous::text INTO number, v_previous;
    END IF;

    IF p_expected IS NULL OR p_expected = number - 1 THEN
        INSERT INTO "order_outbox" (
            id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
            payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
        VALUES (
            p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
            p_event_version, p_payload, coalesce(p_occurred_at, clock_timestamp()), p_actor_id,
            p_traceparent, p_tracestate, p_headers, p_extra, number, v_previous)
        ON CONFLICT DO NOTHING;
        IF FOUND THEN
            outcome := 'written';
            RETURN;
        END IF;
        outcome := 'duplicate';
    ELSIF EXISTS (SELECT FROM "order_outbox" WHERE id = p_id) THEN
        -- A repeated command is behind its own first event; say what it is.
        outcome := 'duplicate';
    ELSE
        outcome := 'conflict';
    END IF;

    IF p_sequenced THEN
        UPDATE "order_outbox_counters" SET sequence = sequence - 1, latest = previous
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id
        RETURNING sequence INTO number;
    END IF;
END
$$;

CREATE FUNCTION public.order_outbox_append_all(p_counter_type text[], p_counter_id text[], p_slot integer[], p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[], p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[], p_occurred_at timestamp with time zone[], p_actor_id text[], p_traceparent text[], p_tracestate text[], p_headers text[], p_extra text[], p_expected bigint[], OUT outcome text, OUT numbers bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_sequence bigint[] := '{}';
    v_latest jsonb[] := '{}';
    v_number bigint;
    v_before jsonb;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "order_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, '{}', '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest
        RETURNING c.sequence, c.latest INTO v_number, v_before;
        v_sequence := array_append(v_sequence, v_number);
        v_latest := array_append(v_latest, v_before);
    END LOOP;

    FOR e IN SELECT * FROM unnest(
        p_slot, p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
        p_event_version, p_payload, p_occurred_at, p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_expected
    ) AS u (
        slot, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
        event_version, payload, occurred_at, actor_id, traceparent, tracestate,
        headers, extra, expected
    ) LOOP
        v_number := v_sequence[e.slot] + 1;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "order_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "order_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, coalesce(e.occurred_at, clock_timestamp()), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_latest[e.slot]::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "order_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous)
    SELECT *, '{}' FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.order_outbox_append_twins(p_counter_type text[], p_counter_id text[], p_slot integer[], p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[], p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[], p_occurred_at timestamp with time zone[], p_actor_id text[], p_traceparent text[], p_tracestate text[], p_headers text[], p_extra text[], p_expected bigint[], p_twin boolean[], OUT outcome text, OUT numbers bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_sequence bigint[] := '{}';
    v_latest jsonb[] := '{}';
    v_number bigint;
    v_before jsonb;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "order_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, '{}', '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest
        RETURNING c.sequence, c.latest INTO v_number, v_before;
        v_sequence := array_append(v_sequence, v_number);
        v_latest := array_append(v_latest, v_before);
    END LOOP;

    FOR e IN SELECT * FROM unnest(
        p_slot, p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type,
        p_event_version, p_payload, p_occurred_at, p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_expected, p_twin
    ) AS u (
        slot, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
        event_version, payload, occurred_at, actor_id, traceparent, tracestate,
        headers, extra, expected, twin
    ) LOOP
        IF NOT e.twin THEN
            v_number := v_sequence[e.slot] + 1;
            v_before := v_latest[e.slot];
        END IF;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "order_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "order_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, coalesce(e.occurred_at, clock_timestamp()), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_before::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "order_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous)
    SELECT *, '{}' FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.order_outbox_check_position() RETURNS trigger
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET enable_seqscan TO 'off'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
BEGIN
    IF pg_sequence_last_value('"order_outbox_wake"') BETWEEN NEW.position - 4 AND NEW.position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || TG_RELID, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    -- Under SERIALIZABLE, reading the table would make any two writers conflict.
    IF current_setting('transaction_isolation') = 'serializable' THEN
        RETURN NEW;
    END IF;
    IF EXISTS (SELECT FROM "order_outbox" WHERE published_at IS NULL AND NOT held AND position >= NEW.position)
        OR EXISTS (SELECT FROM "order_outbox" WHERE held AND published_at IS NULL AND position >= NEW.position
            AND aggregate_type = NEW.aggregate_type AND aggregate_id = NEW.aggregate_id)
    THEN
        BEGIN
            IF currval('"order_outbox_position"') = NEW.position THEN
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
$_$;

CREATE FUNCTION public.order_outbox_publish(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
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

    v_result := "order_outbox_append"(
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
$_$;

CREATE FUNCTION public.order_outbox_publish_twins(topics text[], aggregate_type text, aggregate_id text, event_type text, payloads text[], partition_key text DEFAULT NULL::text, event_versions integer[] DEFAULT NULL::integer[], event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
#variable_conflict use_variable
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_time timestamptz := coalesce(occurred_at, clock_timestamp());
    v_twins jsonb;
    v_payloads text[];
    v_distinct boolean;
BEGIN
    IF (cardinality(topics) BETWEEN 2 AND 8 AND cardinality(payloads) = cardinality(topics)
        AND coalesce(cardinality(event_versions) = cardinality(topics), true)) IS NOT TRUE
    THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'the arrays differ in length, or are too short or long; give 2 to 8 topics, and as many payloads and versions';
    END IF;
    SELECT jsonb_agg(jsonb_build_object(
            'topic', t.topic, 'eventType', event_type, 'eventVersion', t.version,
            'rowId', CASE WHEN t.version = t.lowest THEN v_id ELSE gen_random_uuid() END) ORDER BY t.version),
        array_agg(t.payload ORDER BY t.version),
        count(DISTINCT t.topic) = count(*) AND count(DISTINCT t.version) = count(*)
    INTO v_twins, v_payloads, v_distinct
    FROM (
        SELECT u.topic, u.payload, v.version, min(v.version) OVER () AS lowest
        FROM unnest(topics, payloads, event_versions) AS u (topic, payload, version),
            coalesce(u.version, substring(u.topic FROM '\.v([0-9]{1,9})$')::integer, 1) AS v (version)
    ) AS t;
    IF NOT v_distinct THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'two twins have the same topic or version; give each its own, with an ending such as .v2';
    END IF;

    -- Each goes through every check of a single event, and draws the same number anew.
    FOR i IN 0 .. cardinality(topics) - 1 LOOP
        UPDATE "order_outbox_counters" AS c SET sequence = c.sequence - 1, latest = c.previous
        WHERE i > 0 AND sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
        IF "order_outbox_publish"(
            v_twins -> i ->> 'topic', aggregate_type, aggregate_id, event_type, v_payloads[i + 1], partition_key,
            (v_twins -> i ->> 'eventVersion')::integer, (v_twins -> i ->> 'rowId')::uuid, v_time, actor_id,
            traceparent, tracestate, coalesce(headers, '{}') || jsonb_build_object('outbox-twins', v_twins::text),
            extra, expected_sequence, sequenced, max_bytes) IS NULL
        THEN
            RETURN NULL;
        END IF;
    END LOOP;
    UPDATE "order_outbox_counters" AS c
    SET latest = c.latest || (SELECT jsonb_object_agg(t.topic, c.sequence) FROM unnest(topics) AS t (topic))
    WHERE sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
    RETURN v_id;
END
$_$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.billing_inbox (
    id bigint NOT NULL,
    stream text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    state text NOT NULL,
    aside boolean NOT NULL,
    attempts bigint NOT NULL,
    reason text,
    retry_at timestamp with time zone,
    failed_at timestamp with time zone,
    early_turn bigint NOT NULL,
    excuse text,
    unclaimed_at timestamp with time zone,
    letter_at timestamp with time zone,
    received_at timestamp with time zone NOT NULL,
    topic text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text,
    aggregate_id text,
    sequence bigint,
    previous text,
    occurred_ms bigint,
    record_partition integer NOT NULL,
    record_offset bigint NOT NULL,
    record_key bytea,
    record_value bytea,
    record_headers text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');

CREATE TABLE public.billing_inbox_compat (
    component text NOT NULL,
    version integer NOT NULL,
    oldest_format integer NOT NULL
);

CREATE TABLE public.billing_inbox_cursors (
    stream text NOT NULL COLLATE pg_catalog."C",
    progress text DEFAULT '{}'::text NOT NULL,
    wake_at timestamp with time zone
)
WITH (fillfactor='60', autovacuum_vacuum_scale_factor='0.02');

ALTER TABLE public.billing_inbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.billing_inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.billing_inbox_joined (
    id integer NOT NULL,
    joined_at timestamp with time zone NOT NULL,
    CONSTRAINT billing_inbox_joined_id_check CHECK ((id = 1))
);

CREATE TABLE public.billing_inbox_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE TABLE public.billing_inbox_offsets (
    consumer_group text NOT NULL,
    topic text NOT NULL,
    partition_id integer NOT NULL,
    next_offset bigint NOT NULL,
    first_offset bigint NOT NULL,
    generation bigint NOT NULL,
    sought boolean NOT NULL,
    fingerprints text NOT NULL,
    stored_at timestamp with time zone NOT NULL
)
WITH (fillfactor='30');

CREATE TABLE public.billing_inbox_seen (
    topic text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone NOT NULL,
    source text
)
WITH (autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE public.billing_inbox_skips (
    id bigint NOT NULL,
    skipped_at timestamp with time zone NOT NULL,
    gap boolean NOT NULL,
    decided_by text NOT NULL,
    stream text NOT NULL,
    topic text NOT NULL,
    event_id text NOT NULL,
    sequence bigint,
    detail text NOT NULL
);

ALTER TABLE public.billing_inbox_skips ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.billing_inbox_skips_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.billing_inbox_types (
    topic text NOT NULL,
    event_type text NOT NULL,
    topic_has_handlers boolean NOT NULL,
    handled boolean NOT NULL,
    unhandled bigint NOT NULL,
    acknowledged boolean DEFAULT false NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE public.billing_inbox_unread (
    topic text NOT NULL,
    partition_id integer NOT NULL,
    cause text NOT NULL,
    first_offset bigint NOT NULL,
    end_offset bigint NOT NULL,
    noticed_at timestamp with time zone NOT NULL
);

CREATE TABLE public.billing_inbox_workers (
    instance text NOT NULL,
    worker integer NOT NULL,
    counter bigint DEFAULT 0 NOT NULL,
    running text,
    alive_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
)
WITH (fillfactor='10');

CREATE TABLE public.effects (
    id bigint NOT NULL,
    event text NOT NULL
);

CREATE SEQUENCE public.effects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.effects_id_seq OWNED BY public.effects.id;

CREATE TABLE public.ledger_outbox (
    "position" bigint NOT NULL,
    sequence bigint,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    occurred_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    published_at timestamp with time zone,
    id uuid NOT NULL,
    event_version bigint NOT NULL,
    held boolean DEFAULT false NOT NULL,
    discarded boolean DEFAULT false NOT NULL,
    topic text NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    partition_key text NOT NULL,
    event_type text NOT NULL,
    previous text,
    actor_id text,
    traceparent text,
    tracestate text,
    headers text,
    extra text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='50000', autovacuum_vacuum_cost_delay='1', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE TABLE public.ledger_outbox_blocked (
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    "position" bigint NOT NULL,
    event_id text NOT NULL,
    event_type text NOT NULL,
    topic text,
    error text NOT NULL,
    attempts bigint NOT NULL,
    blocked_at timestamp with time zone NOT NULL,
    trying boolean DEFAULT false NOT NULL,
    retry_at timestamp with time zone NOT NULL
);

CREATE TABLE public.ledger_outbox_compat (
    component text NOT NULL,
    version integer NOT NULL,
    oldest_format integer NOT NULL
);

CREATE TABLE public.ledger_outbox_counters (
    sequence bigint NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    latest jsonb NOT NULL,
    previous jsonb NOT NULL
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE public.ledger_outbox_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE SEQUENCE public.ledger_outbox_position
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.ledger_outbox_position OWNED BY public.ledger_outbox."position";

CREATE TABLE public.ledger_outbox_receipts (
    id bigint NOT NULL,
    term bigint NOT NULL,
    sent_at timestamp with time zone DEFAULT now() NOT NULL,
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    ids uuid[] NOT NULL
);
ALTER TABLE ONLY public.ledger_outbox_receipts ALTER COLUMN ids SET STORAGE EXTERNAL;

ALTER TABLE public.ledger_outbox_receipts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.ledger_outbox_receipts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.ledger_outbox_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE SEQUENCE public.ledger_outbox_wake
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.order_outbox (
    "position" bigint NOT NULL,
    sequence bigint,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    occurred_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    published_at timestamp with time zone,
    id uuid NOT NULL,
    event_version bigint NOT NULL,
    held boolean DEFAULT false NOT NULL,
    discarded boolean DEFAULT false NOT NULL,
    topic text NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    partition_key text NOT NULL,
    event_type text NOT NULL,
    previous text,
    actor_id text,
    traceparent text,
    tracestate text,
    headers text,
    extra text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='50000', autovacuum_vacuum_cost_delay='1', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE TABLE public.order_outbox_blocked (
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    "position" bigint NOT NULL,
    event_id text NOT NULL,
    event_type text NOT NULL,
    topic text,
    error text NOT NULL,
    attempts bigint NOT NULL,
    blocked_at timestamp with time zone NOT NULL,
    trying boolean DEFAULT false NOT NULL,
    retry_at timestamp with time zone NOT NULL
);

CREATE TABLE public.order_outbox_compat (
    component text NOT NULL,
    version integer NOT NULL,
    oldest_format integer NOT NULL
);

CREATE TABLE public.order_outbox_counters (
    sequence bigint NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    latest jsonb NOT NULL,
    previous jsonb NOT NULL
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE public.order_outbox_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE SEQUENCE public.order_outbox_position
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.order_outbox_position OWNED BY public.order_outbox."position";

CREATE TABLE public.order_outbox_receipts (
    id bigint NOT NULL,
    term bigint NOT NULL,
    sent_at timestamp with time zone DEFAULT now() NOT NULL,
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    ids uuid[] NOT NULL
);
ALTER TABLE ONLY public.order_outbox_receipts ALTER COLUMN ids SET STORAGE EXTERNAL;

ALTER TABLE public.order_outbox_receipts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.order_outbox_receipts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE public.order_outbox_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE SEQUENCE public.order_outbox_wake
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.serial_events (
    id bigint NOT NULL,
    aggregate_type character varying(60),
    aggregate_id character varying(60),
    event_type character varying(60),
    payload text,
    created_at timestamp without time zone,
    published_at timestamp without time zone,
    status character varying(20) DEFAULT 'PENDING'::character varying
);

CREATE TABLE public.serial_events_blocked (
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    "position" bigint NOT NULL,
    event_id text NOT NULL,
    event_type text NOT NULL,
    topic text,
    error text NOT NULL,
    attempts bigint NOT NULL,
    blocked_at timestamp with time zone NOT NULL,
    trying boolean DEFAULT false NOT NULL,
    retry_at timestamp with time zone NOT NULL
);

CREATE SEQUENCE public.serial_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.serial_events_id_seq OWNED BY public.serial_events.id;

CREATE TABLE public.serial_events_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE TABLE public.serial_events_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE public.uuid_events (
    id uuid NOT NULL,
    aggregate_type character varying(60),
    aggregate_id character varying(60),
    event_type character varying(60),
    payload text,
    created_at timestamp without time zone,
    published_at timestamp without time zone,
    partition_key character varying(60)
);

CREATE TABLE public.uuid_events_blocked (
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    "position" bigint NOT NULL,
    event_id text NOT NULL,
    event_type text NOT NULL,
    topic text,
    error text NOT NULL,
    attempts bigint NOT NULL,
    blocked_at timestamp with time zone NOT NULL,
    trying boolean DEFAULT false NOT NULL,
    retry_at timestamp with time zone NOT NULL
);

CREATE TABLE public.uuid_events_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE TABLE public.uuid_events_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

ALTER TABLE ONLY public.effects ALTER COLUMN id SET DEFAULT nextval('public.effects_id_seq'::regclass);

ALTER TABLE ONLY public.ledger_outbox ALTER COLUMN "position" SET DEFAULT 
CASE
    WHEN (pg_current_xact_id() IS NOT NULL) THEN nextval('public.ledger_outbox_position'::regclass)
    ELSE NULL::bigint
END;

ALTER TABLE ONLY public.order_outbox ALTER COLUMN "position" SET DEFAULT 
CASE
    WHEN (pg_current_xact_id() IS NOT NULL) THEN nextval('public.order_outbox_position'::regclass)
    ELSE NULL::bigint
END;

ALTER TABLE ONLY public.serial_events ALTER COLUMN id SET DEFAULT nextval('public.serial_events_id_seq'::regclass);

INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (5, 'order/order/dead', 1, 'dead', false, 1, 'the order is unknown', NULL, '2027-01-02 09:04:09.748137+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.666623+00', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14f683b9c38c', 'Placed', 'dead', 1, '{}', 1798880623389, 0, 5, '\x64656164', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466363833623963333863222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14f683b9c38c"],["eventType","Placed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (1, 'order/order/dropped', 2, 'late', true, 0, 'no instance subscribes to stored.order.paid', NULL, '2027-01-02 09:03:58.291476+00', 0, NULL, '2027-01-02 09:03:58.588644+00', NULL, '2027-01-02 09:03:58.198219+00', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbf0a6561bbb', 'Paid', 'dropped', 2, '{"stored.order.placed":1}', 1798880623390, 0, 0, '\x64726f70706564', '\x7b226576656e744964223a2230316132643561332d666231342d373263342d386138302d646266306136353631626262222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3339305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264726f70706564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264726f70706564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb14-72c4-8a80-dbf0a6561bbb"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (6, 'order/order/dead', 2, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.673987+00', 'stored.order.paid', '01a2d5a3-fb13-77e0-81a6-14f723dcb416', 'Paid', 'dead', 2, '{"stored.order.placed":1}', 1798880623389, 0, 6, '\x64656164', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466373233646362343136222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14f723dcb416"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (8, 'order/order/retrying', 1, 'retrying', false, 1, 'the tax rate is missing', '2126-12-09 09:04:09.870981+00', '2027-01-02 09:04:09.870981+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.666703+00', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14f8a45d98a5', 'Placed', 'retrying', 1, '{}', 1798880623389, 0, 6, '\x7265747279696e67', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466386134356439386135222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14f8a45d98a5"],["eventType","Placed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (9, 'order/order/retrying', 2, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.683413+00', 'stored.order.paid', '01a2d5a3-fb13-77e0-81a6-14f9697e74f1', 'Paid', 'retrying', 2, '{"stored.order.placed":1}', 1798880623389, 0, 7, '\x7265747279696e67', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466393639376537346631222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14f9697e74f1"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (10, 'key:queued', 1, 'dead', false, 0, 'the record is no event: expected ident at line 1 column 2; it starts with `not an event`; skip it, or give its topic a decoder', NULL, '2027-01-02 09:04:09.799867+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.799867+00', 'stored.order.viewed', 'partition 0 offset 3', NULL, NULL, NULL, NULL, NULL, 0, 3, '\x717565756564', '\x6e6f7420616e206576656e74', '[]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (14, 'key:early', 1, 'early', false, 1, 'the order is not there yet', '2126-12-09 09:04:10.074532+00', '2027-01-02 09:04:10.074532+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.941199+00', 'stored.order.viewed', 'early', 'Viewed', 'early', NULL, NULL, NULL, 0, 11, '\x6561726c79', '\x7b226f72646572223a226561726c79227d', '[["ce_id","early"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","early"],["ce_type","Viewed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (15, 'key:second', 3, 'dead', false, 1, 'the order is unknown', NULL, '2027-01-02 09:04:10.206763+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.91977+00', 'stored.order.viewed', 'second', 'Viewed', 'second', NULL, NULL, NULL, 0, 10, '\x7365636f6e64', '\x7b226f72646572223a227365636f6e64227d', '[["ce_id","second"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","second"],["ce_type","Viewed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (19, 'key:queued', 2, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.849052+00', 'stored.order.viewed', 'queued', 'Viewed', 'queued', NULL, NULL, NULL, 0, 5, '\x717565756564', '\x7b226f72646572223a22717565756564227d', '[["ce_id","queued"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","queued"],["ce_type","Viewed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (11, 'order/order/stalled', 2, 'stalled', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.776676+00', 'stored.order.paid', '01a2d5a4-06a6-744b-9d90-dc7564949dc0', 'Paid', 'stalled', 2, '{"stored.order.placed":1}', 1798880626347, 0, 13, '\x7374616c6c6564', '\x7b226576656e744964223a2230316132643561342d303661362d373434622d396439302d646337353634393439646330222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34362e3334375a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227374616c6c6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227374616c6c6564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a4-06a6-744b-9d90-dc7564949dc0"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (13, 'key:outlived', 2, 'dead', false, 1, 'the order is unknown', NULL, '2027-01-02 09:04:27.891632+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.887501+00', 'stored.order.viewed', 'outlived�/us#sha256:65394a467dedf5c040109b6adbf12fb0a3609e7d9c9390e240428e4efe82a86c', 'Viewed', 'outlived', NULL, NULL, NULL, 0, 8, '\x6f75746c69766564', '\x7b226f72646572223a226f75746c69766564227d', '[["ce_id","outlived"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","outlived"],["ce_type","Viewed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (3, 'order/order/passed', 2, 'dead', true, 1, 'the order is unknown', NULL, '2027-01-02 09:04:01.461903+00', 0, NULL, NULL, '2027-01-02 09:04:47.907238+00', '2027-01-02 09:04:01.350339+00', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbeef5d5f5fe', 'Paid', 'passed', 2, '{"stored.order.placed":1}', 1798880623390, 0, 1, '\x706173736564', '\x7b226576656e744964223a2230316132643561332d666231342d373263342d386138302d646265656635643566356665222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3339305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22706173736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a22706173736564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb14-72c4-8a80-dbeef5d5f5fe"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (28, 'order/order/excused', 2, 'parked', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, 'operator', NULL, NULL, '2027-01-02 09:04:28.927078+00', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbf43cbfd9e0', 'Paid', 'excused', 2, '{"stored.order.placed":1}', 1798880623390, 0, 15, '\x65786375736564', '\x7b226576656e744964223a2230316132643561332d666231342d373263342d386138302d646266343363626664396530222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3339305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2265786375736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2265786375736564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb14-72c4-8a80-dbf43cbfd9e0"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (24, 'order/order/reused', 1, 'late', false, 0, 'another event had this sequence; was the producer''s database restored? Its aggregate waits until this is retried or skipped', NULL, NULL, 0, 'operator', NULL, NULL, '2027-01-02 09:04:11.049083+00', 'stored.order.placed', '01a2d5a4-65c5-72dc-bab3-058e04532a94', 'Placed', 'reused', 1, '{}', 1798880650693, 0, 14, '\x726575736564', '\x7b226576656e744964223a2230316132643561342d363563352d373264632d626162332d303538653034353332613934222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30343a31302e3639335a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22726575736564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22726575736564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a4-65c5-72dc-bab3-058e04532a94"],["eventType","Placed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (22, 'order/order/unavailable', 1, 'retrying', false, 0, 'waits for a dependency of its handler: the tax service is down', '2027-01-02 09:04:35.540198+00', '2027-01-02 09:04:30.365515+00', 0, NULL, NULL, NULL, '2027-01-02 09:04:09.66678+00', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14efaa2c286f', 'Placed', 'unavailable', 1, '{}', 1798880623389, 0, 7, '\x756e617661696c61626c65', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313465666161326332383666222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22756e617661696c61626c65222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22756e617661696c61626c65222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14efaa2c286f"],["eventType","Placed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (29, 'order/order/halved', 1, 'parked', false, 0, 'waits for its twin on stored.order.placed.v2', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:28.941063+00', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14e607d07b55', 'Placed', 'halved', 1, '{}', 1798880623379, 0, 17, '\x68616c766564', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313465363037643037623535222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3337395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2268616c766564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2268616c766564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14e607d07b55"],["eventType","Placed"],["outbox-twins","[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e607d07b55\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e7dfc6d922\"}]"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (21, 'order/order/unwanted', 2, 'skipped', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.760838+00', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbeca1e00ffd', 'Paid', 'unwanted', 2, '{"stored.order.placed":1}', 1798880623390, 0, 12, '\x756e77616e746564', '\x7b226576656e744964223a2230316132643561332d666231342d373263342d386138302d646265636131653030666664222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3339305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22756e77616e746564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a22756e77616e746564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb14-72c4-8a80-dbeca1e00ffd"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (27, 'order/order/parked', 2, 'parked', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:28.912321+00', 'stored.order.paid', '01a2d5a3-fb13-77e0-81a6-14f5a475adf0', 'Paid', 'parked', 2, '{"stored.order.placed":1}', 1798880623389, 0, 14, '\x7061726b6564', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466356134373561646630222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3338395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227061726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227061726b6564222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14f5a475adf0"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (20, 'key:queued', 3, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:09.86225+00', 'stored.order.viewed', 'queued�/us#sha256:d4f9ff90b4ea12f224849c9d1d8ed8f8be30b31ce91ec3f272b76633dc3fcd24', 'Viewed', 'queued', NULL, NULL, NULL, 0, 6, '\x717565756564', '\x7b226f72646572223a22717565756564227d', '[["ce_id","queued"],["ce_source","/us"],["ce_specversion","1.0"],["ce_subject","queued"],["ce_type","Viewed"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (26, 'order/order/late', 1, 'late', true, 0, 'a later event of its aggregate was handled first', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-02 09:04:26.873681+00', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14fae5cce297', 'Placed', 'late', 1, '{}', 1798880623390, 0, 16, '\x6c617465', '\x7b226576656e744964223a2230316132643561332d666231332d373765302d383161362d313466616535636365323937222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30325430393a30333a34332e3339305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a226c617465222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a226c617465222c226e6f7465223a22227d7d', '[["eventId","01a2d5a3-fb13-77e0-81a6-14fae5cce297"],["eventType","Placed"]]');

INSERT INTO public.billing_inbox_compat VALUES ('offsets', 1, 1);

INSERT INTO public.billing_inbox_cursors VALUES ('%2Feu//counted', '{"topics":{"stored.order.paid":{"sequence":3,"id":"counted3","time":null},"stored.order.placed":{"sequence":1,"id":"counted1","time":null}},"missed":[{"topic":null,"first":0,"last":0},{"topic":null,"first":2,"last":2}]}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/reused', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14f11249781e","time":1798880623389}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/joined', '{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-fb14-72c4-8a80-dbf2cbe02d02","time":1798880623390}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/dropped', '{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-fb14-72c4-8a80-dbf0a6561bbb","time":1798880623390},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb14-72c4-8a80-dbefe85737b8","time":1798880623390}},"dropped":["stored.order.paid"]}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/passed', '{"topics":{"stored.order.paid":{"sequence":3,"id":"01a2d5a3-fb14-72c4-8a80-dbf550ee76f3","time":1798880623390},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb14-72c4-8a80-dbeda3660115","time":1798880623390}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/stalled', '{}', '2027-01-02 09:05:26.845386+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/dead', '{}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/retrying', '{}', '2126-12-09 09:04:09.870981+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/discarded', '{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a4-06a6-744b-9d90-dc74670d945d","time":1798880626347},"stored.order.placed":{"sequence":1,"id":"01a2d5a4-0461-7697-acb6-dbf32770df67","time":1798880625762}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/restored', '{"topics":{"stored.order.paid":{"sequence":1000002,"id":"01a2d5a3-fb3e-76c4-a36d-34e2531702cf","time":1798880623423},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14f01792f512","time":1798880623389}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('key:queued', '{"arrivals":3}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/forked', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14f21426743b","time":1798880623389}},"reused":["01a2d5a4-6863-7021-ae35-4fc5b161d137"]}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/jumped', '{"topics":{"stored.order.paid":{"sequence":3,"id":"01a2d5a3-fb14-72c4-8a80-dbf613617629","time":1798880623390},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14fc67dbf197","time":1798880623390}},"missed":[{"topic":"stored.order.paid","first":1,"last":2}]}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/excused', '{}', '2027-01-02 09:04:35.009475+00');
INSERT INTO public.billing_inbox_cursors VALUES ('key:second', '{"arrivals":3,"turns":1}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/applied', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14eed1b10756","time":1798880623389}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('key:outlived', '{"arrivals":2,"turns":1}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('key:early', '{"arrivals":1}', '2126-12-09 09:04:10.074532+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/halved', '{}', '2027-01-02 09:04:43.941063+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/unavailable', '{}', '2027-01-02 09:04:35.540198+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/skipped', '{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-fb13-77e0-81a6-14ff1105ddfc","time":1798880623390},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14feeb5f461c","time":1798880623390}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/unwanted', '{}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/parked', '{}', '2027-01-02 09:04:43.912321+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/twins', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14e22537bd9c","time":1798880623379},"stored.order.placed.v2":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14e22537bd9c","time":1798880623379}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/late', '{"topics":{"stored.order.paid":{"sequence":2,"id":"01a2d5a3-fb13-77e0-81a6-14fbdff33cc4","time":1798880623390},"stored.order.placed":{"sequence":1,"id":"01a2d5a3-fb13-77e0-81a6-14fae5cce297","time":1798880623390}}}', NULL);

INSERT INTO public.billing_inbox_joined VALUES (1, '2027-01-02 09:04:06.778954+00');

INSERT INTO public.billing_inbox_migrations VALUES ('inbox', 1);
INSERT INTO public.billing_inbox_migrations VALUES ('offsets', 1);

INSERT INTO public.billing_inbox_offsets VALUES ('stored-postgres', 'stored.order.placed.v2', 0, 1, 0, 0, false, '{"verified":{"offset":0,"timestamp_ms":1767225622000,"hash":2509824738},"latest":{"offset":0,"timestamp_ms":1767225622000,"hash":2509824738}}', '2027-01-02 09:04:30.973132+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-postgres', 'stored.order.paid', 0, 16, 0, 0, false, '{"verified":{"offset":13,"timestamp_ms":1767225632000,"hash":39541855},"latest":{"offset":15,"timestamp_ms":1767225653000,"hash":1104383494}}', '2027-01-02 09:04:29.449303+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-postgres', 'stored.order.viewed', 0, 19, 0, 0, false, '{"verified":{"offset":18,"timestamp_ms":1767225648000,"hash":1435658775},"latest":{"offset":18,"timestamp_ms":1767225648000,"hash":1435658775}}', '2027-01-02 09:04:30.973132+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-postgres', 'stored.order.placed', 0, 18, 0, 0, false, '{"verified":{"offset":15,"timestamp_ms":1767225650000,"hash":1940291347},"latest":{"offset":17,"timestamp_ms":1767225654000,"hash":375705641}}', '2027-01-02 09:04:29.449303+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-postgres', 'stored.order.viewed.v2', 0, 2, 2, 1, true, '{"verified":null,"latest":null}', '2027-01-02 09:04:35.091561+00');

INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'shared', '2027-01-02 09:03:58.270331+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed.v2', '01a2d5a3-fb13-77e0-81a6-14ea91f4e579', '2027-01-02 09:04:09.737519+00', 'order');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', '01a2d5a3-fb13-77e0-81a6-14ea91f4e579', '2027-01-02 09:04:09.737519+00', 'order');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'second', '2027-01-02 09:04:10.169417+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'bare', '2027-01-02 09:04:10.282926+00', '');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'lengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthyle…#sha256:9e21abcf4a39147b8ff19a8208593880bfa9d63cfae34455d1fb1c031e6b1180', '2027-01-02 09:04:10.282926+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'lengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthylengthyle…#sha256:3a6cf27f7b6b1f7a7680a0ab9ab9c11c1a1ababb3403f83c265ed6f7515c7f50', '2027-01-02 09:04:10.282926+00', '/us');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'mixed', '2027-01-02 09:04:10.282926+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'mixed�#sha256:a4cab1a2549ec3b5e73bf42817c0c9a136a4930e8823d0268eedc29474439fad', '2027-01-02 09:04:10.282926+00', '');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'shared�/us#sha256:60d094879d1ee2483f53b6ede7465c8c7ca1ff4e0ccb99987d938d1401c5ba37', '2027-01-02 09:04:10.324245+00', '/us');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'unhandled', '2027-01-02 09:04:10.324245+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'outlived', '2027-01-02 09:04:27.857364+00', '/eu');
INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'sourceless', '2027-01-02 09:04:28.841674+00', NULL);

INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-02 09:04:06.43729+00', true, 'window', '%2Feu//counted', 'stored.order.paid', 'counted3', 3, 'sequence 2, after sequence 1');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (2, '2027-01-02 09:04:09.095614+00', true, 'join', 'order/order/joined', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbf2cbe02d02', 2, 'sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (3, '2027-01-02 09:04:12.506533+00', false, 'operator', 'order/order/skipped', 'stored.order.placed', '01a2d5a3-fb13-77e0-81a6-14feeb5f461c', 1, 'partition 0 offset 8, dead: the order is unknown');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (4, '2027-01-02 09:04:13.539972+00', true, 'operator', 'order/order/late', 'stored.order.paid', '01a2d5a3-fb13-77e0-81a6-14fbdff33cc4', 2, 'sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (5, '2027-01-02 09:04:13.540451+00', true, 'operator', 'order/order/jumped', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbf613617629', 3, 'sequence 2 on stored.order.paid, after sequence 1');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (6, '2027-01-02 09:04:26.840756+00', false, 'operator', 'order/order/unwanted', 'stored.order.paid', '01a2d5a3-fb14-72c4-8a80-dbeca1e00ffd', 2, 'partition 0 offset 12, stalled: waits for sequence 1 on stored.order.placed, with nothing handled yet');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (7, '2027-01-02 09:04:27.972341+00', false, 'operator', 'key:sourceless', 'stored.order.viewed', 'sourceless', NULL, 'partition 0 offset 12, dead: the order is unknown');
INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (8, '2027-01-02 09:04:35.091561+00', true, 'operator', '', 'stored.order.viewed.v2', 'partition 0 offset 2', NULL, 'a seek over offsets 1 to 1 of stored.order.viewed.v2');

INSERT INTO public.billing_inbox_types VALUES ('stored.order.placed', 'Placed', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.viewed.v2', 'Viewed', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.paid', 'Paid', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.viewed', 'Viewed', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.viewed', 'Amended', true, false, 1, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.placed.v2', 'Placed', true, true, 0, false);

INSERT INTO public.billing_inbox_unread VALUES ('stored.order.viewed', 0, 'expired', 1, 2, '2027-01-02 09:04:06.95585+00');

INSERT INTO public.billing_inbox_workers VALUES ('90f29ef4-2746-4d63-9c75-514a5b794feb', 1, 103, NULL, '2027-01-02 09:04:31.986535+00');
INSERT INTO public.billing_inbox_workers VALUES ('90f29ef4-2746-4d63-9c75-514a5b794feb', 3, 100, NULL, '2027-01-02 09:04:30.355252+00');
INSERT INTO public.billing_inbox_workers VALUES ('90f29ef4-2746-4d63-9c75-514a5b794feb', 2, 94, NULL, '2027-01-02 09:04:28.930501+00');

INSERT INTO public.effects VALUES (1, 'dropped1');
INSERT INTO public.effects VALUES (2, 'shared@/eu');
INSERT INTO public.effects VALUES (4, 'counted1');
INSERT INTO public.effects VALUES (5, 'passed1');
INSERT INTO public.effects VALUES (6, 'passed3');
INSERT INTO public.effects VALUES (7, 'counted3');
INSERT INTO public.effects VALUES (8, 'joined2');
INSERT INTO public.effects VALUES (10, 'viewed@orderv2');
INSERT INTO public.effects VALUES (11, 'forked1');
INSERT INTO public.effects VALUES (12, 'jumped1');
INSERT INTO public.effects VALUES (13, 'restored1');
INSERT INTO public.effects VALUES (14, 'reused1');
INSERT INTO public.effects VALUES (16, 'discarded2');
INSERT INTO public.effects VALUES (17, 'restored1000002');
INSERT INTO public.effects VALUES (24, 'second@/eu');
INSERT INTO public.effects VALUES (31, 'bare@');
INSERT INTO public.effects VALUES (32, 'lengthy@/eu');
INSERT INTO public.effects VALUES (33, 'lengthy@/us');
INSERT INTO public.effects VALUES (34, 'mixed@/eu');
INSERT INTO public.effects VALUES (35, 'mixed@');
INSERT INTO public.effects VALUES (36, 'shared@/us');
INSERT INTO public.effects VALUES (37, 'applied1');
INSERT INTO public.effects VALUES (39, 'twins1v2');
INSERT INTO public.effects VALUES (40, 'forked1');
INSERT INTO public.effects VALUES (41, 'skipped2');
INSERT INTO public.effects VALUES (42, 'late2');
INSERT INTO public.effects VALUES (43, 'jumped3');
INSERT INTO public.effects VALUES (45, 'outlived@/eu');

INSERT INTO public.ledger_outbox VALUES (3, 2, '2027-01-02 09:03:47.716201+00', '2027-01-02 09:03:47.707776+00', '2027-01-02 09:03:47.950709+00', '01a2d5a4-0bfb-71b8-bee4-d15cae27852c', 2, false, false, 'stored.account.credited.v2', 'account', 'quiet', 'quiet', 'Credited', '{"stored.account.credited": 1}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0bfb-71b8-bee4-d15b34271161\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0bfb-71b8-bee4-d15cae27852c\"}]"}', NULL, '{"account":"quiet","cents":2,"currency":"EUR"}');
INSERT INTO public.ledger_outbox VALUES (2, 2, '2027-01-02 09:03:47.715855+00', '2027-01-02 09:03:47.707776+00', '2027-01-02 09:03:47.952624+00', '01a2d5a4-0bfb-71b8-bee4-d15b34271161', 1, false, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{"stored.account.credited": 1}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0bfb-71b8-bee4-d15b34271161\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0bfb-71b8-bee4-d15cae27852c\"}]"}', NULL, '{"account":"quiet","cents":2}');
INSERT INTO public.ledger_outbox VALUES (1, 1, '2027-01-02 09:03:47.714358+00', '2027-01-02 09:03:47.714358+00', '2027-01-02 09:03:47.946966+00', '01a2d5a4-0bfb-71b8-bee4-d15a5511f853', 1, false, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{}', NULL, NULL, NULL, NULL, NULL, '{"account":"quiet","cents":1}');
INSERT INTO public.ledger_outbox VALUES (4, 1, '2027-01-02 09:03:48.025411+00', '2027-01-02 09:03:48.025411+00', NULL, '01a2d5a4-0d29-7476-8e65-789f29aa7b2c', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":1}');
INSERT INTO public.ledger_outbox VALUES (5, 2, '2027-01-02 09:03:48.028246+00', '2027-01-02 09:03:48.028246+00', NULL, '01a2d5a4-0d29-7476-8e65-78a058391148', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 1}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":2}');
INSERT INTO public.ledger_outbox VALUES (6, 3, '2027-01-02 09:03:48.028583+00', '2027-01-02 09:03:48.028583+00', NULL, '01a2d5a4-0d29-7476-8e65-78a1d59562f5', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 2}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":3}');
INSERT INTO public.ledger_outbox VALUES (7, 4, '2027-01-02 09:03:48.032195+00', '2027-01-02 09:03:48.032195+00', NULL, '01a2d5a4-0d29-7476-8e65-78a2a2c2399b', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 3}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":4}');
INSERT INTO public.ledger_outbox VALUES (8, 5, '2027-01-02 09:03:48.032489+00', '2027-01-02 09:03:48.032489+00', NULL, '01a2d5a4-0d29-7476-8e65-78a35c408525', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 4}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":5}');
INSERT INTO public.ledger_outbox VALUES (9, 6, '2027-01-02 09:03:48.032723+00', '2027-01-02 09:03:48.032723+00', NULL, '01a2d5a4-0d29-7476-8e65-78a40e420b58', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 5}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":6}');
INSERT INTO public.ledger_outbox VALUES (10, 7, '2027-01-02 09:03:48.032933+00', '2027-01-02 09:03:48.032933+00', NULL, '01a2d5a4-0d29-7476-8e65-78a532e9fa61', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 6}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":7}');
INSERT INTO public.ledger_outbox VALUES (11, 8, '2027-01-02 09:03:48.032991+00', '2027-01-02 09:03:48.032991+00', NULL, '01a2d5a4-0d29-7476-8e65-78a6663b07ef', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 7}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":8}');
INSERT INTO public.ledger_outbox VALUES (12, 9, '2027-01-02 09:03:48.033041+00', '2027-01-02 09:03:48.033041+00', NULL, '01a2d5a4-0d29-7476-8e65-78a77b149e80', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 8}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":9}');
INSERT INTO public.ledger_outbox VALUES (13, 10, '2027-01-02 09:03:48.033086+00', '2027-01-02 09:03:48.033086+00', NULL, '01a2d5a4-0d29-7476-8e65-78a851587de8', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 9}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":10}');
INSERT INTO public.ledger_outbox VALUES (14, 11, '2027-01-02 09:03:48.0332+00', '2027-01-02 09:03:48.033201+00', NULL, '01a2d5a4-0d29-7476-8e65-78a93facad54', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 10}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":11}');
INSERT INTO public.ledger_outbox VALUES (15, 12, '2027-01-02 09:03:48.033254+00', '2027-01-02 09:03:48.033254+00', NULL, '01a2d5a4-0d29-7476-8e65-78aad041d825', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 11}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":12}');
INSERT INTO public.ledger_outbox VALUES (16, 13, '2027-01-02 09:03:48.033318+00', '2027-01-02 09:03:48.033318+00', NULL, '01a2d5a4-0d29-7476-8e65-78ab0868f2ee', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 12}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":13}');
INSERT INTO public.ledger_outbox VALUES (17, 14, '2027-01-02 09:03:48.033366+00', '2027-01-02 09:03:48.033366+00', NULL, '01a2d5a4-0d29-7476-8e65-78acc5ac5289', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 13}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":14}');
INSERT INTO public.ledger_outbox VALUES (18, 15, '2027-01-02 09:03:48.033408+00', '2027-01-02 09:03:48.033408+00', NULL, '01a2d5a4-0d29-7476-8e65-78ad5342e581', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 14}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":15}');
INSERT INTO public.ledger_outbox VALUES (19, 16, '2027-01-02 09:03:48.03345+00', '2027-01-02 09:03:48.03345+00', NULL, '01a2d5a4-0d29-7476-8e65-78ae372cab89', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 15}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":16}');
INSERT INTO public.ledger_outbox VALUES (20, 17, '2027-01-02 09:03:48.033493+00', '2027-01-02 09:03:48.033493+00', NULL, '01a2d5a4-0d29-7476-8e65-78afe84ae857', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 16}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":17}');
INSERT INTO public.ledger_outbox VALUES (21, 18, '2027-01-02 09:03:48.033535+00', '2027-01-02 09:03:48.033535+00', NULL, '01a2d5a4-0d29-7476-8e65-78b099968c11', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 17}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":18}');
INSERT INTO public.ledger_outbox VALUES (22, 19, '2027-01-02 09:03:48.033584+00', '2027-01-02 09:03:48.033584+00', NULL, '01a2d5a4-0d29-7476-8e65-78b1886c6c3e', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 18}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":19}');
INSERT INTO public.ledger_outbox VALUES (23, 20, '2027-01-02 09:03:48.033626+00', '2027-01-02 09:03:48.033626+00', NULL, '01a2d5a4-0d29-7476-8e65-78b2c68a2b99', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 19}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":20}');
INSERT INTO public.ledger_outbox VALUES (24, 21, '2027-01-02 09:03:48.033667+00', '2027-01-02 09:03:48.033667+00', NULL, '01a2d5a4-0d29-7476-8e65-78b3b005013d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 20}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":21}');
INSERT INTO public.ledger_outbox VALUES (25, 22, '2027-01-02 09:03:48.033707+00', '2027-01-02 09:03:48.033707+00', NULL, '01a2d5a4-0d29-7476-8e65-78b475607bba', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 21}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":22}');
INSERT INTO public.ledger_outbox VALUES (26, 23, '2027-01-02 09:03:48.033748+00', '2027-01-02 09:03:48.033748+00', NULL, '01a2d5a4-0d29-7476-8e65-78b57af84fe3', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 22}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":23}');
INSERT INTO public.ledger_outbox VALUES (27, 24, '2027-01-02 09:03:48.033788+00', '2027-01-02 09:03:48.033788+00', NULL, '01a2d5a4-0d29-7476-8e65-78b6d6437800', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 23}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":24}');
INSERT INTO public.ledger_outbox VALUES (28, 25, '2027-01-02 09:03:48.033828+00', '2027-01-02 09:03:48.033828+00', NULL, '01a2d5a4-0d29-7476-8e65-78b70307a8b4', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 24}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":25}');
INSERT INTO public.ledger_outbox VALUES (29, 26, '2027-01-02 09:03:48.033869+00', '2027-01-02 09:03:48.033869+00', NULL, '01a2d5a4-0d29-7476-8e65-78b8acaadab8', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 25}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":26}');
INSERT INTO public.ledger_outbox VALUES (30, 27, '2027-01-02 09:03:48.033914+00', '2027-01-02 09:03:48.033914+00', NULL, '01a2d5a4-0d29-7476-8e65-78b97bb2b0da', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 26}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":27}');
INSERT INTO public.ledger_outbox VALUES (31, 28, '2027-01-02 09:03:48.034163+00', '2027-01-02 09:03:48.034164+00', NULL, '01a2d5a4-0d29-7476-8e65-78ba174c899f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 27}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":28}');
INSERT INTO public.ledger_outbox VALUES (32, 29, '2027-01-02 09:03:48.034218+00', '2027-01-02 09:03:48.034218+00', NULL, '01a2d5a4-0d29-7476-8e65-78bb74af3e25', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 28}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":29}');
INSERT INTO public.ledger_outbox VALUES (33, 30, '2027-01-02 09:03:48.034261+00', '2027-01-02 09:03:48.034261+00', NULL, '01a2d5a4-0d29-7476-8e65-78bc7e331c16', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 29}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":30}');
INSERT INTO public.ledger_outbox VALUES (34, 31, '2027-01-02 09:03:48.034324+00', '2027-01-02 09:03:48.034324+00', NULL, '01a2d5a4-0d29-7476-8e65-78bd5f9693ce', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 30}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":31}');
INSERT INTO public.ledger_outbox VALUES (35, 32, '2027-01-02 09:03:48.034372+00', '2027-01-02 09:03:48.034372+00', NULL, '01a2d5a4-0d29-7476-8e65-78beea46d64f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 31}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":32}');
INSERT INTO public.ledger_outbox VALUES (36, 33, '2027-01-02 09:03:48.034411+00', '2027-01-02 09:03:48.034411+00', NULL, '01a2d5a4-0d29-7476-8e65-78bfd8ec4f13', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 32}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":33}');
INSERT INTO public.ledger_outbox VALUES (37, 34, '2027-01-02 09:03:48.038452+00', '2027-01-02 09:03:48.038453+00', NULL, '01a2d5a4-0d29-7476-8e65-78c00df4ef18', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 33}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":34}');
INSERT INTO public.ledger_outbox VALUES (38, 35, '2027-01-02 09:03:48.038527+00', '2027-01-02 09:03:48.038527+00', NULL, '01a2d5a4-0d29-7476-8e65-78c127b0c477', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 34}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":35}');
INSERT INTO public.ledger_outbox VALUES (39, 36, '2027-01-02 09:03:48.038578+00', '2027-01-02 09:03:48.038578+00', NULL, '01a2d5a4-0d29-7476-8e65-78c2e2c66757', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 35}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":36}');
INSERT INTO public.ledger_outbox VALUES (40, 37, '2027-01-02 09:03:48.038622+00', '2027-01-02 09:03:48.038622+00', NULL, '01a2d5a4-0d29-7476-8e65-78c3a77da06e', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 36}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":37}');
INSERT INTO public.ledger_outbox VALUES (41, 38, '2027-01-02 09:03:48.038665+00', '2027-01-02 09:03:48.038665+00', NULL, '01a2d5a4-0d29-7476-8e65-78c4322402b5', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 37}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":38}');
INSERT INTO public.ledger_outbox VALUES (42, 39, '2027-01-02 09:03:48.039198+00', '2027-01-02 09:03:48.039198+00', NULL, '01a2d5a4-0d29-7476-8e65-78c50bb266d9', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 38}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":39}');
INSERT INTO public.ledger_outbox VALUES (43, 40, '2027-01-02 09:03:48.039249+00', '2027-01-02 09:03:48.039249+00', NULL, '01a2d5a4-0d29-7476-8e65-78c61f914d9f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 39}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":40}');
INSERT INTO public.ledger_outbox VALUES (44, 41, '2027-01-02 09:03:48.039293+00', '2027-01-02 09:03:48.039293+00', NULL, '01a2d5a4-0d29-7476-8e65-78c7ccc63b1e', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 40}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":41}');
INSERT INTO public.ledger_outbox VALUES (45, 42, '2027-01-02 09:03:48.039359+00', '2027-01-02 09:03:48.039359+00', NULL, '01a2d5a4-0d29-7476-8e65-78c8dbda3bf8', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 41}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":42}');
INSERT INTO public.ledger_outbox VALUES (46, 43, '2027-01-02 09:03:48.039411+00', '2027-01-02 09:03:48.039411+00', NULL, '01a2d5a4-0d29-7476-8e65-78c984c14b5f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 42}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":43}');
INSERT INTO public.ledger_outbox VALUES (47, 44, '2027-01-02 09:03:48.039455+00', '2027-01-02 09:03:48.039455+00', NULL, '01a2d5a4-0d29-7476-8e65-78ca18ea20e0', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 43}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":44}');
INSERT INTO public.ledger_outbox VALUES (48, 45, '2027-01-02 09:03:48.039496+00', '2027-01-02 09:03:48.039496+00', NULL, '01a2d5a4-0d29-7476-8e65-78cbb7393966', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 44}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":45}');
INSERT INTO public.ledger_outbox VALUES (49, 46, '2027-01-02 09:03:48.039555+00', '2027-01-02 09:03:48.039555+00', NULL, '01a2d5a4-0d29-7476-8e65-78cc47e2d126', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 45}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":46}');
INSERT INTO public.ledger_outbox VALUES (50, 47, '2027-01-02 09:03:48.039603+00', '2027-01-02 09:03:48.039603+00', NULL, '01a2d5a4-0d29-7476-8e65-78cd94dd357f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 46}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":47}');
INSERT INTO public.ledger_outbox VALUES (51, 48, '2027-01-02 09:03:48.039644+00', '2027-01-02 09:03:48.039645+00', NULL, '01a2d5a4-0d29-7476-8e65-78ce57df0d19', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 47}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":48}');
INSERT INTO public.ledger_outbox VALUES (52, 49, '2027-01-02 09:03:48.039685+00', '2027-01-02 09:03:48.039685+00', NULL, '01a2d5a4-0d29-7476-8e65-78cffafee9e2', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 48}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":49}');
INSERT INTO public.ledger_outbox VALUES (53, 50, '2027-01-02 09:03:48.039724+00', '2027-01-02 09:03:48.039724+00', NULL, '01a2d5a4-0d29-7476-8e65-78d042c3da6e', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 49}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":50}');
INSERT INTO public.ledger_outbox VALUES (54, 51, '2027-01-02 09:03:48.03977+00', '2027-01-02 09:03:48.03977+00', NULL, '01a2d5a4-0d29-7476-8e65-78d19b0c8130', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 50}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":51}');
INSERT INTO public.ledger_outbox VALUES (55, 52, '2027-01-02 09:03:48.039812+00', '2027-01-02 09:03:48.039812+00', NULL, '01a2d5a4-0d29-7476-8e65-78d23e605c9d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 51}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":52}');
INSERT INTO public.ledger_outbox VALUES (56, 53, '2027-01-02 09:03:48.039852+00', '2027-01-02 09:03:48.039852+00', NULL, '01a2d5a4-0d29-7476-8e65-78d342212b29', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 52}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":53}');
INSERT INTO public.ledger_outbox VALUES (57, 54, '2027-01-02 09:03:48.039893+00', '2027-01-02 09:03:48.039893+00', NULL, '01a2d5a4-0d29-7476-8e65-78d4d3616a7c', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 53}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":54}');
INSERT INTO public.ledger_outbox VALUES (58, 55, '2027-01-02 09:03:48.039932+00', '2027-01-02 09:03:48.039932+00', NULL, '01a2d5a4-0d29-7476-8e65-78d5815ad32d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 54}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":55}');
INSERT INTO public.ledger_outbox VALUES (59, 56, '2027-01-02 09:03:48.03998+00', '2027-01-02 09:03:48.03998+00', NULL, '01a2d5a4-0d29-7476-8e65-78d686cffdb7', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 55}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":56}');
INSERT INTO public.ledger_outbox VALUES (60, 57, '2027-01-02 09:03:48.040021+00', '2027-01-02 09:03:48.040021+00', NULL, '01a2d5a4-0d29-7476-8e65-78d7e6f5399a', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 56}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":57}');
INSERT INTO public.ledger_outbox VALUES (61, 58, '2027-01-02 09:03:48.040064+00', '2027-01-02 09:03:48.040064+00', NULL, '01a2d5a4-0d29-7476-8e65-78d8a0f74095', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 57}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":58}');
INSERT INTO public.ledger_outbox VALUES (62, 59, '2027-01-02 09:03:48.045618+00', '2027-01-02 09:03:48.045618+00', NULL, '01a2d5a4-0d29-7476-8e65-78d99f87c191', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 58}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":59}');
INSERT INTO public.ledger_outbox VALUES (63, 60, '2027-01-02 09:03:48.045754+00', '2027-01-02 09:03:48.045754+00', NULL, '01a2d5a4-0d29-7476-8e65-78da6ef4bb53', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 59}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":60}');
INSERT INTO public.ledger_outbox VALUES (64, 61, '2027-01-02 09:03:48.045865+00', '2027-01-02 09:03:48.045865+00', NULL, '01a2d5a4-0d29-7476-8e65-78dbe0732f4b', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 60}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":61}');
INSERT INTO public.ledger_outbox VALUES (65, 62, '2027-01-02 09:03:48.045916+00', '2027-01-02 09:03:48.045916+00', NULL, '01a2d5a4-0d29-7476-8e65-78dc678ef645', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 61}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":62}');
INSERT INTO public.ledger_outbox VALUES (66, 63, '2027-01-02 09:03:48.045961+00', '2027-01-02 09:03:48.045961+00', NULL, '01a2d5a4-0d29-7476-8e65-78dd7065c049', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 62}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":63}');
INSERT INTO public.ledger_outbox VALUES (67, 64, '2027-01-02 09:03:48.046003+00', '2027-01-02 09:03:48.046003+00', NULL, '01a2d5a4-0d29-7476-8e65-78dea90342d3', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 63}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":64}');
INSERT INTO public.ledger_outbox VALUES (68, 65, '2027-01-02 09:03:48.046046+00', '2027-01-02 09:03:48.046046+00', NULL, '01a2d5a4-0d29-7476-8e65-78dfc062d277', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 64}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":65}');
INSERT INTO public.ledger_outbox VALUES (69, 66, '2027-01-02 09:03:48.046168+00', '2027-01-02 09:03:48.046168+00', NULL, '01a2d5a4-0d29-7476-8e65-78e0a1ae4b55', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 65}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":66}');
INSERT INTO public.ledger_outbox VALUES (70, 67, '2027-01-02 09:03:48.046224+00', '2027-01-02 09:03:48.046224+00', NULL, '01a2d5a4-0d29-7476-8e65-78e1da57bc76', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 66}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":67}');
INSERT INTO public.ledger_outbox VALUES (71, 68, '2027-01-02 09:03:48.046266+00', '2027-01-02 09:03:48.046266+00', NULL, '01a2d5a4-0d29-7476-8e65-78e251f9f088', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 67}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":68}');
INSERT INTO public.ledger_outbox VALUES (72, 69, '2027-01-02 09:03:48.046334+00', '2027-01-02 09:03:48.046334+00', NULL, '01a2d5a4-0d29-7476-8e65-78e32b100b2f', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 68}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":69}');
INSERT INTO public.ledger_outbox VALUES (73, 70, '2027-01-02 09:03:48.046379+00', '2027-01-02 09:03:48.046379+00', NULL, '01a2d5a4-0d29-7476-8e65-78e40bfc2b10', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 69}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":70}');
INSERT INTO public.ledger_outbox VALUES (74, 71, '2027-01-02 09:03:48.046419+00', '2027-01-02 09:03:48.046419+00', NULL, '01a2d5a4-0d29-7476-8e65-78e5910864eb', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 70}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":71}');
INSERT INTO public.ledger_outbox VALUES (75, 72, '2027-01-02 09:03:48.046459+00', '2027-01-02 09:03:48.046459+00', NULL, '01a2d5a4-0d29-7476-8e65-78e6fcf9b694', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 71}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":72}');
INSERT INTO public.ledger_outbox VALUES (76, 73, '2027-01-02 09:03:48.046498+00', '2027-01-02 09:03:48.046498+00', NULL, '01a2d5a4-0d29-7476-8e65-78e79e38235d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 72}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":73}');
INSERT INTO public.ledger_outbox VALUES (77, 74, '2027-01-02 09:03:48.046538+00', '2027-01-02 09:03:48.046538+00', NULL, '01a2d5a4-0d29-7476-8e65-78e8a9205a76', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 73}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":74}');
INSERT INTO public.ledger_outbox VALUES (78, 75, '2027-01-02 09:03:48.046577+00', '2027-01-02 09:03:48.046577+00', NULL, '01a2d5a4-0d29-7476-8e65-78e9d7c86fc1', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 74}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":75}');
INSERT INTO public.ledger_outbox VALUES (79, 76, '2027-01-02 09:03:48.046622+00', '2027-01-02 09:03:48.046622+00', NULL, '01a2d5a4-0d29-7476-8e65-78ea5a1d6637', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 75}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":76}');
INSERT INTO public.ledger_outbox VALUES (80, 77, '2027-01-02 09:03:48.046663+00', '2027-01-02 09:03:48.046663+00', NULL, '01a2d5a4-0d29-7476-8e65-78eb5613dc90', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 76}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":77}');
INSERT INTO public.ledger_outbox VALUES (81, 78, '2027-01-02 09:03:48.046704+00', '2027-01-02 09:03:48.046704+00', NULL, '01a2d5a4-0d29-7476-8e65-78ecdbd21e7d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 77}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":78}');
INSERT INTO public.ledger_outbox VALUES (82, 79, '2027-01-02 09:03:48.046744+00', '2027-01-02 09:03:48.046744+00', NULL, '01a2d5a4-0d29-7476-8e65-78ed91b6f5a3', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 78}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":79}');
INSERT INTO public.ledger_outbox VALUES (83, 80, '2027-01-02 09:03:48.046784+00', '2027-01-02 09:03:48.046784+00', NULL, '01a2d5a4-0d29-7476-8e65-78ee78ad1306', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 79}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":80}');
INSERT INTO public.ledger_outbox VALUES (84, 81, '2027-01-02 09:03:48.046823+00', '2027-01-02 09:03:48.046823+00', NULL, '01a2d5a4-0d29-7476-8e65-78effc993bda', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 80}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":81}');
INSERT INTO public.ledger_outbox VALUES (85, 82, '2027-01-02 09:03:48.046861+00', '2027-01-02 09:03:48.046862+00', NULL, '01a2d5a4-0d29-7476-8e65-78f05c079138', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 81}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":82}');
INSERT INTO public.ledger_outbox VALUES (86, 83, '2027-01-02 09:03:48.0469+00', '2027-01-02 09:03:48.0469+00', NULL, '01a2d5a4-0d29-7476-8e65-78f1ff63c303', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 82}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":83}');
INSERT INTO public.ledger_outbox VALUES (87, 84, '2027-01-02 09:03:48.046944+00', '2027-01-02 09:03:48.046944+00', NULL, '01a2d5a4-0d29-7476-8e65-78f2445e1bba', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 83}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":84}');
INSERT INTO public.ledger_outbox VALUES (88, 85, '2027-01-02 09:03:48.046985+00', '2027-01-02 09:03:48.046986+00', NULL, '01a2d5a4-0d29-7476-8e65-78f33385f930', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 84}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":85}');
INSERT INTO public.ledger_outbox VALUES (89, 86, '2027-01-02 09:03:48.04717+00', '2027-01-02 09:03:48.04717+00', NULL, '01a2d5a4-0d29-7476-8e65-78f4f1cb4afe', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 85}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":86}');
INSERT INTO public.ledger_outbox VALUES (90, 87, '2027-01-02 09:03:48.047217+00', '2027-01-02 09:03:48.047217+00', NULL, '01a2d5a4-0d29-7476-8e65-78f574af082a', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 86}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":87}');
INSERT INTO public.ledger_outbox VALUES (91, 88, '2027-01-02 09:03:48.047257+00', '2027-01-02 09:03:48.047257+00', NULL, '01a2d5a4-0d29-7476-8e65-78f675a58f96', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 87}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":88}');
INSERT INTO public.ledger_outbox VALUES (92, 89, '2027-01-02 09:03:48.047296+00', '2027-01-02 09:03:48.047296+00', NULL, '01a2d5a4-0d29-7476-8e65-78f78ef615cd', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 88}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":89}');
INSERT INTO public.ledger_outbox VALUES (93, 90, '2027-01-02 09:03:48.047363+00', '2027-01-02 09:03:48.047363+00', NULL, '01a2d5a4-0d29-7476-8e65-78f831b6dda6', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 89}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":90}');
INSERT INTO public.ledger_outbox VALUES (94, 91, '2027-01-02 09:03:48.047402+00', '2027-01-02 09:03:48.047402+00', NULL, '01a2d5a4-0d29-7476-8e65-78f958f8385d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 90}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":91}');
INSERT INTO public.ledger_outbox VALUES (95, 92, '2027-01-02 09:03:48.047449+00', '2027-01-02 09:03:48.047449+00', NULL, '01a2d5a4-0d29-7476-8e65-78fa31985308', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 91}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":92}');
INSERT INTO public.ledger_outbox VALUES (96, 93, '2027-01-02 09:03:48.047489+00', '2027-01-02 09:03:48.047489+00', NULL, '01a2d5a4-0d29-7476-8e65-78fbcedaf7c7', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 92}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":93}');
INSERT INTO public.ledger_outbox VALUES (97, 94, '2027-01-02 09:03:48.047527+00', '2027-01-02 09:03:48.047527+00', NULL, '01a2d5a4-0d29-7476-8e65-78fc9e3f341b', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 93}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":94}');
INSERT INTO public.ledger_outbox VALUES (98, 95, '2027-01-02 09:03:48.047566+00', '2027-01-02 09:03:48.047566+00', NULL, '01a2d5a4-0d29-7476-8e65-78fd6615f6c0', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 94}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":95}');
INSERT INTO public.ledger_outbox VALUES (99, 96, '2027-01-02 09:03:48.047605+00', '2027-01-02 09:03:48.047605+00', NULL, '01a2d5a4-0d29-7476-8e65-78feaa76f090', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 95}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":96}');
INSERT INTO public.ledger_outbox VALUES (100, 97, '2027-01-02 09:03:48.047644+00', '2027-01-02 09:03:48.047644+00', NULL, '01a2d5a4-0d29-7476-8e65-78fffdd18bfb', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 96}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":97}');
INSERT INTO public.ledger_outbox VALUES (101, 98, '2027-01-02 09:03:48.047704+00', '2027-01-02 09:03:48.047705+00', NULL, '01a2d5a4-0d29-7476-8e65-79004f0a1b3c', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 97}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":98}');
INSERT INTO public.ledger_outbox VALUES (102, 99, '2027-01-02 09:03:48.047746+00', '2027-01-02 09:03:48.047746+00', NULL, '01a2d5a4-0d29-7476-8e65-79014dee0dfa', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 98}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":99}');
INSERT INTO public.ledger_outbox VALUES (103, 100, '2027-01-02 09:03:48.04779+00', '2027-01-02 09:03:48.04779+00', NULL, '01a2d5a4-0d29-7476-8e65-79022775d7d2', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 99}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":100}');
INSERT INTO public.ledger_outbox VALUES (104, 101, '2027-01-02 09:03:48.04783+00', '2027-01-02 09:03:48.04783+00', NULL, '01a2d5a4-0d29-7476-8e65-79033dab696d', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 100}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":101}');
INSERT INTO public.ledger_outbox VALUES (105, 102, '2027-01-02 09:03:48.047868+00', '2027-01-02 09:03:48.047868+00', NULL, '01a2d5a4-0d29-7476-8e65-7904ee46b513', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 101}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":102}');
INSERT INTO public.ledger_outbox VALUES (106, 103, '2027-01-02 09:03:48.047907+00', '2027-01-02 09:03:48.047907+00', NULL, '01a2d5a4-0d29-7476-8e65-79052e1f0bb0', 1, false, false, 'stored.account.credited', 'account', 'busy', 'busy', 'Credited', '{"stored.account.credited": 102}', NULL, NULL, NULL, NULL, NULL, '{"account":"busy","cents":103}');
INSERT INTO public.ledger_outbox VALUES (3107, 3, '2027-01-02 09:03:53.667743+00', '2027-01-02 09:03:53.667668+00', NULL, '01a2d5a4-233e-73e7-916e-ac4f37869da0', 1, false, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{"stored.account.credited": 2, "stored.account.credited.v2": 2}', NULL, NULL, NULL, NULL, NULL, '{"account":"quiet","cents":3}');

INSERT INTO public.ledger_outbox_compat VALUES ('checks', 1, 1);
INSERT INTO public.ledger_outbox_compat VALUES ('twins', 1, 1);
INSERT INTO public.ledger_outbox_compat VALUES ('receipts', 1, 1);

INSERT INTO public.ledger_outbox_counters VALUES (103, 'account', 'busy', '{"stored.account.credited": 103}', '{}');
INSERT INTO public.ledger_outbox_counters VALUES (3, 'account', 'quiet', '{"stored.account.credited": 3, "stored.account.credited.v2": 2}', '{"stored.account.credited": 2, "stored.account.credited.v2": 2}');

INSERT INTO public.ledger_outbox_migrations VALUES ('outbox', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('relay', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('history', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('checks', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('twins', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('receipts', 1);

INSERT INTO public.ledger_outbox_receipts OVERRIDING SYSTEM VALUE VALUES (1, 2, '2027-01-02 09:03:48.902488+00', 4, 103, '{01a2d5a4-0d29-7476-8e65-789f29aa7b2c,01a2d5a4-0d29-7476-8e65-78a058391148,01a2d5a4-0d29-7476-8e65-78a1d59562f5,01a2d5a4-0d29-7476-8e65-78a2a2c2399b,01a2d5a4-0d29-7476-8e65-78a35c408525,01a2d5a4-0d29-7476-8e65-78a40e420b58,01a2d5a4-0d29-7476-8e65-78a532e9fa61,01a2d5a4-0d29-7476-8e65-78a6663b07ef,01a2d5a4-0d29-7476-8e65-78a77b149e80,01a2d5a4-0d29-7476-8e65-78a851587de8,01a2d5a4-0d29-7476-8e65-78a93facad54,01a2d5a4-0d29-7476-8e65-78aad041d825,01a2d5a4-0d29-7476-8e65-78ab0868f2ee,01a2d5a4-0d29-7476-8e65-78acc5ac5289,01a2d5a4-0d29-7476-8e65-78ad5342e581,01a2d5a4-0d29-7476-8e65-78ae372cab89,01a2d5a4-0d29-7476-8e65-78afe84ae857,01a2d5a4-0d29-7476-8e65-78b099968c11,01a2d5a4-0d29-7476-8e65-78b1886c6c3e,01a2d5a4-0d29-7476-8e65-78b2c68a2b99,01a2d5a4-0d29-7476-8e65-78b3b005013d,01a2d5a4-0d29-7476-8e65-78b475607bba,01a2d5a4-0d29-7476-8e65-78b57af84fe3,01a2d5a4-0d29-7476-8e65-78b6d6437800,01a2d5a4-0d29-7476-8e65-78b70307a8b4,01a2d5a4-0d29-7476-8e65-78b8acaadab8,01a2d5a4-0d29-7476-8e65-78b97bb2b0da,01a2d5a4-0d29-7476-8e65-78ba174c899f,01a2d5a4-0d29-7476-8e65-78bb74af3e25,01a2d5a4-0d29-7476-8e65-78bc7e331c16,01a2d5a4-0d29-7476-8e65-78bd5f9693ce,01a2d5a4-0d29-7476-8e65-78beea46d64f,01a2d5a4-0d29-7476-8e65-78bfd8ec4f13,01a2d5a4-0d29-7476-8e65-78c00df4ef18,01a2d5a4-0d29-7476-8e65-78c127b0c477,01a2d5a4-0d29-7476-8e65-78c2e2c66757,01a2d5a4-0d29-7476-8e65-78c3a77da06e,01a2d5a4-0d29-7476-8e65-78c4322402b5,01a2d5a4-0d29-7476-8e65-78c50bb266d9,01a2d5a4-0d29-7476-8e65-78c61f914d9f,01a2d5a4-0d29-7476-8e65-78c7ccc63b1e,01a2d5a4-0d29-7476-8e65-78c8dbda3bf8,01a2d5a4-0d29-7476-8e65-78c984c14b5f,01a2d5a4-0d29-7476-8e65-78ca18ea20e0,01a2d5a4-0d29-7476-8e65-78cbb7393966,01a2d5a4-0d29-7476-8e65-78cc47e2d126,01a2d5a4-0d29-7476-8e65-78cd94dd357f,01a2d5a4-0d29-7476-8e65-78ce57df0d19,01a2d5a4-0d29-7476-8e65-78cffafee9e2,01a2d5a4-0d29-7476-8e65-78d042c3da6e,01a2d5a4-0d29-7476-8e65-78d19b0c8130,01a2d5a4-0d29-7476-8e65-78d23e605c9d,01a2d5a4-0d29-7476-8e65-78d342212b29,01a2d5a4-0d29-7476-8e65-78d4d3616a7c,01a2d5a4-0d29-7476-8e65-78d5815ad32d,01a2d5a4-0d29-7476-8e65-78d686cffdb7,01a2d5a4-0d29-7476-8e65-78d7e6f5399a,01a2d5a4-0d29-7476-8e65-78d8a0f74095,01a2d5a4-0d29-7476-8e65-78d99f87c191,01a2d5a4-0d29-7476-8e65-78da6ef4bb53,01a2d5a4-0d29-7476-8e65-78dbe0732f4b,01a2d5a4-0d29-7476-8e65-78dc678ef645,01a2d5a4-0d29-7476-8e65-78dd7065c049,01a2d5a4-0d29-7476-8e65-78dea90342d3,01a2d5a4-0d29-7476-8e65-78dfc062d277,01a2d5a4-0d29-7476-8e65-78e0a1ae4b55,01a2d5a4-0d29-7476-8e65-78e1da57bc76,01a2d5a4-0d29-7476-8e65-78e251f9f088,01a2d5a4-0d29-7476-8e65-78e32b100b2f,01a2d5a4-0d29-7476-8e65-78e40bfc2b10,01a2d5a4-0d29-7476-8e65-78e5910864eb,01a2d5a4-0d29-7476-8e65-78e6fcf9b694,01a2d5a4-0d29-7476-8e65-78e79e38235d,01a2d5a4-0d29-7476-8e65-78e8a9205a76,01a2d5a4-0d29-7476-8e65-78e9d7c86fc1,01a2d5a4-0d29-7476-8e65-78ea5a1d6637,01a2d5a4-0d29-7476-8e65-78eb5613dc90,01a2d5a4-0d29-7476-8e65-78ecdbd21e7d,01a2d5a4-0d29-7476-8e65-78ed91b6f5a3,01a2d5a4-0d29-7476-8e65-78ee78ad1306,01a2d5a4-0d29-7476-8e65-78effc993bda,01a2d5a4-0d29-7476-8e65-78f05c079138,01a2d5a4-0d29-7476-8e65-78f1ff63c303,01a2d5a4-0d29-7476-8e65-78f2445e1bba,01a2d5a4-0d29-7476-8e65-78f33385f930,01a2d5a4-0d29-7476-8e65-78f4f1cb4afe,01a2d5a4-0d29-7476-8e65-78f574af082a,01a2d5a4-0d29-7476-8e65-78f675a58f96,01a2d5a4-0d29-7476-8e65-78f78ef615cd,01a2d5a4-0d29-7476-8e65-78f831b6dda6,01a2d5a4-0d29-7476-8e65-78f958f8385d,01a2d5a4-0d29-7476-8e65-78fa31985308,01a2d5a4-0d29-7476-8e65-78fbcedaf7c7,01a2d5a4-0d29-7476-8e65-78fc9e3f341b,01a2d5a4-0d29-7476-8e65-78fd6615f6c0,01a2d5a4-0d29-7476-8e65-78feaa76f090,01a2d5a4-0d29-7476-8e65-78fffdd18bfb,01a2d5a4-0d29-7476-8e65-79004f0a1b3c,01a2d5a4-0d29-7476-8e65-79014dee0dfa,01a2d5a4-0d29-7476-8e65-79022775d7d2}');

INSERT INTO public.ledger_outbox_relay VALUES (2, NULL, '2027-01-02 09:04:01.186828+00', '2027-01-02 08:48:23.222119+00', NULL, true);

INSERT INTO public.order_outbox VALUES (6, NULL, '2027-01-02 09:03:43.389308+00', '2027-01-02 09:03:43.379916+00', '2027-01-02 09:03:43.563777+00', '01a2d5a3-fb13-77e0-81a6-14eb1a8b061f', 2, false, false, 'stored.order.viewed.v2', 'order', 'viewed', 'viewed', 'Viewed', NULL, NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14ea91f4e579\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14eb1a8b061f\"}]"}', NULL, '{"order":"viewed","note":""}');
INSERT INTO public.order_outbox VALUES (14, 2, '2027-01-02 09:03:43.389836+00', '2027-01-02 09:03:43.389836+00', '2027-01-02 09:03:43.570095+00', '01a2d5a3-fb13-77e0-81a6-14f5a475adf0', 1, false, false, 'stored.order.paid', 'order', 'parked', 'parked', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"parked","note":""}');
INSERT INTO public.order_outbox VALUES (1, 1, '2027-01-02 09:03:43.387137+00', '2027-01-02 09:03:43.379741+00', '2027-01-02 09:03:43.571113+00', '01a2d5a3-fb13-77e0-81a6-14e22537bd9c', 1, false, false, 'stored.order.placed', 'order', 'twins', 'twins', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e22537bd9c\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e31e2f6f98\"}]"}', NULL, '{"order":"twins","note":""}');
INSERT INTO public.order_outbox VALUES (2, 1, '2027-01-02 09:03:43.388379+00', '2027-01-02 09:03:43.379741+00', '2027-01-02 09:03:43.572241+00', '01a2d5a3-fb13-77e0-81a6-14e31e2f6f98', 2, false, false, 'stored.order.placed.v2', 'order', 'twins', 'twins', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e22537bd9c\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e31e2f6f98\"}]"}', NULL, '{"order":"twins","note":""}');
INSERT INTO public.order_outbox VALUES (16, 2, '2027-01-02 09:03:43.389913+00', '2027-01-02 09:03:43.389913+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb13-77e0-81a6-14f723dcb416', 1, false, false, 'stored.order.paid', 'order', 'dead', 'dead', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"dead","note":""}');
INSERT INTO public.order_outbox VALUES (18, 2, '2027-01-02 09:03:43.389989+00', '2027-01-02 09:03:43.389989+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb13-77e0-81a6-14f9697e74f1', 1, false, false, 'stored.order.paid', 'order', 'retrying', 'retrying', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"retrying","note":""}');
INSERT INTO public.order_outbox VALUES (3, 1, '2027-01-02 09:03:43.388697+00', '2027-01-02 09:03:43.379859+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14e607d07b55', 1, false, false, 'stored.order.placed', 'order', 'halved', 'halved', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e607d07b55\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e7dfc6d922\"}]"}', NULL, '{"order":"halved","note":""}');
INSERT INTO public.order_outbox VALUES (7, 1, '2027-01-02 09:03:43.389498+00', '2027-01-02 09:03:43.389498+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14eed1b10756', 1, false, false, 'stored.order.placed', 'order', 'applied', 'applied', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"applied","note":""}');
INSERT INTO public.order_outbox VALUES (8, 1, '2027-01-02 09:03:43.389559+00', '2027-01-02 09:03:43.389559+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14efaa2c286f', 1, false, false, 'stored.order.placed', 'order', 'unavailable', 'unavailable', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"unavailable","note":""}');
INSERT INTO public.order_outbox VALUES (9, 1, '2027-01-02 09:03:43.389603+00', '2027-01-02 09:03:43.389603+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f01792f512', 1, false, false, 'stored.order.placed', 'order', 'restored', 'restored', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"restored","note":""}');
INSERT INTO public.order_outbox VALUES (10, 1, '2027-01-02 09:03:43.389642+00', '2027-01-02 09:03:43.389642+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f11249781e', 1, false, false, 'stored.order.placed', 'order', 'reused', 'reused', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"reused","note":""}');
INSERT INTO public.order_outbox VALUES (11, 1, '2027-01-02 09:03:43.389719+00', '2027-01-02 09:03:43.389719+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f21426743b', 1, false, false, 'stored.order.placed', 'order', 'forked', 'forked', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"forked","note":""}');
INSERT INTO public.order_outbox VALUES (12, 1, '2027-01-02 09:03:43.38976+00', '2027-01-02 09:03:43.38976+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f363092512', 1, false, false, 'stored.order.placed', 'order', 'unread', 'unread', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"unread","note":""}');
INSERT INTO public.order_outbox VALUES (13, 1, '2027-01-02 09:03:43.389798+00', '2027-01-02 09:03:43.389798+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f469f3fd52', 1, false, false, 'stored.order.placed', 'order', 'parked', 'parked', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"parked","note":""}');
INSERT INTO public.order_outbox VALUES (15, 1, '2027-01-02 09:03:43.389876+00', '2027-01-02 09:03:43.389876+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f683b9c38c', 1, false, false, 'stored.order.placed', 'order', 'dead', 'dead', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"dead","note":""}');
INSERT INTO public.order_outbox VALUES (4, 1, '2027-01-02 09:03:43.388919+00', '2027-01-02 09:03:43.379859+00', '2027-01-02 09:03:43.581844+00', '01a2d5a3-fb13-77e0-81a6-14e7dfc6d922', 2, false, false, 'stored.order.placed.v2', 'order', 'halved', 'halved', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e607d07b55\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14e7dfc6d922\"}]"}', NULL, '{"order":"halved","note":""}');
INSERT INTO public.order_outbox VALUES (5, NULL, '2027-01-02 09:03:43.389125+00', '2027-01-02 09:03:43.379916+00', '2027-01-02 09:03:43.559762+00', '01a2d5a3-fb13-77e0-81a6-14ea91f4e579', 1, false, false, 'stored.order.viewed', 'order', 'viewed', 'viewed', 'Viewed', NULL, NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14ea91f4e579\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a3-fb13-77e0-81a6-14eb1a8b061f\"}]"}', NULL, '{"order":"viewed","note":""}');
INSERT INTO public.order_outbox VALUES (20, 2, '2027-01-02 09:03:43.390064+00', '2027-01-02 09:03:43.390064+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb13-77e0-81a6-14fbdff33cc4', 1, false, false, 'stored.order.paid', 'order', 'late', 'late', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"late","note":""}');
INSERT INTO public.order_outbox VALUES (22, 2, '2027-01-02 09:03:43.390139+00', '2027-01-02 09:03:43.39014+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb13-77e0-81a6-14fd84c47bf1', 1, false, false, 'stored.order.paid', 'order', 'jumped', 'jumped', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"jumped","note":""}');
INSERT INTO public.order_outbox VALUES (24, 2, '2027-01-02 09:03:43.390221+00', '2027-01-02 09:03:43.390221+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb13-77e0-81a6-14ff1105ddfc', 1, false, false, 'stored.order.paid', 'order', 'skipped', 'skipped', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"skipped","note":""}');
INSERT INTO public.order_outbox VALUES (26, 2, '2027-01-02 09:03:43.390295+00', '2027-01-02 09:03:43.390295+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbeca1e00ffd', 1, false, false, 'stored.order.paid', 'order', 'unwanted', 'unwanted', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"unwanted","note":""}');
INSERT INTO public.order_outbox VALUES (28, 2, '2027-01-02 09:03:43.390368+00', '2027-01-02 09:03:43.390368+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbeef5d5f5fe', 1, false, false, 'stored.order.paid', 'order', 'passed', 'passed', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"passed","note":""}');
INSERT INTO public.order_outbox VALUES (30, 2, '2027-01-02 09:03:43.390467+00', '2027-01-02 09:03:43.390467+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbf0a6561bbb', 1, false, false, 'stored.order.paid', 'order', 'dropped', 'dropped', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"dropped","note":""}');
INSERT INTO public.order_outbox VALUES (32, 2, '2027-01-02 09:03:43.390542+00', '2027-01-02 09:03:43.390542+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbf2cbe02d02', 1, false, false, 'stored.order.paid', 'order', 'joined', 'joined', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"joined","note":""}');
INSERT INTO public.order_outbox VALUES (34, 2, '2027-01-02 09:03:43.390627+00', '2027-01-02 09:03:43.390627+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbf43cbfd9e0', 1, false, false, 'stored.order.paid', 'order', 'excused', 'excused', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"excused","note":""}');
INSERT INTO public.order_outbox VALUES (35, 3, '2027-01-02 09:03:43.390665+00', '2027-01-02 09:03:43.390665+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbf550ee76f3', 1, false, false, 'stored.order.paid', 'order', 'passed', 'passed', 'Paid', '{"stored.order.paid": 2, "stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"passed","note":""}');
INSERT INTO public.order_outbox VALUES (36, 3, '2027-01-02 09:03:43.390902+00', '2027-01-02 09:03:43.390902+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb14-72c4-8a80-dbf613617629', 1, false, false, 'stored.order.paid', 'order', 'jumped', 'jumped', 'Paid', '{"stored.order.paid": 2, "stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"jumped","note":""}');
INSERT INTO public.order_outbox VALUES (37, 1000002, '2027-01-02 09:03:43.423888+00', '2027-01-02 09:03:43.423879+00', '2027-01-02 09:03:43.575089+00', '01a2d5a3-fb3e-76c4-a36d-34e2531702cf', 1, false, false, 'stored.order.paid', 'order', 'restored', 'restored', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"restored","note":""}');
INSERT INTO public.order_outbox VALUES (17, 1, '2027-01-02 09:03:43.389952+00', '2027-01-02 09:03:43.389952+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14f8a45d98a5', 1, false, false, 'stored.order.placed', 'order', 'retrying', 'retrying', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"retrying","note":""}');
INSERT INTO public.order_outbox VALUES (19, 1, '2027-01-02 09:03:43.390027+00', '2027-01-02 09:03:43.390027+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14fae5cce297', 1, false, false, 'stored.order.placed', 'order', 'late', 'late', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"late","note":""}');
INSERT INTO public.order_outbox VALUES (21, 1, '2027-01-02 09:03:43.390102+00', '2027-01-02 09:03:43.390103+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14fc67dbf197', 1, false, false, 'stored.order.placed', 'order', 'jumped', 'jumped', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"jumped","note":""}');
INSERT INTO public.order_outbox VALUES (23, 1, '2027-01-02 09:03:43.390184+00', '2027-01-02 09:03:43.390184+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb13-77e0-81a6-14feeb5f461c', 1, false, false, 'stored.order.placed', 'order', 'skipped', 'skipped', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"skipped","note":""}');
INSERT INTO public.order_outbox VALUES (25, 1, '2027-01-02 09:03:43.390259+00', '2027-01-02 09:03:43.390259+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb14-72c4-8a80-dbeba2858d35', 1, false, false, 'stored.order.placed', 'order', 'unwanted', 'unwanted', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"unwanted","note":""}');
INSERT INTO public.order_outbox VALUES (27, 1, '2027-01-02 09:03:43.390332+00', '2027-01-02 09:03:43.390332+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb14-72c4-8a80-dbeda3660115', 1, false, false, 'stored.order.placed', 'order', 'passed', 'passed', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"passed","note":""}');
INSERT INTO public.order_outbox VALUES (29, 1, '2027-01-02 09:03:43.390429+00', '2027-01-02 09:03:43.390429+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb14-72c4-8a80-dbefe85737b8', 1, false, false, 'stored.order.placed', 'order', 'dropped', 'dropped', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"dropped","note":""}');
INSERT INTO public.order_outbox VALUES (31, 1, '2027-01-02 09:03:43.390505+00', '2027-01-02 09:03:43.390505+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb14-72c4-8a80-dbf13085baae', 1, false, false, 'stored.order.placed', 'order', 'joined', 'joined', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"joined","note":""}');
INSERT INTO public.order_outbox VALUES (33, 1, '2027-01-02 09:03:43.390588+00', '2027-01-02 09:03:43.390588+00', '2027-01-02 09:03:43.580557+00', '01a2d5a3-fb14-72c4-8a80-dbf341aa27c2', 1, false, false, 'stored.order.placed', 'order', 'excused', 'excused', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"excused","note":""}');
INSERT INTO public.order_outbox VALUES (39, 1, '2027-01-02 09:03:45.776902+00', '2027-01-02 09:03:45.776893+00', '2027-01-02 09:03:47.10213+00', '01a2d5a4-0470-752a-8000-479b40d74d89', 1, false, true, 'stored.order.placed', 'order', 'stalled', 'stalled', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"stalled","note":"TaRFxcsoNoa9flE5G6sYvy3OVKglyEnIRDDPYgpbKsiFCmokttlMGO7JHfABWgM0BgKtMO3qcZLnaK59BEcQH1xGL0Q9B3TttyOy44Bt4iGwmU1ALVJTK1hCPdxI2VKOHBgEAAsEdkYYiQ5RHOFX5QQe6i3Kw20nmMktbf6YOLTa6RVHLkFbPphtqwzcsHSO4vGIAFNOkRpDMf8gC1bEqHIM43pkig27gPvRqd037qyfg03Q1Bgh9nTtMWCu8t3lk0mIyEwPR6lQjTrkeuFpHczUFYRBZJxSVcMCcKlSJdr7bRgi9NDVpsrJUZf5GarDveavYxQnO6swP9f3CSSEvUeg6T740vKCmZGSX5xtcWNyyRrZyonJamoO37ZmzErNVWpyZqAlHh1q07BuDeXcb3JoeV0zGyAM42oIHd7hG8IRLMSVfkGpzv32nhq839L9BthDewdpCNA7ZttLt6GIVEZzYjaIRrctubJXfQSrAHtbPs5LbXXI6L09HRGgjiEl65KIwJFCJFjfXyzaLcvNakQkgII27F2SSLDjVsBYEjKqWFin3veCiMF7jz6awEUnIzyQpLf29onmS1iqA7ODafH4jhNOeBQxwG1nMGS4Sz3PD1fUnQKmkwCKcSYoZSIH3AcWzBN7dDRPrzJImmVIBcmHdEh2y3lv6ostBTEdaGHkXinYJelNa23JcpxH"}');
INSERT INTO public.order_outbox VALUES (38, 1, '2027-01-02 09:03:45.762426+00', '2027-01-02 09:03:45.762369+00', '2027-01-02 09:03:47.273461+00', '01a2d5a4-0461-7697-acb6-dbf32770df67', 1, false, true, 'stored.order.placed', 'order', 'discarded', 'discarded', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"discarded","note":"yljx4iZ3VumBLlToALkcHYEYJnRHLbkuLHOvASAymwSMxwqzaQ7lAy7NBRD39lAwbGl7mN1vDCwuFSovbgBp38ET48s7n3CjpgpmAuoBArv5dPQAsQHq3fhvTkkiMJR8ed3sungdzYr4RtP2BYcUiyH8YawJcPRSfB8qJvLLdZPiY8JXaIWjzGQUwSVY3cgOCYKb5KBx3aXVpnsIoi9eGyPCmefAbkN9JGqdaq2ZwZAKtkW1gnH3kqEU9yHbyyaMrxQJgAuGHhocigsSg9Gm2XQkJ8sbACCr6NvBuZt4pVChyIZxzxX0IrH2FOi0cM8nJx2ImbrLasDMnEIIofwEJKSAsulLwNe3QUgRQneHFWdm87aFky1v79rcQutt8NOTxCphAlYfVV5sJi9ntdmAmm6DVtnabxkOaFz1Z0nGXMDZLwBQoDseEtmYVcbLepqg0qR2dOL2rjLvcxLyRjRxheEOIetrMoNtiNGIo45gCsT0onQ1FqJ5PxlX3Llnq6Er5AOydm7ehwYkkE0PA4QZ3SClKoXpxAkltfoSRAWuYIRxijVnh45sYeAC8cjovzoWx2FnJ2lyzuaFQRRqxoUVKEcZ3785eWD3FORcOg6bq1EBmI6zij6FSkQQloQ8ALaSJ1wa93zU7dg3yyeQHa5M12w8f1cPL4tOWaEo6ta3C9jmYONQv0uLONuHjDE6"}');
INSERT INTO public.order_outbox VALUES (40, 1, '2027-01-02 09:03:45.784326+00', '2027-01-02 09:03:45.784292+00', NULL, '01a2d5a4-0475-7689-acdf-70f3b1f3a2f8', 1, true, false, 'stored.order.placed', 'order', 'blocked', 'blocked', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"blocked","note":"UW1mHoVkDw9w1dQX8fbkCEPoMNtLUcou7qz90Apnh5ygfMwxj0K95ssrUStR4sxc840iAHaEodZsw3VpjtH8IbGAVHfGpkbbYqBiwp42TP4EEXpbstulNKrdNI2X9X3tX0M6Ya33zP6eQQBX6OO6O9JfehncSIdxEHrsf9zCjrgxDRQJEEeGnKUmL9uqdwseJ7AooLqL40XEb6swJ4ZAJzkJcAwU2n7Isx9aAuh2ZTfnh30jcIUChDqtA5S79VLCII7NJxJUvQIQdiluwdDTMBxRFT0QfL0K8G9NrSPhlITPPTImpzwOEg1UhG8D2VZmMS7wRn99vcNlGT5t8yMmu9NBJJHV5Ggwg5pEFPTn3nFIrurveCCDh806gmlHFl0K8uu58CJOK9uLK6vo98bsECyvOn0Dx6eZJGemd3YYz5AwONiYGlll6CDPILgKOLTAj2bmmwjpt6tZlslBWScXmbJKqutFUHFvlEjqGGzaUz80H6MyjNAzMipzECKf5B4MrX4KuKdeIzGIzEOIQLAf6qbupetMBQ4sg5Ke4CIPmVzvcy4cuyvUrzhLEuj9anOYM9Lliih0a0z2dLLHxjSv53DF5EnzNXctHFZIxvQBo8Ljk0lW7Aq1zLjP3t4lyXxeSL0yAOLJqJ6MUj1qHz2qq6adH0OjPP0heITpdNMr4Oxbs1lJ3GJ3K7wZqY4S"}');
INSERT INTO public.order_outbox VALUES (41, 1, '2027-01-02 09:03:45.800058+00', '2027-01-02 09:03:45.800049+00', NULL, '01a2d5a4-0487-707e-a331-af9c3aa04714', 1, true, true, 'stored.order.placed', 'order', 'abandoned', 'abandoned', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"abandoned","note":"DZr7FDLXX5A2HBxewLl8aQyWusXwCXhWiVsf37OwxDOymUB24kLqhQTrcDbbALof3fjBoXuVObQyJh8P9JQXF2LbZIz1npgjT4ANHK3sCGIf2jUwtG2xsjE57X7ajDZr77JIUffBtrJE6Di4qvMWj4MYTmrqwV43p4fdg2L1i7H3dsiCPb6OMjZRBVDw2oZIcVqpjpHAiBKjIItgLxIdYXCBaoi7jpD1Rwvmqgsy5qXrbGzgx6TkEp9BGahyiJnvVbgEVj2zEACRl3flxxKue9G8CTIAOOHb2enCW7JC6yxMVlYgRwUQdpofFQ2qHv4kDJzX5opkcDmr4VCmfXz63ZOqLE53KosbiGZ4NDz0xF3UlStf2hfWko1y7y3GZaCkbnnNCQbrwlFs7vbM2lO4Kn3H1OPHEd6ZN5ZKGWnxfpjxrTl23LFAiBzQHvNTV5idElgs6fk9cSp1eAWxuB6GgVfPkonYOerFH8lZnQMTP35D8zsEUwHKKEN0yOWwZw3NoZxEbLTBvVDoIGDuNJAwAWf7govDLRarDeuRB6p5WC6yYCHAKaX8f2JJPhcKHI0vscvhPI8Dbi60JKayXLGDJsMP2F6j1lTEfNlVl2utIAqs8EL5MSQ8K4YWlpfD8OBv2v7Dm8QRoGwbYRDMPzsxegm4Wfk1kQbCQbvURjgzLUmzQvMJsEPWhgFoB2Wu"}');
INSERT INTO public.order_outbox VALUES (44, 2, '2027-01-02 09:03:46.34814+00', '2027-01-02 09:03:46.34814+00', NULL, '01a2d5a4-06a6-744b-9d90-dc765d8c85ec', 1, true, false, 'stored.order.paid', 'order', 'blocked', 'blocked', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"blocked","note":""}');
INSERT INTO public.order_outbox VALUES (45, 2, '2027-01-02 09:03:46.348221+00', '2027-01-02 09:03:46.348221+00', NULL, '01a2d5a4-06a6-744b-9d90-dc77f6837817', 1, true, false, 'stored.order.paid', 'order', 'abandoned', 'abandoned', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"abandoned","note":""}');
INSERT INTO public.order_outbox VALUES (43, 2, '2027-01-02 09:03:46.347975+00', '2027-01-02 09:03:46.347975+00', '2027-01-02 09:03:47.249954+00', '01a2d5a4-06a6-744b-9d90-dc7564949dc0', 1, false, false, 'stored.order.paid', 'order', 'stalled', 'stalled', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"stalled","note":""}');
INSERT INTO public.order_outbox VALUES (42, 2, '2027-01-02 09:03:46.347572+00', '2027-01-02 09:03:46.347572+00', '2027-01-02 09:03:47.296268+00', '01a2d5a4-06a6-744b-9d90-dc74670d945d', 1, false, false, 'stored.order.paid', 'order', 'discarded', 'discarded', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"discarded","note":""}');
INSERT INTO public.order_outbox VALUES (46, 2, '2027-01-02 09:03:47.50062+00', '2026-01-02 03:04:05.678+00', NULL, '00000000-0000-0000-0000-0000000000a2', 1, false, false, 'stored.order.paid', 'order', 'applied', 'applied', 'Paid', '{"stored.order.placed": 1}', 'till 3', '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01', 'shop=7', '{"region":"eu"}', '{"tenantId":"t7"}', '{"order":"applied","note":"café \u0000"}');
INSERT INTO public.order_outbox VALUES (47, 2, '2027-01-02 09:03:47.500847+00', '2027-01-02 09:03:47.500848+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c136994e8d', 1, false, false, 'stored.order.paid', 'order', 'twins', 'twins', 'Paid', '{"stored.order.placed": 1, "stored.order.placed.v2": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"twins","note":""}');
INSERT INTO public.order_outbox VALUES (48, 1, '2027-01-02 09:03:47.500917+00', '2027-01-02 09:03:47.499656+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c2772cea0e', 1, false, false, 'stored.order.placed', 'order', 'pending', 'pending', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c2772cea0e\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c38fdc170e\"}]"}', NULL, '{"order":"pending","note":""}');
INSERT INTO public.order_outbox VALUES (49, 1, '2027-01-02 09:03:47.500966+00', '2027-01-02 09:03:47.499656+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c38fdc170e', 2, false, false, 'stored.order.placed.v2', 'order', 'pending', 'pending', 'Placed', '{}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c2772cea0e\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c38fdc170e\"}]"}', NULL, '{"order":"pending","note":""}');
INSERT INTO public.order_outbox VALUES (50, 2, '2027-01-02 09:03:47.501012+00', '2027-01-02 09:03:47.501012+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c6fe146861', 1, false, false, 'stored.order.paid', 'order', 'pending', 'pending', 'Paid', '{"stored.order.placed": 1, "stored.order.placed.v2": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"pending","note":""}');
INSERT INTO public.order_outbox VALUES (51, 3, '2027-01-02 09:03:47.501056+00', '2027-01-02 09:03:47.501056+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c76f0c2089', 1, false, false, 'stored.order.paid', 'order', 'pending', 'pending', 'Paid', '{"stored.order.paid": 2, "stored.order.placed": 1, "stored.order.placed.v2": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"pending","note":""}');
INSERT INTO public.order_outbox VALUES (52, NULL, '2027-01-02 09:03:47.5011+00', '2027-01-02 09:03:47.499739+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c84eaf3831', 1, false, false, 'stored.order.viewed', 'order', 'glanced', 'glanced', 'Viewed', NULL, NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c84eaf3831\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c90adf8594\"}]"}', NULL, '{"order":"glanced","note":""}');
INSERT INTO public.order_outbox VALUES (53, NULL, '2027-01-02 09:03:47.501139+00', '2027-01-02 09:03:47.499739+00', NULL, '01a2d5a4-0b2b-729f-89d8-33c90adf8594', 2, false, false, 'stored.order.viewed.v2', 'order', 'glanced', 'glanced', 'Viewed', NULL, NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.viewed\",\"eventType\":\"Viewed\",\"eventVersion\":1,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c84eaf3831\"},{\"topic\":\"stored.order.viewed.v2\",\"eventType\":\"Viewed\",\"eventVersion\":2,\"rowId\":\"01a2d5a4-0b2b-729f-89d8-33c90adf8594\"}]"}', NULL, '{"order":"glanced","note":""}');

INSERT INTO public.order_outbox_blocked VALUES ('order', 'blocked', 40, '01a2d5a4-0475-7689-acdf-70f3b1f3a2f8', 'Placed', 'stored.order.placed', 'MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event', 3, '2027-01-02 09:03:46.160999+00', false, '2027-01-02 09:03:50.293097+00');
INSERT INTO public.order_outbox_blocked VALUES ('order', 'abandoned', 41, '01a2d5a4-0487-707e-a331-af9c3aa04714', 'Placed', 'stored.order.placed', 'MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event', 3, '2027-01-02 09:03:46.160999+00', false, '2027-01-02 09:03:47.487516+00');

INSERT INTO public.order_outbox_compat VALUES ('checks', 1, 1);
INSERT INTO public.order_outbox_compat VALUES ('twins', 1, 1);
INSERT INTO public.order_outbox_compat VALUES ('receipts', 1, 1);

INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'dead', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'dropped', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'excused', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'forked', '{"stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'halved', '{"stored.order.placed": 1, "stored.order.placed.v2": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'joined', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (3, 'order', 'jumped', '{"stored.order.paid": 3, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'late', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'parked', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (3, 'order', 'passed', '{"stored.order.paid": 3, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'applied', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'retrying', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'reused', '{"stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'skipped', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'unavailable', '{"stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'unread', '{"stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'unwanted', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (3, 'order', 'pending', '{"stored.order.paid": 3, "stored.order.placed": 1, "stored.order.placed.v2": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (1000002, 'order', 'restored', '{"stored.order.paid": 1000002, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'twins', '{"stored.order.paid": 2, "stored.order.placed": 1, "stored.order.placed.v2": 1}', '{"stored.order.placed": 1, "stored.order.placed.v2": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'abandoned', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'blocked', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'discarded', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'stalled', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');

INSERT INTO public.order_outbox_migrations VALUES ('outbox', 1);
INSERT INTO public.order_outbox_migrations VALUES ('relay', 1);
INSERT INTO public.order_outbox_migrations VALUES ('checks', 1);
INSERT INTO public.order_outbox_migrations VALUES ('twins', 1);
INSERT INTO public.order_outbox_migrations VALUES ('receipts', 1);

INSERT INTO public.order_outbox_relay VALUES (4, NULL, '2027-01-02 09:03:57.399405+00', '2027-01-02 08:48:23.222119+00', 9223372036854775807, false);

INSERT INTO public.serial_events VALUES (2, 'order', 'blocked', 'Amended', '2', '2026-01-01 00:00:02.5', NULL, 'PENDING');
INSERT INTO public.serial_events VALUES (3, 'order', 'blocked', 'Placed', '3', '2026-01-01 00:00:03.5', NULL, 'PENDING');
INSERT INTO public.serial_events VALUES (1, 'order', 'sent', 'Placed', '1', '2026-01-01 00:00:01.5', '2027-01-02 09:03:54.142895', 'PUBLISHED');
INSERT INTO public.serial_events VALUES (4, 'order', 'discarded', 'Amended', '4', '2026-01-01 00:00:04.5', '2027-01-02 09:03:54.403603', 'FAILED');
INSERT INTO public.serial_events VALUES (5, 'order', 'sent', 'Placed', '5', '2026-01-01 00:00:05.5', NULL, 'PENDING');

INSERT INTO public.serial_events_blocked VALUES ('order', 'blocked', 2, '2', 'Amended', NULL, 'event type "Amended" has no route; restart the relay with one, or discard the event', 0, '2027-01-02 09:03:54.120942+00', false, '2027-01-02 09:03:57.15802+00');

INSERT INTO public.serial_events_migrations VALUES ('relay', 1);

INSERT INTO public.serial_events_relay VALUES (2, NULL, '2027-01-02 09:04:04.709869+00', '2027-01-02 08:48:23.222119+00', NULL, false);

INSERT INTO public.uuid_events VALUES ('feecfffe-1bcd-4ef0-8123-456789abcdef', 'order', 'blocked', 'Amended', '2', '2026-01-01 00:00:02.5', NULL, NULL);
INSERT INTO public.uuid_events VALUES ('feecfffd-1bcd-4ef0-8123-456789abcdef', 'order', 'blocked', 'Placed', '3', '2026-01-01 00:00:03.5', NULL, NULL);
INSERT INTO public.uuid_events VALUES ('feecffff-1bcd-4ef0-8123-456789abcdef', 'order', 'sent', 'Placed', '1', '2026-01-01 00:00:01.5', '2027-01-02 09:03:55.249743', NULL);
INSERT INTO public.uuid_events VALUES ('feecfffc-1bcd-4ef0-8123-456789abcdef', 'order', 'discarded', 'Amended', '4', '2026-01-01 00:00:04.5', '2027-01-02 09:03:55.517772', NULL);
INSERT INTO public.uuid_events VALUES ('feecfffb-1bcd-4ef0-8123-456789abcdef', 'order', 'sent', 'Placed', '5', '2026-01-01 00:00:05.5', NULL, NULL);

INSERT INTO public.uuid_events_blocked VALUES ('order', 'blocked', 1767225602500000, 'feecfffe-1bcd-4ef0-8123-456789abcdef', 'Amended', NULL, 'event type "Amended" has no route; restart the relay with one, or discard the event', 0, '2027-01-02 09:03:55.224896+00', false, '2027-01-02 09:03:59.483589+00');

INSERT INTO public.uuid_events_migrations VALUES ('relay', 1);

INSERT INTO public.uuid_events_relay VALUES (2, NULL, '2027-01-02 09:04:05.918053+00', '2027-01-02 08:48:23.222119+00', NULL, false);

SELECT pg_catalog.setval('public.billing_inbox_id_seq', 29, true);

SELECT pg_catalog.setval('public.billing_inbox_skips_id_seq', 8, true);

SELECT pg_catalog.setval('public.effects_id_seq', 45, true);

SELECT pg_catalog.setval('public.ledger_outbox_position', 3107, true);

SELECT pg_catalog.setval('public.ledger_outbox_receipts_id_seq', 13, true);

SELECT pg_catalog.setval('public.ledger_outbox_wake', -9223372036854775808, false);

SELECT pg_catalog.setval('public.order_outbox_position', 53, true);

SELECT pg_catalog.setval('public.order_outbox_receipts_id_seq', 1, false);

SELECT pg_catalog.setval('public.order_outbox_wake', -9223372036854775808, false);

SELECT pg_catalog.setval('public.serial_events_id_seq', 5, true);

ALTER TABLE ONLY public.billing_inbox_compat
    ADD CONSTRAINT billing_inbox_compat_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.billing_inbox_cursors
    ADD CONSTRAINT billing_inbox_cursors_pkey PRIMARY KEY (stream);

ALTER TABLE ONLY public.billing_inbox_joined
    ADD CONSTRAINT billing_inbox_joined_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_migrations
    ADD CONSTRAINT billing_inbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.billing_inbox_offsets
    ADD CONSTRAINT billing_inbox_offsets_pkey PRIMARY KEY (consumer_group, topic, partition_id);

ALTER TABLE ONLY public.billing_inbox
    ADD CONSTRAINT billing_inbox_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_seen
    ADD CONSTRAINT billing_inbox_seen_pkey PRIMARY KEY (event_id, topic);

ALTER TABLE ONLY public.billing_inbox_skips
    ADD CONSTRAINT billing_inbox_skips_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_types
    ADD CONSTRAINT billing_inbox_types_pkey PRIMARY KEY (topic, event_type);

ALTER TABLE ONLY public.billing_inbox_unread
    ADD CONSTRAINT billing_inbox_unread_pkey PRIMARY KEY (topic, partition_id, cause, first_offset);

ALTER TABLE ONLY public.billing_inbox_workers
    ADD CONSTRAINT billing_inbox_workers_pkey PRIMARY KEY (instance, worker);

ALTER TABLE ONLY public.effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.ledger_outbox_blocked
    ADD CONSTRAINT ledger_outbox_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.ledger_outbox_compat
    ADD CONSTRAINT ledger_outbox_compat_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.ledger_outbox_counters
    ADD CONSTRAINT ledger_outbox_counters_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.ledger_outbox_migrations
    ADD CONSTRAINT ledger_outbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.ledger_outbox
    ADD CONSTRAINT ledger_outbox_pkey PRIMARY KEY (id) WITH (fillfactor='50');

ALTER TABLE ONLY public.ledger_outbox_receipts
    ADD CONSTRAINT ledger_outbox_receipts_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.ledger_outbox_relay
    ADD CONSTRAINT ledger_outbox_relay_pkey PRIMARY KEY (term);

ALTER TABLE ONLY public.order_outbox_blocked
    ADD CONSTRAINT order_outbox_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_compat
    ADD CONSTRAINT order_outbox_compat_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.order_outbox_counters
    ADD CONSTRAINT order_outbox_counters_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_migrations
    ADD CONSTRAINT order_outbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.order_outbox
    ADD CONSTRAINT order_outbox_pkey PRIMARY KEY (id) WITH (fillfactor='50');

ALTER TABLE ONLY public.order_outbox_receipts
    ADD CONSTRAINT order_outbox_receipts_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.order_outbox_relay
    ADD CONSTRAINT order_outbox_relay_pkey PRIMARY KEY (term);

ALTER TABLE ONLY public.serial_events_blocked
    ADD CONSTRAINT serial_events_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.serial_events_migrations
    ADD CONSTRAINT serial_events_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.serial_events
    ADD CONSTRAINT serial_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.serial_events_relay
    ADD CONSTRAINT serial_events_relay_pkey PRIMARY KEY (term);

ALTER TABLE ONLY public.uuid_events_blocked
    ADD CONSTRAINT uuid_events_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.uuid_events_migrations
    ADD CONSTRAINT uuid_events_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.uuid_events
    ADD CONSTRAINT uuid_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.uuid_events_relay
    ADD CONSTRAINT uuid_events_relay_pkey PRIMARY KEY (term);

CREATE INDEX billing_inbox_due ON public.billing_inbox_cursors USING btree (wake_at) WHERE (wake_at IS NOT NULL);

CREATE UNIQUE INDEX billing_inbox_event ON public.billing_inbox USING btree (event_id, topic, stream, COALESCE(sequence, ('-1'::integer)::bigint));

CREATE INDEX billing_inbox_letters ON public.billing_inbox USING btree (letter_at) WHERE (letter_at IS NOT NULL);

CREATE INDEX billing_inbox_line ON public.billing_inbox USING btree (stream, "position", id) WHERE (NOT (aside AND (state = ANY (ARRAY['dead'::text, 'late'::text]))));

CREATE INDEX billing_inbox_seen_at ON public.billing_inbox_seen USING btree (seen_at);

CREATE INDEX ledger_outbox_blocked_due ON public.ledger_outbox_blocked USING btree (retry_at);

CREATE INDEX ledger_outbox_held ON public.ledger_outbox USING btree (aggregate_type, aggregate_id, "position") WHERE held;

CREATE INDEX ledger_outbox_history ON public.ledger_outbox USING btree (aggregate_type, aggregate_id, sequence) WHERE (sequence IS NOT NULL);

CREATE INDEX ledger_outbox_pending ON public.ledger_outbox USING btree ("position") WHERE ((published_at IS NULL) AND (NOT held));

CREATE INDEX ledger_outbox_published ON public.ledger_outbox USING btree (published_at) WHERE (published_at IS NOT NULL);

CREATE INDEX order_outbox_blocked_due ON public.order_outbox_blocked USING btree (retry_at);

CREATE INDEX order_outbox_held ON public.order_outbox USING btree (aggregate_type, aggregate_id, "position") WHERE held;

CREATE INDEX order_outbox_pending ON public.order_outbox USING btree ("position") WHERE ((published_at IS NULL) AND (NOT held));

CREATE INDEX order_outbox_published ON public.order_outbox USING btree (published_at) WHERE (published_at IS NOT NULL);

CREATE INDEX serial_events_blocked_due ON public.serial_events_blocked USING btree (retry_at);

CREATE INDEX serial_events_pending ON public.serial_events USING btree (status, id);

CREATE INDEX uuid_events_blocked_due ON public.uuid_events_blocked USING btree (retry_at);

CREATE INDEX uuid_events_pending ON public.uuid_events USING btree (published_at, created_at);

CREATE TRIGGER check_position BEFORE INSERT ON public.ledger_outbox FOR EACH ROW EXECUTE FUNCTION public.ledger_outbox_check_position();

CREATE TRIGGER check_position BEFORE INSERT ON public.order_outbox FOR EACH ROW EXECUTE FUNCTION public.order_outbox_check_position();

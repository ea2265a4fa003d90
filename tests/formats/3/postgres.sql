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
    v_history jsonb := "ledger_outbox_new_history"();
    v_digest bigint := "ledger_outbox_digest"(p_id);
BEGIN
    IF p_sequenced THEN
        INSERT INTO "ledger_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous, position)
        VALUES (p_aggregate_type, p_aggregate_id, 1, v_history || jsonb_build_object(p_topic, '1:' || v_digest), v_history,
            "ledger_outbox_drawn"(NULL))
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            position = "ledger_outbox_drawn"(c.position),
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1 || ':' || v_digest)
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
        ELSIF NOT EXISTS (SELECT FROM "ledger_outbox" WHERE id = p_id) THEN
            -- It is the position that is taken.
            PERFORM "ledger_outbox_check_position"('"ledger_outbox_position"', NULL, NULL, NULL);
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

CREATE FUNCTION public.ledger_outbox_append_later(p_key text, p_due_at timestamp with time zone, p_id uuid, p_aggregate_type text, p_aggregate_id text, p_events text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "ledger_outbox_scheduled" (schedule_key, due_at, created_at, id, aggregate_type, aggregate_id, events)
    SELECT p_key, p_due_at, clock_timestamp(), p_id, p_aggregate_type, p_aggregate_id, p_events
    WHERE NOT EXISTS (SELECT FROM "ledger_outbox" WHERE id = p_id)
    ON CONFLICT (schedule_key) DO UPDATE SET due_at = excluded.due_at, created_at = excluded.created_at, id = excluded.id,
        aggregate_type = excluded.aggregate_type, aggregate_id = excluded.aggregate_id, events = excluded.events;
    RETURN FOUND;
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
    v_digest bigint;
    v_time timestamptz;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "ledger_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, "ledger_outbox_new_history"(), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest, position = "ledger_outbox_drawn"(c.position)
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
            v_digest := "ledger_outbox_digest"(e.id);
            v_time := clock_timestamp();
        END IF;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "ledger_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "ledger_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, v_time, coalesce(e.occurred_at, v_time), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_before::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
                IF NOT EXISTS (SELECT FROM "ledger_outbox" WHERE id = e.id) THEN
                    PERFORM "ledger_outbox_check_position"('"ledger_outbox_position"', NULL, NULL, NULL);
                END IF;
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number || ':' || v_digest);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "ledger_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous, position)
    SELECT *, '{}', "ledger_outbox_drawn"(NULL) FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest, position = excluded.position;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.ledger_outbox_cancel(key text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    IF coalesce(octet_length(key), 0) NOT BETWEEN 1 AND 1024 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'key is empty or too long; give 1 to 1024 bytes';
    END IF;
    DELETE FROM "ledger_outbox_scheduled" WHERE schedule_key = key;
    RETURN FOUND;
END
$$;

CREATE FUNCTION public.ledger_outbox_check_event(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, v_key text, event_version integer, occurred_at timestamp with time zone, actor_id text, traceparent text, tracestate text, headers jsonb, extra jsonb, expected_sequence bigint, sequenced boolean, max_bytes integer) RETURNS void
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    AS $_$
DECLARE
    v_bytes bigint := octet_length(payload) + octet_length(concat(headers::text, extra::text, actor_id, traceparent, tracestate));
    v_problem text;
    v_parsed json;
    v_json text;
    v_value jsonb;
BEGIN
    v_problem := CASE
        WHEN coalesce(octet_length(topic), 0) NOT BETWEEN 1 AND 245 OR topic ~ '[^a-zA-Z0-9._-]|^__|^\.\.?$' THEN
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
    v_parsed := payload::json;
    -- A database in SQL_ASCII takes any bytes, and could not give these back to the relay.
    IF getdatabaseencoding() <> 'UTF8' THEN
        PERFORM convert_to(concat(
            aggregate_type, aggregate_id, v_key, event_type, payload, actor_id, traceparent, tracestate,
            headers::text, extra::text), 'UTF8');
    END IF;
    -- Few payloads have a surrogate, a huge number or more than nine levels, and only those are parsed again.
    FOREACH v_json IN ARRAY ARRAY[payload, extra::text] LOOP
        CONTINUE WHEN v_json IS NULL OR v_json !~ '\\u[dD]|[0-9][eE]\+?[0-9]{3,}\s*([],}]|$)|[0-9]{40}'
            AND v_json ~ ('^' || repeat('(?:[^][{}"]|"(?:[^"\\]|\\.)*"|[[{]', 9) || repeat('[]}])*', 9) || '$');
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
END
$_$;

CREATE FUNCTION public.ledger_outbox_check_position(p_sequence regclass, p_floor bigint, p_position bigint, p_wake bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF (p_position > p_floor) IS NOT TRUE THEN
        RAISE SQLSTATE 'OB500' USING MESSAGE = format(
            'the positions of the outbox have restarted below events that it has had, so this event would overtake them; run: SELECT %s."ledger_outbox_reposition"()',
            (SELECT relnamespace::regnamespace FROM pg_catalog.pg_class WHERE oid = p_sequence));
    ELSIF p_wake BETWEEN p_position - 4 AND p_position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || p_sequence::oid, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    RETURN p_position;
END
$$;

CREATE FUNCTION public.ledger_outbox_digest(id uuid) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (('x' || left(id::text, 8))::bit(32) # ('x' || substr(id::text, 10, 4) || substr(id::text, 15, 4))::bit(32)
        # ('x' || substr(id::text, 20, 4) || substr(id::text, 25, 4))::bit(32) # ('x' || right(id::text, 8))::bit(32))::bigint
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.ledger_outbox (
    "position" bigint NOT NULL,
    sequence bigint,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    occurred_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    id uuid NOT NULL,
    event_version bigint NOT NULL,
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
    payload text NOT NULL,
    erased boolean DEFAULT false NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='50000', autovacuum_vacuum_cost_delay='1', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE SEQUENCE public.ledger_outbox_position
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.ledger_outbox_position OWNED BY public.ledger_outbox."position";

CREATE FUNCTION public.ledger_outbox_drawn(p_kept bigint) RETURNS bigint
    LANGUAGE sql
    RETURN CASE WHEN (p_kept > COALESCE(pg_sequence_last_value('public.ledger_outbox_position'::regclass), (0)::bigint)) THEN public.ledger_outbox_check_position('public.ledger_outbox_position'::regclass, NULL::bigint, NULL::bigint, NULL::bigint) ELSE pg_sequence_last_value('public.ledger_outbox_position'::regclass) END;

CREATE FUNCTION public.ledger_outbox_new_history() RETURNS jsonb
    LANGUAGE sql
    AS $$
    SELECT jsonb_build_object('#',
        floor(date_part('epoch', clock_timestamp()) * 1000)::bigint || '-' || floor(random() * 4294967296)::bigint)
$$;

CREATE FUNCTION public.ledger_outbox_publish(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_result record;
BEGIN
    PERFORM "ledger_outbox_check_event"(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    v_result := "ledger_outbox_append"(
        v_id, topic, aggregate_type, aggregate_id, v_key, event_type,
        coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        payload, occurred_at, actor_id, traceparent, tracestate,
        nullif(headers, '{}')::text, nullif(extra, '{}')::text, sequenced, expected_sequence);
    IF v_result.outcome = 'conflict' THEN
        RAISE SQLSTATE 'OB409' USING MESSAGE = format(
            'the %s is at sequence %s, not %s; read it again and decide anew',
            aggregate_type, v_result.number, expected_sequence);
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
    SET latest = c.latest || (SELECT jsonb_object_agg(t.topic, c.sequence || ':' || "ledger_outbox_digest"(v_id)) FROM unnest(topics) AS t (topic))
    WHERE sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
    RETURN v_id;
END
$_$;

CREATE FUNCTION public.ledger_outbox_reposition() RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    RETURN setval('"ledger_outbox_floor"', setval('"ledger_outbox_position"', greatest(
        (SELECT max(position) FROM "ledger_outbox"), (SELECT max(position) FROM "ledger_outbox_counters"),
        (SELECT max(first_position) - 1 FROM "ledger_outbox_cursor"),
        pg_sequence_last_value('"ledger_outbox_floor"'), pg_sequence_last_value('"ledger_outbox_position"'), 1)));
END
$$;

CREATE FUNCTION public.ledger_outbox_schedule(key text, due_at timestamp with time zone, topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_problem text := CASE
        WHEN coalesce(octet_length(convert_to(key, 'UTF8')), 0) NOT BETWEEN 1 AND 1024 THEN
            'key is empty or too long; give 1 to 1024 bytes'
        WHEN (due_at BETWEEN '0001-01-01 00:00Z' AND '9999-12-31 23:59:59.999999Z') IS NOT TRUE THEN
            'due_at is NULL or out of range; give a time in the years 1 to 9999'
        WHEN expected_sequence IS NOT NULL THEN
            'a scheduled event takes its number when it falls due; leave out expected_sequence'
    END;
BEGIN
    IF v_problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = v_problem;
    END IF;
    PERFORM "ledger_outbox_check_event"(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    RETURN CASE WHEN "ledger_outbox_append_later"(key, due_at, v_id, aggregate_type, aggregate_id, json_build_array(json_build_object(
        'id', v_id, 'id_given', event_id IS NOT NULL, 'is_twin', false, 'is_sequenced', sequenced, 'topic', topic,
        'event_type', event_type, 'event_version', coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        'aggregate_type', aggregate_type, 'aggregate_id', aggregate_id, 'partition_key', v_key, 'payload', payload,
        'occurred_at', to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'actor_id', actor_id,
        'traceparent', traceparent, 'tracestate', tracestate,
        'headers', nullif(headers, '{}')::text, 'extra', nullif(extra, '{}')::text))::text) THEN v_id END;
END
$_$;

CREATE FUNCTION public.order_outbox_append(p_id uuid, p_topic text, p_aggregate_type text, p_aggregate_id text, p_partition_key text, p_event_type text, p_event_version bigint, p_payload text, p_occurred_at timestamp with time zone, p_actor_id text, p_traceparent text, p_tracestate text, p_headers text, p_extra text, p_sequenced boolean, p_expected bigint, OUT outcome text, OUT number bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_previous text;
    v_history jsonb := "order_outbox_new_history"();
    v_digest bigint := "order_outbox_digest"(p_id);
BEGIN
    IF p_sequenced THEN
        INSERT INTO "order_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous, position)
        VALUES (p_aggregate_type, p_aggregate_id, 1, v_history || jsonb_build_object(p_topic, '1:' || v_digest), v_history,
            "order_outbox_drawn"(NULL))
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            position = "order_outbox_drawn"(c.position),
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1 || ':' || v_digest)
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
        ELSIF NOT EXISTS (SELECT FROM "order_outbox" WHERE id = p_id) THEN
            -- It is the position that is taken.
            PERFORM "order_outbox_check_position"('"order_outbox_position"', NULL, NULL, NULL);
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

CREATE FUNCTION public.order_outbox_append_later(p_key text, p_due_at timestamp with time zone, p_id uuid, p_aggregate_type text, p_aggregate_id text, p_events text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "order_outbox_scheduled" (schedule_key, due_at, created_at, id, aggregate_type, aggregate_id, events)
    SELECT p_key, p_due_at, clock_timestamp(), p_id, p_aggregate_type, p_aggregate_id, p_events
    WHERE NOT EXISTS (SELECT FROM "order_outbox" WHERE id = p_id)
    ON CONFLICT (schedule_key) DO UPDATE SET due_at = excluded.due_at, created_at = excluded.created_at, id = excluded.id,
        aggregate_type = excluded.aggregate_type, aggregate_id = excluded.aggregate_id, events = excluded.events;
    RETURN FOUND;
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
    v_digest bigint;
    v_time timestamptz;
    e record;
BEGIN
    outcome := 'written';
    numbers := '{}';
    -- Locked first and in one order, so that two batches cannot deadlock.
    FOR e IN SELECT * FROM unnest(p_counter_type, p_counter_id) AS u (type, id) LOOP
        INSERT INTO "order_outbox_counters" AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, "order_outbox_new_history"(), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest, position = "order_outbox_drawn"(c.position)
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
            v_digest := "order_outbox_digest"(e.id);
            v_time := clock_timestamp();
        END IF;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM "order_outbox" WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO "order_outbox" (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, v_time, coalesce(e.occurred_at, v_time), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_before::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
                IF NOT EXISTS (SELECT FROM "order_outbox" WHERE id = e.id) THEN
                    PERFORM "order_outbox_check_position"('"order_outbox_position"', NULL, NULL, NULL);
                END IF;
            END IF;
        END IF;
        IF outcome <> 'written' THEN
            numbers := array_append(numbers, v_number - 1);
            RAISE SQLSTATE 'OB001';
        END IF;
        numbers := array_append(numbers, v_number);
        IF e.slot IS NOT NULL THEN
            v_sequence[e.slot] := v_number;
            v_latest[e.slot] := v_latest[e.slot] || jsonb_build_object(e.topic, v_number || ':' || v_digest);
        END IF;
    END LOOP;

    -- Once per aggregate: each update of a row makes the next in the same transaction slower.
    INSERT INTO "order_outbox_counters" (aggregate_type, aggregate_id, sequence, latest, previous, position)
    SELECT *, '{}', "order_outbox_drawn"(NULL) FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest, position = excluded.position;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

CREATE FUNCTION public.order_outbox_cancel(key text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    IF coalesce(octet_length(key), 0) NOT BETWEEN 1 AND 1024 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'key is empty or too long; give 1 to 1024 bytes';
    END IF;
    DELETE FROM "order_outbox_scheduled" WHERE schedule_key = key;
    RETURN FOUND;
END
$$;

CREATE FUNCTION public.order_outbox_check_event(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, v_key text, event_version integer, occurred_at timestamp with time zone, actor_id text, traceparent text, tracestate text, headers jsonb, extra jsonb, expected_sequence bigint, sequenced boolean, max_bytes integer) RETURNS void
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    AS $_$
DECLARE
    v_bytes bigint := octet_length(payload) + octet_length(concat(headers::text, extra::text, actor_id, traceparent, tracestate));
    v_problem text;
    v_parsed json;
    v_json text;
    v_value jsonb;
BEGIN
    v_problem := CASE
        WHEN coalesce(octet_length(topic), 0) NOT BETWEEN 1 AND 245 OR topic ~ '[^a-zA-Z0-9._-]|^__|^\.\.?$' THEN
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
    v_parsed := payload::json;
    -- A database in SQL_ASCII takes any bytes, and could not give these back to the relay.
    IF getdatabaseencoding() <> 'UTF8' THEN
        PERFORM convert_to(concat(
            aggregate_type, aggregate_id, v_key, event_type, payload, actor_id, traceparent, tracestate,
            headers::text, extra::text), 'UTF8');
    END IF;
    -- Few payloads have a surrogate, a huge number or more than nine levels, and only those are parsed again.
    FOREACH v_json IN ARRAY ARRAY[payload, extra::text] LOOP
        CONTINUE WHEN v_json IS NULL OR v_json !~ '\\u[dD]|[0-9][eE]\+?[0-9]{3,}\s*([],}]|$)|[0-9]{40}'
            AND v_json ~ ('^' || repeat('(?:[^][{}"]|"(?:[^"\\]|\\.)*"|[[{]', 9) || repeat('[]}])*', 9) || '$');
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
END
$_$;

CREATE FUNCTION public.order_outbox_check_position(p_sequence regclass, p_floor bigint, p_position bigint, p_wake bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF (p_position > p_floor) IS NOT TRUE THEN
        RAISE SQLSTATE 'OB500' USING MESSAGE = format(
            'the positions of the outbox have restarted below events that it has had, so this event would overtake them; run: SELECT %s."order_outbox_reposition"()',
            (SELECT relnamespace::regnamespace FROM pg_catalog.pg_class WHERE oid = p_sequence));
    ELSIF p_wake BETWEEN p_position - 4 AND p_position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || p_sequence::oid, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    RETURN p_position;
END
$$;

CREATE FUNCTION public.order_outbox_digest(id uuid) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (('x' || left(id::text, 8))::bit(32) # ('x' || substr(id::text, 10, 4) || substr(id::text, 15, 4))::bit(32)
        # ('x' || substr(id::text, 20, 4) || substr(id::text, 25, 4))::bit(32) # ('x' || right(id::text, 8))::bit(32))::bigint
$$;

CREATE TABLE public.order_outbox (
    "position" bigint NOT NULL,
    sequence bigint,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    occurred_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    id uuid NOT NULL,
    event_version bigint NOT NULL,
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
    payload text NOT NULL,
    erased boolean DEFAULT false NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='50000', autovacuum_vacuum_cost_delay='1', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE SEQUENCE public.order_outbox_position
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.order_outbox_position OWNED BY public.order_outbox."position";

CREATE FUNCTION public.order_outbox_drawn(p_kept bigint) RETURNS bigint
    LANGUAGE sql
    RETURN CASE WHEN (p_kept > COALESCE(pg_sequence_last_value('public.order_outbox_position'::regclass), (0)::bigint)) THEN public.order_outbox_check_position('public.order_outbox_position'::regclass, NULL::bigint, NULL::bigint, NULL::bigint) ELSE pg_sequence_last_value('public.order_outbox_position'::regclass) END;

CREATE FUNCTION public.order_outbox_new_history() RETURNS jsonb
    LANGUAGE sql
    AS $$
    SELECT jsonb_build_object('#',
        floor(date_part('epoch', clock_timestamp()) * 1000)::bigint || '-' || floor(random() * 4294967296)::bigint)
$$;

CREATE FUNCTION public.order_outbox_publish(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_result record;
BEGIN
    PERFORM "order_outbox_check_event"(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    v_result := "order_outbox_append"(
        v_id, topic, aggregate_type, aggregate_id, v_key, event_type,
        coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        payload, occurred_at, actor_id, traceparent, tracestate,
        nullif(headers, '{}')::text, nullif(extra, '{}')::text, sequenced, expected_sequence);
    IF v_result.outcome = 'conflict' THEN
        RAISE SQLSTATE 'OB409' USING MESSAGE = format(
            'the %s is at sequence %s, not %s; read it again and decide anew',
            aggregate_type, v_result.number, expected_sequence);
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
    SET latest = c.latest || (SELECT jsonb_object_agg(t.topic, c.sequence || ':' || "order_outbox_digest"(v_id)) FROM unnest(topics) AS t (topic))
    WHERE sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
    RETURN v_id;
END
$_$;

CREATE FUNCTION public.order_outbox_reposition() RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    RETURN setval('"order_outbox_floor"', setval('"order_outbox_position"', greatest(
        (SELECT max(position) FROM "order_outbox"), (SELECT max(position) FROM "order_outbox_counters"),
        (SELECT max(first_position) - 1 FROM "order_outbox_cursor"),
        pg_sequence_last_value('"order_outbox_floor"'), pg_sequence_last_value('"order_outbox_position"'), 1)));
END
$$;

CREATE FUNCTION public.order_outbox_schedule(key text, due_at timestamp with time zone, topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET standard_conforming_strings TO 'on'
    SET search_path TO 'public', 'pg_temp'
    AS $_$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_problem text := CASE
        WHEN coalesce(octet_length(convert_to(key, 'UTF8')), 0) NOT BETWEEN 1 AND 1024 THEN
            'key is empty or too long; give 1 to 1024 bytes'
        WHEN (due_at BETWEEN '0001-01-01 00:00Z' AND '9999-12-31 23:59:59.999999Z') IS NOT TRUE THEN
            'due_at is NULL or out of range; give a time in the years 1 to 9999'
        WHEN expected_sequence IS NOT NULL THEN
            'a scheduled event takes its number when it falls due; leave out expected_sequence'
    END;
BEGIN
    IF v_problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = v_problem;
    END IF;
    PERFORM "order_outbox_check_event"(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    RETURN CASE WHEN "order_outbox_append_later"(key, due_at, v_id, aggregate_type, aggregate_id, json_build_array(json_build_object(
        'id', v_id, 'id_given', event_id IS NOT NULL, 'is_twin', false, 'is_sequenced', sequenced, 'topic', topic,
        'event_type', event_type, 'event_version', coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        'aggregate_type', aggregate_type, 'aggregate_id', aggregate_id, 'partition_key', v_key, 'payload', payload,
        'occurred_at', to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'actor_id', actor_id,
        'traceparent', traceparent, 'tracestate', tracestate,
        'headers', nullif(headers, '{}')::text, 'extra', nullif(extra, '{}')::text))::text) THEN v_id END;
END
$_$;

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
    record_headers text NOT NULL,
    source text DEFAULT '#sha256:any'::text NOT NULL COLLATE pg_catalog."C",
    waits_for text
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_index_cleanup='on');

CREATE TABLE public.billing_inbox_consumer (
    id text NOT NULL COLLATE pg_catalog."C",
    rebuilt_at timestamp with time zone
);

CREATE TABLE public.billing_inbox_cursors (
    stream text NOT NULL COLLATE pg_catalog."C",
    progress text DEFAULT '{}'::text NOT NULL,
    wake_at timestamp with time zone,
    holds boolean DEFAULT true NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    previous_version bigint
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

CREATE TABLE public.billing_inbox_ids (
    id_digest bigint NOT NULL,
    source_digest integer NOT NULL,
    key_digest integer NOT NULL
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

CREATE TABLE public.billing_inbox_outages (
    handler_key text NOT NULL COLLATE pg_catalog."C",
    verdict text NOT NULL
);

CREATE TABLE public.billing_inbox_seen (
    topic text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    key_digest integer DEFAULT 0 NOT NULL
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

CREATE TABLE public.billing_inbox_topics (
    consumer_group text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL COLLATE pg_catalog."C",
    partitions integer NOT NULL,
    forgot_at timestamp with time zone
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

CREATE TABLE public.ledger_outbox_checkpoints (
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    row_count bigint NOT NULL,
    sent_at timestamp with time zone NOT NULL
);

CREATE TABLE public.ledger_outbox_counters (
    sequence bigint NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    latest jsonb NOT NULL,
    previous jsonb NOT NULL,
    "position" bigint
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE public.ledger_outbox_cursor (
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    newest bigint NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE public.ledger_outbox_exceptions (
    "position" bigint NOT NULL,
    sent_at timestamp with time zone,
    held boolean NOT NULL,
    counted boolean NOT NULL,
    aggregate_type text,
    aggregate_id text
);

CREATE VIEW public.ledger_outbox_events WITH (security_invoker='true') AS
 SELECT e."position",
    e.id,
    e.topic,
    e.aggregate_type,
    e.aggregate_id,
    e.sequence,
    e.event_type,
    e.event_version,
    e.payload,
    e.partition_key,
    e.created_at,
    NULL::timestamp with time zone AS published_at
   FROM public.ledger_outbox_cursor c,
    LATERAL ( SELECT ledger_outbox."position",
            ledger_outbox.id,
            ledger_outbox.topic,
            ledger_outbox.aggregate_type,
            ledger_outbox.aggregate_id,
            ledger_outbox.sequence,
            ledger_outbox.event_type,
            ledger_outbox.event_version,
            ledger_outbox.payload,
            ledger_outbox.partition_key,
            ledger_outbox.created_at
           FROM public.ledger_outbox
          WHERE ((ledger_outbox."position" >= c.first_position) AND (ledger_outbox."position" <= c.last_position))
          ORDER BY ledger_outbox."position") e
UNION ALL
 SELECT e."position",
    e.id,
    e.topic,
    e.aggregate_type,
    e.aggregate_id,
    e.sequence,
    e.event_type,
    e.event_version,
    e.payload,
    e.partition_key,
    e.created_at,
    x.sent_at AS published_at
   FROM public.ledger_outbox_exceptions x,
    LATERAL ( SELECT ledger_outbox."position",
            ledger_outbox.id,
            ledger_outbox.topic,
            ledger_outbox.aggregate_type,
            ledger_outbox.aggregate_id,
            ledger_outbox.sequence,
            ledger_outbox.event_type,
            ledger_outbox.event_version,
            ledger_outbox.payload,
            ledger_outbox.partition_key,
            ledger_outbox.created_at
           FROM public.ledger_outbox
          WHERE (ledger_outbox."position" = x."position")
          ORDER BY ledger_outbox."position") e
  WHERE (x.sent_at IS NULL)
UNION ALL
 SELECT sent."position",
    sent.id,
    sent.topic,
    sent.aggregate_type,
    sent.aggregate_id,
    sent.sequence,
    sent.event_type,
    sent.event_version,
    sent.payload,
    sent.partition_key,
    sent.created_at,
    sent.sent_at AS published_at
   FROM ( SELECT e."position",
            e.id,
            e.topic,
            e.aggregate_type,
            e.aggregate_id,
            e.sequence,
            e.event_type,
            e.event_version,
            e.payload,
            e.partition_key,
            e.created_at,
            x.sent_at
           FROM public.ledger_outbox_exceptions x,
            LATERAL ( SELECT ledger_outbox."position",
                    ledger_outbox.id,
                    ledger_outbox.topic,
                    ledger_outbox.aggregate_type,
                    ledger_outbox.aggregate_id,
                    ledger_outbox.sequence,
                    ledger_outbox.event_type,
                    ledger_outbox.event_version,
                    ledger_outbox.payload,
                    ledger_outbox.partition_key,
                    ledger_outbox.created_at
                   FROM public.ledger_outbox
                  WHERE (ledger_outbox."position" = x."position")
                  ORDER BY ledger_outbox."position") e
        UNION ALL
         SELECT e."position",
            e.id,
            e.topic,
            e.aggregate_type,
            e.aggregate_id,
            e.sequence,
            e.event_type,
            e.event_version,
            e.payload,
            e.partition_key,
            e.created_at,
            s.sent_at
           FROM (public.ledger_outbox_checkpoints s
             JOIN public.ledger_outbox e ON ((((e."position" >= s.first_position) AND (e."position" <= s.last_position)) AND ((s.last_position >= e."position") AND (s.last_position <= (e."position" + 1023))))))
          WHERE ((NOT (EXISTS ( SELECT 1
                   FROM public.ledger_outbox_exceptions x
                  WHERE (x."position" = e."position")))) AND (NOT (EXISTS ( SELECT 1
                   FROM public.ledger_outbox_cursor c
                  WHERE ((e."position" >= c.first_position) AND (e."position" <= c.last_position))))))) sent
  WHERE (sent.sent_at IS NOT NULL);

CREATE SEQUENCE public.ledger_outbox_floor
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.ledger_outbox_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE TABLE public.ledger_outbox_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL,
    source text,
    topic_prefix text,
    wire_format text,
    former_sources text,
    lease_seconds bigint DEFAULT 60 NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE public.ledger_outbox_scheduled (
    due_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL,
    id uuid NOT NULL,
    schedule_key text NOT NULL COLLATE pg_catalog."C",
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    events text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE SEQUENCE public.ledger_outbox_wake
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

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

CREATE TABLE public.order_outbox_checkpoints (
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    row_count bigint NOT NULL,
    sent_at timestamp with time zone NOT NULL
);

CREATE TABLE public.order_outbox_counters (
    sequence bigint NOT NULL,
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    latest jsonb NOT NULL,
    previous jsonb NOT NULL,
    "position" bigint
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE public.order_outbox_cursor (
    first_position bigint NOT NULL,
    last_position bigint NOT NULL,
    newest bigint NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE public.order_outbox_exceptions (
    "position" bigint NOT NULL,
    sent_at timestamp with time zone,
    held boolean NOT NULL,
    counted boolean NOT NULL,
    aggregate_type text,
    aggregate_id text
);

CREATE VIEW public.order_outbox_events WITH (security_invoker='true') AS
 SELECT e."position",
    e.id,
    e.topic,
    e.aggregate_type,
    e.aggregate_id,
    e.sequence,
    e.event_type,
    e.event_version,
    e.payload,
    e.partition_key,
    e.created_at,
    NULL::timestamp with time zone AS published_at
   FROM public.order_outbox_cursor c,
    LATERAL ( SELECT order_outbox."position",
            order_outbox.id,
            order_outbox.topic,
            order_outbox.aggregate_type,
            order_outbox.aggregate_id,
            order_outbox.sequence,
            order_outbox.event_type,
            order_outbox.event_version,
            order_outbox.payload,
            order_outbox.partition_key,
            order_outbox.created_at
           FROM public.order_outbox
          WHERE ((order_outbox."position" >= c.first_position) AND (order_outbox."position" <= c.last_position))
          ORDER BY order_outbox."position") e
UNION ALL
 SELECT e."position",
    e.id,
    e.topic,
    e.aggregate_type,
    e.aggregate_id,
    e.sequence,
    e.event_type,
    e.event_version,
    e.payload,
    e.partition_key,
    e.created_at,
    x.sent_at AS published_at
   FROM public.order_outbox_exceptions x,
    LATERAL ( SELECT order_outbox."position",
            order_outbox.id,
            order_outbox.topic,
            order_outbox.aggregate_type,
            order_outbox.aggregate_id,
            order_outbox.sequence,
            order_outbox.event_type,
            order_outbox.event_version,
            order_outbox.payload,
            order_outbox.partition_key,
            order_outbox.created_at
           FROM public.order_outbox
          WHERE (order_outbox."position" = x."position")
          ORDER BY order_outbox."position") e
  WHERE (x.sent_at IS NULL)
UNION ALL
 SELECT sent."position",
    sent.id,
    sent.topic,
    sent.aggregate_type,
    sent.aggregate_id,
    sent.sequence,
    sent.event_type,
    sent.event_version,
    sent.payload,
    sent.partition_key,
    sent.created_at,
    sent.sent_at AS published_at
   FROM ( SELECT e."position",
            e.id,
            e.topic,
            e.aggregate_type,
            e.aggregate_id,
            e.sequence,
            e.event_type,
            e.event_version,
            e.payload,
            e.partition_key,
            e.created_at,
            x.sent_at
           FROM public.order_outbox_exceptions x,
            LATERAL ( SELECT order_outbox."position",
                    order_outbox.id,
                    order_outbox.topic,
                    order_outbox.aggregate_type,
                    order_outbox.aggregate_id,
                    order_outbox.sequence,
                    order_outbox.event_type,
                    order_outbox.event_version,
                    order_outbox.payload,
                    order_outbox.partition_key,
                    order_outbox.created_at
                   FROM public.order_outbox
                  WHERE (order_outbox."position" = x."position")
                  ORDER BY order_outbox."position") e
        UNION ALL
         SELECT e."position",
            e.id,
            e.topic,
            e.aggregate_type,
            e.aggregate_id,
            e.sequence,
            e.event_type,
            e.event_version,
            e.payload,
            e.partition_key,
            e.created_at,
            s.sent_at
           FROM (public.order_outbox_checkpoints s
             JOIN public.order_outbox e ON ((((e."position" >= s.first_position) AND (e."position" <= s.last_position)) AND ((s.last_position >= e."position") AND (s.last_position <= (e."position" + 1023))))))
          WHERE ((NOT (EXISTS ( SELECT 1
                   FROM public.order_outbox_exceptions x
                  WHERE (x."position" = e."position")))) AND (NOT (EXISTS ( SELECT 1
                   FROM public.order_outbox_cursor c
                  WHERE ((e."position" >= c.first_position) AND (e."position" <= c.last_position))))))) sent
  WHERE (sent.sent_at IS NOT NULL);

CREATE SEQUENCE public.order_outbox_floor
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.order_outbox_migrations (
    component text NOT NULL,
    version integer NOT NULL
);

CREATE TABLE public.order_outbox_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL,
    source text,
    topic_prefix text,
    wire_format text,
    former_sources text,
    lease_seconds bigint DEFAULT 60 NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE public.order_outbox_scheduled (
    due_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL,
    id uuid NOT NULL,
    schedule_key text NOT NULL COLLATE pg_catalog."C",
    aggregate_type text NOT NULL,
    aggregate_id text NOT NULL,
    events text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', vacuum_index_cleanup='on', vacuum_truncate='false');

CREATE SEQUENCE public.order_outbox_wake
    START WITH -9223372036854775808
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;

CREATE TABLE public.uuid_events (
    id uuid NOT NULL,
    aggregate_type character varying(60),
    aggregate_id character varying(60),
    event_type character varying(60),
    payload text,
    created_at timestamp(0) without time zone,
    published_at timestamp(0) without time zone,
    partition_key character varying(60),
    outbox_serial bigint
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
    keeps_history boolean DEFAULT false NOT NULL,
    source text,
    topic_prefix text,
    wire_format text,
    former_sources text,
    lease_seconds bigint DEFAULT 60 NOT NULL,
    has_seen_rows boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE SEQUENCE public.uuid_events_serial
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.uuid_events_serial OWNED BY public.uuid_events.outbox_serial;

ALTER TABLE ONLY public.effects ALTER COLUMN id SET DEFAULT nextval('public.effects_id_seq'::regclass);

ALTER TABLE ONLY public.ledger_outbox ALTER COLUMN "position" SET DEFAULT public.ledger_outbox_check_position('public.ledger_outbox_position'::regclass, pg_sequence_last_value('public.ledger_outbox_floor'::regclass),
CASE
    WHEN (pg_current_xact_id() IS NOT NULL) THEN nextval('public.ledger_outbox_position'::regclass)
    ELSE NULL::bigint
END, pg_sequence_last_value('public.ledger_outbox_wake'::regclass));

ALTER TABLE ONLY public.order_outbox ALTER COLUMN "position" SET DEFAULT public.order_outbox_check_position('public.order_outbox_position'::regclass, pg_sequence_last_value('public.order_outbox_floor'::regclass),
CASE
    WHEN (pg_current_xact_id() IS NOT NULL) THEN nextval('public.order_outbox_position'::regclass)
    ELSE NULL::bigint
END, pg_sequence_last_value('public.order_outbox_wake'::regclass));

ALTER TABLE ONLY public.uuid_events ALTER COLUMN outbox_serial SET DEFAULT nextval('public.uuid_events_serial'::regclass);

INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (3, 'order/order/parked', 2, 'parked', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-04 10:59:31.954775+00', 'stored.order.paid', '01a2e05a-709c-738a-9a5b-2575cf36a921', 'Paid', 'parked', 2, '{"stored.order.placed":1}', 1799060353180, 0, 0, '\x7061726b6564', '\x7b226576656e744964223a2230316132653035612d373039632d373338612d396135622d323537356366333661393231222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31332e3138305a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227061726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227061726b6564222c226e6f7465223a22227d7d', '[["eventId","01a2e05a-709c-738a-9a5b-2575cf36a921"],["eventType","Paid"],["outbox-lineage","609427332;1799060353048-532437805;1799060353180;1:2377838288;"]]', '#sha256:any', 'predecessor');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (5, 'order/order/retrying', 1, 'retrying', false, 1, 'not yet', '2126-12-11 10:59:32.340641+00', '2027-01-04 10:59:32.340641+00', 0, NULL, NULL, NULL, '2027-01-04 10:59:31.959476+00', 'stored.order.placed', '01a2e05a-7043-778a-8404-ddb0b22832aa', 'Placed', 'retrying', 1, '{}', 1799060353092, 0, 2, '\x7265747279696e67', '\x7b226576656e744964223a2230316132653035612d373034332d373738612d383430342d646462306232323833326161222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31332e3039325a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d', '[["eventId","01a2e05a-7043-778a-8404-ddb0b22832aa"],["eventType","Placed"],["outbox-lineage","1204648138;1799060353092-3272996814;1799060353092;;"]]', '#sha256:any', NULL);
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (1, 'history:1799060358914-1460291201/order/order/forked', 1, 'late', false, 0, 'another aggregate has this source, type and id; if two outboxes share the source, give one its own with `outbox configure --source`, and otherwise the producer''s database was restored. Its aggregate waits until this is retried or skipped', NULL, NULL, 0, 'operator', NULL, NULL, '2027-01-04 10:59:31.959942+00', 'stored.order.placed', '01a2e05a-86fa-7610-a71c-4bffe94d77f2', 'Placed', 'forked', 1, '{}', 1799060358916, 0, 9, '\x666f726b6564', '\x7b226576656e744964223a2230316132653035612d383666612d373631302d613731632d346266666539346437376632222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31382e3931365a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22666f726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22666f726b6564222c226e6f7465223a22227d7d', '[["eventId","01a2e05a-86fa-7610-a71c-4bffe94d77f2"],["eventType","Placed"],["outbox-lineage","3372853831;1799060358914-1460291201;1799060358917;;"]]', '#sha256:any', NULL);
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (6, 'key:unhandled', 0, 'late', true, 0, 'no handler takes "Amended"; add one or an alias, or if it is unwanted call `Inbox::ignore_type`', NULL, NULL, 0, NULL, NULL, NULL, '2027-01-04 10:59:32.023664+00', 'stored.order.viewed', 'unhandled', 'Amended', 'unhandled', NULL, NULL, NULL, 0, 1, '\x756e68616e646c6564', '\x7b226f72646572223a22756e68616e646c6564227d', '[["ce_id","unhandled"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","unhandled"],["ce_type","Amended"]]', '/eu', NULL);
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (8, 'order/order/dead', 2, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2027-01-04 10:59:32.023466+00', 'stored.order.paid', '01a2e05a-709e-72f7-b7ae-d5eae5ab4594', 'Paid', 'dead', 2, '{"stored.order.placed":1}', 1799060353183, 0, 1, '\x64656164', '\x7b226576656e744964223a2230316132653035612d373039652d373266372d623761652d643565616535616234353934222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31332e3138335a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d', '[["eventId","01a2e05a-709e-72f7-b7ae-d5eae5ab4594"],["eventType","Paid"],["outbox-lineage","590938835;1799060353059-245853999;1799060353183;1:1768742527;"]]', '#sha256:any', NULL);
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (7, 'order/order/dead', 1, 'dead', false, 1, 'unknown customer', NULL, '2027-01-04 10:59:32.388347+00', 0, NULL, NULL, NULL, '2027-01-04 10:59:31.959405+00', 'stored.order.placed', '01a2e05a-7022-746b-9808-623c80e42872', 'Placed', 'dead', 1, '{}', 1799060353059, 0, 1, '\x64656164', '\x7b226576656e744964223a2230316132653035612d373032322d373436622d393830382d363233633830653432383732222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31332e3035395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d', '[["eventId","01a2e05a-7022-746b-9808-623c80e42872"],["eventType","Placed"],["outbox-lineage","1768742527;1799060353059-245853999;1799060353059;;"]]', '#sha256:any', NULL);

INSERT INTO public.billing_inbox_consumer VALUES ('4fcd181e-a588', NULL);

INSERT INTO public.billing_inbox_cursors VALUES ('order/order/applied', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-6ffe-73c6-b2d9-cb432843a7e7","time":1799060353027}},"history":"1799060353027-92148664","written":1799060353027}', NULL, false, 9131950493615316406, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/replayed', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-7088-77d6-9365-a38ff0e87b32","time":1799060353161}},"history":"1799060353161-369806637","written":1799060353161}', NULL, false, 577466431568631513, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/resent', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-7093-77f8-ba8e-401077276b08","time":1799060353171}},"history":"1799060353171-1544107196","written":1799060353171}', NULL, false, 5964448199957793152, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/forked', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-705d-70cc-859a-62c61e9a2a9c","time":1799060353118}},"history":"1799060353118-4032599060","written":1799060353118}', NULL, false, 624165060371230510, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/ahead', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-8b8b-74d6-9e00-4405e8f82464","time":1799060360075}},"history":"1799060360075-3795812468","written":1799060360075}', NULL, false, 930181829555705057, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/twins', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-70a1-7678-9700-736d4131c61c","time":1799060353185},"stored.order.placed.v2":{"sequence":1,"id":"01a2e05a-70a1-7678-9700-736d4131c61c","time":1799060353185}},"history":"1799060353187-3036356321","written":1799060353191}', NULL, false, 9157945487738214075, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('history:1799060358914-1460291201/order/order/forked', '{}', NULL, true, 7722557192624024775, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/dead', '{}', NULL, true, 7722557192624024775, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/parked', '{}', '2027-01-04 11:04:31.954775+00', true, 7722557192624024775, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/retrying', '{}', '2126-12-11 10:59:32.340641+00', true, 7722557192624024775, NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/erased', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-7074-7641-9adb-2df4518824d9","time":1799060353141}},"history":"1799060353141-3133007297","written":1799060353141}', NULL, false, 3366262262476711963, NULL);

INSERT INTO public.billing_inbox_ids VALUES (-8212533968805101482, 908963085, 0);
INSERT INTO public.billing_inbox_ids VALUES (-2342137944479927357, 908963085, 0);
INSERT INTO public.billing_inbox_ids VALUES (-164180429044808719, 550153933, 0);

INSERT INTO public.billing_inbox_migrations VALUES ('inbox', 3);

INSERT INTO public.billing_inbox_offsets VALUES ('stored-3-postgres', 'stored.order.viewed', 0, 4, 0, 0, false, '{"verified":{"offset":2,"timestamp_ms":1767225616000,"hash":3723639755},"latest":{"offset":3,"timestamp_ms":1767225617000,"hash":3378510021},"topic_id":806626439}', '2027-01-04 10:59:39.667159+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-3-postgres', 'stored.order.paid', 0, 2, 0, 0, false, '{"verified":{"offset":1,"timestamp_ms":1767225613000,"hash":1384343674},"latest":{"offset":1,"timestamp_ms":1767225613000,"hash":1384343674},"topic_id":4230155485}', '2027-01-04 10:59:38.623464+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-3-postgres', 'stored.order.placed', 0, 11, 0, 0, false, '{"verified":{"offset":10,"timestamp_ms":1767225610000,"hash":1281995041},"latest":{"offset":10,"timestamp_ms":1767225610000,"hash":1281995041},"topic_id":2162701618}', '2027-01-04 10:59:38.623464+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-3-postgres', 'stored.order.placed.v2', 0, 1, 0, 0, false, '{"verified":{"offset":0,"timestamp_ms":1767225611000,"hash":3983542869},"latest":{"offset":0,"timestamp_ms":1767225611000,"hash":3983542869},"topic_id":1914953421}', '2027-01-04 10:59:38.623464+00');
INSERT INTO public.billing_inbox_offsets VALUES ('stored-3-postgres', 'stored.order.viewed.v2', 0, 0, 0, 0, false, '{"verified":null,"latest":null,"topic_id":449725053}', '2027-01-04 10:59:38.623464+00');

INSERT INTO public.billing_inbox_outages VALUES ('stored.order.placed/Placed/1', '{"first_attempts":[["2027-01-04T10:59:32.029010228Z",null],["2027-01-04T10:59:32.029010228Z",null],["2027-01-04T10:59:32.029010228Z",null],["2027-01-04T10:59:32.029010228Z",null],["2027-01-04T10:59:32.029010228Z",null],["2027-01-04T10:59:32.340641537Z",1525461964]],"outage":null,"expired":false}');

INSERT INTO public.billing_inbox_seen VALUES ('stored.order.viewed', 'seen', '2027-01-04 10:59:39.527421+00', '/eu', 0);

INSERT INTO public.billing_inbox_skips OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-04 10:59:37.079975+00', false, 'operator', 'order/order/erased', 'stored.order.placed', '01a2e05a-7074-7641-9adb-2df4518824d9', 1, 'erased');

INSERT INTO public.billing_inbox_topics VALUES ('stored-3-postgres', 'stored.order.paid', 1, NULL);
INSERT INTO public.billing_inbox_topics VALUES ('stored-3-postgres', 'stored.order.placed', 1, NULL);
INSERT INTO public.billing_inbox_topics VALUES ('stored-3-postgres', 'stored.order.placed.v2', 1, NULL);
INSERT INTO public.billing_inbox_topics VALUES ('stored-3-postgres', 'stored.order.viewed', 1, NULL);
INSERT INTO public.billing_inbox_topics VALUES ('stored-3-postgres', 'stored.order.viewed.v2', 1, NULL);

INSERT INTO public.billing_inbox_types VALUES ('stored.order.placed', 'Placed', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.placed.v2', 'Placed', true, true, 0, false);
INSERT INTO public.billing_inbox_types VALUES ('stored.order.viewed', 'Viewed', true, true, 0, false);

INSERT INTO public.effects VALUES (1, 'applied1');
INSERT INTO public.effects VALUES (2, 'replayed1');
INSERT INTO public.effects VALUES (3, 'forked1');
INSERT INTO public.effects VALUES (4, 'resent1');
INSERT INTO public.effects VALUES (5, 'ahead1');
INSERT INTO public.effects VALUES (6, 'archived@/eu');
INSERT INTO public.effects VALUES (7, 'viewed@order');
INSERT INTO public.effects VALUES (8, 'twins1v2');
INSERT INTO public.effects VALUES (9, 'seen@/eu');

INSERT INTO public.ledger_outbox VALUES (1, 1, '2027-01-04 10:59:23.286682+00', '2027-01-04 10:59:23.286527+00', '01a2e05a-9814-747a-8ee4-8c4a617163fe', 1, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{"#": "1799060363286-3343661787"}', NULL, NULL, NULL, NULL, NULL, '{"account":"quiet","cents":1}', false);
INSERT INTO public.ledger_outbox VALUES (2, 2, '2027-01-04 10:59:23.302866+00', '2027-01-04 10:59:23.296045+00', '01a2e05a-9820-76f2-abc9-52e17fd2b0b0', 1, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{"#": "1799060363286-3343661787", "stored.account.credited": "1:1982036884"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2e05a-9820-76f2-abc9-52e17fd2b0b0\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2e05a-9820-76f2-abc9-52e25adb5495\"}]"}', NULL, '{"account":"quiet","cents":2}', false);
INSERT INTO public.ledger_outbox VALUES (3, 2, '2027-01-04 10:59:23.303285+00', '2027-01-04 10:59:23.296045+00', '01a2e05a-9820-76f2-abc9-52e25adb5495', 2, false, 'stored.account.credited.v2', 'account', 'quiet', 'quiet', 'Credited', '{"#": "1799060363286-3343661787", "stored.account.credited": "1:1982036884"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2e05a-9820-76f2-abc9-52e17fd2b0b0\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2e05a-9820-76f2-abc9-52e25adb5495\"}]"}', NULL, '{"account":"quiet","cents":2,"currency":"EUR"}', false);
INSERT INTO public.ledger_outbox VALUES (4, 3, '2027-01-04 10:59:24.808286+00', '2027-01-04 10:59:24.808254+00', '01a2e05a-9dfd-7092-98bb-a4f99853c109', 1, false, 'stored.account.credited', 'account', 'quiet', 'quiet', 'Credited', '{"#": "1799060363286-3343661787", "stored.account.credited": "2:1301902585", "stored.account.credited.v2": "2:1301902585"}', NULL, NULL, NULL, NULL, NULL, '{"account":"quiet","cents":3}', false);

INSERT INTO public.ledger_outbox_checkpoints VALUES (1, 1, 1, '2027-01-04 10:59:24.643264+00');
INSERT INTO public.ledger_outbox_checkpoints VALUES (2, 3, 2, '2027-01-04 10:59:24.671696+00');

INSERT INTO public.ledger_outbox_counters VALUES (3, 'account', 'quiet', '{"#": "1799060363286-3343661787", "stored.account.credited": "3:2629301560", "stored.account.credited.v2": "2:1301902585"}', '{"#": "1799060363286-3343661787", "stored.account.credited": "2:1301902585", "stored.account.credited.v2": "2:1301902585"}', 3);

INSERT INTO public.ledger_outbox_cursor VALUES (4, 9223372036854775807, 1799060363303285);

INSERT INTO public.ledger_outbox_migrations VALUES ('history', 1);
INSERT INTO public.ledger_outbox_migrations VALUES ('outbox', 3);

INSERT INTO public.ledger_outbox_relay VALUES (2, NULL, '2027-01-04 10:59:34.717437+00', '2027-01-04 10:52:21.257903+00', NULL, true, 'eu.ledger', 'made.postgres.', 'envelope', '[{"source":"ledger","until_ms":1799060365311}]', 10);

INSERT INTO public.order_outbox VALUES (1, 1, '2027-01-04 10:59:13.027855+00', '2027-01-04 10:59:13.027663+00', '01a2e05a-6ffe-73c6-b2d9-cb432843a7e7', 1, false, 'stored.order.placed', 'order', 'applied', 'applied', 'Placed', '{"#": "1799060353027-92148664"}', NULL, NULL, NULL, NULL, NULL, '{"order":"applied","note":""}', false);
INSERT INTO public.order_outbox VALUES (2, 1, '2027-01-04 10:59:13.050168+00', '2027-01-04 10:59:13.049881+00', '01a2e05a-7014-7695-98fa-1eac64f666b3', 1, false, 'stored.order.placed', 'order', 'parked', 'parked', 'Placed', '{"#": "1799060353048-532437805"}', NULL, NULL, NULL, NULL, NULL, '{"order":"parked","note":""}', false);
INSERT INTO public.order_outbox VALUES (3, 1, '2027-01-04 10:59:13.059281+00', '2027-01-04 10:59:13.059251+00', '01a2e05a-7022-746b-9808-623c80e42872', 1, false, 'stored.order.placed', 'order', 'dead', 'dead', 'Placed', '{"#": "1799060353059-245853999"}', NULL, NULL, NULL, NULL, NULL, '{"order":"dead","note":""}', false);
INSERT INTO public.order_outbox VALUES (4, 1, '2027-01-04 10:59:13.092179+00', '2027-01-04 10:59:13.092156+00', '01a2e05a-7043-778a-8404-ddb0b22832aa', 1, false, 'stored.order.placed', 'order', 'retrying', 'retrying', 'Placed', '{"#": "1799060353092-3272996814"}', NULL, NULL, NULL, NULL, NULL, '{"order":"retrying","note":""}', false);
INSERT INTO public.order_outbox VALUES (5, 1, '2027-01-04 10:59:13.118605+00', '2027-01-04 10:59:13.118575+00', '01a2e05a-705d-70cc-859a-62c61e9a2a9c', 1, false, 'stored.order.placed', 'order', 'forked', 'forked', 'Placed', '{"#": "1799060353118-4032599060"}', NULL, NULL, NULL, NULL, NULL, '{"order":"forked","note":""}', false);
INSERT INTO public.order_outbox VALUES (7, 1, '2027-01-04 10:59:13.161446+00', '2027-01-04 10:59:13.161417+00', '01a2e05a-7088-77d6-9365-a38ff0e87b32', 1, false, 'stored.order.placed', 'order', 'replayed', 'replayed', 'Placed', '{"#": "1799060353161-369806637"}', NULL, NULL, NULL, NULL, NULL, '{"order":"replayed","note":""}', false);
INSERT INTO public.order_outbox VALUES (8, 1, '2027-01-04 10:59:13.171934+00', '2027-01-04 10:59:13.171911+00', '01a2e05a-7093-77f8-ba8e-401077276b08', 1, false, 'stored.order.placed', 'order', 'resent', 'resent', 'Placed', '{"#": "1799060353171-1544107196"}', NULL, NULL, NULL, NULL, NULL, '{"order":"resent","note":""}', false);
INSERT INTO public.order_outbox VALUES (9, 2, '2027-01-04 10:59:13.18076+00', '2027-01-04 10:59:13.18073+00', '01a2e05a-709c-738a-9a5b-2575cf36a921', 1, false, 'stored.order.paid', 'order', 'parked', 'parked', 'Paid', '{"#": "1799060353048-532437805", "stored.order.placed": "1:2377838288"}', NULL, NULL, NULL, NULL, NULL, '{"order":"parked","note":""}', false);
INSERT INTO public.order_outbox VALUES (10, 2, '2027-01-04 10:59:13.183337+00', '2027-01-04 10:59:13.183315+00', '01a2e05a-709e-72f7-b7ae-d5eae5ab4594', 1, false, 'stored.order.paid', 'order', 'dead', 'dead', 'Paid', '{"#": "1799060353059-245853999", "stored.order.placed": "1:1768742527"}', NULL, NULL, NULL, NULL, NULL, '{"order":"dead","note":""}', false);
INSERT INTO public.order_outbox VALUES (11, 1, '2027-01-04 10:59:13.191166+00', '2027-01-04 10:59:13.18517+00', '01a2e05a-70a1-7678-9700-736d4131c61c', 1, false, 'stored.order.placed', 'order', 'twins', 'twins', 'Placed', '{"#": "1799060353187-3036356321"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-70a1-7678-9700-736d4131c61c\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-70a1-7678-9700-736eb75faecf\"}]"}', NULL, '{"order":"twins","note":""}', false);
INSERT INTO public.order_outbox VALUES (12, 1, '2027-01-04 10:59:13.191464+00', '2027-01-04 10:59:13.18517+00', '01a2e05a-70a1-7678-9700-736eb75faecf', 2, false, 'stored.order.placed.v2', 'order', 'twins', 'twins', 'Placed', '{"#": "1799060353187-3036356321"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-70a1-7678-9700-736d4131c61c\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-70a1-7678-9700-736eb75faecf\"}]"}', NULL, '{"order":"twins","note":""}', false);
INSERT INTO public.order_outbox VALUES (13, NULL, '2027-01-04 10:59:13.213165+00', '2027-01-04 10:59:13.213165+00', '01a2e05a-70b4-7639-8846-502aa9f8ce1c', 1, false, 'stored.order.viewed', 'order', 'viewed', 'viewed', 'Viewed', NULL, NULL, NULL, NULL, NULL, NULL, '{"order":"viewed","note":""}', false);
INSERT INTO public.order_outbox VALUES (14, 1, '2027-01-04 10:59:13.236509+00', '2027-01-04 10:59:13.236482+00', '01a2e05a-70d3-73df-b857-ff00c662bd84', 1, false, 'stored.order.placed', 'order', 'blocked', 'blocked', 'Placed', '{"#": "1799060353236-3314405863"}', NULL, NULL, NULL, NULL, NULL, '{"order":"blocked","note":"gtgKzpzxg6TZw8Dd5sfJR8FSn5ZC53jPJd2UNz5KVGm3jhKDDrhIYvJ0ilKGh0oAiUBpq8rZpOc29I07rPztPQW734kaFxGgionO3UqyHTmt4vilwJaeRw7exlwy5ub2x1kutHpNYepSb6nX5wKN6SY8TdXsJkoKD603n1XkkyRDWh7faqtOfqSvlkgv1GdwzJk8lS6DWcdBsXG9fokVJF2dfHqJSzGoLfyjMXqjvbWFSuwZoya64DKVk1yzffZUn6awbKA5y6lqpvkXj3R5rRzxBD6TjtoMArFbNvuUNSii7RgEhrEwE7m6XyVRlfd68yy87q8yM76tymkwLLHtoLd5lvouQeMM0yzmy7EEyF5ovaODg8c10aw3WFPI7nH9LwxdLRj7pQwk7UG1igYuz5tWpvVNYd02wnV9mSZwVQAKL5ofKerjqKNOHnkADhDQESTqOdwYBekVvRUqVYnoOOSdVlMqluq8IUXMkByWIhXyyBdChVs0pspLnPiKbwBH8Vz5KxziRPEeYwtuxUr4A4jfMz12TpQYgd4NVUNb9RXXowPrPtDZmUpX3AtehvhQQFKkQESIaEfoGMimEjlqdMSlBtEclUyKF0gYYGSdZJVJH33sIImLPZGPh4Kb63QHCx0ukjJnoFdDR9BMg9ZfJx30IQ3O8PXOISRakT4kdNc3mJFqAqkfBvzNRlRqHiyLcF9kfrUFFQUw2RmKTdiU64FhJpHlKlqWJhDxlrb198MVq9NuU9YakwXKil13bXvCotyzrmZosA6oBAXxLhojJ8ZQoo1a7KDvyZWVRmarEj2PijS2mIkxZU9nNmPf58wRsTOCp4XiSfPvAIUeX5hfb2N4F2WyzxJv6nRO8LhuEToQsjlP5pr3jj27xz29kf3i29UACaS9ZTyvVNxMlOybxUV1ovVZWSFxxnyLMhRWnfc36gWWDPIS6Q0zigGgZBC4y3kxaPpGsemZ34zb89Cg0YC4e2mSw9YWRLf1UNaMFB0hqKV6DK7oeH0URw4ysNd236SvQvgHAAiGdpLjU7eBHy9MdxkMNtb9nRdroAxvQJsTjALohSqDmPzbYHYq2rDFChjdrmavwfxOylF2cO5WVyfEwnxtENdBl0x9u4GNGsJjSe3DyWiKDa2avkxOz8el7xcas6xQ99EUMYfsR0qqj3TNNtmI7LF1DsT4kBqQkZ6G18TWb9AUqmPhgBKdjFuuHx1SjmAdGTkG7oSERAsH3JvPa5GT89qIDwFpJ2ReZSTjTlG51BpjeRnDDJ628ufdxVLSXqFrgHt10l5rHodnXBAL7KBHdPCgKEg5TFjeovPd7AqlByODrWjwXvgNRvxdZcKvKCvmQ6bOGwwVGP30ZVgdC0HXpDabistJlOmYLy518MPzpj0gaJxoTsUHbkOteVVhoQAh7ijzpo0gwcuiGvHVcLBVG46xr93KkRbSqZjY8nJm59GhKv6SwZvgfeAOi7jDuoseRyzrcXHdI9a7jYSZBWz4hx68SfmpAtXxwYb6jGZ8yZ2mryqxFOU6N0cf7q8BMQsAQTFgfm8tRzv9elFdGfsNcjLZNpfLAqUhV6ORxpITPsc1VzAyw9gO9sF0KFzR310kl5sZsuaG8rY4iqrB28zp4p1a0RlMeL748xzf2OESxPUxTOm0bKMXmTYfi8V75gDlKAY4b1n5pnLhnC3BBIooa4vJtLRPWRqdem5ogQYv3fhej98dQkiAM8Xoo4ChsLihzJ7qJhPIbdIgy0wO4wGNDIhXeUjm86yK8pbIChvtQJUr1tIodpwxhpRGYYPEYdSZXo0dSWcqwRBqA9wzkFCWWX5PCJHnHMX53gF0jstfZ2mIROOAyzykD8KPY5hY4Dlm5PbUXDS5WPsyli9KNyutbvP9QUO9ZiGIEAwXynwK7Hlxs6InCruf7EU3qZTKhgvfAiia3GBCYNUqhU2THwKlxMvDAhe6LX73Sf75T92VsMoo7UKJHbOAuj3zOmDnkA0KjgrULJt909DLj6mdXDEapKKV383KX31WGZJbUqt49YeKowGZFvaqQfInyoTTu2rMEIHVRzDGpbA7urtNsu5BFIC8EmypxYNWezwFEOSmcf77eixlaqWDEPX4uXTgP42MJ5BwtZ2z6QihheJeK2a9r54kMgsIppof7Vs21DXlAmadwCChVawwJzGmX7yKkgwmAF1ikZLJw4VcloTGLHSu2RXCucmUAXpalqx3OVM35W6rByFClpxi74mLgT0DfU6hbiUmo85LkQ7s56Q0s3Sk8HcDZDsQ2Pe6iqjX2xukQPB0mf54Z46i2KleRXfsSnF1JsmyBDGJ3C3FdT87Ln6S6LiELdmJuxAqkmxOW8zOKhYExzXkNIX16vgEvVrXrCxUexjAiVWKZXdQEqiVkLFPBBeHrTxLAblXrTfNWi4jJVxdrligZkAcyysvn0AuVHld9ZsKsLnZVDy5kpJgvMtfifb6PUe8K5oxlXZonouLFtVaImgE5tiHHzVNcLVgozHsd1Kxv9NJ5vKaQ3DzhQJKcGbZPP6nQSn6jjrUYqyRPRnY2zoq4bVS6weibZLIsBqLPBCMXW0AgPaNfcM0EVSq3Q4s9oaVRpB8N38LrjK9kYHczmSIGCNNgMOxazJZmr3PRQIJCMY0yEgNs5gHe47mEkgCCMF5pCvc815hz3R5URLWmDmzhgvVdXMWJnV1jrPsjfVwwTa7dEss3WF6OfK3eGqFeah8utXxCXyt3nmzSK4MOLVZiFAj4ATuzBZMRU5p0AoHommQGU4drWFQc5lDr01VC3pCPXD7Ct6ThqKs8uV7Wz7pI0ETXx0rEBh9ITqZHvslcoFFBe5aZeksBhuLIVZxcUKhtwMSFR2lFZ7k4BKPSe3MdDPEtsBvzw9i6xivyFc1BebQVRRwOu9Rd8lEpgobYg0yJX7XdBdBQLcRMgSUrjBb8RULSbDSgwB2EzCwfA37BtpfAIzOVajVg0jJcIfGUAJypywITvSONIwZeTQusxfdAIGQ5Xw6yh0hdU82egna76FE9LGBSXxPERSrguoAcLltwee3aoEfu1EBPG6kbbfJn8mAzTFQwwJGtQuRAdi2b6tQEVfrVb4sgtoR7KefWRL7GGzCjbLwZSAW1SVJp0d2l8cje1pMDBF9JxXHUpAx9WTylCN3wTIjprr7npVw6VORDFaiSEyYUE4d7e8sKDd2YywQESenAvkdDr4KQzchqw5tDIfIUTtDgYSgs7NSStmgyS6Dkpc4FsuQYJFtq8vRrYSZAbHD1VIS1k6m2XpWB6VrU3TFXuIA0THDbSkgsCZl4wSyvTe9xKN7tz9Pm9pjMjnKzVZ3asneBiqb5vDYsMHLk1LulLq5YsD5q95fdzxtoL2PRDTtuU0gTBgdyoh4veYRRU3stZ8WSVOhez63fpmNErsGdlrPYapYvifE2CsxqBeUGFYZsnaubfO0omboypBdRuSezdT2XURFy0fpUSXfROORMF9UMKkESLUWDPA0uNk7Bn6QaI2DwX517gnKQL1BoHVViGzl0e7W2Os7MSjrN1iCwSBsBPMjwnL75w1iDj8neqQ9CNFiyei9HEbUWPsnkDEluqw6XM7aYiAIY16RLAIQxXA0M3xI7Y6BPzxaFVW300YTBw38whXKeE00CTYbvA2Pn12TNgNT5rQmmiFodCszxBJXgngHnOMxdbfhhCzD1To8GwCGqsewSi2HysUnqxH41OnK1uQA2635oQFwvU80FTqwH3vTdzBLq88ttSdN4Pcu9kSNBkVocZd81Jj5SD1dxe9gVjDOJkfDxQjTQX5lXiE4FfxA1bS5vsk223w7TCR6kUtOdiQwB8shgu7BR9Rm0P9zkM7zS421RbStzWajLWgRglggs8qj3rv9y1VrnT8Yp4wcFNpnq4zDF5WXsYBrBsiW96ct2lmbhlubgNUXicPl9kn1w7cHZCx146eypazdhgKlOuPNs8n1f85v1xL7MDrQa0CCRyfx5lB44flZ9oVzsSAYaUXnEAYcofypcV3GfthTaQWn8hZ70bFS9B2chcSQ16tjcwnFfG9vWwCO512Ul8AFOQmiikRqsOmgqxtU9mD9qcsxeUcr2mweIJOVUyBd2uLnn1uJPYliL0c8fKWy3tWZKFJGbu8p50EupmHvJqjScrGBnRrBGch5ZDOEphEhpVkPNK1LcALvg10Mvh2BOZISDKAR798HWiyARJNLuh1OdRNd4i83l293LnNfug80nmgmD4ZDT6FQJd5Kz6rA42Hmj1ItS43ymvSRe7tuFnCys92sVqfy4RrBToD3QruRGraze6Wxv1r86Lt29kMHc7f0mRKTa2F1vMtj8VAGxr3eohS8FQHeaTmjj5eOX3KkbLZIpP7mpzMYMSEsKYWggXEEXOQrAzOx4sY9CS9kfK6qpkaDC8Zt6Qm0QWIgbVqnXM64St27Dyt3BxNfBgNtLnTL7wZcChj8xXy0GfYG8YjqCjJMWT1yC7YbKliFehu4h10XZ1K4ckYpeBXe4F7LRv8QOrzFb0j0punqkM27z8D3URh4KGOIptI4tbSmxdpCfxE8xAKls0qrZ1sNBoDJvqzHPFilJim0SAaAevF6hhHDUHE3Ooq9nX3ccZbIygJlGIYrjfF4nNkxIioGXMepJ0GldAFmQ9c9GfZFonNmu6SyFwd8HEryAtkqNVGEOBHg4UMevIdAA6JnuqUo3l2CysEx12UOERSPgX7WJXy6tvzsqvEsHay1hQ9y7NLA2z8Md3GJGgbrjcltjrnRg7uovWsi05a5uWwNu4HWFHwJLpqXFQMoJ0urrSOmsMjoBxLdWLh1wdk4v82ihWX81piCpiqeUHR60rAb482WDmOf7H5XshMkQ7S70Cx6K0ICzFXmYdxI722Pw52fpdzWxBwPyvU8XTiBiavc6UzwYzbKK6d01qKF2gGhhAuUg321LVm3UaOn5UtZCaOttlljdE6OvGmN2Rl0aCAxy1446N1bDNEfiBQq0htCZegpKVgk2amwdxBgBcWv6heKOtL7z5zT1TmVCCy3myHFKgKU1jkSt9zfAO315aDjZ6c2Toge0VxtX5DrlgMdlJKCeS3ViJipYUqZarpmaZzi4ryFZKl3ezBLVd28ASv9j1mFn0k21RUDKAqgNDV7Fp585NpoRqiYTtcgLCBQrWMn3OMupAcpNzHdvS5UYTyE315QaSNRFduy3x6pc1uqHKMzM8AzE1u8ow13fVOJxiz3P5ZTZRq2T7oavWIOAPhst5nnOc7B08nL6nWvmcZsa6mzvzvVaSxSbkjwvb4PKMZZ9I29gvFxTgJWmXTnBgHKrKZd6LQhLPP03rYtuem7FbvbzwBBKBguML2IymNzYXiyhoMuFNdAFCiH42Jb0LvFt33udUs9Pkp4qqPeDRYutYnUwJdazud8hMbCaGmLNBBTby6NjhV4caSr3fQ4bokDLGJANxRybhgFMso4buNf2NTBlpdv5fh1hXfevzooYcGqZRh3YX15z9f47DYkgotxNETRwBW7W9S1ZIC7p0Ssq0EL9fDSHrrJmKQcb1xVmLEHJOvB1dEoiY2Lmz6pxxlgJUMH9S6i8v1zkBUZiRmywaqEDzoDHHrBqDVAQCGo75i0dvzYACRVNUIBLQPRhBZUcB4Mk4c0Wb2WswuKA5DymcsNJUzoVGncfcJ09BWAA5gXvH762R8IawdqtX04cEuVbPoR9Wu2v0a8Qeyz0z3wgEpuWrJpYfytfmRFwdabRXFmGrrjC2GvoNhmvxCddBgZnVrgTLwblz6Ex3to9Cs0deeUHQ2hcyuIdgu3lU03iVRuCi4hjWCmtGuFozKV0cCrIVNdLztp6Kx3e7oSSC56oh7h1N4cdzpcOy5O1Xb4BUjN5KEhGGwIJALmIoesY4ybq8d9k3jHCZPeC0s98A1vmEwBbEsY8nVaf9NSXw0WhifPGNlHKgPSMKRg7IH0HGoJtaT1nYkRmlvClGgtmuwm1PG754ZjiLKNWBPHhvFont93VQwvdkTSW5YC"}', false);
INSERT INTO public.order_outbox VALUES (15, 2, '2027-01-04 10:59:15.291874+00', '2027-01-04 10:59:15.291844+00', '01a2e05a-78db-7627-8ac1-39356f1909b4', 1, false, 'stored.order.paid', 'order', 'blocked', 'blocked', 'Paid', '{"#": "1799060353236-3314405863", "stored.order.placed": "1:256168193"}', NULL, NULL, NULL, NULL, NULL, '{"order":"blocked","note":""}', false);
INSERT INTO public.order_outbox VALUES (16, 1, '2027-01-04 10:59:20.068043+00', '2027-01-04 10:59:20.068014+00', '01a2e05a-8b83-7129-9159-2125fb2cb675', 1, false, 'stored.order.placed', 'order', 'overtaken', 'overtaken', 'Placed', '{"#": "1799060360067-2059999177"}', NULL, NULL, NULL, NULL, NULL, '{"order":"overtaken","note":""}', false);
INSERT INTO public.order_outbox VALUES (17, 1, '2027-01-04 10:59:20.075656+00', '2027-01-04 10:59:20.075631+00', '01a2e05a-8b8b-74d6-9e00-4405e8f82464', 1, false, 'stored.order.placed', 'order', 'ahead', 'ahead', 'Placed', '{"#": "1799060360075-3795812468"}', NULL, NULL, NULL, NULL, NULL, '{"order":"ahead","note":""}', false);
INSERT INTO public.order_outbox VALUES (18, 2, '2027-01-04 10:59:22.537139+00', '2026-01-02 03:04:05.678+00', '00000000-0000-0000-0000-0000000000a2', 1, false, 'stored.order.paid', 'order', 'applied', 'applied', 'Paid', '{"#": "1799060353027-92148664", "stored.order.placed": "1:4106682168"}', 'till 3', '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01', 'shop=7', '{"correlationId":"basket 9","region":"eu"}', '{"tenantId":"t7"}', '{"order":"applied","note":"café \u0000"}', false);
INSERT INTO public.order_outbox VALUES (19, 1, '2027-01-04 10:59:22.558503+00', '2027-01-04 10:59:22.55735+00', '01a2e05a-953c-7573-b9c4-c28b5506e3f5', 1, false, 'stored.order.placed', 'order', 'pending', 'pending', 'Placed', '{"#": "1799060362558-923267805"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-953c-7573-b9c4-c28b5506e3f5\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-953c-7573-b9c4-c28c98a84824\"}]"}', NULL, '{"order":"pending","note":""}', false);
INSERT INTO public.order_outbox VALUES (20, 1, '2027-01-04 10:59:22.558648+00', '2027-01-04 10:59:22.55735+00', '01a2e05a-953c-7573-b9c4-c28c98a84824', 2, false, 'stored.order.placed.v2', 'order', 'pending', 'pending', 'Placed', '{"#": "1799060362558-923267805"}', NULL, NULL, NULL, '{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-953c-7573-b9c4-c28b5506e3f5\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-953c-7573-b9c4-c28c98a84824\"}]"}', NULL, '{"order":"pending","note":""}', false);
INSERT INTO public.order_outbox VALUES (6, 1, '2027-01-04 10:59:13.141665+00', '2027-01-04 10:59:13.141644+00', '01a2e05a-7074-7641-9adb-2df4518824d9', 1, true, 'stored.order.placed', 'order', 'erased', 'erased', 'Placed', '{"#": "1799060353141-3133007297"}', NULL, NULL, NULL, NULL, NULL, 'null', true);
INSERT INTO public.order_outbox VALUES (21, 2, '2027-01-04 10:59:22.574156+00', '2027-01-04 10:59:22.574075+00', '01a2e05a-954a-73b3-a499-4fd88b08791c', 1, true, 'stored.order.paid', 'order', 'erased', 'erased', 'Paid', '{"#": "1799060353141-3133007297", "stored.order.placed": "1:3129319222"}', NULL, NULL, NULL, NULL, NULL, 'null', true);

INSERT INTO public.order_outbox_blocked VALUES ('order', 'blocked', 14, '01a2e05a-70d3-73df-b857-ff00c662bd84', 'Placed', 'stored.order.placed', 'MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event', 3, '2027-01-04 10:59:14.639474+00', false, '2027-01-04 10:59:23.226332+00');

INSERT INTO public.order_outbox_checkpoints VALUES (1, 13, 8, '2027-01-04 10:59:14.440347+00');
INSERT INTO public.order_outbox_checkpoints VALUES (17, 17, 1, '2027-01-04 10:59:21.169905+00');

INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'retrying', '{"#": "1799060353092-3272996814", "stored.order.placed": "1:1204648138"}', '{"#": "1799060353092-3272996814"}', 3);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'forked', '{"#": "1799060353118-4032599060", "stored.order.placed": "1:3942635724"}', '{"#": "1799060353118-4032599060"}', 4);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'replayed', '{"#": "1799060353161-369806637", "stored.order.placed": "1:312954673"}', '{"#": "1799060353161-369806637"}', 6);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'resent', '{"#": "1799060353171-1544107196", "stored.order.placed": "1:3164126394"}', '{"#": "1799060353171-1544107196"}', 7);
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'parked', '{"#": "1799060353048-532437805", "stored.order.paid": "2:609427332", "stored.order.placed": "1:2377838288"}', '{"#": "1799060353048-532437805", "stored.order.placed": "1:2377838288"}', 8);
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'dead', '{"#": "1799060353059-245853999", "stored.order.paid": "2:590938835", "stored.order.placed": "1:1768742527"}', '{"#": "1799060353059-245853999", "stored.order.placed": "1:1768742527"}', 9);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'twins', '{"#": "1799060353187-3036356321", "stored.order.placed": "1:2805080915", "stored.order.placed.v2": "1:2805080915"}', '{}', 12);
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'blocked', '{"#": "1799060353236-3314405863", "stored.order.paid": "2:2627839740", "stored.order.placed": "1:256168193"}', '{"#": "1799060353236-3314405863", "stored.order.placed": "1:256168193"}', 14);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'overtaken', '{"#": "1799060360067-2059999177", "stored.order.placed": "1:3763602979"}', '{"#": "1799060360067-2059999177"}', 15);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'ahead', '{"#": "1799060360075-3795812468", "stored.order.placed": "1:4241618157"}', '{"#": "1799060360075-3795812468"}', 16);
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'applied', '{"#": "1799060353027-92148664", "stored.order.paid": "2:162", "stored.order.placed": "1:4106682168"}', '{"#": "1799060353027-92148664", "stored.order.placed": "1:4106682168"}', 17);
INSERT INTO public.order_outbox_counters VALUES (1, 'order', 'pending', '{"#": "1799060362558-923267805", "stored.order.placed": "1:2019341399", "stored.order.placed.v2": "1:2019341399"}', '{}', 20);
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'erased', '{"#": "1799060353141-3133007297", "stored.order.paid": "2:3145311533", "stored.order.placed": "1:3129319222"}', '{"#": "1799060353141-3133007297", "stored.order.placed": "1:3129319222"}', 20);

INSERT INTO public.order_outbox_cursor VALUES (16, 16, 1799060360075656);
INSERT INTO public.order_outbox_cursor VALUES (18, 9223372036854775807, 1799060360075656);

INSERT INTO public.order_outbox_exceptions VALUES (5, '2027-01-04 10:59:14.624274+00', false, false, NULL, NULL);
INSERT INTO public.order_outbox_exceptions VALUES (6, '2027-01-04 10:59:14.677107+00', false, false, NULL, NULL);
INSERT INTO public.order_outbox_exceptions VALUES (11, '2027-01-04 10:59:14.677107+00', false, false, NULL, NULL);
INSERT INTO public.order_outbox_exceptions VALUES (15, NULL, true, false, 'order', 'blocked');
INSERT INTO public.order_outbox_exceptions VALUES (8, '2027-01-04 10:59:17.806118+00', false, false, NULL, NULL);
INSERT INTO public.order_outbox_exceptions VALUES (14, NULL, true, false, 'order', 'blocked');
INSERT INTO public.order_outbox_exceptions VALUES (7, NULL, false, false, NULL, NULL);

INSERT INTO public.order_outbox_migrations VALUES ('outbox', 3);

INSERT INTO public.order_outbox_relay VALUES (4, NULL, '2027-01-04 10:59:30.257859+00', '2027-01-04 10:52:21.257903+00', 9223372036854775807, false, 'order', 'made.postgres.', 'envelope', NULL, 10);

INSERT INTO public.order_outbox_scheduled VALUES ('2027-01-04 10:59:23.064629+00', '2027-01-04 10:59:23.065055+00', '01a2e05a-9735-7026-9a98-48efd5874d54', 'due', 'order', 'due', '[{"id":"01a2e05a-9735-7026-9a98-48efd5874d54","id_given":false,"is_twin":false,"is_sequenced":true,"topic":"stored.order.placed","event_type":"Placed","event_version":1,"aggregate_type":"order","aggregate_id":"due","partition_key":"due","payload":"{\"order\":\"due\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":"{\"outbox-twins\":\"[{\\\"topic\\\":\\\"stored.order.placed\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":1,\\\"rowId\\\":\\\"01a2e05a-9735-7026-9a98-48efd5874d54\\\"},{\\\"topic\\\":\\\"stored.order.placed.v2\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":2,\\\"rowId\\\":\\\"01a2e05a-9735-7026-9a98-48f03b87c199\\\"}]\",\"region\":\"eu\"}","extra":null},{"id":"01a2e05a-9735-7026-9a98-48f03b87c199","id_given":false,"is_twin":true,"is_sequenced":true,"topic":"stored.order.placed.v2","event_type":"Placed","event_version":2,"aggregate_type":"order","aggregate_id":"due","partition_key":"due","payload":"{\"order\":\"due\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":"{\"outbox-twins\":\"[{\\\"topic\\\":\\\"stored.order.placed\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":1,\\\"rowId\\\":\\\"01a2e05a-9735-7026-9a98-48efd5874d54\\\"},{\\\"topic\\\":\\\"stored.order.placed.v2\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":2,\\\"rowId\\\":\\\"01a2e05a-9735-7026-9a98-48f03b87c199\\\"}]\",\"region\":\"eu\"}","extra":null}]');
INSERT INTO public.order_outbox_scheduled VALUES ('2126-12-11 10:59:23.065725+00', '2027-01-04 10:59:23.065817+00', '01a2e05a-9739-70ec-8cdf-a93eb55f8477', 'later', 'order', 'later', '[{"id":"01a2e05a-9739-70ec-8cdf-a93eb55f8477","id_given":false,"is_twin":false,"is_sequenced":true,"topic":"stored.order.placed","event_type":"Placed","event_version":1,"aggregate_type":"order","aggregate_id":"later","partition_key":"later","payload":"{\"order\":\"later\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":null,"extra":null}]');

INSERT INTO public.uuid_events VALUES ('feecfffe-1bcd-4ef0-8123-456789abcdef', 'order', 'blocked', 'Amended', '2', '2026-01-01 00:00:00', NULL, NULL, 2);
INSERT INTO public.uuid_events VALUES ('feecfffd-1bcd-4ef0-8123-456789abcdef', 'order', 'blocked', 'Placed', '3', '2026-01-01 00:00:00', NULL, NULL, 3);
INSERT INTO public.uuid_events VALUES ('feecffff-1bcd-4ef0-8123-456789abcdef', 'order', 'sent', 'Placed', '1', '2026-01-01 00:00:00', '2027-01-04 10:59:27', NULL, 1);
INSERT INTO public.uuid_events VALUES ('feecfffb-1bcd-4ef0-8123-456789abcdef', 'order', 'sent', 'Placed', '5', '2026-01-01 00:00:00', NULL, NULL, 4);

INSERT INTO public.uuid_events_blocked VALUES ('order', 'blocked', 2, 'feecfffe-1bcd-4ef0-8123-456789abcdef', 'Amended', NULL, 'event type "Amended" has no route; restart the relay with one, or discard the event', 0, '2027-01-04 10:59:27.071786+00', false, '2027-01-04 10:59:28.608232+00');

INSERT INTO public.uuid_events_migrations VALUES ('relay', 3);

INSERT INTO public.uuid_events_relay VALUES (1, NULL, '2027-01-04 10:59:37.300628+00', '2027-01-04 10:52:21.257903+00', NULL, false, 'uuid_events-e45eb4c1', 'made.postgres.', 'envelope', NULL, 10, true);

SELECT pg_catalog.setval('public.billing_inbox_id_seq', 8, true);

SELECT pg_catalog.setval('public.billing_inbox_skips_id_seq', 1, true);

SELECT pg_catalog.setval('public.effects_id_seq', 9, true);

SELECT pg_catalog.setval('public.ledger_outbox_floor', 3, true);

SELECT pg_catalog.setval('public.ledger_outbox_position', 4, true);

SELECT pg_catalog.setval('public.ledger_outbox_wake', -9223372036854775808, false);

SELECT pg_catalog.setval('public.order_outbox_floor', 17, true);

SELECT pg_catalog.setval('public.order_outbox_position', 21, true);

SELECT pg_catalog.setval('public.order_outbox_wake', 17, true);

SELECT pg_catalog.setval('public.uuid_events_serial', 4, true);

ALTER TABLE ONLY public.billing_inbox_consumer
    ADD CONSTRAINT billing_inbox_consumer_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_cursors
    ADD CONSTRAINT billing_inbox_cursors_pkey PRIMARY KEY (stream);

ALTER TABLE ONLY public.billing_inbox_ids
    ADD CONSTRAINT billing_inbox_ids_pkey PRIMARY KEY (id_digest, source_digest, key_digest);

ALTER TABLE ONLY public.billing_inbox_joined
    ADD CONSTRAINT billing_inbox_joined_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_migrations
    ADD CONSTRAINT billing_inbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.billing_inbox_offsets
    ADD CONSTRAINT billing_inbox_offsets_pkey PRIMARY KEY (consumer_group, topic, partition_id);

ALTER TABLE ONLY public.billing_inbox_outages
    ADD CONSTRAINT billing_inbox_outages_pkey PRIMARY KEY (handler_key);

ALTER TABLE ONLY public.billing_inbox
    ADD CONSTRAINT billing_inbox_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_seen
    ADD CONSTRAINT billing_inbox_seen_pkey PRIMARY KEY (event_id, topic, source, key_digest);

ALTER TABLE ONLY public.billing_inbox_skips
    ADD CONSTRAINT billing_inbox_skips_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_topics
    ADD CONSTRAINT billing_inbox_topics_pkey PRIMARY KEY (consumer_group, topic);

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

ALTER TABLE ONLY public.ledger_outbox_checkpoints
    ADD CONSTRAINT ledger_outbox_checkpoints_pkey PRIMARY KEY (last_position);

ALTER TABLE ONLY public.ledger_outbox_counters
    ADD CONSTRAINT ledger_outbox_counters_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.ledger_outbox_cursor
    ADD CONSTRAINT ledger_outbox_cursor_pkey PRIMARY KEY (last_position);

ALTER TABLE ONLY public.ledger_outbox_exceptions
    ADD CONSTRAINT ledger_outbox_exceptions_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY public.ledger_outbox_migrations
    ADD CONSTRAINT ledger_outbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.ledger_outbox
    ADD CONSTRAINT ledger_outbox_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.ledger_outbox_relay
    ADD CONSTRAINT ledger_outbox_relay_pkey PRIMARY KEY (term);

ALTER TABLE ONLY public.ledger_outbox_scheduled
    ADD CONSTRAINT ledger_outbox_scheduled_pkey PRIMARY KEY (schedule_key);

ALTER TABLE ONLY public.order_outbox_blocked
    ADD CONSTRAINT order_outbox_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_checkpoints
    ADD CONSTRAINT order_outbox_checkpoints_pkey PRIMARY KEY (last_position);

ALTER TABLE ONLY public.order_outbox_counters
    ADD CONSTRAINT order_outbox_counters_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_cursor
    ADD CONSTRAINT order_outbox_cursor_pkey PRIMARY KEY (last_position);

ALTER TABLE ONLY public.order_outbox_exceptions
    ADD CONSTRAINT order_outbox_exceptions_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY public.order_outbox_migrations
    ADD CONSTRAINT order_outbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.order_outbox
    ADD CONSTRAINT order_outbox_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.order_outbox_relay
    ADD CONSTRAINT order_outbox_relay_pkey PRIMARY KEY (term);

ALTER TABLE ONLY public.order_outbox_scheduled
    ADD CONSTRAINT order_outbox_scheduled_pkey PRIMARY KEY (schedule_key);

ALTER TABLE ONLY public.uuid_events_blocked
    ADD CONSTRAINT uuid_events_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.uuid_events_migrations
    ADD CONSTRAINT uuid_events_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.uuid_events
    ADD CONSTRAINT uuid_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.uuid_events_relay
    ADD CONSTRAINT uuid_events_relay_pkey PRIMARY KEY (term);

CREATE INDEX billing_inbox_due ON public.billing_inbox_cursors USING btree (wake_at) WHERE (wake_at IS NOT NULL);

CREATE UNIQUE INDEX billing_inbox_event ON public.billing_inbox USING btree (event_id, topic, stream, COALESCE(sequence, ('-1'::integer)::bigint), source);

CREATE INDEX billing_inbox_letters ON public.billing_inbox USING btree (letter_at) WHERE (letter_at IS NOT NULL);

CREATE INDEX billing_inbox_line ON public.billing_inbox USING btree (stream, "position", id) WHERE (NOT (aside AND (state = ANY (ARRAY['dead'::text, 'late'::text]))));

CREATE INDEX billing_inbox_seen_at ON public.billing_inbox_seen USING btree (seen_at);

CREATE INDEX billing_inbox_unskipped ON public.billing_inbox USING btree (stream, "position", id) WHERE ((state <> 'skipped'::text) AND (NOT (aside AND (state = ANY (ARRAY['dead'::text, 'late'::text])))));

CREATE INDEX ledger_outbox_blocked_due ON public.ledger_outbox_blocked USING btree (retry_at);

CREATE UNIQUE INDEX ledger_outbox_by_position ON public.ledger_outbox USING btree ("position");

CREATE INDEX ledger_outbox_by_time ON public.ledger_outbox_checkpoints USING btree (sent_at);

CREATE INDEX ledger_outbox_due ON public.ledger_outbox_scheduled USING btree (due_at, schedule_key);

CREATE INDEX ledger_outbox_due_for ON public.ledger_outbox_scheduled USING btree (aggregate_id, aggregate_type);

CREATE INDEX ledger_outbox_free ON public.ledger_outbox_exceptions USING btree ("position") WHERE ((sent_at IS NULL) AND (NOT held));

CREATE INDEX ledger_outbox_history ON public.ledger_outbox USING btree (aggregate_type, aggregate_id, sequence) WHERE (sequence IS NOT NULL);

CREATE INDEX ledger_outbox_late ON public.ledger_outbox_exceptions USING btree (sent_at);

CREATE INDEX ledger_outbox_unsequenced ON public.ledger_outbox USING btree (aggregate_type, aggregate_id) WHERE (sequence IS NULL);

CREATE INDEX ledger_outbox_waiting ON public.ledger_outbox_exceptions USING btree (aggregate_id, aggregate_type) WHERE held;

CREATE INDEX order_outbox_blocked_due ON public.order_outbox_blocked USING btree (retry_at);

CREATE UNIQUE INDEX order_outbox_by_position ON public.order_outbox USING btree ("position");

CREATE INDEX order_outbox_by_time ON public.order_outbox_checkpoints USING btree (sent_at);

CREATE INDEX order_outbox_due ON public.order_outbox_scheduled USING btree (due_at, schedule_key);

CREATE INDEX order_outbox_due_for ON public.order_outbox_scheduled USING btree (aggregate_id, aggregate_type);

CREATE INDEX order_outbox_free ON public.order_outbox_exceptions USING btree ("position") WHERE ((sent_at IS NULL) AND (NOT held));

CREATE INDEX order_outbox_late ON public.order_outbox_exceptions USING btree (sent_at);

CREATE INDEX order_outbox_unsequenced ON public.order_outbox USING btree (aggregate_type, aggregate_id) WHERE (sequence IS NULL);

CREATE INDEX order_outbox_waiting ON public.order_outbox_exceptions USING btree (aggregate_id, aggregate_type) WHERE held;

CREATE INDEX uuid_events_blocked_due ON public.uuid_events_blocked USING btree (retry_at);

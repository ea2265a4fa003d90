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

CREATE FUNCTION public.order_outbox_publish(topic text, aggregate_type text, aggregate_id text, event_type text, payload text, partition_key text DEFAULT NULL::text, event_version integer DEFAULT NULL::integer, event_id uuid DEFAULT NULL::uuid, occurred_at timestamp with time zone DEFAULT NULL::timestamp with time zone, actor_id text DEFAULT NULL::text, traceparent text DEFAULT NULL::text, tracestate text DEFAULT NULL::text, headers jsonb DEFAULT NULL::jsonb, extra jsonb DEFAULT NULL::jsonb, expected_sequence bigint DEFAULT NULL::bigint, sequenced boolean DEFAULT true, max_bytes integer DEFAULT 900000) RETURNS uuid
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $_$
DECLARE
    v_id uuid := coalesce(event_id, gen_random_uuid());
    v_key text := coalesce(partition_key, aggregate_id);
    v_bytes bigint := octet_length(
        concat(payload, headers::text, extra::text, actor_id, traceparent, tracestate));
    v_problem text;
    v_result record;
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

CREATE TABLE public.billing_inbox_seen (
    topic text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone NOT NULL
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

CREATE TABLE public.effects (
    id integer NOT NULL,
    event text NOT NULL
);

CREATE SEQUENCE public.effects_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.effects_id_seq OWNED BY public.effects.id;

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

CREATE TABLE public.order_outbox_relay (
    term bigint NOT NULL,
    holder text,
    expires_at timestamp with time zone NOT NULL,
    server timestamp with time zone,
    keep_seconds bigint,
    keeps_history boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

ALTER TABLE ONLY public.effects ALTER COLUMN id SET DEFAULT nextval('public.effects_id_seq'::regclass);

ALTER TABLE ONLY public.order_outbox ALTER COLUMN "position" SET DEFAULT 
CASE
    WHEN (pg_current_xact_id() IS NOT NULL) THEN nextval('public.order_outbox_position'::regclass)
    ELSE NULL::bigint
END;

INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (1, 'order/order/c', 2, 'parked', false, 0, 'waits for sequence 1 on stored.order.placed, with nothing handled yet', NULL, NULL, 0, NULL, NULL, NULL, '2026-12-26 09:33:13.797304+00', 'stored.order.paid', '01a2b1b2-7658-706c-a0cb-0bd867c3c135', 'Paid', 'c', 2, '{"stored.order.placed":1}', 1798277592675, 0, 0, '\x63', '\x7b226576656e744964223a2230316132623162322d373635382d373036632d613063622d306264383637633363313335222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032362d31322d32365430393a33333a31322e3637355a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2263222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2263222c226e6f7465223a22227d7d', '[["eventId","01a2b1b2-7658-706c-a0cb-0bd867c3c135"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (3, 'order/order/d', 2, 'parked', false, 0, NULL, NULL, NULL, 0, NULL, NULL, NULL, '2026-12-26 09:33:13.797581+00', 'stored.order.paid', '01a2b1b2-7658-706c-a0cb-0bda6cf90eb2', 'Paid', 'd', 2, '{"stored.order.placed":1}', 1798277592675, 0, 1, '\x64', '\x7b226576656e744964223a2230316132623162322d373635382d373036632d613063622d306264613663663930656232222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032362d31322d32365430393a33333a31322e3637355a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264222c226e6f7465223a22227d7d', '[["eventId","01a2b1b2-7658-706c-a0cb-0bda6cf90eb2"],["eventType","Paid"]]');
INSERT INTO public.billing_inbox OVERRIDING SYSTEM VALUE VALUES (2, 'order/order/d', 1, 'dead', false, 1, 'the order is unknown', NULL, '2026-12-26 09:33:13.815051+00', 0, NULL, NULL, NULL, '2026-12-26 09:33:13.79513+00', 'stored.order.placed', '01a2b1b2-7658-706c-a0cb-0bd922a068c6', 'Placed', 'd', 1, '{}', 1798277592675, 0, 1, '\x64', '\x7b226576656e744964223a2230316132623162322d373635382d373036632d613063622d306264393232613036386336222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032362d31322d32365430393a33333a31322e3637355a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2264222c226e6f7465223a22227d7d', '[["eventId","01a2b1b2-7658-706c-a0cb-0bd922a068c6"],["eventType","Placed"]]');

INSERT INTO public.billing_inbox_cursors VALUES ('order/order/a', '{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2b1b2-7658-706c-a0cb-0bd61b18b966","time":1798277592673}}}', NULL);
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/c', '{}', '2026-12-26 09:38:13.797304+00');
INSERT INTO public.billing_inbox_cursors VALUES ('order/order/d', '{}', NULL);

INSERT INTO public.billing_inbox_migrations VALUES ('inbox', 1);

INSERT INTO public.effects VALUES (1, 'a1');

INSERT INTO public.order_outbox VALUES (3, 2, '2026-12-26 09:33:12.675243+00', '2026-12-26 09:33:12.675243+00', '2026-12-26 09:33:12.800339+00', '01a2b1b2-7658-706c-a0cb-0bd867c3c135', 1, false, false, 'stored.order.paid', 'order', 'c', 'c', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"c","note":""}');
INSERT INTO public.order_outbox VALUES (1, 1, '2026-12-26 09:33:12.673547+00', '2026-12-26 09:33:12.673547+00', '2026-12-26 09:33:12.805677+00', '01a2b1b2-7658-706c-a0cb-0bd61b18b966', 1, false, false, 'stored.order.placed', 'order', 'a', 'a', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"a","note":""}');
INSERT INTO public.order_outbox VALUES (5, 2, '2026-12-26 09:33:12.675507+00', '2026-12-26 09:33:12.675508+00', '2026-12-26 09:33:12.805989+00', '01a2b1b2-7658-706c-a0cb-0bda6cf90eb2', 1, false, false, 'stored.order.paid', 'order', 'd', 'd', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"d","note":""}');
INSERT INTO public.order_outbox VALUES (4, 1, '2026-12-26 09:33:12.675379+00', '2026-12-26 09:33:12.67538+00', '2026-12-26 09:33:12.809235+00', '01a2b1b2-7658-706c-a0cb-0bd922a068c6', 1, false, false, 'stored.order.placed', 'order', 'd', 'd', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"d","note":""}');
INSERT INTO public.order_outbox VALUES (7, 2, '2026-12-26 09:33:13.043603+00', '2026-12-26 09:33:13.043564+00', NULL, '01a2b1b2-77d1-7710-ac70-183287c48d48', 1, true, false, 'stored.order.paid', 'order', 'b', 'b', 'Paid', '{"stored.order.placed": 1}', NULL, NULL, NULL, NULL, NULL, '{"order":"b","note":""}');
INSERT INTO public.order_outbox VALUES (6, 1, '2026-12-26 09:33:12.845166+00', '2026-12-26 09:33:12.845154+00', NULL, '01a2b1b2-770b-74c0-824c-7a6c977d8535', 1, true, false, 'stored.order.placed', 'order', 'b', 'b', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"b","note":"DCgkqDiEbAJRbFLRKQ0F56HMJ1akhtRTn3u3pkQwWabeDn9PAJmeYNXYWcx0u2xOKmwL2qnfEZcOguBRkRB91NAQI7lQZXHGcWZrx91d9fzBQi1QEQ1P9rP3lSrD72DvM9qtEhZXuzY2mvFjpGOYnC1F6wtnnvSDiHqpMjHXwz3TMVSoMZ5LvQtX9lSxuZAn6zPeadQ9wvr5PP8ADnLO6fmdRN2c4OiBMOAvzlnVNMgJlIOAY4oANh5ap6oUEgtOIJKYrxQ9TESDdwy7MC8vr72czOHU6HIQkRIY2bY2mGEpB3xUuoob3B8mGd6VCCS3TLYn4ba9sBQYzNxVf25R3M8bpco9ToZG4VhEveNK8PhqGYK0DEqusVizWbUX3h8pSq7EWRUqSsHrDCzGl71Vnao9dSs6BWhueCAhomOCBBoVXTN7A60cl3jpznCrLDCEZXA5EFYGSRJujZtohK7VLBfKlCZTUudr2uSUkr4SQQzKPFsHcFi2ZNyqoUhD46Z3xy1ozqmzL2NKIDGZWfZuYyY0HRoqw1d0nBdWHNIYo6LbrqpZ0VZnvgNmRjezkaz3wGGBg7wEJhcdkgRK9CozBTOZ"}');
INSERT INTO public.order_outbox VALUES (2, 1, '2026-12-26 09:33:12.675051+00', '2026-12-26 09:33:12.675051+00', NULL, '01a2b1b2-7658-706c-a0cb-0bd7159c9f08', 1, false, false, 'stored.order.placed', 'order', 'c', 'c', 'Placed', '{}', NULL, NULL, NULL, NULL, NULL, '{"order":"c","note":""}');
INSERT INTO public.order_outbox VALUES (8, 2, '2026-12-26 09:33:14.11028+00', '2026-01-02 03:04:05.678+00', NULL, '00000000-0000-0000-0000-0000000000a2', 1, false, false, 'stored.order.paid', 'order', 'a', 'a', 'Paid', '{"stored.order.placed": 1}', 'till 3', '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01', NULL, '{"region":"eu"}', '{"tenantId":"t7"}', '{"order":"a","note":"café \u0000"}');

INSERT INTO public.order_outbox_blocked VALUES ('order', 'b', 6, '01a2b1b2-770b-74c0-824c-7a6c977d8535', 'Placed', 'stored.order.placed', 'MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event', 2, '2026-12-26 09:33:12.945003+00', false, '2026-12-26 09:33:15.532584+00');

INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'c', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'd', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'b', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');
INSERT INTO public.order_outbox_counters VALUES (2, 'order', 'a', '{"stored.order.paid": 2, "stored.order.placed": 1}', '{"stored.order.placed": 1}');

INSERT INTO public.order_outbox_migrations VALUES ('outbox', 1);
INSERT INTO public.order_outbox_migrations VALUES ('relay', 1);

INSERT INTO public.order_outbox_relay VALUES (3, NULL, '2026-12-26 09:33:23.578543+00', '2026-12-26 09:29:04.301785+00', NULL, false);

SELECT pg_catalog.setval('public.billing_inbox_id_seq', 3, true);

SELECT pg_catalog.setval('public.billing_inbox_skips_id_seq', 1, false);

SELECT pg_catalog.setval('public.effects_id_seq', 1, true);

SELECT pg_catalog.setval('public.order_outbox_position', 8, true);

ALTER TABLE ONLY public.billing_inbox_cursors
    ADD CONSTRAINT billing_inbox_cursors_pkey PRIMARY KEY (stream);

ALTER TABLE ONLY public.billing_inbox_joined
    ADD CONSTRAINT billing_inbox_joined_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_migrations
    ADD CONSTRAINT billing_inbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.billing_inbox
    ADD CONSTRAINT billing_inbox_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.billing_inbox_seen
    ADD CONSTRAINT billing_inbox_seen_pkey PRIMARY KEY (event_id, topic);

ALTER TABLE ONLY public.billing_inbox_skips
    ADD CONSTRAINT billing_inbox_skips_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.order_outbox_blocked
    ADD CONSTRAINT order_outbox_blocked_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_counters
    ADD CONSTRAINT order_outbox_counters_pkey PRIMARY KEY (aggregate_type, aggregate_id);

ALTER TABLE ONLY public.order_outbox_migrations
    ADD CONSTRAINT order_outbox_migrations_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY public.order_outbox
    ADD CONSTRAINT order_outbox_pkey PRIMARY KEY (id) WITH (fillfactor='50');

ALTER TABLE ONLY public.order_outbox_relay
    ADD CONSTRAINT order_outbox_relay_pkey PRIMARY KEY (term);

CREATE INDEX billing_inbox_due ON public.billing_inbox_cursors USING btree (wake_at) WHERE (wake_at IS NOT NULL);

CREATE UNIQUE INDEX billing_inbox_event ON public.billing_inbox USING btree (event_id, topic, stream, COALESCE(sequence, ('-1'::integer)::bigint));

CREATE INDEX billing_inbox_letters ON public.billing_inbox USING btree (letter_at) WHERE (letter_at IS NOT NULL);

CREATE INDEX billing_inbox_line ON public.billing_inbox USING btree (stream, "position", id) WHERE (NOT (aside AND (state = ANY (ARRAY['dead'::text, 'late'::text]))));

CREATE INDEX billing_inbox_seen_at ON public.billing_inbox_seen USING btree (seen_at);

CREATE INDEX order_outbox_blocked_due ON public.order_outbox_blocked USING btree (retry_at);

CREATE INDEX order_outbox_held ON public.order_outbox USING btree (aggregate_type, aggregate_id, "position") WHERE held;

CREATE INDEX order_outbox_pending ON public.order_outbox USING btree ("position") WHERE ((published_at IS NULL) AND (NOT held));

CREATE INDEX order_outbox_published ON public.order_outbox USING btree (published_at) WHERE (published_at IS NOT NULL);


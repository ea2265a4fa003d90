CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- With a larger cache, a session could hand out a position below one already committed.
CREATE SEQUENCE {table_position} CACHE 1;

CREATE TABLE {table} (
    -- The relay stops waiting for a position once every transaction id taken before it has ended,
    -- so a writer must hold its id before it draws one.
    position       bigint      NOT NULL
        DEFAULT CASE WHEN pg_current_xact_id() IS NOT NULL THEN nextval('{table_position}') END,
    sequence       bigint,
    created_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    occurred_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    published_at   timestamptz,
    -- Marking a row adds a second entry, which would otherwise split the page.
    id             uuid        PRIMARY KEY WITH (fillfactor = 50),
    event_version  bigint      NOT NULL,
    -- Waits behind a blocked aggregate.
    held           boolean     NOT NULL DEFAULT false,
    -- Is sent as a placeholder.
    discarded      boolean     NOT NULL DEFAULT false,
    topic          text        NOT NULL,
    aggregate_type text        NOT NULL,
    aggregate_id   text        NOT NULL,
    partition_key  text        NOT NULL,
    event_type     text        NOT NULL,
    previous       text,
    actor_id       text,
    traceparent    text,
    tracestate     text,
    headers        text,
    extra          text,
    -- Not jsonb, which reorders keys and refuses \u0000.
    payload        text        NOT NULL
) WITH (
    -- Every row dies young, so vacuum by count and not by share of the table.
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 50000,
    autovacuum_vacuum_cost_delay = 1,
    vacuum_index_cleanup = on,
    -- Truncating takes a lock that writers would wait for.
    vacuum_truncate = false
);
ALTER SEQUENCE {table_position} OWNED BY {table}.position;
CREATE INDEX {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held;
CREATE INDEX {name_held} ON {table} (aggregate_type, aggregate_id, position) WHERE held;
CREATE INDEX {name_published} ON {table} (published_at) WHERE published_at IS NOT NULL;

-- One row per aggregate, which outlives its events. Its lock puts the events in commit order.
CREATE TABLE {table_counters} (
    sequence       bigint NOT NULL,
    aggregate_type text   NOT NULL,
    aggregate_id   text   NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         jsonb  NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       jsonb  NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.02);

-- Writes one event. `outcome` is written, duplicate or conflict; the last two change nothing.
CREATE FUNCTION {table_append}(
    p_id uuid, p_topic text, p_aggregate_type text, p_aggregate_id text, p_partition_key text,
    p_event_type text, p_event_version bigint, p_payload text, p_occurred_at timestamptz,
    p_actor_id text, p_traceparent text, p_tracestate text, p_headers text, p_extra text,
    p_sequenced boolean, p_expected bigint,
    OUT outcome text, OUT number bigint
) LANGUAGE plpgsql AS $$
DECLARE
    v_previous text;
BEGIN
    IF p_sequenced THEN
        INSERT INTO {table_counters} AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1, jsonb_build_object(p_topic, 1), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1)
        RETURNING c.sequence, c.previous::text INTO number, v_previous;
    END IF;

    IF p_expected IS NULL OR p_expected = number - 1 THEN
        INSERT INTO {table} (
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
    ELSIF EXISTS (SELECT FROM {table} WHERE id = p_id) THEN
        -- A repeated command is behind its own first event; say what it is.
        outcome := 'duplicate';
    ELSE
        outcome := 'conflict';
    END IF;

    IF p_sequenced THEN
        UPDATE {table_counters} SET sequence = sequence - 1, latest = previous
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id
        RETURNING sequence INTO number;
    END IF;
END
$$;

-- Writes all events or none. `p_slot` points each sequenced event at its aggregate in the first
-- two arrays, which are distinct and sorted. On failure the last of `numbers` is the culprit's.
CREATE FUNCTION {table_append_all}(
    p_counter_type text[], p_counter_id text[], p_slot integer[],
    p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[],
    p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[],
    p_occurred_at timestamptz[], p_actor_id text[], p_traceparent text[], p_tracestate text[],
    p_headers text[], p_extra text[], p_expected bigint[],
    OUT outcome text, OUT numbers bigint[]
) LANGUAGE plpgsql AS $$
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
        INSERT INTO {table_counters} AS c (aggregate_type, aggregate_id, sequence, latest, previous)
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
            outcome := CASE WHEN EXISTS (SELECT FROM {table} WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO {table} (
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
    INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)
    SELECT *, '{}' FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

-- Publishes from SQL. Returns the event's id, or NULL if an event with `event_id` is there already.
CREATE FUNCTION {table_publish}(
    topic text, aggregate_type text, aggregate_id text, event_type text, payload text,
    partition_key text DEFAULT NULL, event_version integer DEFAULT NULL, event_id uuid DEFAULT NULL,
    occurred_at timestamptz DEFAULT NULL, actor_id text DEFAULT NULL,
    traceparent text DEFAULT NULL, tracestate text DEFAULT NULL,
    headers jsonb DEFAULT NULL, extra jsonb DEFAULT NULL,
    expected_sequence bigint DEFAULT NULL, sequenced boolean DEFAULT true,
    max_bytes integer DEFAULT 900000
) RETURNS uuid LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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

INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 1);

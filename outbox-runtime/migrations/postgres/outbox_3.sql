ALTER TABLE {table_relay}
    -- How the events are sent, once that is known.
    ADD COLUMN IF NOT EXISTS source text,
    ADD COLUMN IF NOT EXISTS topic_prefix text,
    ADD COLUMN IF NOT EXISTS wire_format text,
    -- JSON: each earlier source, and until when it was in use.
    ADD COLUMN IF NOT EXISTS former_sources text,
    -- A lease that ends later than this from now was taken before the clock went back.
    ADD COLUMN IF NOT EXISTS lease_seconds bigint NOT NULL DEFAULT 60;

-- An outbox that takes the place of an existing table does not take its source.
UPDATE {table_relay} SET source = NULL, wire_format = NULL
WHERE EXISTS (SELECT 1 FROM {table_migrations} WHERE component = 'relay' AND version = 3)
    AND NOT EXISTS (SELECT 1 FROM {table_migrations} WHERE component = 'outbox' AND version = 3);

-- Waits until the writers that are open have ended, and with `p_keep` keeps all others out. New writers
-- queue behind it, so it waits only briefly each time.
CREATE FUNCTION {table_await_writers}(p_keep boolean) RETURNS void LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
BEGIN
    LOOP
        BEGIN
            LOCK TABLE {table_counters}, {table} IN ACCESS EXCLUSIVE MODE;
            EXIT WHEN p_keep;
            RAISE SQLSTATE 'OB001';
        EXCEPTION
            WHEN SQLSTATE 'OB001' THEN EXIT;
            WHEN lock_not_available THEN PERFORM pg_sleep(1);
        END;
    END LOOP;
END
$$;

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('{table_by_position}') AND indisvalid)
        OR NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('{table_unsequenced}') AND indisvalid)
    THEN
        IF pg_relation_size('{table}') > 64e6 THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE =
                'writers would wait while the indexes of this outbox are built; run each of these by itself, and then this step again: '
                'DROP INDEX CONCURRENTLY IF EXISTS {table_by_position}; '
                'CREATE UNIQUE INDEX CONCURRENTLY {name_by_position} ON {table} (position); '
                'DROP INDEX CONCURRENTLY IF EXISTS {table_unsequenced}; '
                'CREATE INDEX CONCURRENTLY {name_unsequenced} ON {table} (aggregate_type, aggregate_id) WHERE sequence IS NULL';
        END IF;
        PERFORM {table_await_writers}(true);
        DROP INDEX IF EXISTS {table_by_position}, {table_unsequenced};
        CREATE UNIQUE INDEX {name_by_position} ON {table} (position);
        -- With the history's index, it finds all the events of an aggregate.
        CREATE INDEX {name_unsequenced} ON {table} (aggregate_type, aggregate_id) WHERE sequence IS NULL;
    END IF;
END
$$;

-- Rows are no longer marked. Each is in a range of the cursor, or has an exception, or else is counted by a checkpoint.

-- The ranges of positions that the relay has not dealt with: the holes, and the last range, which has no end.
CREATE TABLE {table_cursor} (
    first_position bigint NOT NULL,
    last_position  bigint PRIMARY KEY,
    -- When the newest row below the range was written, in microseconds since 1970.
    newest         bigint NOT NULL
) WITH (fillfactor = 20);

-- Stretches of up to 1,024 positions, each with how many of its rows Kafka had at that time.
CREATE TABLE {table_checkpoints} (
    first_position bigint      NOT NULL,
    last_position  bigint      PRIMARY KEY,
    row_count      bigint      NOT NULL,
    sent_at        timestamptz NOT NULL
);
CREATE INDEX {name_by_time} ON {table_checkpoints} (sent_at);

-- Rows below the cursor that are still to go, or that went later than their stretch.
CREATE TABLE {table_exceptions} (
    position       bigint  PRIMARY KEY,
    sent_at        timestamptz,
    -- It waits behind a blocked aggregate.
    held           boolean NOT NULL,
    -- Its checkpoint counts it, since it is replayed.
    counted        boolean NOT NULL,
    aggregate_type text,
    aggregate_id   text
);
CREATE INDEX {name_free} ON {table_exceptions} (position) WHERE sent_at IS NULL AND NOT held;
CREATE INDEX {name_waiting} ON {table_exceptions} (aggregate_id, aggregate_type) WHERE held;
CREATE INDEX {name_late} ON {table_exceptions} (sent_at);

UPDATE {table} e SET published_at = r.sent_at
FROM (SELECT unnest(ids) AS id, sent_at FROM {table_receipts} JOIN {table_relay} USING (term)) r
WHERE e.id = r.id AND published_at IS NULL AND NOT held;
DROP TABLE {table_receipts};

-- After this no row can appear below one that is marked.
SELECT {table_await_writers}(false);
INSERT INTO {table_cursor} (first_position, last_position, newest)
SELECT coalesce(max(CASE WHEN published_at IS NOT NULL OR held THEN position + 1 END), -9223372036854775807),
    9223372036854775807, coalesce(extract(epoch FROM max(created_at) FILTER (WHERE isfinite(created_at))) * 1000000, 0)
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

-- The relay keeps its cursor here too, where a writer can read it without a lock. It is unset after a move
-- by logical replication, which restarts every sequence.
CREATE SEQUENCE {table_floor} MINVALUE -9223372036854775808;
SELECT setval('{table_floor}', greatest(first_position - 1, 0)) FROM {table_cursor};
-- Every writer reads these, and they hold nothing but a position.
GRANT SELECT ON SEQUENCE {table_floor}, {table_wake} TO PUBLIC;

-- The remedy for positions that have gone back.
CREATE FUNCTION {table_reposition}() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN setval('{table_floor}', setval('{table_position}', greatest(
        (SELECT max(position) FROM {table}), (SELECT max(position) FROM {table_counters}),
        (SELECT max(first_position) - 1 FROM {table_cursor}),
        pg_sequence_last_value('{table_floor}'), pg_sequence_last_value('{table_position}'), 1)));
END
$$;

-- From here on writers wait, so nothing depends on the size of the table.
SELECT {table_await_writers}(true);
DROP FUNCTION {table_await_writers};
DROP TRIGGER IF EXISTS check_position ON {table};
DROP FUNCTION {table_check_position};

-- Refuses a position that is not above the floor, and wakes a relay that has asked for that.
CREATE FUNCTION {table_check_position}(p_sequence regclass, p_floor bigint, p_position bigint, p_wake bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF (p_position > p_floor) IS NOT TRUE THEN
        RAISE SQLSTATE 'OB500' USING MESSAGE = format(
            'the positions of the outbox have restarted below events that it has had, so this event would overtake them; run: SELECT %s.{name_reposition}()',
            (SELECT relnamespace::regnamespace FROM pg_catalog.pg_class WHERE oid = p_sequence));
    ELSIF p_wake BETWEEN p_position - 4 AND p_position - 1 THEN
        -- A transaction that has sent a NOTIFY cannot be prepared for a two-phase commit.
        PERFORM pg_notify('outbox_' || p_sequence::oid, '') WHERE current_setting('max_prepared_transactions') = '0';
    END IF;
    RETURN p_position;
END
$$;

-- The last position drawn, for a counter to keep. It fails if the counter has kept a higher one.
CREATE FUNCTION {table_drawn}(p_kept bigint) RETURNS bigint LANGUAGE sql RETURN
    CASE WHEN p_kept > coalesce(pg_sequence_last_value('{table_position}'), 0)
    THEN {table_check_position}('{table_position}', NULL, NULL, NULL)
    ELSE pg_sequence_last_value('{table_position}') END;
GRANT EXECUTE ON FUNCTION {table_check_position}, {table_drawn} TO PUBLIC;

ALTER TABLE {table_counters} ADD COLUMN position bigint;
-- Its payload and whatever else may be personal are gone. It is also discarded.
ALTER TABLE {table} ADD COLUMN erased boolean NOT NULL DEFAULT false;
-- The floor is read before the position is drawn, so it is lower unless the sequence has gone back.
ALTER TABLE {table} DROP COLUMN published_at, DROP COLUMN held, ALTER position SET DEFAULT {table_check_position}(
    '{table_position}', pg_sequence_last_value('{table_floor}'),
    CASE WHEN pg_current_xact_id() IS NOT NULL THEN nextval('{table_position}') END,
    pg_sequence_last_value('{table_wake}'));
ALTER INDEX IF EXISTS {table_pkey} RESET (fillfactor);

CREATE VIEW {table_events} WITH (security_invoker) AS
SELECT e.*, NULL::timestamptz AS published_at
FROM {table_cursor} c, LATERAL (
    SELECT position, id, topic, aggregate_type, aggregate_id, sequence, event_type, event_version, payload, partition_key, created_at
    FROM {table} WHERE position BETWEEN c.first_position AND c.last_position ORDER BY position) e
UNION ALL
SELECT e.*, x.sent_at
FROM {table_exceptions} x, LATERAL (
    SELECT position, id, topic, aggregate_type, aggregate_id, sequence, event_type, event_version, payload, partition_key, created_at
    FROM {table} WHERE position = x.position ORDER BY position) e
WHERE x.sent_at IS NULL
UNION ALL
SELECT * FROM (
    SELECT e.*, x.sent_at
    FROM {table_exceptions} x, LATERAL (
        SELECT position, id, topic, aggregate_type, aggregate_id, sequence, event_type, event_version, payload, partition_key, created_at
        FROM {table} WHERE position = x.position ORDER BY position) e
    UNION ALL
    SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
        e.payload, e.partition_key, e.created_at, s.sent_at
    FROM {table_checkpoints} s JOIN {table} e ON e.position BETWEEN s.first_position AND s.last_position
        AND s.last_position BETWEEN e.position AND e.position + 1023
    WHERE NOT EXISTS (SELECT 1 FROM {table_exceptions} x WHERE x.position = e.position)
        AND NOT EXISTS (SELECT 1 FROM {table_cursor} c WHERE e.position BETWEEN c.first_position AND c.last_position)
) sent
-- Asked for pending rows, the planner leaves all this out. It looks for such a contradiction only directly above a UNION ALL.
WHERE sent_at IS NOT NULL;

-- Whoever may use the blocks may use the new tables, and whoever may read the events may read them too.
DO $$
DECLARE
    v_grant record;
BEGIN
    FOR v_grant IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role, oid
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = '{table_blocked}'::regclass OR oid = '{table}'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE format('GRANT %s ON {table_cursor}, {table_checkpoints}, {table_exceptions} TO %s',
            v_grant.privilege_type, v_grant.role);
        IF v_grant.oid = '{table}'::regclass THEN
            EXECUTE format('GRANT SELECT ON {table_events} TO %s', v_grant.role);
        ELSIF v_grant.privilege_type = 'UPDATE' THEN
            EXECUTE format('GRANT UPDATE ON SEQUENCE {table_floor} TO %s', v_grant.role);
        END IF;
    END LOOP;
END
$$;

-- A counter's `latest` now also has its history under `#`, and a digest of the event's id after each
-- sequence. Consumers tell by these that two outboxes share a source, or that one has lost events.
CREATE FUNCTION {table_new_history}() RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_build_object('#',
        floor(date_part('epoch', clock_timestamp()) * 1000)::bigint || '-' || floor(random() * 4294967296)::bigint)
$$;

CREATE FUNCTION {table_digest}(id uuid) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (('x' || left(id::text, 8))::bit(32) # ('x' || substr(id::text, 10, 4) || substr(id::text, 15, 4))::bit(32)
        # ('x' || substr(id::text, 20, 4) || substr(id::text, 25, 4))::bit(32) # ('x' || right(id::text, 8))::bit(32))::bigint
$$;

-- A database may give new functions to nobody by default, and every writer needs these two.
GRANT EXECUTE ON FUNCTION {table_new_history}, {table_digest} TO PUBLIC;

-- Writes one event. `outcome` is written, duplicate or conflict; the last two change nothing.
CREATE OR REPLACE FUNCTION {table_append}(
    p_id uuid, p_topic text, p_aggregate_type text, p_aggregate_id text, p_partition_key text,
    p_event_type text, p_event_version bigint, p_payload text, p_occurred_at timestamptz,
    p_actor_id text, p_traceparent text, p_tracestate text, p_headers text, p_extra text,
    p_sequenced boolean, p_expected bigint,
    OUT outcome text, OUT number bigint
) LANGUAGE plpgsql AS $$
DECLARE
    v_previous text;
    v_history jsonb := {table_new_history}();
    v_digest bigint := {table_digest}(p_id);
BEGIN
    IF p_sequenced THEN
        INSERT INTO {table_counters} AS c (aggregate_type, aggregate_id, sequence, latest, previous, position)
        VALUES (p_aggregate_type, p_aggregate_id, 1, v_history || jsonb_build_object(p_topic, '1:' || v_digest), v_history,
            {table_drawn}(NULL))
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
        SET sequence = c.sequence + 1,
            position = {table_drawn}(c.position),
            previous = c.latest,
            latest = c.latest || jsonb_build_object(p_topic, c.sequence + 1 || ':' || v_digest)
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
        ELSIF NOT EXISTS (SELECT FROM {table} WHERE id = p_id) THEN
            -- It is the position that is taken.
            PERFORM {table_check_position}('{table_position}', NULL, NULL, NULL);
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

-- Writes all events or none. A row with `p_twin` has the sequence, the `previous` and the time of the row before it.
CREATE OR REPLACE FUNCTION {table_append_twins}(
    p_counter_type text[], p_counter_id text[], p_slot integer[],
    p_id uuid[], p_topic text[], p_aggregate_type text[], p_aggregate_id text[],
    p_partition_key text[], p_event_type text[], p_event_version bigint[], p_payload text[],
    p_occurred_at timestamptz[], p_actor_id text[], p_traceparent text[], p_tracestate text[],
    p_headers text[], p_extra text[], p_expected bigint[], p_twin boolean[],
    OUT outcome text, OUT numbers bigint[]
) LANGUAGE plpgsql AS $$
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
        INSERT INTO {table_counters} AS c (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (e.type, e.id, 0, {table_new_history}(), '{}')
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET previous = c.latest, position = {table_drawn}(c.position)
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
            v_digest := {table_digest}(e.id);
            v_time := clock_timestamp();
        END IF;
        IF e.expected <> v_number - 1 THEN
            outcome := CASE WHEN EXISTS (SELECT FROM {table} WHERE id = e.id)
                THEN 'duplicate' ELSE 'conflict' END;
        ELSE
            INSERT INTO {table} (
                id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
                payload, created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
            VALUES (
                e.id, e.topic, e.aggregate_type, e.aggregate_id, e.partition_key, e.event_type,
                e.event_version, e.payload, v_time, coalesce(e.occurred_at, v_time), e.actor_id,
                e.traceparent, e.tracestate, e.headers, e.extra, v_number, v_before::text)
            ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                outcome := 'duplicate';
                IF NOT EXISTS (SELECT FROM {table} WHERE id = e.id) THEN
                    PERFORM {table_check_position}('{table_position}', NULL, NULL, NULL);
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
    INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous, position)
    SELECT *, '{}', {table_drawn}(NULL) FROM unnest(p_counter_type, p_counter_id, v_sequence, v_latest)
    ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE
    SET sequence = excluded.sequence, latest = excluded.latest, position = excluded.position;
EXCEPTION WHEN SQLSTATE 'OB001' THEN
    -- Undoes the writes above, and keeps the variables and the caller's transaction.
    RETURN;
END
$$;

-- Refuses what SQL may not publish or schedule.
CREATE FUNCTION {table_check_event}(
    topic text, aggregate_type text, aggregate_id text, event_type text, payload text, v_key text, event_version integer,
    occurred_at timestamptz, actor_id text, traceparent text, tracestate text, headers jsonb, extra jsonb,
    expected_sequence bigint, sequenced boolean, max_bytes integer
) RETURNS void LANGUAGE plpgsql SET standard_conforming_strings = on AS $$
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
$$;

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
    v_result record;
BEGIN
    PERFORM {table_check_event}(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    v_result := {table_append}(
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
$$;

-- Events that the relay publishes when they fall due.
CREATE TABLE {table_scheduled} (
    due_at         timestamptz NOT NULL,
    created_at     timestamptz NOT NULL,
    id             uuid        NOT NULL,
    schedule_key   text        COLLATE "C" PRIMARY KEY,
    aggregate_type text        NOT NULL,
    aggregate_id   text        NOT NULL,
    -- A JSON array with the event's row, or with one for each twin.
    events         text        NOT NULL
) WITH (
    -- Until a vacuum, each look for what is due steps over what has been sent.
    autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = on, vacuum_truncate = false
);
CREATE INDEX {name_due} ON {table_scheduled} (due_at, schedule_key);
CREATE INDEX {name_due_for} ON {table_scheduled} (aggregate_id, aggregate_type);

-- Says false, and changes nothing, if an event with this id has been published.
CREATE FUNCTION {table_append_later}(
    p_key text, p_due_at timestamptz, p_id uuid, p_aggregate_type text, p_aggregate_id text, p_events text
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO {table_scheduled} (schedule_key, due_at, created_at, id, aggregate_type, aggregate_id, events)
    SELECT p_key, p_due_at, clock_timestamp(), p_id, p_aggregate_type, p_aggregate_id, p_events
    WHERE NOT EXISTS (SELECT FROM {table} WHERE id = p_id)
    ON CONFLICT (schedule_key) DO UPDATE SET due_at = excluded.due_at, created_at = excluded.created_at, id = excluded.id,
        aggregate_type = excluded.aggregate_type, aggregate_id = excluded.aggregate_id, events = excluded.events;
    RETURN FOUND;
END
$$;

CREATE FUNCTION {table_schedule}(
    key text, due_at timestamptz, topic text, aggregate_type text, aggregate_id text, event_type text, payload text,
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
    PERFORM {table_check_event}(topic, aggregate_type, aggregate_id, event_type, payload, v_key, event_version, occurred_at,
        actor_id, traceparent, tracestate, headers, extra, expected_sequence, sequenced, max_bytes);
    RETURN CASE WHEN {table_append_later}(key, due_at, v_id, aggregate_type, aggregate_id, json_build_array(json_build_object(
        'id', v_id, 'id_given', event_id IS NOT NULL, 'is_twin', false, 'is_sequenced', sequenced, 'topic', topic,
        'event_type', event_type, 'event_version', coalesce(event_version, substring(topic FROM '\.v([0-9]{1,9})$')::integer, 1),
        'aggregate_type', aggregate_type, 'aggregate_id', aggregate_id, 'partition_key', v_key, 'payload', payload,
        'occurred_at', to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'actor_id', actor_id,
        'traceparent', traceparent, 'tracestate', tracestate,
        'headers', nullif(headers, '{}')::text, 'extra', nullif(extra, '{}')::text))::text) THEN v_id END;
END
$$;

-- Says whether an event still waited under this key.
CREATE FUNCTION {table_cancel}(key text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(octet_length(key), 0) NOT BETWEEN 1 AND 1024 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'key is empty or too long; give 1 to 1024 bytes';
    END IF;
    DELETE FROM {table_scheduled} WHERE schedule_key = key;
    RETURN FOUND;
END
$$;
GRANT EXECUTE ON FUNCTION {table_check_event}, {table_append_later}, {table_schedule}, {table_cancel} TO PUBLIC;

-- Whoever may publish may schedule. Whoever may relay may publish what is due, and erase.
DO $$
DECLARE
    v_grant record;
BEGIN
    FOR v_grant IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role, oid, privilege_type
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid IN ('{table}'::regclass, '{table_blocked}'::regclass) AND privilege_type = 'INSERT'
            OR oid = '{table}'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE format('GRANT %s ON {table_scheduled} TO %s',
            CASE v_grant.privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'SELECT, INSERT, UPDATE, DELETE' END, v_grant.role);
        IF v_grant.oid = '{table_blocked}'::regclass THEN
            EXECUTE format('GRANT INSERT, UPDATE (erased, payload, headers, extra, actor_id, traceparent, tracestate) ON {table} TO %1$s;
                GRANT SELECT, INSERT, UPDATE ON {table_counters} TO %1$s;
                GRANT USAGE ON SEQUENCE {table_position} TO %1$s;
                GRANT EXECUTE ON FUNCTION {table_append}, {table_append_twins} TO %1$s', v_grant.role);
        END IF;
    END LOOP;
END
$$;

-- Publishes several versions of one event from SQL, with a topic and a payload for each.
CREATE OR REPLACE FUNCTION {table_publish_twins}(
    topics text[], aggregate_type text, aggregate_id text, event_type text, payloads text[],
    partition_key text DEFAULT NULL, event_versions integer[] DEFAULT NULL, event_id uuid DEFAULT NULL,
    occurred_at timestamptz DEFAULT NULL, actor_id text DEFAULT NULL,
    traceparent text DEFAULT NULL, tracestate text DEFAULT NULL,
    headers jsonb DEFAULT NULL, extra jsonb DEFAULT NULL,
    expected_sequence bigint DEFAULT NULL, sequenced boolean DEFAULT true,
    max_bytes integer DEFAULT 900000
) RETURNS uuid LANGUAGE plpgsql SET standard_conforming_strings = on AS $$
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
        UPDATE {table_counters} AS c SET sequence = c.sequence - 1, latest = c.previous
        WHERE i > 0 AND sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
        IF {table_publish}(
            v_twins -> i ->> 'topic', aggregate_type, aggregate_id, event_type, v_payloads[i + 1], partition_key,
            (v_twins -> i ->> 'eventVersion')::integer, (v_twins -> i ->> 'rowId')::uuid, v_time, actor_id,
            traceparent, tracestate, coalesce(headers, '{}') || jsonb_build_object('outbox-twins', v_twins::text),
            extra, expected_sequence, sequenced, max_bytes) IS NULL
        THEN
            RETURN NULL;
        END IF;
    END LOOP;
    UPDATE {table_counters} AS c
    SET latest = c.latest || (SELECT jsonb_object_agg(t.topic, c.sequence || ':' || {table_digest}(v_id)) FROM unnest(topics) AS t (topic))
    WHERE sequenced AND c.aggregate_type = aggregate_type AND c.aggregate_id = aggregate_id;
    RETURN v_id;
END
$$;

-- They look in the table's own schema, whoever calls them.
DO $$
DECLARE
    v_function regproc;
BEGIN
    FOREACH v_function IN ARRAY ARRAY['{table_reposition}', '{table_publish}', '{table_publish_twins}', '{table_schedule}', '{table_cancel}'] LOOP
        EXECUTE format('ALTER FUNCTION %s SET search_path = %s, pg_temp', v_function::regprocedure,
            (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = '{table}'::regclass));
    END LOOP;
END
$$;

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 3);
DELETE FROM {table_migrations} WHERE version < 3 AND component <> 'history';

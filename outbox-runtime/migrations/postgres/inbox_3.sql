-- An id is unique only within its source. `#sha256:any` is no source's name, and matches every one.
ALTER TABLE {table} ADD COLUMN source text COLLATE "C" NOT NULL DEFAULT '#sha256:any';
DROP INDEX {table_event};
CREATE UNIQUE INDEX {name_event} ON {table} (event_id, topic, stream, coalesce(sequence, -1), source);

DO $$
BEGIN
    -- PostgreSQL chose the key's name, and shortens a long one.
    EXECUTE format('ALTER TABLE {table_seen} DROP CONSTRAINT %I', conname)
    FROM pg_constraint WHERE conrelid = '{table_seen}'::regclass AND contype = 'p';
END
$$;
ALTER TABLE {table_seen}
    ALTER source TYPE text COLLATE "C" USING coalesce(source, '#sha256:any'),
    -- Nor is it the same event under another key. 0 matches any.
    ADD COLUMN key_digest integer NOT NULL DEFAULT 0,
    ADD PRIMARY KEY (event_id, topic, source, key_digest);

-- What an event waits for: its predecessor, its twin, a dependency or a subscriber.
ALTER TABLE {table} ADD COLUMN waits_for text;
UPDATE {table} SET waits_for = CASE
    WHEN reason LIKE 'waits for a dependency of its handler: %' THEN 'dependency'
    WHEN reason LIKE 'waits for its twin on %' THEN 'twin'
    WHEN reason LIKE 'waits for an instance that subscribes to %' THEN 'subscriber'
    WHEN state IN ('parked', 'stalled') THEN 'predecessor'
END WHERE reason LIKE 'waits for %' AND state NOT IN ('dead', 'late');
-- Finds what lies behind any number of skipped events.
CREATE INDEX {name_unskipped} ON {table} (stream, position, id)
    WHERE state <> 'skipped' AND NOT (aside AND state IN ('dead', 'late'));

ALTER TABLE {table_cursors}
    -- The stream may have held events that can move without an operator.
    ADD COLUMN holds boolean NOT NULL DEFAULT true,
    -- It changes whenever `progress` does.
    ADD COLUMN version bigint NOT NULL DEFAULT 0,
    -- Carries the version that an upsert expects, and means nothing afterwards.
    ADD COLUMN previous_version bigint;

-- For each handler that has failed, as JSON: its recent attempts, and whether it has an outage.
CREATE TABLE {table_outages} (
    handler_key text COLLATE "C" PRIMARY KEY,
    verdict     text NOT NULL
);
-- The ids that have left {table_seen}, for good. A digest of 0 matches any.
CREATE TABLE {table_ids} (
    id_digest     bigint NOT NULL,
    source_digest integer NOT NULL,
    key_digest    integer NOT NULL,
    PRIMARY KEY (id_digest, source_digest, key_digest)
);

-- One row. Its id tells these tables from those of another consumer with the same group.
CREATE TABLE {table_consumer} (
    id         text COLLATE "C" NOT NULL PRIMARY KEY,
    rebuilt_at timestamptz
);
INSERT INTO {table_consumer} (id) SELECT left(gen_random_uuid()::text, 13);

-- How many partitions a topic had when the consumer first subscribed. Any further one is owed from its start.
-- Format 2 forgot old ids, and `forgot_at` is when it last could have.
CREATE TABLE {table_topics} (
    consumer_group text COLLATE "C" NOT NULL,
    topic          text COLLATE "C" NOT NULL,
    partitions     integer NOT NULL,
    forgot_at      timestamptz,
    PRIMARY KEY (consumer_group, topic)
);
INSERT INTO {table_topics} (consumer_group, topic, partitions, forgot_at)
SELECT consumer_group, topic, max(partition_id) + 1, CASE WHEN max(next_offset) > 0 THEN max(stored_at) END
FROM {table_offsets} GROUP BY consumer_group, topic;
-- Format 1 stored no offsets, and may have run since.
UPDATE {table_topics} SET forgot_at = (SELECT max(seen_at) FROM {table_seen})
WHERE forgot_at < (SELECT max(seen_at) FROM {table_seen});
DELETE FROM {table_unread} WHERE cause = 'read_by_another';

-- Whoever may use {table_cursors} may use the new tables.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_outages}, {table_ids}, {table_consumer}, {table_topics} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
        IF v_grant.privilege_type = 'UPDATE' THEN
            -- For erasing.
            EXECUTE format('GRANT UPDATE (detail) ON {table_skips} TO %s',
                CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
        END IF;
    END LOOP;
END
$$;

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

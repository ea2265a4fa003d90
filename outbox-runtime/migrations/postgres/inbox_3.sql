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
    ADD PRIMARY KEY (event_id, topic, source);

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
-- Whoever may use {table_cursors} may use {table_outages}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_outages} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

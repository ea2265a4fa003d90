CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- How far each partition has been read. It is written after the effects, so a backup or a replica
-- that has it has them too.
CREATE TABLE {table_offsets} (
    consumer_group text        NOT NULL,
    topic          text        NOT NULL,
    partition_id   integer     NOT NULL,
    -- Every record below this is applied or held.
    next_offset    bigint      NOT NULL,
    -- Where reading began.
    first_offset   bigint      NOT NULL,
    -- Rises when the offset is moved other than by reading, so that its reader lets go.
    generation     bigint      NOT NULL,
    -- An operator has just set it, so it holds against the group's offset.
    sought         boolean     NOT NULL,
    -- JSON: records that were read, by which this log is told from another of the same name.
    fingerprints   text        NOT NULL,
    stored_at      timestamptz NOT NULL,
    PRIMARY KEY (consumer_group, topic, partition_id)
) WITH (fillfactor = 30);

-- One row for each worker of each instance, until the instance shuts down.
CREATE TABLE {table_workers} (
    instance text        NOT NULL,
    worker   integer     NOT NULL,
    -- Rises with each transaction. A lower value than was committed shows that the database went back.
    counter  bigint      NOT NULL DEFAULT 0,
    -- JSON: what it is about to handle. Kept only after a crash, to find an event that causes them.
    running  text,
    alive_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (instance, worker)
) WITH (fillfactor = 10);

-- Records that were, or may have been, never read. A row stays until an operator acknowledges it.
CREATE TABLE {table_unread} (
    topic        text        NOT NULL,
    partition_id integer     NOT NULL,
    cause        text        NOT NULL,
    first_offset bigint      NOT NULL,
    end_offset   bigint      NOT NULL,
    noticed_at   timestamptz NOT NULL,
    PRIMARY KEY (topic, partition_id, cause, first_offset)
);

-- The event types that each topic has delivered.
CREATE TABLE {table_types} (
    topic              text    NOT NULL,
    event_type         text    NOT NULL,
    topic_has_handlers boolean NOT NULL,
    -- A handler has taken this type.
    handled            boolean NOT NULL,
    -- How many of its events no handler took.
    unhandled          bigint  NOT NULL,
    acknowledged       boolean NOT NULL DEFAULT false,
    PRIMARY KEY (topic, event_type)
) WITH (fillfactor = 50);

-- An id is unique only within its source. NULL, as the first release writes it, matches any source.
ALTER TABLE {table_seen} ADD COLUMN source text;

-- Whoever may use {table_cursors} may use {table_offsets}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_offsets} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;
-- Whoever may use {table_cursors} may use {table_workers}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_workers} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;
-- Whoever may use {table_cursors} may use {table_unread}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_unread} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;
-- Whoever may use {table_cursors} may use {table_types}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_cursors}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_types} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;
-- For each step since the first release, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
-- Every role reads it at start-up, and it holds nothing but these numbers.
GRANT SELECT ON {table_compat} TO PUBLIC;
INSERT INTO {table_compat} (component, version, oldest_format) VALUES ('offsets', 1, 1);
INSERT INTO {table_migrations} (component, version) VALUES ('offsets', 1);

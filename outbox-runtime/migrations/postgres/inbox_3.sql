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

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('inbox', 3);
DELETE FROM {table_migrations} WHERE version < 3;

ALTER TABLE {table_relay}
    -- How the events are sent, once that is known.
    ADD COLUMN IF NOT EXISTS source text,
    ADD COLUMN IF NOT EXISTS topic_prefix text,
    ADD COLUMN IF NOT EXISTS wire_format text,
    -- JSON: each earlier source, and until when it was in use.
    ADD COLUMN IF NOT EXISTS former_sources text,
    -- A lease that ends later than this from now was taken before the clock went back.
    ADD COLUMN IF NOT EXISTS lease_seconds bigint NOT NULL DEFAULT 60;

-- From here on, one row says which format the tables have.
INSERT INTO {table_migrations} (component, version) VALUES ('relay', 3);
DELETE FROM {table_migrations} WHERE version < 3;

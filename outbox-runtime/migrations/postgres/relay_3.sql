ALTER TABLE {table_relay}
    -- How the events are sent, once that is known.
    ADD COLUMN IF NOT EXISTS source text,
    ADD COLUMN IF NOT EXISTS topic_prefix text,
    ADD COLUMN IF NOT EXISTS wire_format text,
    -- JSON: each earlier source, and until when it was in use.
    ADD COLUMN IF NOT EXISTS former_sources text,
    -- A lease that ends later than this from now was taken before the clock went back.
    ADD COLUMN IF NOT EXISTS lease_seconds bigint NOT NULL DEFAULT 60,
    -- A relay has found a row in the table, so its writers do not delete each at once.
    ADD COLUMN IF NOT EXISTS has_seen_rows boolean NOT NULL DEFAULT false;
UPDATE {table_relay} SET has_seen_rows = term > 0;

-- From here on, one row says which format the tables have.
INSERT INTO {table_migrations} (component, version) VALUES ('relay', 3);
DELETE FROM {table_migrations} WHERE version < 3;

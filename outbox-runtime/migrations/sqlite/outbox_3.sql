-- PostgreSQL's migration explains these columns.
ALTER TABLE {table_relay} ADD COLUMN source TEXT;
ALTER TABLE {table_relay} ADD COLUMN topic_prefix TEXT;
ALTER TABLE {table_relay} ADD COLUMN wire_format TEXT;
ALTER TABLE {table_relay} ADD COLUMN former_sources TEXT;
ALTER TABLE {table_relay} ADD COLUMN lease_seconds INTEGER NOT NULL DEFAULT 60;

-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 3);
DELETE FROM {table_migrations} WHERE version < 3 AND component <> 'history';

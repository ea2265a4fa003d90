-- From here on, one row says which format the tables have.
DROP TABLE IF EXISTS {table_compat};
INSERT INTO {table_migrations} (component, version) VALUES ('outbox', 3);
DELETE FROM {table_migrations} WHERE version < 3 AND component <> 'history';

-- From here on, one row says which format the tables have.
REPLACE INTO {table_migrations} (component, version) VALUES ('relay', 3);
DELETE FROM {table_migrations} WHERE version < 3;

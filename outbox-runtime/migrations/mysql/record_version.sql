REPLACE INTO {table_migrations} (component, version) VALUES ('{component}', {version});
DELETE FROM {table_migrations} WHERE component = '{component}' AND version = 0;

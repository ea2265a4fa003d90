CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

CREATE INDEX {name_history} ON {table} (aggregate_type, aggregate_id, sequence) WHERE sequence IS NOT NULL;
UPDATE {table_relay} SET keeps_history = true;

INSERT INTO {table_migrations} (component, version) VALUES ('history', 1);

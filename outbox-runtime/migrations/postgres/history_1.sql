CREATE INDEX {name_history} ON {table} (aggregate_type, aggregate_id, sequence) WHERE sequence IS NOT NULL;
UPDATE {table_relay} SET keeps_history = true;

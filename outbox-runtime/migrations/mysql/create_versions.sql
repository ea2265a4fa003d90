-- Each statement commits by itself, so each can be run again. Version 0 says that the step has begun.
CREATE TABLE IF NOT EXISTS {table_migrations} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_migrations} (component, version) VALUES ('{component}', 0);

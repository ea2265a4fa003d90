-- For each step, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component VARBINARY(64) NOT NULL, version INT NOT NULL, oldest_format INT NOT NULL,
    PRIMARY KEY (component, version)
) ENGINE = InnoDB;
REPLACE INTO {table_compat} (component, version, oldest_format) VALUES ('{component}', {version}, {format});

-- For each step since the first release, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
INSERT INTO {table_compat} (component, version, oldest_format) VALUES ('{component}', {version}, {format});

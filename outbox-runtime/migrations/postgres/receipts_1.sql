CREATE TABLE IF NOT EXISTS {table_migrations} (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);

-- Batches that Kafka has acknowledged, and whose rows are not marked yet.
CREATE TABLE {table_receipts} (
    id             bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A receipt counts only in this term. A relay that knows nothing of receipts may have marked the
    -- rows since, and an operator may have made them pending again.
    term           bigint      NOT NULL,
    sent_at        timestamptz NOT NULL DEFAULT now(),
    first_position bigint      NOT NULL,
    last_position  bigint      NOT NULL,
    -- A row between those positions may have committed late, so the ids say which were sent.
    ids            uuid[]      NOT NULL
);
-- Ids do not compress.
ALTER TABLE {table_receipts} ALTER ids SET STORAGE EXTERNAL;

-- Whoever may use {table_blocked} may use {table_receipts}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{table_blocked}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {table_receipts} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;
-- For each step since the first release, the oldest stored format whose builds can run on it.
CREATE TABLE IF NOT EXISTS {table_compat} (
    component text NOT NULL, version integer NOT NULL, oldest_format integer NOT NULL,
    PRIMARY KEY (component, version)
);
-- Every role reads it at start-up, and it holds nothing but these numbers.
GRANT SELECT ON {table_compat} TO PUBLIC;
INSERT INTO {table_compat} (component, version, oldest_format) VALUES ('receipts', 1, 1);
INSERT INTO {table_migrations} (component, version) VALUES ('receipts', 1);

-- Whoever may use {old} may use {new}.
DO $$
DECLARE
    v_old pg_class := c FROM pg_class c WHERE oid = '{old}'::regclass;
    v_grant record;
BEGIN
    FOR v_grant IN SELECT * FROM aclexplode(coalesce(v_old.relacl, acldefault('r', v_old.relowner))) LOOP
        EXECUTE format('GRANT %s ON {new} TO %s', v_grant.privilege_type,
            CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END);
    END LOOP;
END
$$;

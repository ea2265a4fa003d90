-- Makes the positions unique, which they are not if their sequence was ever restarted. It can be run
-- again, and so is not recorded.
DO $$
DECLARE
    v_restarted_at timestamptz;
BEGIN
    PERFORM setval('{table_position}', max(position)) FROM {table}
    HAVING max(position) > coalesce(pg_sequence_last_value('{table_position}'), 0);

    SELECT max(created_at) INTO v_restarted_at FROM (
        SELECT created_at, position = lead(position) OVER (ORDER BY position, created_at) AS is_reused FROM {table}
    ) e WHERE is_reused;
    IF v_restarted_at IS NOT NULL THEN
        -- All the rows from before then move below the others, and keep their order.
        UPDATE {table} e SET position = moved.position FROM (
            SELECT id, (SELECT least(min(position), 0) FROM {table})
                - row_number() OVER (ORDER BY created_at DESC, position DESC) AS position
            FROM {table} WHERE created_at <= v_restarted_at
        ) moved WHERE e.id = moved.id;
        UPDATE {table_blocked} b SET position = e.position FROM {table} e WHERE e.id::text = b.event_id;
    END IF;
END
$$;

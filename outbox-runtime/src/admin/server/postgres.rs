//! What `doctor` looks at in a PostgreSQL server.

use std::time::Duration;

use crate::admin::views::Check;
use crate::db::statement::sql;
use crate::db::store::Store;

pub async fn checks(store: &Store, long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
    Ok(vec![
        writable(store).await?,
        durable(store).await?,
        open_transactions(store, long_transaction).await?,
    ])
}

async fn writable(store: &Store) -> sqlx::Result<Check> {
    let why = sql("SELECT CASE WHEN pg_is_in_recovery() THEN 'the server is a standby'
             WHEN current_setting('transaction_read_only')::boolean THEN 'sessions are read-only' END");
    let why: Option<String> = store.read(why).await?.value()?;
    let problem = why.map(|why| format!("{why}, so nothing can be published or marked; connect to the primary, and check `default_transaction_read_only`"));
    Ok(Check::new("writable", problem))
}

/// A role sees the times of other roles' sessions only as a member of `pg_read_all_stats`.
async fn open_transactions(store: &Store, long: Duration) -> sqlx::Result<Check> {
    let oldest = sql("SELECT CAST(extract(epoch FROM now() - began) AS bigint), remedy FROM (
             SELECT xact_start AS began, format('SELECT pg_terminate_backend(%s)', pid) AS remedy
             FROM pg_stat_activity
             WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
             UNION ALL SELECT prepared, format('COMMIT PREPARED or ROLLBACK PREPARED %L', gid)
             FROM pg_prepared_xacts WHERE database = current_database()
         ) open WHERE extract(epoch FROM now() - began) > $1 ORDER BY began LIMIT 1");
    let problem = store.read(oldest.bind(long)).await?.optional(|row| {
        let (seconds, remedy): (i64, &str) = (row.at(0)?, row.at(1)?);
        Ok(format!("one has been open for {seconds} s, and keeps vacuum from clearing sent rows; let it end, or run: {remedy}"))
    })?;
    Ok(Check::new("open transactions", problem))
}

/// A writer's role may have settings of its own, so those of every role are looked at.
async fn durable(store: &Store) -> sqlx::Result<Check> {
    let remedy = sql(
        "SELECT 'turn `fsync` on' WHERE current_setting('fsync') = 'off'
        UNION ALL SELECT 'turn `synchronous_commit` on, for the server, the database and each role'
            WHERE current_setting('synchronous_commit') = 'off' OR EXISTS (
                SELECT FROM pg_db_role_setting, unnest(setconfig) AS setting
                WHERE setting ~* '^synchronous_commit=(off|false|no|0)'
                    AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
                    AND (setrole = 0 OR has_table_privilege(setrole, $1, 'INSERT')))
        UNION ALL SELECT format('run: ALTER TABLE %s SET LOGGED', oid::regclass) FROM pg_class
            WHERE oid IN (to_regclass($1), to_regclass($2)) AND relpersistence = 'u'",
    );
    let remedy = remedy
        .bind(store.tables.qualified(""))
        .bind(store.tables.qualified("_counters"));
    let problem = store.read(remedy).await?.optional(|row| {
        Ok(format!(
            "a crash can take back a change whose event was sent; {}",
            row.at::<&str>(0)?
        ))
    })?;
    Ok(Check::new("durable commits", problem))
}

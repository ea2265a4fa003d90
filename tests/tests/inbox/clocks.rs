//! An instance whose clock is wrong.

use crate::inbox::events::{Placed, feed, placed};
use crate::inbox::rig::Rig;
use chrono::{TimeDelta, Utc};
use outbox_runtime::Received;
use outbox_tests::{Server, on_each_server};
use sqlx::pool::PoolOptions;

on_each_server!(a_retry_goes_by_the_databases_clock);

/// To a session whose time is a day behind, this machine is a day ahead.
async fn a_retry_goes_by_the_databases_clock<DB: Server>() {
    let rig = Rig::<DB>::new().await;
    let go_back = match DB::NAME {
        "MySQL" => "SET timestamp = unix_timestamp() - 86400",
        _ => {
            rig.db.execute("CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() - interval '1 day'").await;
            "SET search_path = public, pg_catalog"
        }
    };
    let pool = PoolOptions::<DB>::new().after_connect(move |on, _| Box::pin(DB::run(on, go_back)));
    let ahead = rig.bare_on(pool.connect(&rig.db.url).await.unwrap());
    let ahead = ahead.on(async |_, _: Received<Placed>| Err("not yet".into()));
    let held = feed([&placed("a")])
        .deliver(&ahead)
        .await
        .unwrap()
        .remove(0);
    for time in [
        held.received_at,
        held.failed_at.unwrap(),
        held.retry_at.unwrap(),
    ] {
        assert!(time < Utc::now() - TimeDelta::hours(23), "{held:?}");
    }
    let _running = rig.start(rig.inbox());
    rig.expect(&["a1"]).await;
}

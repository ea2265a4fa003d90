//! A relay and an inbox in one host.

use outbox_host::{Host, Probe};
use outbox_runtime::Outbox;
use outbox_tests::{eventually, recorder, within_deadline};
use sqlx::Postgres;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::inbox::events::life;
use crate::inbox::rig::Rig;
use crate::relay::rig::get;

#[tokio::test]
async fn it_serves_probes_and_metrics_and_stops_every_part() {
    let (rig, recorder) = (Rig::<Postgres>::new().await, recorder());
    let outbox = rig.db.outbox("hosted").await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (stop, stopped), (release, released)) = (
        listener.local_addr().unwrap().to_string(),
        oneshot::channel(),
        oneshot::channel(),
    );
    let (relay, inbox) = (outbox.relay(rig.broker.kafka()), rig.inbox());
    let healths = (relay.health(), inbox.health());
    let host = Host::new()
        .listen(listener)
        .metrics(|| recorder.render())
        .relay(relay)
        .inbox(inbox, rig.broker.kafka());
    let host = host.part("slow", Probe::new(|| Ok("working")), async |stop| {
        stop.await;
        released.await
    });
    let user = async {
        eventually("readiness", async || {
            get(&address, "/ready")
                .await
                .ends_with("hosted_outbox: leading\nbilling: reading\nslow: working\n")
        })
        .await;
        let mut tx = rig.db.begin().await;
        outbox.publish_all(&mut tx, &life("a")).await.unwrap();
        outbox.commit(tx).await.unwrap();
        rig.wait_for_effects(3).await;
        assert!(
            get(&address, "/metrics")
                .await
                .contains("service=\"hosted\"")
        );
        stop.send(()).unwrap();
        eventually("the shutdown", async || {
            get(&address, "/ready").await.ends_with("shutting down\n")
        })
        .await;
        assert!(get(&address, "/live").await.contains(" 200 "));
        release.send(()).unwrap();
    };
    within_deadline("the host", async {
        tokio::join!(host.run_until(stopped), user)
    })
    .await
    .0
    .unwrap();
    assert!(healths.0.problem().is_some() && healths.1.problem().is_some());
    assert_eq!(outbox.admin().status().await.unwrap().leader, None);
}

#[tokio::test]
async fn a_part_that_fails_stops_the_others_and_is_named() {
    let rig = Rig::<Postgres>::new().await;
    let relay = Outbox::new("unmigrated", rig.db.pool.clone())
        .unwrap()
        .relay(rig.broker.kafka());
    let host = Host::new()
        .inbox(rig.inbox(), rig.broker.kafka())
        .relay(relay);
    let error = within_deadline("the host", host.run_until(std::future::pending::<()>()))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("unmigrated_outbox: ") && error.contains("missing"),
        "{error}"
    );

    recorder();
    let host = Host::new().listen(TcpListener::bind("127.0.0.1:0").await.unwrap());
    assert!(
        host.run_until(async {})
            .await
            .unwrap_err()
            .to_string()
            .contains("Host::metrics")
    );
}

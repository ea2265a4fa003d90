//! The users' test kit, and handlers that publish.

use crate::inbox::events::{Order, Paid, Placed, life};
use crate::inbox::rig::{Billing, states};
use outbox_runtime::inbox::State;
use outbox_runtime::testing::{Feed, published};
use outbox_runtime::{Draft, HandlerError, Received};
use outbox_tests::{Backend, on_each_database};
use std::sync::{Arc, Mutex};

on_each_database!(
    the_kit_gives_what_one_transaction_published_and_nothing_else,
    a_handler_publishes_in_its_own_transaction,
);

async fn the_kit_gives_what_one_transaction_published_and_nothing_else<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let outbox = billing.db.outbox("order").await;
    let [placed, paid, shipped] = life("a");
    let mut tx = billing.db.begin().await;
    outbox.publish(&mut tx, &placed).await.unwrap();
    tx.commit().await.unwrap();

    let mut tx = billing.db.begin().await;
    assert!(
        published::<Order, _>(&outbox, &mut tx)
            .await
            .unwrap()
            .is_empty()
    );
    let draft = Draft::new(&paid).actor("ann").field("tenantId", "t7");
    let first = outbox.publish(&mut tx, draft).await.unwrap();
    outbox.publish(&mut tx, &shipped).await.unwrap();
    let events = published::<Order, _>(&outbox, &mut tx).await.unwrap();
    let summary: Vec<_> = events
        .iter()
        .map(|event| (&event.payload, event.sequence))
        .collect();
    assert_eq!(summary, [(&paid, Some(2)), (&shipped, Some(3))]);
    assert_eq!(
        (&events[0].event_id, &*events[0].source),
        (&first.id.to_string(), "order")
    );
    assert_eq!(
        (
            events[0].actor_id.as_deref(),
            events[0].extra["tenantId"].as_str()
        ),
        (Some("ann"), Some("t7"))
    );
    let unexpected = published::<Paid, _>(&outbox, &mut tx).await.unwrap_err();
    assert!(unexpected.to_string().contains("published Shipped"));
}

#[tokio::test]
async fn a_feed_shuffles_and_repeats_by_its_seed_and_handlers_still_see_order() {
    let billing = Billing::<sqlx::Sqlite>::new().await;
    let mut arrivals = Vec::new();
    for (run, seed) in [1, 1, 2].into_iter().enumerate() {
        let events = [life("a"), life("a"), life("a")];
        let events = events.as_flattened();
        let feed = events
            .iter()
            .try_fold(Feed::new(&format!("run{run}")), Feed::event)
            .unwrap();
        let (read, handled) = (
            Arc::new(Mutex::new(Vec::new())),
            Arc::new(Mutex::new(Vec::new())),
        );
        let (noted, offsets) = (handled.clone(), read.clone());
        let mut inbox = billing.bare().on(async move |_, event: Received<Order>| {
            noted.lock().unwrap().push(event.into_inner());
            Ok(())
        });
        for topic in crate::inbox::events::TOPICS {
            let offsets = offsets.clone();
            inbox = inbox.decoder(topic, move |record| {
                offsets.lock().unwrap().push(record.offset());
                Ok(None)
            });
        }
        assert_eq!(
            states(&feed.shuffled(seed).deliver(&inbox).await.unwrap()),
            []
        );
        assert_eq!(*handled.lock().unwrap(), events);
        arrivals.push(read.lock().unwrap().clone());
    }
    assert!(arrivals[0] == arrivals[1] && arrivals[0] != arrivals[2]);
    assert!(arrivals[0].len() > 9 && !arrivals[0].is_sorted());
}

async fn a_handler_publishes_in_its_own_transaction<DB: Backend>() {
    let billing = Billing::<DB>::new().await;
    let outbox = billing.db.outbox("billing").await;
    let inbox = billing.bare().on(async move |tx, event: Received<Placed>| {
        outbox
            .publish(
                tx,
                &Paid {
                    order: event.order.clone(),
                },
            )
            .await?;
        if event.order == "b" {
            Err(HandlerError::permanent("no credit"))
        } else {
            Ok(())
        }
    });
    let events = [life("a"), life("b")];
    let feed = events
        .as_flattened()
        .iter()
        .try_fold(Feed::new("order"), Feed::event)
        .unwrap();
    let held = feed.shuffled(5).deliver(&inbox).await.unwrap();
    assert_eq!(
        held.iter().map(|held| held.state).collect::<Vec<_>>(),
        [State::Dead]
    );
    assert_eq!(
        billing
            .db
            .texts("SELECT aggregate_id FROM billing_outbox")
            .await,
        ["a"]
    );
}

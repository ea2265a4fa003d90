//! Runs the commands of each recipe in the manual, on the trouble that it is for.

use crate::inbox::events::{Order, PLACED, life};
use crate::inbox::rig::{Dependency, Rig, record};
use outbox_runtime::inbox::State;
use outbox_runtime::{Draft, HandlerError, Inbox, Received};
use outbox_tests::{Backend, eventually, on_database, unique};
use std::time::Duration;

// The commands themselves are tested on each database.
on_database!(
    postgres, Postgres:
    a_handler_has_a_bug,
    a_dependency_is_down,
    an_event_is_lost,
    a_projection_is_built_anew,
    a_new_consumer_joins
);

/// The blocks of commands under one heading.
struct Recipe(std::vec::IntoIter<&'static str>);

impl Recipe {
    fn named(heading: &str) -> Self {
        let mut sections = include_str!("../../../docs/recipes.md").split("\n## ");
        let section = sections
            .find(|section| section.starts_with(heading))
            .expect(heading);
        let blocks = section
            .split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        Self(Vec::from_iter(blocks).into_iter())
    }

    /// Runs the next block, and gives all that it printed.
    async fn step<DB: Backend>(&mut self, rig: &Rig<DB>) -> String {
        let mut printed = String::new();
        for line in self.0.next().unwrap().lines() {
            let (command, comment) = line.split_once('#').unwrap_or((line, ""));
            let command = command.strip_prefix("outbox ").unwrap();
            // The tests' groups are not named after their consumers.
            let command = command.replace("rebuild", &format!("rebuild --group {}", rig.group));
            printed += &rig
                .outbox(&command)
                .await
                .exits(comment.contains("exits 1").into())
                .stdout;
        }
        printed
    }

    fn end(self) {
        assert_eq!(self.0.len(), 0, "the recipe has more steps");
    }
}

/// Orders 1 and so on, with three events each.
async fn with_orders<DB: Backend>(count: usize) -> Rig<DB> {
    let rig = Rig::<DB>::new().await;
    rig.publish(
        (1..=count)
            .flat_map(|order| life(&order.to_string()))
            .map(|event| Draft::new(&event)),
    )
    .await;
    rig
}

async fn wait_for_count<DB: Backend>(rig: &Rig<DB>, state: State, count: u64) {
    let admin = rig.bare().admin();
    eventually(&format!("{count} to be {state}"), async || {
        admin.counts().await.unwrap().contains(&(state, count))
    })
    .await;
}

async fn a_handler_has_a_bug<DB: Backend>() {
    let (rig, mut recipe) = (
        with_orders::<DB>(8).await,
        Recipe::named("A handler has a bug"),
    );
    let buggy = rig.start(
        rig.bare()
            .on(async |tx, event: Received<Order>| match &*event {
                Order::Paid(paid) => Err(HandlerError::permanent(format!(
                    "unknown currency in order {}",
                    paid.order
                ))),
                _ => record(tx, event).await,
            }),
    );
    wait_for_count(&rig, State::Dead, 8).await;
    assert!(
        recipe
            .step(&rig)
            .await
            .contains("unknown currency in order *")
    );
    buggy.stop().await;
    let _fixed = rig.start(rig.inbox());
    assert!(recipe.step(&rig).await.contains("changed 8 events"));
    rig.wait_for_effects(24).await;
    assert_eq!(recipe.step(&rig).await.matches("handled").count(), 3);
    recipe.end();
}

async fn a_dependency_is_down<DB: Backend>() {
    let (rig, mut recipe) = (
        with_orders::<DB>(30).await,
        Recipe::named("A dependency is down"),
    );
    let dependency = Dependency::default();
    let service = dependency.clone();
    let inbox = rig
        .failing(move |_, _| Ok(service.call()?))
        .retry(Default::default());
    let (admin, _running) = (inbox.admin(), rig.start(inbox));
    eventually("the outage", async || {
        !admin.status().await.unwrap().outages.is_empty()
    })
    .await;
    assert!(recipe.step(&rig).await.contains("connection refused"));
    dependency.restore();
    rig.wait_for_effects(90).await;
    recipe.step(&rig).await;
    recipe.end();
}

async fn an_event_is_lost<DB: Backend>() {
    let (rig, mut recipe) = (Rig::<DB>::new().await, Recipe::named("An event is lost"));
    rig.publish(&life("7")).await;
    rig.broker.expire(PLACED, 1).await;
    let _running = rig.start(rig.inbox().gap_window(Duration::ZERO));
    wait_for_count(&rig, State::Stalled, 1).await;
    let printed = recipe.step(&rig).await;
    assert!(
        printed.contains("not yet seen") && printed.contains("waits for sequence 1"),
        "{printed}"
    );
    recipe.step(&rig).await;
    rig.relay().await;
    rig.wait_for_effects(3).await;
    assert_eq!(recipe.step(&rig).await.matches("handled").count(), 3);
    recipe.end();
}

async fn a_projection_is_built_anew<DB: Backend>() {
    let (rig, mut recipe) = (
        with_orders::<DB>(8).await,
        Recipe::named("A projection is built anew"),
    );
    let running = rig.start(rig.inbox());
    let mut before = rig.wait_for_effects(24).await;
    running.stop().await;
    recipe.step(&rig).await;
    rig.db.execute("DELETE FROM effects").await;
    let _running = rig.start(rig.inbox());
    let mut after = rig.wait_for_effects(24).await;
    before.sort();
    after.sort();
    assert_eq!((after, rig.broker.read(PLACED).await.len()), (before, 8));
    recipe.end();
}

async fn a_new_consumer_joins<DB: Backend>() {
    let (rig, mut recipe) = (
        with_orders::<DB>(8).await,
        Recipe::named("A new consumer joins"),
    );
    rig.broker.expire(PLACED, 8).await;
    recipe.step(&rig).await;
    let inbox = Inbox::new("shipping", rig.db.pool.clone())
        .unwrap()
        .group(unique("shipping"));
    let _running = rig.start(inbox.on(record::<DB, Order>));
    eventually("events to wait", async || {
        rig.db.count("shipping_inbox").await == 16
    })
    .await;
    assert!(recipe.step(&rig).await.contains("waits for sequence 1"));
    recipe.step(&rig).await;
    rig.relay().await;
    rig.wait_for_effects(24).await;
    assert_eq!(recipe.step(&rig).await.matches("handled").count(), 3);
    recipe.end();
}

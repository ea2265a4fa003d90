//! Several services, and several packages in one folder.

use std::fs;

use outbox_contracts::OutboxEvent;
use outbox_contracts::export::Export;
use outbox_hygiene_tests as _;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_mentions, contents, events, export, folder, json};

events! {
    #[topic = "sales.order.placed"]
    struct Placed { #[partition_key] order_id: u8 }

    #[topic = "sales.order.paid"]
    struct Paid { #[partition_key] id: u8 }

    #[topic = "billing.invoice.sent"]
    struct Sent { #[partition_key] id: u8 }

    #[topic = "mixed.order.placed"]
    struct ByOrder { #[partition_key] order_id: u8 }

    #[topic = "mixed.order.paid"]
    struct ByCustomer { #[partition_key] customer_id: u8 }
}

#[derive(serde::Deserialize, OutboxEvent)]
#[topic = "java.payment.taken"]
#[outbox(no_contract)]
struct Taken(#[partition_key] u8);

fn sales(folder: &TempDir) -> Export {
    export!(folder, "sales.").title("sales")
}

/// It links one of the events of sales, and has a copy of a third service's.
pub fn billing(folder: &TempDir) -> Export {
    Export::new(folder.path())
        .title("billing")
        .only(|it| [Sent::TOPIC, Placed::TOPIC, Taken::TOPIC].contains(&it.topic()))
        .sends(|it| it.topic() == Sent::TOPIC)
}

pub fn shared() -> TempDir {
    let folder = folder();
    sales(&folder).write().unwrap();
    billing(&folder).write().unwrap();
    folder
}

fn operations(folder: &TempDir) -> Value {
    let document = json(folder.path().join("asyncapi.json"));
    let operations = document["operations"].as_object().unwrap().iter();
    operations
        .map(|(name, it)| (name, it["action"].clone()))
        .collect()
}

#[test]
fn a_package_receives_the_events_of_its_dependencies() {
    let folder = folder();
    let export = Export::new(folder.path()).package(env!("CARGO_PKG_NAME"));
    let export = export.only(|it| it.event_type() == "Noted" || it.topic() == Sent::TOPIC);
    export.write().unwrap();
    assert_eq!(
        operations(&folder),
        json!({"send.billing.invoice.sent": "send", "receive.order.order.noted": "receive"})
    );
}

#[test]
fn two_packages_in_one_folder_each_keep_their_own_whichever_writes_first() {
    let (one, other) = (shared(), folder());
    billing(&other).write().unwrap();
    sales(&other).write().unwrap();
    assert_eq!(contents(&one), contents(&other));
    for export in [sales(&one), billing(&one)] {
        export.check().unwrap();
        assert_eq!(export.force(true).write().unwrap(), [""; 0]);
    }
}

#[test]
fn a_package_still_answers_for_an_event_that_it_removes() {
    let folder = shared();
    let fewer = export!(folder, "sales.order.paid").title("sales");
    let error = fewer.write().unwrap_err();
    assert_mentions(&error, &["order/Placed.v1:event_removed", "1 finding"]);
    fewer.force(true).write().unwrap();
    let files = contents(&folder);
    assert!(files.contains_key("invoice/Sent.v1.samples.json"));
    assert!(!files.keys().any(|name| name.contains("Placed")));
}

#[test]
fn the_catalog_says_who_sends_and_who_receives_and_draws_it() {
    let folder = shared();
    assert_mentions(
        &contents(&folder)["catalog.md"],
        &[
            "| `Placed` | 1 | `sales.order.placed` | `sales` | `billing` |",
            "| `Taken` | 1 | `java.payment.taken` |  | `billing` |",
            "```mermaid\nflowchart LR\n  s0[\"billing\"]\n  s1[\"sales\"]\n",
            "  t3([\"sales.order.placed\"])\n  t3 --> s0\n  s1 --> t3\n```",
        ],
    );
    let operations = operations(&folder);
    assert_eq!(operations["sales.send.sales.order.placed"], "send");
    assert_eq!(operations["billing.receive.sales.order.placed"], "receive");
}

#[test]
fn a_service_name_stays_text_and_within_the_folder() {
    let folder = folder();
    sales(&folder).title("../\"]\n```").write().unwrap();
    let page = fs::read_to_string(folder.path().join("catalog.md")).unwrap();
    assert_mentions(page, &["s0[\"..#47;#34;#93;#10;#96;#96;#96;\"]"]);
    assert!(contents(&folder).contains_key("%2E.%2F%22%5D%0A%60%60%60.service.json"));
}

#[test]
fn an_aggregate_whose_ids_come_from_different_fields_is_refused_until_that_is_accepted() {
    let folder = folder();
    let refusal = export!(folder, "mixed.").write().unwrap_err().to_string();
    assert_mentions(
        &refusal,
        &["`order_id`", "ByOrder", "`customer_id`", "ByCustomer"],
    );
    let name = "order/ByOrder.v1:aggregate_id_differs";
    export!(folder, "mixed.")
        .accept(name, "an order has its customer's id")
        .write()
        .unwrap();
    export!(folder, "mixed.").check().unwrap();
}

//! The export as a guard against changes that break readers.

use std::fs;

use outbox_contracts::export::Error;
use tempfile::TempDir;

use crate::support::{assert_mentions, contents, events, export, folder};

// States of one event in a service's history. The start of the topic tells them apart here.
events! {
    #[topic = "first.order.placed"]
    #[outbox(event_type = "Placed")]
    struct First { #[partition_key] id: u8, shop: u8 }

    #[topic = "optional.order.placed"]
    #[outbox(event_type = "Placed")]
    struct Optional { #[partition_key] id: u8, shop: u8, note: Option<String> }

    #[topic = "renamed.order.placed"]
    #[outbox(event_type = "Placed")]
    struct RenamedInRust { #[partition_key] #[serde(rename = "id")] number: u8, shop: u8 }

    #[topic = "required.order.placed"]
    #[outbox(event_type = "Placed")]
    struct Required { #[partition_key] id: u8, shop: u8, total: u8 }

    #[topic = "rekeyed.order.placed"]
    #[outbox(event_type = "Placed")]
    struct Rekeyed { id: u8, #[partition_key] shop: u8 }

    #[topic = "versioned.order.placed"]
    #[outbox(event_type = "Placed")]
    struct Kept { #[partition_key] id: u8, shop: u8 }

    #[topic = "versioned.order.placed.v2"]
    #[outbox(event_type = "Placed")]
    struct Next { #[partition_key] id: u8, total: u8 }

    #[topic = "skipped.order.tagged"]
    struct Tagged {
        #[partition_key]
        id: u8,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tags: Vec<String>,
    }
}

/// A folder with the contract of `First`, as if its topic had started with `context`.
fn published(context: &str) -> TempDir {
    let folder = folder();
    export!(folder, "first.").write().unwrap();
    for (name, text) in contents(&folder) {
        fs::write(folder.path().join(name), text.replace("first.", context)).unwrap();
    }
    folder
}

macro_rules! change_to {
    ($context:literal) => {{
        let folder = published($context);
        let before = contents(&folder);
        let outcome: Result<_, Error> = export!(folder, $context).write();
        assert_eq!(outcome.is_err(), contents(&folder) == before);
        outcome
    }};
}

#[test]
fn an_optional_field_can_be_added() {
    assert_mentions(
        change_to!("optional.").unwrap().join(" "),
        &["order/Placed.v1.json"],
    );
}

#[test]
fn a_key_field_can_be_renamed_in_rust_alone() {
    change_to!("renamed.").unwrap();
}

#[test]
fn a_required_field_is_refused_with_the_advice_to_add_a_version() {
    let error = change_to!("required.").unwrap_err();
    assert_mentions(
        error,
        &[
            "add a version",
            "required_field_added",
            "/total",
            "example:",
        ],
    );
}

#[test]
fn a_new_version_beside_the_old_is_accepted() {
    assert_mentions(
        change_to!("versioned.").unwrap().join(" "),
        &["order/Placed.v2.json"],
    );
}

#[test]
fn another_key_is_refused() {
    assert_mentions(
        change_to!("rekeyed.").unwrap_err(),
        &["would break", "key", "shop"],
    );
}

#[test]
fn another_topic_is_refused() {
    let error = export!(published("earlier."), "first.")
        .write()
        .unwrap_err();
    assert_mentions(error, &["would break", "earlier.order.placed"]);
}

#[test]
fn a_removed_event_is_refused() {
    let folder = published("versioned.");
    let error = export!(folder, "versioned.order.placed.v2")
        .write()
        .unwrap_err();
    assert_mentions(error, &["would break", "order/Placed.v1.json"]);
}

#[test]
fn a_type_that_cannot_read_its_own_output_is_reported() {
    let folder = folder();
    let error = export!(folder, "skipped.").write().unwrap_err();
    assert_mentions(
        error,
        &[
            "order/Tagged.v1.json: the type cannot read its own output",
            "/tags",
            "#[serde(default)]",
        ],
    );
    assert!(contents(&folder).is_empty());

    export!(folder, "skipped.").force(true).write().unwrap();
    export!(folder, "skipped.").check().unwrap();
}

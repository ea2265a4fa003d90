//! What the export does to a folder, and what it leaves alone.

use std::fs;

use crate::support::{assert_mentions, contents, events, export, folder};

events! {
    #[topic = "files.order.placed"]
    struct Placed { #[partition_key] id: u8 }

    #[topic = "files.refund.made"]
    struct Refunded { #[partition_key] id: u8 }

    #[topic = "files.invoice.sent"]
    #[outbox(no_contract)]
    struct SomeoneElses { #[partition_key] id: u8 }
}

#[test]
fn deriving_is_enough_and_a_copy_has_no_contract() {
    let folder = folder();
    let written = export!(folder, "files.").write().unwrap();
    let expected = [
        "Events.service.json",
        "asyncapi.json",
        "catalog.md",
        "envelope.json",
        "order/Placed.v1.json",
        "order/Placed.v1.samples.json",
        "refund/Refunded.v1.json",
        "refund/Refunded.v1.samples.json",
    ];
    assert_eq!(written, expected);
    assert_eq!(contents(&folder).keys().collect::<Vec<_>>(), expected);
    assert!(export!(folder, "files.").write().unwrap().is_empty());
}

#[test]
fn other_peoples_files_are_left_alone() {
    let folder = folder();
    export!(folder, "files.").write().unwrap();
    let copy = &contents(&folder)["order/Placed.v1.json"];
    let theirs = [
        ("README.md", "ours"),
        ("order/ByHand.v1.json", "{}"),
        ("order/Broken.v1.json", "{"),
        ("order/Backup.v1.json", copy),
    ];
    for (name, text) in theirs {
        fs::write(folder.path().join(name), text).unwrap();
    }
    export!(folder, "files.").check().unwrap();

    export!(folder, "files.order.").force(true).write().unwrap();
    assert!(!folder.path().join("refund").exists());
    for (name, text) in theirs {
        assert_eq!(contents(&folder)[name], text);
    }
}

#[test]
fn a_file_in_the_way_is_not_overwritten_even_by_force() {
    let folder = folder();
    fs::write(folder.path().join("catalog.md"), "by hand").unwrap();
    let error = export!(folder, "files.").force(true).write().unwrap_err();
    assert_mentions(error, &["catalog.md", "move the file away"]);
    assert_eq!(
        contents(&folder),
        [("catalog.md".into(), "by hand".into())].into()
    );
}

#[test]
fn a_damaged_contract_is_named_and_replaced_only_by_force() {
    let folder = folder();
    export!(folder, "files.").write().unwrap();
    let whole = contents(&folder);
    let name = "order/Placed.v1.json";
    fs::write(
        folder.path().join(name),
        format!("<<<<<<< HEAD\n{}", whole[name]),
    )
    .unwrap();
    assert_mentions(
        export!(folder, "files.").write().unwrap_err(),
        &[name, "is not JSON"],
    );
    export!(folder, "files.").force(true).write().unwrap();
    assert_eq!(contents(&folder), whole);
}

#[test]
fn windows_line_ends_are_not_stale() {
    let folder = folder();
    export!(folder, "files.").write().unwrap();
    for (name, text) in contents(&folder) {
        fs::write(folder.path().join(name), text.replace('\n', "\r\n")).unwrap();
    }
    export!(folder, "files.").check().unwrap();
}

#[test]
fn finding_no_events_is_an_error() {
    assert_mentions(
        export!(folder(), "nothing.").check().unwrap_err(),
        &["no events were found"],
    );
}

#[test]
fn a_folder_that_is_a_file_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = export!(file, "files.").write().unwrap_err();
    assert_mentions(error, &["cannot read", file.path().to_str().unwrap()]);
}

#[test]
fn a_key_from_within_a_field_is_named_by_the_way_to_it() {
    #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    struct Order {
        id: u8,
    }
    events! {
        #[topic = "within.order.placed"]
        #[serde(rename_all = "camelCase")]
        struct Placed { #[partition_key(id)] new_order: Order, #[aggregate_id(id)] #[serde(flatten)] own: Order }
    }
    let folder = folder();
    export!(folder, "within.").write().unwrap();
    let facts = &crate::support::json(folder.path().join("order/Placed.v1.json"))["x-outbox"];
    assert_eq!(
        [&facts["partitionKey"][0], &facts["aggregateId"][0]],
        ["newOrder.id", "id"]
    );
}

//! The derive's defaults, overrides and keys.

use std::borrow::Cow;

use outbox_contracts::{KeyPart, OutboxEvent, Topic};
use uuid::Uuid;

/// The topic, type, version and aggregate that these attributes give to a struct named `Placed`.
macro_rules! facts {
    ($(#[$attribute:meta])*) => {{
        #[derive(OutboxEvent)]
        #[outbox(no_contract)]
        $(#[$attribute])*
        struct Placed(#[partition_key] u8);

        let info = Placed::INFO;
        assert_eq!(Placed(7).aggregate_id(), "7");
        assert_eq!(Placed::TOPIC, info.topic());
        (info.topic().as_str(), info.event_type(), info.version(), info.aggregate_type())
    }};
}

/// The key of an event whose only field is this value.
macro_rules! key {
    ($ty:ty = $value:expr) => {{
        #[derive(OutboxEvent)]
        #[topic = "a.b.c"]
        #[outbox(no_contract)]
        struct Event(#[partition_key] $ty);

        Event($value).partition_key().into_string()
    }};
}

#[test]
fn defaults_come_from_the_name_and_the_topic() {
    assert_eq!(
        facts!(#[topic = "shop.order-line.was_placed"]),
        ("shop.order-line.was_placed", "Placed", 1, "order-line")
    );
    assert_eq!(
        facts!(#[topic = "shop.order.placed.v12"]),
        ("shop.order.placed.v12", "Placed", 12, "order")
    );
    assert_eq!(
        facts!(#[topic = "shop.order.voided"]),
        ("shop.order.voided", "Placed", 1, "order")
    );
}

#[test]
fn each_default_has_an_override() {
    let overridden = facts!(
        #[topic = "eu.shop.order.placed.v2"]
        #[outbox(event_type = "order.placed", version = 3)]
        #[outbox(aggregate = "order")]
    );
    assert_eq!(
        overridden,
        ("eu.shop.order.placed.v2", "order.placed", 3, "order")
    );
}

#[test]
fn a_custom_topic_admits_an_existing_name() {
    let debezium = facts!(
        #[topic = "outbox.event.Order"]
        #[outbox(custom_topic, aggregate = "order")]
    );
    assert_eq!(debezium, ("outbox.event.Order", "Placed", 1, "order"));
    let short = facts!(
        #[topic = "orders.v2"]
        #[outbox(custom_topic, aggregate = "Order")]
    );
    assert_eq!(short, ("orders.v2", "Placed", 2, "Order"));
}

#[test]
fn keys_are_strings_integers_uuids_and_newtypes() {
    struct OrderId(u32);
    impl KeyPart for OrderId {
        fn to_key(&self) -> String {
            self.0.to_key()
        }
    }

    assert_eq!(key!(String = "a:b\\ü".into()), "a:b\\ü");
    assert_eq!(key!(&'static str = "a"), "a");
    assert_eq!(key!(Cow<'static, str> = "a".into()), "a");
    assert_eq!(key!(std::sync::Arc<str> = "a".into()), "a");
    assert_eq!(key!(i64 = -7), "-7");
    assert_eq!(key!(u128 = u128::MAX), u128::MAX.to_string());
    assert_eq!(
        key!(Uuid = Uuid::from_u128(0xAB)),
        "00000000-0000-0000-0000-0000000000ab"
    );
    assert_eq!(key!(OrderId = OrderId(7)), "7");
}

#[test]
fn different_fields_never_join_into_the_same_key() {
    #[derive(OutboxEvent)]
    #[topic = "a.b.c"]
    #[outbox(no_contract)]
    struct Pair<'a>(#[partition_key] &'a str, #[partition_key] &'a str);

    assert_eq!(Pair("eu", "7").partition_key().as_str(), "eu:7");
    assert_eq!(Pair("a:b", "c\\").partition_key().as_str(), r"a\:b:c\\");
    let parts = ["", ":", "\\", "a", "a:", ":a", "a\\", "\\:"];
    let keys: std::collections::HashSet<_> = (parts.iter())
        .flat_map(|a| parts.iter().map(|b| Pair(a, b).partition_key()))
        .collect();
    assert_eq!(keys.len(), parts.len() * parts.len());
}

#[test]
fn the_aggregate_id_can_differ_from_the_key() {
    #[derive(OutboxEvent)]
    #[topic = "a.b.c"]
    #[outbox(no_contract)]
    struct Placed {
        #[partition_key]
        #[aggregate_id]
        tenant: u8,
        #[aggregate_id]
        order: u8,
    }

    let event = Placed {
        tenant: 1,
        order: 2,
    };
    assert_eq!(event.partition_key().as_str(), "1");
    assert_eq!(event.aggregate_id(), "1:2");
}

#[test]
fn the_key_and_the_id_can_be_computed() {
    #[derive(OutboxEvent)]
    #[topic = "a.b.c"]
    #[outbox(no_contract, partition_key = Self::domain, aggregate_id = "length")]
    struct Registered(String);

    impl Registered {
        fn domain(&self) -> &str {
            self.0.rsplit('@').next().unwrap()
        }
    }
    fn length(event: &Registered) -> usize {
        event.0.len()
    }

    let event = Registered("a@b.c".into());
    assert_eq!(event.partition_key().as_str(), "b.c");
    assert_eq!(event.aggregate_id(), "5");
}

#[test]
fn an_enum_with_a_topic_is_one_event() {
    #[derive(OutboxEvent)]
    #[topic = "pay.payment.settled"]
    #[outbox(no_contract, unsequenced, alias = "Done", alias = "Closed")]
    enum Settled {
        Card(#[partition_key] u8),
        Cash {
            #[partition_key]
            till: String,
        },
    }

    assert_eq!(Settled::Card(1).partition_key().as_str(), "1");
    assert_eq!(Settled::Cash { till: "t".into() }.aggregate_id(), "t");
    assert_eq!(Settled::INFO.event_type(), "Settled");
    assert_eq!(Settled::INFO.aliases(), ["Done", "Closed"]);
    assert!(!Settled::INFO.is_sequenced());
}

#[test]
fn a_name_known_only_at_run_time_is_held_to_kafkas_rules() {
    for name in [
        "orders",
        "outbox.event.Order",
        "_a",
        "...",
        &"a".repeat(245),
    ] {
        assert_eq!(Topic::check(name), Ok(()));
    }
    for (name, reason) in [
        ("", "is empty"),
        ("..", "Kafka refuses"),
        ("a b", "holds ' '"),
        ("a\u{1b}", r"topic `a\u{1b}` holds"),
        ("__offsets", "Kafka's own"),
        (&"a".repeat(246), "no room for `.dlq`"),
    ] {
        let message = Topic::check(name).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn a_newtype_derives_its_key() {
    #[derive(KeyPart)]
    struct Id<T>(T);
    #[derive(KeyPart)]
    struct Sku<'a> {
        code: &'a str,
    }
    assert_eq!(Id(7_u8).to_key(), "7");
    assert_eq!(Id(Sku { code: "a:b" }).to_key(), "a:b");
}

#[test]
fn a_date_has_the_same_text_as_a_key_and_in_json() {
    let time = chrono::DateTime::from_timestamp_millis(1_800_000_000_120).unwrap();
    assert_eq!(serde_json::json!(time), time.to_key());
    assert_eq!(
        serde_json::json!(time.date_naive()),
        time.date_naive().to_key()
    );
}

#[test]
fn a_key_can_come_from_within_a_field() {
    struct Order {
        shop: (&'static str, u8),
        id: u64,
    }
    #[derive(OutboxEvent)]
    #[topic = "order.order.placed"]
    #[outbox(no_contract)]
    struct Placed {
        #[partition_key(shop.0)]
        #[aggregate_id(shop.1, id)]
        order: Box<Order>,
    }
    #[derive(OutboxEvent)]
    #[topic = "order.order.ended"]
    #[outbox(no_contract)]
    enum Ended {
        Paid(#[partition_key(id)] Order),
    }
    let order = || Order {
        shop: ("eu", 1),
        id: 7,
    };
    let placed = Placed {
        order: order().into(),
    };
    assert_eq!(placed.partition_key().as_str(), "eu");
    assert_eq!(placed.aggregate_id(), "1:7");
    assert_eq!(Ended::Paid(order()).partition_key().as_str(), "7");
}

#[test]
fn a_field_needs_no_schema_where_the_event_does_not_take_one_from_it() {
    #[derive(serde::Serialize, Default)]
    struct Money(u8);

    #[derive(serde::Serialize, schemars::JsonSchema, OutboxEvent)]
    #[topic = "order.order.priced"]
    struct Priced(#[partition_key] u8, #[schemars(with = "u8")] Money);

    #[derive(serde::Serialize, OutboxEvent)]
    #[topic = "order.order.charged"]
    struct ByHand(#[partition_key] u8, Money);

    impl schemars::JsonSchema for ByHand {
        fn schema_name() -> std::borrow::Cow<'static, str> {
            "ByHand".into()
        }

        fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
            Priced::json_schema(generator)
        }
    }
    assert_eq!(
        Priced(1, Money(2)).partition_key(),
        ByHand(1, Money(2)).partition_key()
    );
}

use outbox_contracts::{Decode, Encode, EventSet, OutboxEvent};

#[derive(serde::Serialize, serde::Deserialize, OutboxEvent)]
#[topic = "Order.Placed"]
#[outbox(colour = "red")]
struct Placed {
    #[partition_key]
    total: f64,
    #[aggregate_id]
    open: bool,
}

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Paid(#[partition_key] u8);

#[derive(OutboxEvent)]
enum Family {
    Placed(Placed),
    Unit,
    Paid(Paid),
    PaidAgain(Paid),
}

#[derive(OutboxEvent)]
enum SoundFamily {
    Placed(Placed),
}

// None of these uses adds an error.
fn main() {
    let event = Placed { total: 1.0, open: true };
    let _ = (Placed::TOPIC, event.partition_key(), event.encode());
    let _ = (Family::Unit.topic(), Family::Unit.encode(), Family::decode("", 1, ""));
    let _ = SoundFamily::Placed(event).encode();
}

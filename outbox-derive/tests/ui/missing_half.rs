use outbox_contracts::{Decode, Encode, EventSet, OutboxEvent};

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Placed(#[partition_key] u8);

#[derive(OutboxEvent)]
enum Family {
    Placed(Placed),
}

fn publish(_: impl Encode) {}
fn consume(_: impl Decode) {}
fn one(_: impl OutboxEvent) {}
fn any(_: impl EventSet) {}

fn main() {
    publish(Placed(1));
    consume(Placed(1));
    publish(Family::Placed(Placed(1)));
    one(Family::Placed(Placed(1)));
    any(1_u8);
}

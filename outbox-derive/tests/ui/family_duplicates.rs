use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Placed(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.d"]
#[outbox(no_contract, event_type = "Placed")]
struct SameType(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, alias = "Placed")]
struct SameAlias(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, event_type = "Placed", version = 2)]
struct NextVersion(#[partition_key] u8);

#[derive(OutboxEvent)]
enum Family {
    Placed(Placed),
    NextVersion(NextVersion),
    SameType(SameType),
    SameAlias(SameAlias),
}

#[derive(OutboxEvent)]
enum Inner {
    NextVersion(NextVersion),
    Placed(Placed),
}

#[derive(OutboxEvent)]
enum Outer {
    SameType(SameType),
    Inner(Inner),
}

fn main() {}

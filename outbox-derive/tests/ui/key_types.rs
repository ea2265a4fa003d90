use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Float(#[partition_key] f64);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Optional(#[partition_key] u8, #[aggregate_id] Option<u8>);

type Amount = f64;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct FloatUnderAnotherName(#[partition_key] Amount);

struct OrderId(u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Newtype(#[partition_key] OrderId);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, partition_key = nothing)]
struct Computed;

fn nothing(_: &Computed) {}

fn main() {}

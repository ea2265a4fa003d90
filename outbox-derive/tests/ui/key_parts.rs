use outbox_contracts::{KeyPart, OutboxEvent};

#[derive(KeyPart)]
struct Two(u8, u8);

#[derive(KeyPart)]
struct Float(f64);

struct Order {
    total: f64,
}

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Placed(#[partition_key(id)] Order, #[aggregate_id(total)] Order);

fn main() {}

use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Placed(#[partition_key] u8);

#[derive(OutboxEvent)]
#[outbox(version = 2)]
enum Family {
    Keyed(#[partition_key] Placed),
    Unit,
    Two(Placed, Placed),
    Named { event: Placed },
}

#[derive(OutboxEvent)]
enum Stranger {
    Placed(Placed),
    Text(String),
}

fn main() {}

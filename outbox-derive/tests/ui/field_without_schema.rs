use outbox_contracts::OutboxEvent;

#[derive(serde::Serialize)]
struct Money(u64);

#[derive(serde::Serialize, OutboxEvent, schemars::JsonSchema)]
#[topic = "a.b.c"]
struct Placed {
    #[partition_key]
    id: u8,
    total: Money,
}

fn main() {}

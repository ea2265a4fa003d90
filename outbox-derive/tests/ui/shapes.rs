use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
union Union {
    id: u8,
}

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
enum NoVariants {}

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Generic<T, const N: usize>(#[partition_key] u8, [T; N]);

fn main() {}

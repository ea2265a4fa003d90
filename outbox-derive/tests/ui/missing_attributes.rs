use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[outbox(no_contract)]
struct NoTopic(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct NoKey(u8);

#[derive(OutboxEvent)]
#[outbox(no_contract)]
enum EnumWithoutTopic {
    One { #[partition_key] id: u8 },
}

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
enum Incomplete {
    Whole(#[partition_key] #[aggregate_id] u8),
    NoKey(#[aggregate_id] u8),
    NoId(#[partition_key] u8),
}

fn main() {}

use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[topic = "a.b.d"]
#[outbox(no_contract)]
struct Topic(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, version = 1, version = 2)]
struct Version(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct Key(#[partition_key] #[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, alias = "Old", alias = "Old", alias = "Alias")]
struct Alias(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, partition_key = key)]
struct TwoSources(#[partition_key] u8);

fn main() {}

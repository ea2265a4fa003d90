use outbox_contracts::OutboxEvent;

#[derive(schemars::JsonSchema, OutboxEvent)]
#[topic = "a.b.c"]
struct NoSerialize(#[partition_key] u8);

#[derive(serde::Serialize, OutboxEvent)]
#[topic = "a.b.c"]
struct NoSchema<'a>(#[partition_key] &'a str);

fn main() {}

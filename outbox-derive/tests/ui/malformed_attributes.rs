use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic("a.b.c")]
#[outbox(no_contract)]
struct TopicAsList(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox]
#[outbox(no_contract)]
struct NoList(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, verison = 2, "text", unsequenced = true, event_type = Placed, aggregate_id = 1)]
struct Options(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, version = "2")]
struct QuotedVersion(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, version = 2147483648)]
struct HugeVersion(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract, event_type = "", aggregate = "order\n")]
struct Names(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct KeyWithValue(#[partition_key = "id"] u8);

fn main() {}

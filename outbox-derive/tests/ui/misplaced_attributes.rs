use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[partition_key]
#[outbox(no_contract)]
struct KeyOnType(u8);

#[derive(OutboxEvent)]
#[outbox(no_contract)]
struct TopicOnField(#[topic = "a.b.c"] #[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
struct OptionOnField(#[outbox(version = 2)] #[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.c"]
#[outbox(no_contract)]
enum OnVariants {
    #[partition_key]
    One(u8),
    #[topic = "a.b.d"]
    Two(#[partition_key] u8),
}

fn main() {}

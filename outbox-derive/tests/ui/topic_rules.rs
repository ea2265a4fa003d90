use outbox_contracts::OutboxEvent;

#[derive(OutboxEvent)]
#[topic = "Order.Placed"]
#[outbox(no_contract)]
struct UpperCase(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "order.placed"]
#[outbox(no_contract)]
struct TwoSegments(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "order..placed"]
#[outbox(no_contract)]
struct EmptySegment(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = ""]
#[outbox(no_contract, custom_topic, aggregate = "order")]
struct Empty(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = ".."]
#[outbox(no_contract, custom_topic, aggregate = "order")]
struct Dots(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "order events"]
#[outbox(no_contract, custom_topic, aggregate = "order")]
struct Space(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "__order.order.placed"]
#[outbox(no_contract)]
struct Reserved(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"]
#[outbox(no_contract)]
struct TooLong(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "a.b.ccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"]
#[outbox(no_contract)]
struct Longest(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "eu.shop.order.placed"]
#[outbox(no_contract)]
struct FourSegments(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "order.placed.v2"]
#[outbox(no_contract)]
struct VersionAsThirdSegment(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "outbox.event.Order"]
#[outbox(no_contract, custom_topic)]
struct CustomWithoutAggregate(#[partition_key] u8);

#[derive(OutboxEvent)]
#[topic = "order.order.placed.v0"]
#[outbox(no_contract)]
struct VersionZero(#[partition_key] u8);

fn main() {}

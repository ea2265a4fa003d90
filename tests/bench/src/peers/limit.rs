//! The limit: rdkafka alone, sending payloads that are ready in memory.

use anyhow::Result;
use outbox_rig::PATIENCE;
use outbox_runtime::OutboxEvent;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::check;
use crate::engine::Engine;
use crate::event::{AGGREGATES, Placed};
use crate::figures::{Figures, rate};
use crate::lab::Lab;

pub async fn drain(lab: &Lab<impl Engine>) -> Result<Figures> {
    let events = lab.size.events;
    let backlog = (0..events).map(|index| Placed::at(index, AGGREGATES));
    let backlog: Vec<_> = backlog.map(|event| (event.json(), event.order)).collect();
    let producer: BaseProducer = lab
        .producer_config()
        .set("linger.ms", "20")
        // No limit on the queue, and no report unless a record fails, which the check then finds.
        .set("queue.buffering.max.messages", "0")
        .set("delivery.report.only.error", "true")
        .create()?;
    let send = |(payload, key): &(String, String)| {
        let record = BaseRecord::to(Placed::TOPIC.as_str())
            .key(key)
            .payload(payload);
        producer.send(record).map_err(|(error, _)| error)
    };
    // One record connects the producer. Sent cold, the rest would queue up before the clock starts.
    send(&backlog[0])?;
    producer.flush(PATIENCE)?;
    lab.topic.clear().await?;
    backlog.iter().try_for_each(send)?;
    producer.flush(PATIENCE)?;
    Ok(vec![rate(events, check::topic(&lab.topic, events)?)])
}

//! The harm that can be done to a run, and what must follow from it.
//!
//! A fault that needs several locks takes them before it does harm, in this order: relays,
//! consumers, topics, Kafka's proxies.

mod cursor;
mod database;
mod deadlock;
mod event;
mod kafka;
mod process;
mod producer;
mod schedule;

use std::time::Duration;

use anyhow::Result;
use outbox_rig::Proxy;

use crate::actor::Part;
use crate::engine::Engine;
use crate::kind::Kind;
use crate::world::World;

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// Picks the process, the topic or the partition.
    pub victim: usize,
    pub lasts: Duration,
}

impl Fault {
    /// Returns once the fault is over. The caller holds the claims of its kind.
    pub async fn strike(&self, world: &World<impl Engine>) -> Result<()> {
        let &Self {
            kind,
            victim,
            lasts,
        } = self;
        let (producer, consumers) = (&world.producer, &world.consumers);
        if !matches!(kind, Kind::SilenceRelay | Kind::SilenceConsumer) {
            world.is_intact.set(false);
        }
        match kind {
            Kind::KillWriter => process::kill(world, Part::Writer, victim, lasts).await,
            Kind::KillRelay => process::kill(world, Part::Relay, victim, lasts).await,
            Kind::KillConsumer => process::kill(world, Part::Consumer, victim, lasts).await,
            Kind::FreezeWriter => process::freeze(world, Part::Writer, victim, lasts).await,
            Kind::FreezeRelay => process::freeze(world, Part::Relay, victim, lasts).await,
            Kind::FreezeConsumer => process::freeze(world, Part::Consumer, victim, lasts).await,
            Kind::CrashProducerDb => database::crash(producer, lasts).await,
            Kind::CrashConsumerDb => database::crash(consumers, lasts).await,
            Kind::CutProducerDb => database::cut(producer, lasts).await,
            Kind::CutConsumerDb => database::cut(consumers, lasts).await,
            Kind::KillBroker => kafka::kill_leader(world, victim, lasts).await,
            Kind::CutKafka => kafka::cut(world, lasts).await,
            Kind::LongFreeze => process::freeze_relay_and_consumer(world, victim, lasts).await,
            Kind::SilenceRelay => database::silence(world, producer, Part::Relay).await,
            Kind::SilenceConsumer => database::silence(world, consumers, Part::Consumer).await,
            Kind::ReadOnlyProducerDb => database::read_only(world, producer, lasts).await,
            Kind::ReadOnlyConsumerDb => database::read_only(world, consumers, lasts).await,
            Kind::FailOverProducerDb => database::fail_over_synchronous(world, lasts).await,
            Kind::LaggingProducerDb => producer::fail_over_lagging(world, lasts).await,
            Kind::OpenWriter => cursor::open_writer(world, victim, lasts).await,
            Kind::SetPositionsBack => cursor::set_positions_back(world, lasts).await,
            Kind::ScheduledEvents => schedule::scheduled_events(world, victim, lasts).await,
            Kind::SecondProducer => producer::second(world).await,
            Kind::FailOverConsumerDb => database::fail_over_lagging(world, lasts).await,
            Kind::RestoreConsumerDb => database::restore(world, lasts).await,
            Kind::RecreateTopic => kafka::recreate_topic(world, victim, lasts).await,
            Kind::RefusedRecord => event::refused(world).await,
            Kind::DeadEvent => event::dead(world).await,
            Kind::SwitchVersion => process::switch_version(world, lasts).await,
            Kind::DeadlockWriters => deadlock::writers(world, victim).await,
            Kind::DeadlockHandlers => deadlock::handlers(world, victim).await,
        }
    }
}

/// Lets requests through and no answers, and then closes every connection. That is the worst
/// kind of cut: a client cannot know whether its commit or its send took effect.
async fn cut_for(proxies: &[&Proxy], time: Duration) {
    proxies.iter().for_each(|proxy| proxy.mute());
    tokio::time::sleep(time).await;
    proxies.iter().for_each(|proxy| proxy.cut());
    proxies.iter().for_each(|proxy| proxy.restore());
}

//! The kinds of fault.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;

use crate::roles::{LONGEST_TIMEOUT, TAKEOVER};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Kind {
    KillWriter,
    KillRelay,
    KillConsumer,
    FreezeWriter,
    FreezeRelay,
    FreezeConsumer,
    CrashProducerDb,
    CrashConsumerDb,
    CutProducerDb,
    CutConsumerDb,
    KillBroker,
    CutKafka,
    LongFreeze,
    SilenceRelay,
    SilenceConsumer,
    ReadOnlyProducerDb,
    ReadOnlyConsumerDb,
    FailOverProducerDb,
    LaggingProducerDb,
    SecondProducer,
    OpenWriter,
    SetPositionsBack,
    ScheduledEvents,
    FailOverConsumerDb,
    RestoreConsumerDb,
    RecreateTopic,
    RefusedRecord,
    DeadEvent,
    SwitchVersion,
    DeadlockWriters,
    DeadlockHandlers,
}

/// How a fault uses one side: the relays and their database, or the consumers and theirs.
#[derive(Clone, Copy)]
pub enum Claim {
    None,
    Shared,
    /// No other fault touches that side until the work flows again. A kill or a crash would end the
    /// very stall that this fault looks for.
    Exclusive,
}

impl Kind {
    pub fn shortest(self) -> Duration {
        match self {
            Self::LongFreeze => LONGEST_TIMEOUT + Duration::from_secs(1),
            // A freeze tells most when the process thaws to find its place taken.
            Self::FreezeWriter | Self::FreezeRelay | Self::FreezeConsumer => TAKEOVER,
            // Long enough to reconnect, or to commit offsets that the database will not know of.
            Self::ReadOnlyProducerDb
            | Self::ReadOnlyConsumerDb
            | Self::FailOverConsumerDb
            | Self::RestoreConsumerDb => Duration::from_secs(1),
            _ => Duration::from_millis(200),
        }
    }

    /// Its place in a packed round. The faults that outwait every timeout share one wait, then come
    /// those that harm a side together, and then those that need one to themselves.
    pub fn stage(self) -> u8 {
        match (self, self.claims()) {
            (Self::SilenceRelay | Self::SilenceConsumer, _) => 0,
            (Self::LongFreeze, _) => 1,
            // It leaves a consumer slow.
            (Self::DeadlockHandlers, _) => 5,
            (_, [Claim::Exclusive, Claim::Exclusive]) => 4,
            (_, [Claim::Exclusive, _] | [_, Claim::Exclusive]) => 3,
            _ => 2,
        }
    }

    /// On the producer's side, and on the consumers'.
    pub fn claims(self) -> [Claim; 2] {
        match self {
            Self::KillWriter
            | Self::FreezeWriter
            | Self::KillBroker
            | Self::CutKafka
            | Self::LongFreeze => [Claim::None; 2],
            Self::KillRelay
            | Self::FreezeRelay
            | Self::CrashProducerDb
            | Self::CutProducerDb
            | Self::DeadlockWriters => [Claim::Shared, Claim::None],
            Self::KillConsumer
            | Self::FreezeConsumer
            | Self::CrashConsumerDb
            | Self::CutConsumerDb
            | Self::DeadlockHandlers => [Claim::None, Claim::Shared],
            Self::SilenceRelay
            | Self::ReadOnlyProducerDb
            | Self::FailOverProducerDb
            | Self::OpenWriter
            | Self::SetPositionsBack
            | Self::ScheduledEvents
            | Self::RefusedRecord => [Claim::Exclusive, Claim::None],
            Self::SilenceConsumer
            | Self::ReadOnlyConsumerDb
            | Self::FailOverConsumerDb
            | Self::RestoreConsumerDb
            | Self::DeadEvent
            | Self::SwitchVersion => [Claim::None, Claim::Exclusive],
            Self::SecondProducer => [Claim::Exclusive, Claim::Shared],
            Self::RecreateTopic | Self::LaggingProducerDb => [Claim::Exclusive; 2],
        }
    }
}

/// Its name on the command line.
impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        formatter.write_str(value.get_name())
    }
}

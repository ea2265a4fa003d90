//! Events as Kafka has them, in both directions: the envelope, CloudEvents and twins. It knows
//! nothing of SQL, Kafka clients or tasks.

pub mod lineage;
pub mod outgoing;
pub mod reading;
pub mod record;
pub mod twins;
pub mod writing;

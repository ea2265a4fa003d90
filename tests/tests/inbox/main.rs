//! The inbox, on real databases and a real broker.

mod events;
mod ordering;
mod rig;

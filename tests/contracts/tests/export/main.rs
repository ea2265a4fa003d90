//! The export, from derived types to files. Every event here is linked into this one program, so
//! each test picks its own by the start of the topic.

mod accepting;
mod asyncapi;
mod breaking;
mod catalog;
mod collisions;
mod consumers;
mod false_contracts;
mod files;
mod samples;
mod serde_changes;
mod stored_formats;
mod support;
mod test_line;
mod wire;
mod workspace;

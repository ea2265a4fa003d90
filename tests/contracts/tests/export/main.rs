//! The export, from derived types to files. Every event here is linked into this one program, so
//! each test picks its own by the start of the topic.

mod asyncapi;
mod breaking;
mod catalog;
mod collisions;
mod files;
mod samples;
mod support;
mod test_line;

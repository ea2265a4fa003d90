//! Tables that another program writes.

mod any_table;
mod commands;
mod init;
mod leaks;
mod libraries;
mod order;
mod relaying;
mod shapes;
mod surprises;
mod theirs;

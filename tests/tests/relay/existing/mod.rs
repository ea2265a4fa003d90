//! Tables that another program writes, on PostgreSQL.

mod commands;
mod init;
mod relaying;
mod surprises;
mod theirs;

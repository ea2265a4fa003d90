//! The writer, its migrations and its SQL function, and the whole path from there to a handler.

mod commit;
mod concurrency;
mod drivers;
mod end_to_end;
mod events;
mod history;
mod migrations;
mod publish;
mod sql_function;
mod stored_formats;
mod twins;

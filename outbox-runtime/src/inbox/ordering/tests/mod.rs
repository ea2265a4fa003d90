mod copies;
mod forks;
mod property;
mod scenarios;
mod stored_cursor;
mod world;

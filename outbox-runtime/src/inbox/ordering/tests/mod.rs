mod copies;
mod property;
mod scenarios;
mod stored_cursor;
mod world;

mod append;
mod events;
mod source;

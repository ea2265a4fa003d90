//! The console, a fleet's settings file, and the host.

mod browser;
mod fleet;
mod guards;
mod host;
mod pages;
mod scene;

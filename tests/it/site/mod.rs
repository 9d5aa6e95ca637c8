//! The dashboard.

mod browser;
mod folder;
mod history;
mod journeys;
mod pages;
mod server;

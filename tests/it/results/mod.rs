//! Storing, comparing and gating runs, and their history.

mod rows;
mod store;

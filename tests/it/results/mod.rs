//! Storing, comparing and gating runs, and their history.

mod backfill;
mod bisect;
mod changes;
mod diff;
mod durability;
mod faults;
mod peers;
mod policy;
mod project;
mod review;
mod revisions;
mod rows;
mod rules;
mod store;
mod workflows;

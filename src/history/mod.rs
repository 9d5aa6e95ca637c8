//! Runs in the order of git history. Only this module reads git.

pub mod bisect;
mod names;
mod order;
mod range;
mod repo;
pub mod search;
pub mod steps;
mod workshop;

pub use git2::Oid;
pub use names::{Baseline, Names};
pub use order::{main_line, side_runs};
pub use range::Range;
pub use repo::Repo;
pub use workshop::Workshop;

//! Runs in the order of git history. Only this module reads git.

mod repo;

pub use repo::Repo;

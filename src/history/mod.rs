//! Runs in the order of git history.

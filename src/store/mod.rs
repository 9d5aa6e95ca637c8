//! The SQLite database of runs.

//! The built-in suites.

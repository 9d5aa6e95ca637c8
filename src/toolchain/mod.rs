//! Finds LLVM's tools and runs them. No other layer starts a compiler.

pub mod host;

//! Other tools' formats.

mod export;
mod import;

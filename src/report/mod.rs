//! Results as text, Markdown and HTML.

pub mod assembly;
pub mod bisection;
pub mod changes;
pub mod comparison;
pub mod document;
pub mod junit;
pub mod runs;
pub mod site;
pub mod words;

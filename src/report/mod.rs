//! Results as text, Markdown and HTML.

pub mod site;

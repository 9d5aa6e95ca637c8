//! Writing a command's answer in the chosen format.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

use crate::cli::Format;
use crate::report::document::Document;

/// Prints `value` as JSON, or the document as text or Markdown.
pub fn answer(format: Format, value: &impl Serialize, document: impl FnOnce() -> Document) -> Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match format {
        Format::Json => {
            if is_terminal {
                serde_json::to_writer_pretty(&mut out, value)
            } else {
                serde_json::to_writer(&mut out, value)
            }?;
            writeln!(out)?;
        }
        Format::Text => {
            let colour = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            out.write_all(document().text(colour).as_bytes())?;
        }
        Format::Markdown => out.write_all(document().markdown().as_bytes())?,
    }
    Ok(out.flush()?)
}

//! CSV, with a line for each kernel and target. A figure that was not measured is an empty cell.

use std::io::Write;

use anyhow::Result;

use super::sheet::Sheet;

pub fn write(sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    let mut lines = csv::Writer::from_writer(Vec::new());
    let heads = ["suite", "kernel", "target", "status", "message"];
    lines.write_record(heads.iter().chain(&sheet.columns).map(|head| inert(head)))?;
    for row in &sheet.rows {
        let texts = [&*row.suite, &row.kernel, &row.target, row.status.name(), row.message.as_deref().unwrap_or("")];
        let figures =
            sheet.columns.iter().map(|name| row.figure(name).map_or(String::new(), |value| value.to_string()));
        lines.write_record(texts.into_iter().map(inert).chain(figures))?;
    }
    Ok(out.write_all(&lines.into_inner()?)?)
}

/// Text that a spreadsheet will not run as a formula.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

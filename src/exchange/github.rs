//! The custom JSON of github-action-benchmark, which takes one direction a file.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::sheet::{Figure, Sheet};
use crate::metric::Better;

#[derive(Serialize)]
struct Entry<'s> {
    name: String,
    unit: &'s str,
    value: Figure,
}

pub fn write(sheet: &Sheet<'_>, better: Better, out: &mut dyn Write) -> Result<()> {
    let mut entries = Vec::new();
    for row in &sheet.rows {
        let name = sheet.name(row);
        for (metric, value) in sheet.figures(row).filter(|&(metric, _)| sheet.better(metric) == better) {
            entries.push(Entry { name: format!("{name} {metric}"), unit: sheet.unit(metric), value });
        }
    }
    super::write_json(&entries, out)
}

//! The lines that `report.py` of Mesa's shader-db reads.
//!
//! It needs every metric on every line, and `loops` and `fills`, which we do not count. They are always 0: it hides
//! every change of a shader whose `loops` differ.

use std::io::Write;

use anyhow::Result;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::sheet::{Sheet, is_sound};
use crate::metric::Metric;
use crate::record::Status;

/// A name ends at white space.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
const LEADING: [Metric; 4] = [Metric::Instructions, Metric::Cycles, Metric::VgprSpills, Metric::Occupancy];

pub fn write(sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    let metrics: Vec<_> = sheet.columns.iter().filter_map(|name| Metric::named(name)).collect();
    for row in sheet.rows.iter().filter(|row| is_sound(row)) {
        let figure = |metric: Metric| row.figure(metric.name()).unwrap_or(0.0).round() as u64;
        let stat = |metric, name| metrics.contains(&metric).then(|| format!("{} {name}", figure(metric)));
        let leading = [
            stat(Metric::Instructions, "inst"),
            Some("0 loops".to_owned()),
            stat(Metric::Cycles, "cycles"),
            Some(format!("{}:0 spills:fills", figure(Metric::VgprSpills))),
            stat(Metric::Occupancy, "waves"),
        ];
        let others = metrics.iter().filter(|metric| !LEADING.contains(metric));
        let stats: Vec<_> =
            leading.into_iter().chain(others.map(|&metric| stat(metric, metric.name()))).flatten().collect();
        // Under another stage a kernel that could not be simulated is lost and gained, not helped down to 0 cycles.
        let stage = if row.status == Status::Unsupported { "unsimulated CS" } else { "CS" };
        writeln!(out, "{} - {stage} shader: {}", utf8_percent_encode(&sheet.name(row), ESCAPED), stats.join(", "))?;
    }
    Ok(())
}

//! Bencher Metric Format.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::sheet::Sheet;

#[derive(Serialize)]
struct Measure {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

pub fn write(sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    let mut benchmarks = BTreeMap::<_, BTreeMap<_, _>>::new();
    for row in &sheet.rows {
        let measures = sheet.figures(row).map(|(name, figure)| {
            let bound = |pick| row.samples.get(name)?.iter().copied().reduce(pick);
            let [lower_value, upper_value] = [f64::min, f64::max].map(bound);
            (name, Measure { value: figure.0, lower_value, upper_value })
        });
        benchmarks.insert(sheet.name(row), measures.collect());
    }
    benchmarks.retain(|_, measures| !measures.is_empty());
    super::write_json(&benchmarks, out)
}

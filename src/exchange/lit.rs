//! The JSON that `lit -o` writes and llvm-test-suite's `compare.py` reads.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::observed::{Mention, Observed};
use super::sheet::{Figure, Sheet};
use crate::record::Status;

/// The most characters of a failed test's output to keep, from its end.
const MAX_MESSAGE: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Report<M> {
    tests: Vec<Test<M>>,
    wavegauge_target: Option<String>,
    wavegauge_model: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Test<M> {
    name: String,
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<M>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    /// What lit's codes are too few to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    wavegauge_status: Option<Status>,
}

pub fn write(sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    let tests = sheet.rows.iter().map(|row| {
        let code = match row.status {
            Status::Ok | Status::Unsupported => "PASS",
            Status::Skipped => "UNSUPPORTED",
            Status::Timeout => "TIMEOUT",
            _ => "FAIL",
        };
        let metrics: BTreeMap<&str, Figure> = sheet.figures(row).collect();
        Test {
            name: sheet.name(row),
            code: Some(code.to_owned()),
            metrics: (!metrics.is_empty()).then_some(metrics),
            output: row.message.clone(),
            wavegauge_status: (row.status != Status::Ok).then_some(row.status),
        }
    });
    let (wavegauge_target, wavegauge_model) = (Some(sheet.targets.join("+")), Some(sheet.info.model));
    super::write_json(&Report { tests: tests.collect(), wavegauge_target, wavegauge_model }, out)
}

pub fn read(text: &str, observed: &mut Observed) -> Result<()> {
    let report: Report<BTreeMap<String, Value>> = serde_json::from_str(text)?;
    observed.model = report.wavegauge_model.unwrap_or(observed.model);
    for test in report.tests {
        let code = test.code.as_deref().unwrap_or("PASS");
        let status = test.wavegauge_status.unwrap_or(match code {
            "PASS" | "FLAKYPASS" | "XPASS" | "FIXED" => Status::Ok,
            "UNSUPPORTED" | "SKIPPED" | "EXCLUDED" | "XFAIL" => Status::Skipped,
            "FAIL" | "UNRESOLVED" | "REGRESSED" => Status::WrongResult,
            "NOEXE" => Status::CompileError,
            "TIMEOUT" => Status::Timeout,
            // llvm-test-suite's word for a program whose hash is that of an earlier run: it has no figures.
            "NOCHANGE" => Status::Skipped,
            _ => bail!("the test `{}` has the code `{code}`, which is none of lit's", test.name),
        });
        let message = (status != Status::Ok).then(|| match test.output.as_deref().map(str::trim) {
            None | Some("") => format!("lit reported {code}"),
            Some(output) => output[output.char_indices().nth_back(MAX_MESSAGE).map_or(0, |(at, _)| at)..].to_owned(),
        });
        let mention = Mention::new(test.name, test.metrics.unwrap_or_default());
        observed.mentions.push(Mention { status, message, target: report.wavegauge_target.clone(), ..mention });
    }
    Ok(())
}

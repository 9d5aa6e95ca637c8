//! Other tools' formats, one file each. `docs/formats.md` describes them for users.

mod bencher;
mod csv;
mod github;
mod google;
mod lit;
mod lnt;
mod native;
mod observed;
mod shader_db;
mod sheet;

use std::borrow::Cow;
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::IgnoredAny;

pub use native::write as write_native;
pub use observed::Naming;
pub use sheet::Sheet;

use crate::metric::Better;
use crate::record::NewRun;
use observed::Observed;

/// Another tool's format that a run can be written in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Foreign {
    /// lit's JSON, which llvm-test-suite's `compare.py` reads.
    Lit,
    /// An LNT report, at this place in LNT's order of runs.
    Lnt(String),
    /// The schema that LNT needs for the report.
    LntSchema,
    /// The lines that shader-db's `report.py` reads.
    ShaderDb,
    /// Bencher Metric Format.
    Bencher,
    /// github-action-benchmark's JSON, with the metrics that improve this way.
    Github(Better),
    /// One line a kernel and target.
    Csv,
}

impl Foreign {
    /// Writes a run's rows in this format.
    pub fn write(&self, sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
        match self {
            Foreign::Lit => lit::write(sheet, out),
            Foreign::Lnt(order) => lnt::write(sheet, order, out),
            Foreign::LntSchema => lnt::write_schema(sheet, out),
            Foreign::ShaderDb => shader_db::write(sheet, out),
            Foreign::Bencher => bencher::write(sheet, out),
            Foreign::Github(better) => github::write(sheet, *better, out),
            Foreign::Csv => csv::write(sheet, out),
        }
    }

    /// Whether the format can say that a kernel failed.
    pub fn tells_failures(&self) -> bool {
        !matches!(self, Foreign::ShaderDb | Foreign::Bencher | Foreign::Github(_))
    }
}

/// The files of one run, read one at a time. What several files say of one test becomes repeated samples.
#[derive(Default)]
pub struct Import {
    files: usize,
    observed: Observed,
    native: Option<NewRun>,
}

/// The top-level keys that tell the formats apart.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Shape {
    results: Option<IgnoredAny>,
    benchmarks: Option<IgnoredAny>,
    machine: Option<IgnoredAny>,
    tests: Option<IgnoredAny>,
    #[serde(rename = "Tests")]
    old_tests: Option<IgnoredAny>,
}

const FORMATS: &str = "import reads lit's JSON, LNT reports, Google Benchmark's JSON and `wavegauge export --as json`";

impl Import {
    /// Reads a file's contents, in whichever format they are.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(!malformed, "it is not UTF-8 text; save it as UTF-8");
        ensure!(text.trim_start().starts_with('{'), "it is not a JSON object; {FORMATS}");
        let text = without_bare_numbers(&text);
        let shape: Shape = serde_json::from_str(&text).context("its JSON is cut short or damaged")?;
        let observed = &mut self.observed;
        match shape {
            Shape { benchmarks: Some(_), .. } => google::read(&text, observed).context("as Google Benchmark's JSON")?,
            Shape { old_tests: Some(_), .. } => lnt::read_first_version(&text, observed).context("as an LNT report")?,
            Shape { tests: Some(_), machine: Some(_), .. } => lnt::read(&text, observed).context("as an LNT report")?,
            Shape { tests: Some(_), .. } => lit::read(&text, observed).context("as lit's JSON")?,
            Shape { results: Some(_), .. } => self.native = Some(native::read(&text).context("as wavegauge's JSON")?),
            _ => bail!("it has no `tests`, `benchmarks` or `results`; {FORMATS}"),
        }
        self.files += 1;
        ensure!(self.native.is_none() || self.files == 1, "wavegauge's own JSON is a whole run; import it by itself");
        Ok(())
    }

    /// The run that the files describe. `now` is its time where they give none.
    pub fn finish(self, naming: &Naming, now: i64) -> Result<NewRun> {
        let Some(run) = self.native else { return self.observed.into_run(naming, now) };
        ensure!(
            naming.suite.is_none() && naming.target.is_none(),
            "wavegauge's own JSON names its suites and targets; leave out --suite and --target"
        );
        Ok(run)
    }
}

/// Makes `null` of the bare `NaN` and `Infinity` that Google Benchmark and Python write, which JSON lacks.
fn without_bare_numbers(text: &str) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return Cow::Borrowed(text);
    }
    let tokens = Regex::new(r#""(?:[^"\\]|\\.)*"|-?(?:NaN|Infinity)"#).expect("the pattern is valid");
    tokens.replace_all(
        text,
        |token: &Captures<'_>| {
            if token[0].starts_with('"') { token[0].to_owned() } else { "null".to_owned() }
        },
    )
}

fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    Ok(writeln!(out)?)
}

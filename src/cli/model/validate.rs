//! `wavegauge validate`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde::Serialize;

use crate::cli::Common;
use crate::cli::results::print;
use crate::compare::policy::Pattern;
use crate::report::document::{Document, Line};
use crate::sim::{Cycles, Span, Trace};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Spans with fewer instructions than this are too short to show much of the model.
const BUSY_INSTRUCTIONS: u32 = 8;

/// Replay traces from real GPUs through the timing model, and print its error
#[derive(Args)]
#[command(after_help = "\
docs/timing.md gives the format of a trace.

Examples:
  wavegauge validate traces/ --kernel 'E_*'")]
pub struct Validate {
    /// Folders of traces, or single ones
    #[arg(value_name = "DIR|FILE", required = true)]
    traces: Vec<PathBuf>,
    /// Report only the kernels that match; can be repeated
    #[arg(short, long = "kernel", value_name = "GLOB")]
    kernels: Vec<Pattern>,
    /// Also list the median gap before each instruction, to show where the model errs
    #[arg(long)]
    gaps: bool,
}

/// The size of some errors, as parts of the measured figures.
#[derive(Serialize)]
struct Errors {
    count: usize,
    median: f64,
    p90: f64,
}

impl Errors {
    fn of(pairs: impl Iterator<Item = (u64, u64)>) -> Option<Errors> {
        let mut errors: Vec<f64> =
            pairs.map(|(measured, modelled)| measured.abs_diff(modelled) as f64 / measured.max(1) as f64).collect();
        errors.sort_by(f64::total_cmp);
        let rank = |percent: usize| errors.get((errors.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Some(Errors { count: errors.len(), median: rank(50)?, p90: rank(90)? })
    }

    fn cells(errors: Option<&Errors>) -> [Line; 3] {
        let percent = |part: f64| format!("{:.1}%", 100.0 * part);
        errors
            .map(|errors| [errors.count.to_string(), percent(errors.median), percent(errors.p90)].map(Line::from))
            .unwrap_or_default()
    }
}

#[derive(Serialize)]
struct Accuracy {
    target: String,
    /// `None` for all of a target's kernels together.
    kernel: Option<String>,
    spans: Option<Errors>,
    /// The longer spans, without their replayed waits.
    busy: Option<Errors>,
}

impl Accuracy {
    fn of(target: &str, kernel: Option<&str>, spans: &[Span]) -> Accuracy {
        let long = spans.iter().filter(|span| span.instructions >= BUSY_INSTRUCTIONS);
        Accuracy {
            target: target.to_owned(),
            kernel: kernel.map(str::to_owned),
            spans: Errors::of(spans.iter().map(|span| (span.measured, span.modelled))),
            busy: Errors::of(
                long.map(|span| (span.measured - span.replayed, span.modelled.saturating_sub(span.replayed))),
            ),
        }
    }
}

#[derive(Serialize)]
struct Timed<'a> {
    target: &'a str,
    kernel: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<String>,
    #[serde(flatten)]
    cycles: Cycles,
}

impl Validate {
    pub fn run(self, common: &Common) -> Result<()> {
        let traces = self.files()?.into_iter().map(|file| Ok((read(&file)?, file))).collect::<Result<Vec<_>>>()?;
        let mut spans = BTreeMap::<&str, BTreeMap<&str, Vec<Span>>>::new();
        let (mut loops, mut gaps) = (Vec::new(), Vec::new());
        let is_chosen =
            |trace: &Trace| self.kernels.is_empty() || self.kernels.iter().any(|glob| glob.matches(&trace.kernel));
        for (trace, file) in traces.iter().filter(|(trace, _)| is_chosen(trace)) {
            // Some GPUs' traces lack the work-group size, which is the same wherever the kernel ran.
            let mut namesakes = traces.iter().filter(|(other, _)| other.kernel == trace.kernel);
            let block = trace.block().or_else(|| namesakes.find_map(|(other, _)| other.block()));
            let replay = trace.replay(block).map_err(|cause| anyhow!("{}: {cause}", file.display()))?;
            spans.entry(&trace.target).or_default().entry(&trace.kernel).or_default().extend(replay.spans);
            let timed =
                |instruction, cycles| Timed { target: &trace.target, kernel: &trace.kernel, instruction, cycles };
            loops.extend(replay.iteration.map(|cycles| timed(None, cycles)));
            gaps.extend(replay.gaps.into_iter().filter(|_| self.gaps).map(|(text, cycles)| timed(Some(text), cycles)));
        }
        ensure!(!spans.is_empty(), "there is no trace to replay; name a folder of .json traces, and check --kernel");
        let together = |kernels: &BTreeMap<&str, Vec<Span>>| kernels.values().flatten().copied().collect::<Vec<_>>();
        let targets: Vec<_> =
            spans.iter().map(|(target, kernels)| Accuracy::of(target, None, &together(kernels))).collect();
        let kernels: Vec<_> = (spans.iter())
            .flat_map(|(target, kernels)| {
                kernels.iter().map(|(kernel, spans)| Accuracy::of(target, Some(kernel), spans))
            })
            .collect();
        let answer = serde_json::json!({ "targets": targets, "kernels": kernels, "loops": loops, "gaps": gaps });
        print::answer(common.format, &answer, || describe([&targets, &kernels], [&loops, &gaps]))
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.traces {
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
                if !entry.path().is_dir()
                    && (entry.depth() == 0 || entry.path().extension().is_some_and(|it| it == "json"))
                {
                    files.push(entry.into_path());
                }
            }
        }
        Ok(files)
    }
}

fn read(file: &Path) -> Result<Trace> {
    let unreadable = || format!("cannot read {}", file.display());
    let size = fs::metadata(file).with_context(unreadable)?.len();
    ensure!(size <= MAX_FILE_BYTES, "{} is over 1 GiB; trace fewer waves", file.display());
    let bytes = fs::read(file).with_context(unreadable)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    serde_json::from_str(&text)
        .with_context(|| format!("{} is not a trace in the format of docs/timing.md", file.display()))
}

fn describe(tables: [&[Accuracy]; 2], timed: [&[Timed<'_>]; 2]) -> Document {
    let mut document = Document::default();
    document.heading("Error of spans between synchronising points, with measured waits replayed");
    document.paragraph(format!(
        "Busy spans have {BUSY_INSTRUCTIONS} or more instructions, and are judged without their replayed waits."
    ));
    for table in tables {
        let rows = table.iter().map(|row| {
            let names = [Line::from(&row.target), Line::code(row.kernel.clone().unwrap_or_default())];
            names
                .into_iter()
                .chain([&row.spans, &row.busy].into_iter().flat_map(|errors| Errors::cells(errors.as_ref())))
                .collect()
        });
        document.table(&["target", "kernel", ">spans", ">median", ">90th", ">busy spans", ">median", ">90th"], rows);
    }
    let headings = ["Cycles of a warm loop iteration, with the model's own memory", "Cycles before each instruction"];
    for (heading, table) in headings.into_iter().zip(timed).filter(|(_, table)| !table.is_empty()) {
        document.heading(heading);
        let rows =
            table.iter().map(|&Timed { target, kernel, ref instruction, cycles: Cycles { measured, modelled } }| {
                let error = format!("{:+.1}%", 100.0 * (modelled as f64 / measured.max(1) as f64 - 1.0));
                let figures = [measured.to_string(), modelled.to_string(), error].map(Line::from);
                let instruction = Line::code(instruction.clone().unwrap_or_default());
                [target.into(), Line::code(kernel)].into_iter().chain(figures).chain([instruction]).collect()
            });
        document.table(&["target", "kernel", ">hardware", ">model", ">error", "instruction"], rows);
    }
    document
}

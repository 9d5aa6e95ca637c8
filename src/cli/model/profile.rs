//! `wavegauge profile`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::code::Source;
use crate::analysis;
use crate::cli::Common;
use crate::cli::results::print;
use crate::program::{Entry, Program};
use crate::record::{KernelResult, Status};
use crate::report::document::{Document, Line};
use crate::report::words;
use crate::sim::{self, Spent};
use crate::suite::Plan;

/// Print a kernel's assembly with execution counts, stalls and live registers
#[derive(Args)]
#[command(after_help = "\
A stall is charged to the instruction that waits. A kernel with no launch gets live registers only.

Examples:
  wavegauge profile shaders -k bsdf_ggx --target gfx1100
  wavegauge profile --run new -k intersect_camera --target gfx942 --top 20")]
pub struct Profile {
    /// Show only the instructions that take the most cycles
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Profiled {
    suite: String,
    kernel: String,
    target: String,
    status: Status,
    message: Option<String>,
    #[serde(flatten)]
    total: Option<Usage>,
    instructions: Vec<Annotated>,
}

#[derive(Serialize)]
struct Annotated {
    location: String,
    text: String,
    live_vgprs: u16,
    live_sgprs: u16,
    #[serde(flatten)]
    usage: Option<Usage>,
}

#[derive(Default, Serialize)]
struct Usage {
    executed: u64,
    cycles: u64,
    /// By metric, leaving out the zeros.
    causes: BTreeMap<&'static str, u64>,
}

impl Usage {
    fn of(all: &[Spent]) -> Usage {
        let mut usage = Usage::default();
        for spent in all {
            usage.executed += spent.executed;
            usage.cycles += spent.cycles();
            for (metric, cycles) in spent.by_cause().filter(|&(_, cycles)| cycles > 0) {
                *usage.causes.entry(metric.name()).or_default() += cycles;
            }
        }
        usage
    }

    /// The causes by their short names, the largest first.
    fn ranked(&self) -> Vec<(&'static str, u64)> {
        let short = |name: &'static str| name.trim_start_matches("stall_").trim_end_matches("_cycles");
        let mut causes: Vec<_> = self.causes.iter().map(|(&name, &cycles)| (short(name), cycles)).collect();
        causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        causes
    }
}

impl Profile {
    pub fn run(self, common: &Common) -> Result<()> {
        let inputs = &self.source.inputs;
        ensure!(
            !inputs.suites.is_empty() || !inputs.kernels.is_empty(),
            "name a file or a suite, or kernels with --kernel"
        );
        let code = self.source.load(common)?;
        let mut kernels: BTreeMap<_, _> = code.rows.iter().map(|row| (row.key(), Profiled::new(row))).collect();
        code.each_program(|program, entries| {
            for (row, entry) in entries {
                let plan =
                    row.launch.and_then(|digest| code.blobs.get(&digest)).map(|blob| Plan::decode(blob)).transpose()?;
                if let Some(profiled) = kernels.get_mut(&row.key()) {
                    profiled.annotate(program, entry, plan.as_ref(), self.top);
                }
            }
            Ok(())
        })?;
        let kernels: Vec<_> = kernels.into_values().collect();
        print::answer(common.format, &serde_json::json!({ "kernels": kernels }), || {
            let mut document = Document::default();
            kernels.iter().for_each(|profiled| profiled.describe(&mut document));
            document
        })
    }
}

impl Profiled {
    fn new(row: &KernelResult) -> Profiled {
        let [suite, kernel, target] = [&row.suite, &row.kernel, &row.target].map(|name| name.to_string());
        Profiled {
            suite,
            kernel,
            target,
            status: row.status,
            message: row.message.clone(),
            total: None,
            instructions: Vec::new(),
        }
    }

    fn annotate(&mut self, program: &Program, entry: &Entry, plan: Option<&Plan>, top: Option<usize>) {
        let launch = plan.map(Plan::launch).filter(|launch| sim::check_launch(program, entry, launch).is_ok());
        let runs = self.status != Status::CompileError;
        let profile =
            launch.filter(|_| runs).map(|launch| sim::simulate(program, entry, &launch).profile).unwrap_or_default();
        self.total = (!profile.is_empty()).then(|| Usage::of(&profile));
        let code = program.entry_code(entry).zip(analysis::pressure(program, entry)).enumerate();
        self.instructions.extend(code.map(|(place, (instruction, live))| Annotated {
            location: program.locate(instruction.address),
            text: instruction.text.to_string(),
            live_vgprs: live.vector,
            live_sgprs: live.scalar,
            usage: profile.get(place..=place).map(Usage::of),
        }));
        if let Some(top) = top {
            let cycles = |line: &Annotated| line.usage.as_ref().map_or(0, |usage| usage.cycles);
            self.instructions.sort_by_key(|line| std::cmp::Reverse((cycles(line), line.live_vgprs)));
            self.instructions.truncate(top);
        }
    }

    fn describe(&self, document: &mut Document) {
        document.heading(Line::code(format!("{}/{}", self.suite, self.kernel)).then(format!(" on {}", self.target)));
        let figure = |count: u64| words::figure(count as f64);
        let share = |cycles: u64| {
            format!("{:.1}%", 100.0 * cycles as f64 / self.total.as_ref().map_or(1, |total| total.cycles.max(1)) as f64)
        };
        if let Some(message) = &self.message {
            document.paragraph(Line::from(format!("{}: ", self.status)).then(Line::code(message)));
        }
        match &self.total {
            Some(total) => {
                let causes: Vec<_> =
                    total.ranked().into_iter().map(|(name, cycles)| format!("{name} {}", share(cycles))).collect();
                document.paragraph(format!(
                    "{} modelled cycles for {} instructions: {}",
                    figure(total.cycles),
                    figure(total.executed),
                    causes.join(", ")
                ));
            }
            None if self.instructions.is_empty() && self.message.is_none() => {
                document.paragraph("The run holds no code for it.")
            }
            None if self.message.is_none() => document.paragraph("It has no launch, so there are no counts or stalls."),
            None => {}
        }
        let mut function = "";
        let rows = self.instructions.iter().map(|line| {
            let (name, offset) = line.location.rsplit_once('+').unwrap_or(("", &line.location));
            let is_callee = !std::mem::replace(&mut function, name).is_empty() && offset == "0x0";
            let usage = line.usage.as_ref().filter(|usage| usage.executed > 0);
            let stall = usage.and_then(|usage| usage.ranked().into_iter().find(|&(name, _)| name != "issue"));
            let cells = [
                if is_callee { words::clip(name, 24) } else { offset.to_owned() },
                usage.map_or(String::new(), |usage| figure(usage.executed)),
                usage.map_or(String::new(), |usage| figure(usage.cycles)),
                usage.map_or(String::new(), |usage| share(usage.cycles)),
                stall.map_or(String::new(), |(name, cycles)| format!("{name} {}", figure(cycles))),
                line.live_vgprs.to_string(),
                line.live_sgprs.to_string(),
            ];
            cells.into_iter().map(Line::from).chain([Line::code(&line.text)]).collect()
        });
        document
            .table(&[">at", ">executed", ">cycles", ">share", "main stall", ">vgprs", ">sgprs", "instruction"], rows);
    }
}

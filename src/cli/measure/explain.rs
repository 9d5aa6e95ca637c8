//! `wavegauge explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::options::Inputs;
use super::progress::Bar;
use super::sides::Sides;
use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::Harness;
use crate::harness::explain::{Explanation, Opening, Step};
use crate::metric::Metric;
use crate::record::{KernelResult, Status};
use crate::report::document::{Document, Line};
use crate::report::words;

/// How many passes are named, and how many operations for each.
const NAMED: usize = 6;

/// Name the passes at which two compilers' code parts, and write a reproducer for each failure
#[derive(Args)]
#[command(after_help = "\
With one compiler, it lists what each pass does to the kernel.

Examples:
  wavegauge explain --base 16 --head 19 tile.ll --target gfx90a
  wavegauge explain --base build-main --head build shaders -k 'bvh*' --target gfx1100
  wavegauge explain --llvm 15 crash.ll --out bug")]
pub struct Explain {
    /// Where reproducers are written
    #[arg(long, default_value = "reproducers", value_name = "DIR")]
    out: PathBuf,
    /// List every pass, not only those that change a figure
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    sides: Sides,
}

impl Explain {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        ensure!(
            !self.inputs.suites.is_empty() || !self.inputs.kernels.is_empty(),
            "name a file or a suite, or kernels with --kernel"
        );
        let request = self.inputs.request(None)?;
        let configs = if self.sides.are_two() {
            self.sides.configs(&self.inputs)?.into()
        } else {
            vec![self.sides.head(&self.inputs)]
        };
        let found = {
            let bar = Bar::new();
            let harness = Harness::new(self.inputs.jobs, &bar)?;
            let builds = configs.iter().map(|config| harness.build(&request, config)).collect::<Result<Vec<_>>>()?;
            harness.explain(&builds, &self.out)?
        };
        print::answer(common.format, &json!({ "kernels": found }), || {
            let mut document = Document::default();
            let (unchanged, changed): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.is_unchanged());
            changed.iter().for_each(|it| self.describe(it, &mut document));
            if !unchanged.is_empty() {
                document.paragraph(format!("The code is the same for {}.", words::count(unchanged.len(), "kernel")));
            }
            document
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn describe(&self, explanation: &Explanation, document: &mut Document) {
        let Some(row) = explanation.row() else { return };
        document.heading(Line::code(row.name()).then(format!(" on {}", row.target)));
        let sides = if self.sides.are_two() { 0..2 } else { 1..2 };
        let outcome = |side: usize| {
            let who = Line::from(if sides.len() == 2 { ["Base: ", "Head: "][side] } else { "" });
            match &explanation.rows[side] {
                None => Some(who.then("no such kernel")),
                Some(row) if row.status == Status::Ok => None,
                Some(row) => Some(
                    who.then(format!("{}: ", row.status)).then(Line::code(row.message.clone().unwrap_or_default())),
                ),
            }
        };
        let reproducers =
            explanation.reproducers.iter().flatten().map(|folder| folder.join("run.sh").display().to_string());
        document.list(
            sides
                .clone()
                .filter_map(outcome)
                .chain(reproducers.map(|script| Line::from("Reproduce: ").then(Line::code(script)))),
        );
        let steps = &explanation.steps;
        if let [Some(base), Some(head)] = &explanation.rows
            && !steps.is_empty()
        {
            document.paragraph(figures(base, head));
            culprits(steps, document);
        }
        let figures_of = |step: &Step| (step.instructions, step.vector_pressure);
        let matters = |at: usize| {
            self.all
                || at == 0
                || figures_of(&steps[at]) != figures_of(&steps[at - 1])
                || steps[at].opens != Opening::default()
        };
        let cells = |step: &Step| {
            let cell = |side: usize, figure: Option<u32>| {
                figure.filter(|_| sides.contains(&side) && step.runs[side]).map_or(String::new(), |it| it.to_string())
            };
            let counts = [0, 1].map(|side| cell(side, Some(step.instructions[side])));
            let pressures = [0, 1].map(|side| cell(side, step.vector_pressure[side]));
            [Line::from(step.title.clone()), Line::code(step.pass.clone())]
                .into_iter()
                .chain(counts.into_iter().chain(pressures).map(Line::from))
                .collect()
        };
        let [instructions, live] =
            if sides.len() == 2 { [">head", ">head live"] } else { [">instructions", ">live VGPRs"] };
        document.table(
            &["after", "pass", ">base", instructions, ">base live", live],
            (0..steps.len()).filter(|&at| matters(at)).map(|at| cells(&steps[at])),
        );
    }
}

fn figures(base: &KernelResult, head: &KernelResult) -> String {
    let shown =
        [Metric::Instructions, Metric::Vgprs, Metric::VgprSpills, Metric::Occupancy, Metric::Waitcnts, Metric::Cycles];
    let pairs =
        shown.into_iter().filter_map(|metric| Some((metric, base.metrics.get(metric)?, head.metrics.get(metric)?)));
    let moved = pairs.filter(|&(metric, old, new)| old != new || metric == Metric::Instructions);
    moved.map(|(metric, old, new)| format!("{metric} {old} → {new}")).collect::<Vec<_>>().join(", ")
}

/// Lists the passes that open the largest shares of the gap, in the order in which they run.
fn culprits(steps: &[Step], document: &mut Document) {
    let Some(last) = steps.last() else { return };
    let share = |amount: i64, whole: u32| amount.abs() as f64 / f64::from(whole.max(1));
    let weight = |Opening { instructions, vector_pressure, opcodes }: &Opening| {
        let moved = |sign: i64| opcodes.values().map(|amount| (amount * sign).max(0)).sum::<i64>();
        share(*vector_pressure, last.vector_pressure[0].unwrap_or(0))
            + share(*instructions, last.instructions[0])
            + share(moved(1).max(moved(-1)), last.instructions[0])
    };
    let mut culprits: Vec<_> = steps.iter().filter(|step| step.opens != Opening::default()).collect();
    let mut weights: Vec<_> = culprits.iter().map(|step| weight(&step.opens)).collect();
    weights.sort_by(|a, b| b.total_cmp(a));
    culprits.retain(|step| weights.get(NAMED - 1).is_none_or(|&least| weight(&step.opens) >= least));
    if culprits.is_empty() {
        return document.paragraph(
            "No pass opens a gap in counts: the code differs in its order or operands, which `wavegauge diff` shows.",
        );
    }
    document.paragraph("The gap opens at these passes. The later ones often only follow from the first:");
    document.list(culprits.into_iter().map(|step| {
        let only = match step.runs {
            [true, false] => ", which only the base runs",
            [false, true] => ", which only the head runs",
            _ => "",
        };
        let mut opcodes: Vec<_> = step.opens.opcodes.iter().map(|(name, &amount)| (amount, name.as_str())).collect();
        opcodes.sort_by_key(|&(amount, _)| -amount.abs());
        let totals = [(step.opens.vector_pressure, "live VGPRs"), (step.opens.instructions, "instructions")];
        let parts = totals.into_iter().filter(|&(amount, _)| amount != 0).chain(opcodes.into_iter().take(NAMED));
        let parts: Vec<_> = parts.map(|(amount, what)| format!("{amount:+} {what}")).collect();
        let name = if step.pass.is_empty() {
            Line::default()
        } else {
            Line::from(" (").then(Line::code(step.pass.clone())).then(")")
        };
        Line::from(step.title.clone()).then(name).then(format!("{only}: {}", parts.join(", ")))
    }));
}

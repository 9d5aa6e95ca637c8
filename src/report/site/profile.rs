//! A kernel's latest code, with the registers that are live and the cycles that are spent at each instruction.

use anyhow::Result;
use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::cells;
use super::chart::{Chart, Series, Spot};
use super::code::Code;
use super::kernel::{self, Timeline};
use super::layout::View;
use crate::MODEL_VERSION;
use crate::analysis::{self, Pressure};
use crate::isa::Instruction;
use crate::metric::Metric;
use crate::program::{Entry, Program};
use crate::record::KernelResult;
use crate::report::words::{clip, figure};
use crate::sim::{self, Spent};
use crate::suite::Plan;

const CODE_BYTES: usize = 1_700_000;
const COSTLIEST: usize = 8;

pub fn page(view: View<'_>, kernel: &Kernel, code: Option<&Code>) -> Result<Markup> {
    let title = format!("Code of {} on {}", kernel.full_name(), kernel.lane.target);
    let timeline = Timeline::of(view, kernel)?;
    let Some((run, row)) = timeline.results().find(|(_, row)| row.object.is_some()) else {
        return Ok(view.notice(&title, "No run has stored the code of this kernel."));
    };
    let code = match code {
        Some(code) => code,
        None => &Code::decode(view.site.source, row.object)?,
    };
    let content = match code.of(row) {
        Err(error) => html!(p.empty { "The code cannot be shown: " (format!("{error:#}")) "." }),
        Ok((program, entry)) => {
            let live =
                if program.undecoded(&entry).is_none() { analysis::pressure(program, &entry) } else { Vec::new() };
            let spent = simulate(view, row, program, &entry)?;
            let most = spent.iter().map(Spent::cycles).max().unwrap_or(0).max(1);
            Annotated { program, code: program.entry_code(&entry).collect(), live, spent, most }.sections(kernel)?
        }
    };
    let body = html! {
        (kernel::heading(view, kernel, &Page::Profile(kernel.clone()), true))
        p.lead { (cells::status(row.status)) " in " (view.run_link(run))
            @if ![0, MODEL_VERSION].contains(&view.snapshot.run(run).info.model) {
                ". This page uses today's model, and the run's figures another: " code { "wavegauge remeasure" } " aligns them."
            }
        }
        (content)
    };
    Ok(view.frame(&title, body))
}

/// Runs the stored launch again, since only its totals were kept. Empty for a kernel that did not run to its end.
fn simulate(view: View<'_>, row: &KernelResult, program: &Program, entry: &Entry) -> Result<Vec<Spent>> {
    let launch = row.launch.filter(|_| row.metrics.get(Metric::Cycles).is_some());
    let Some(blob) = launch.map(|launch| view.store.blob(launch)).transpose()?.flatten() else { return Ok(Vec::new()) };
    let launch = Plan::decode(&blob).map(|plan| plan.launch()).ok();
    let launch = launch.filter(|launch| sim::check_launch(program, entry, launch).is_ok());
    Ok(launch.map(|launch| sim::simulate(program, entry, &launch).profile).unwrap_or_default())
}

/// A kernel's instructions. `live` and `spent` have an item for each, or none.
struct Annotated<'a> {
    program: &'a Program,
    code: Vec<&'a Instruction>,
    live: Vec<Pressure>,
    spent: Vec<Spent>,
    /// The cycles of the costliest instruction.
    most: u64,
}

impl Annotated<'_> {
    fn sections(&self, kernel: &Kernel) -> Result<Markup> {
        let (rows, listed) = cells::fitting((0..self.code.len()).map(|index| self.line(index)), CODE_BYTES);
        let link =
            |index: usize| if index < listed { format!("#a{:x}", self.code[index].address) } else { "#listing".into() };
        Ok(html! {
            @if !self.live.is_empty() { (self.live_registers(kernel, link)?) }
            @if !self.spent.is_empty() { h2 { "The costliest instructions" } (self.costliest(link)) }
            h2 #listing { "Listing" }
            @if self.spent.is_empty() { p.note { "It has no launch that ran to its end, so there are no cycles to show." } }
            .frame { table.listing {
                thead { tr {
                    th { "address" } th { "live v" } th { "live s" }
                    @if !self.spent.is_empty() { th { "executed" } th { "cycles" } th { "mostly" } }
                    th { "instruction" }
                } }
                tbody { (rows) }
            } }
            (cells::cut(listed, self.code.len(), "`wavegauge profile` prints every instruction."))
        })
    }

    fn line(&self, index: usize) -> Markup {
        let (instruction, live, functions) = (self.code[index], self.live.get(index), &self.program.functions);
        html! {
            @if let Ok(at) = functions.binary_search_by_key(&instruction.address, |function| function.symbol.address) {
                tr.gap { td colspan="7" { (clip(&functions[at].symbol.name, 200)) } }
            }
            tr id=(format!("a{:x}", instruction.address)) {
                td { (format!("{:x}", instruction.address)) }
                td { @if let Some(live) = live { (live.vector) } }
                td { @if let Some(live) = live { (live.scalar) } }
                @if let Some(spent) = self.spent.get(index) {
                    @let heat = spent.cycles() * 100 / self.most;
                    td { @if spent.executed > 0 { (figure(spent.executed as f64)) } }
                    td style=[(heat > 0).then(|| format!("--heat:{heat}%"))] { @if spent.cycles() > 0 { (figure(spent.cycles() as f64)) } }
                    td { (main_cause(spent)) }
                }
                td { (instruction.text) @if let Some(target) = instruction.target { " ; to " (format!("{target:x}")) } }
            }
        }
    }

    fn costliest(&self, link: impl Fn(usize) -> String) -> Markup {
        let mut order: Vec<_> = (0..self.spent.len()).filter(|&index| self.spent[index].cycles() > 0).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(self.spent[index].cycles()));
        let total: u64 = self.spent.iter().map(Spent::cycles).sum();
        let head = html! { th { "address" } th.n { "cycles" } th.n { "share" } th { "mostly" } th { "instruction" } };
        let rows = html! {
            @for &index in order.iter().take(COSTLIEST) {
                @let cycles = self.spent[index].cycles() as f64;
                tr {
                    td { a href=(link(index)) { code { (format!("{:x}", self.code[index].address)) } } }
                    td.n { (figure(cycles)) }
                    td.n { (format!("{:.1}%", cycles * 100.0 / total as f64)) }
                    td { (main_cause(&self.spent[index])) }
                    td.what { code { (self.code[index].text) } }
                }
            }
        };
        cells::table(head, rows)
    }

    fn live_registers(&self, kernel: &Kernel, link: impl Fn(usize) -> String) -> Result<Markup> {
        let series = |name: &str, colour, side: fn(&Pressure) -> u16| {
            let steps = self.live.iter().enumerate().map(|(index, live)| (index, Some(side(live).into()))).collect();
            Series { name: name.to_owned(), colour, steps }
        };
        let chart = Chart {
            title: "live registers along the code".to_owned(),
            subject: format!("{} on {}", kernel.name, kernel.lane.target),
            length: self.live.len(),
            series: vec![series("vector", 0, |live| live.vector), series("scalar", 1, |live| live.scalar)],
            wide: true,
            ..Chart::default()
        };
        let spot = |index: usize| {
            let (Instruction { address, text, .. }, Pressure { vector, scalar }) = (self.code[index], self.live[index]);
            let place = clip(&self.program.locate(*address), 80);
            Spot { link: link(index), text: format!("{place}\n{text}\n{vector} vector, {scalar} scalar") }
        };
        chart.draw(|index| format!("{:#x}", self.code[index].address), spot)
    }
}

fn main_cause(spent: &Spent) -> &'static str {
    let largest = spent.by_cause().filter(|&(_, cycles)| cycles > 0).max_by_key(|&(_, cycles)| cycles);
    largest.map_or("", |(cause, _)| cause.name().trim_start_matches("stall_").trim_end_matches("_cycles"))
}

//! A kernel's latest code, with the registers that are live and the cycles that are spent at each instruction.

use anyhow::Result;
use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::cells;
use super::chart::{Chart, Series, Spot};
use super::code::Code;
use super::kernel::{self, Timeline};
use super::layout::View;
use crate::analysis::{self, Pressure};
use crate::isa::Instruction;
use crate::program::Program;
use crate::report::words::clip;

const CODE_BYTES: usize = 1_700_000;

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
            let instructions: Vec<_> = program.entry_code(&entry).collect();
            let live =
                if program.undecoded(&entry).is_none() { analysis::pressure(program, &entry) } else { Vec::new() };
            let line = |(index, instruction)| line(program, instruction, live.get(index));
            let (rows, shown) = cells::fitting(instructions.iter().copied().enumerate().map(line), CODE_BYTES);
            html! {
                @if !live.is_empty() {
                    (live_registers(kernel, program, &instructions, &live, shown)?)
                }
                h2 #listing { "Listing" }
                .frame { table.listing {
                    thead { tr { th { "address" } th { "live v" } th { "live s" } th { "instruction" } } }
                    tbody { (rows) }
                } }
                (cells::cut(shown, instructions.len(), "`wavegauge profile` prints every instruction."))
            }
        }
    };
    let body = html! {
        (kernel::heading(view, kernel, &Page::Profile(kernel.clone()), true))
        p.lead { (cells::status(row.status)) " in " (view.run_link(run)) }
        (content)
    };
    Ok(view.frame(&title, body))
}

fn line(program: &Program, instruction: &Instruction, live: Option<&Pressure>) -> Markup {
    let function = program.functions.binary_search_by_key(&instruction.address, |function| function.symbol.address);
    html! {
        @if let Ok(function) = function {
            tr.gap { td colspan="9" { (clip(&program.functions[function].symbol.name, 200)) } }
        }
        tr id=(format!("a{:x}", instruction.address)) {
            td { (format!("{:x}", instruction.address)) }
            td { @if let Some(live) = live { (live.vector) } }
            td { @if let Some(live) = live { (live.scalar) } }
            td {
                (instruction.text)
                @if let Some(target) = instruction.target { " → " (format!("{target:x}")) }
            }
        }
    }
}

/// Only the first `listed` instructions have a row to link to.
fn live_registers(
    kernel: &Kernel,
    program: &Program,
    code: &[&Instruction],
    live: &[Pressure],
    listed: usize,
) -> Result<Markup> {
    let series = |name: &str, colour, side: fn(&Pressure) -> u16| {
        let steps = live.iter().enumerate().map(|(index, live)| (index, Some(side(live).into()))).collect();
        Series { name: name.to_owned(), colour, steps }
    };
    let chart = Chart {
        title: "live registers along the code".to_owned(),
        subject: format!("{} on {}", kernel.name, kernel.lane.target),
        length: live.len(),
        series: vec![series("vector", 0, |live| live.vector), series("scalar", 1, |live| live.scalar)],
        wide: true,
        ..Chart::default()
    };
    let spot = |index: usize| {
        let (Instruction { address, text, .. }, Pressure { vector, scalar }) = (code[index], live[index]);
        let link = if index < listed { format!("#a{address:x}") } else { "#listing".to_owned() };
        Spot {
            link,
            text: format!("{}\n{text}\n{vector} vector, {scalar} scalar", clip(&program.locate(*address), 80)),
        }
    };
    chart.draw(|index| format!("{:x}", code[index].address), spot)
}

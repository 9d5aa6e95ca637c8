//! `wavegauge coverage`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::code::Source;
use crate::cli::Common;
use crate::cli::results::print;
use crate::report::document::{Document, Line};
use crate::report::words;
use crate::sim;

/// List the instructions that the simulator lacks in some code, without launching it
#[derive(Args)]
#[command(after_help = "\
Image instructions are never simulated, and are counted apart.

Examples:
  wavegauge coverage kernels/ --target gfx942,gfx1201")]
pub struct Coverage {
    #[command(flatten)]
    source: Source,
}

#[derive(Default, Serialize)]
struct Counts {
    /// All but the image instructions.
    instructions: u64,
    known: u64,
    image_instructions: u64,
    /// How often each thing is lacking.
    lacking: BTreeMap<String, u64>,
}

impl Coverage {
    pub fn run(self, common: &Common) -> Result<()> {
        let mut targets = BTreeMap::<&str, Counts>::new();
        self.source.load(common)?.each_program(|program, entries| {
            // A function counts once, however many kernels call it.
            let mut seen = BTreeSet::new();
            for (_, entry) in entries {
                let Some(lacking) = sim::unsupported(program, entry) else { continue };
                let lacking: BTreeMap<_, _> =
                    lacking.into_iter().map(|(instruction, lack)| (instruction.address, lack)).collect();
                let counts = targets.entry(program.object.target.name).or_default();
                let functions = entry.functions.iter().filter(|&&function| seen.insert(function));
                for instruction in functions.flat_map(|&function| program.code(function)) {
                    let is_image = instruction.opcode.name.starts_with("image_");
                    counts.instructions += u64::from(!is_image);
                    match lacking.get(&instruction.address) {
                        _ if is_image => counts.image_instructions += 1,
                        None => counts.known += 1,
                        Some(lack) => *counts.lacking.entry(lack.clone()).or_default() += 1,
                    }
                }
            }
            Ok(())
        })?;
        ensure!(!targets.is_empty(), "there is no code for a simulated target; `wavegauge run` says why");
        print::answer(common.format, &targets, || {
            let mut document = Document::default();
            let figure = |count: u64| Line::from(words::figure(count as f64));
            let totals = targets.iter().map(|(&target, counts)| {
                // Rounded down, so that 100% means all.
                let share = (counts.known * 100_000 / counts.instructions.max(1)) as f64 / 1000.0;
                vec![
                    target.into(),
                    figure(counts.instructions),
                    format!("{share:.3}%").into(),
                    figure(counts.image_instructions),
                ]
            });
            document.table(&["target", ">instructions", ">known", ">image instructions"], totals);
            let lacking = targets.iter().flat_map(|(&target, counts)| {
                counts.lacking.iter().map(move |(lack, &count)| vec![target.into(), figure(count), Line::code(lack)])
            });
            document.table(&["target", ">count", "lacking"], lacking);
            document
        })
    }
}

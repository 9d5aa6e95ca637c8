//! Cycles are repeatable, and changes that a GPU would not notice leave them alone.
//! `WAVEGAUGE_LONG=1` checks every built-in kernel on every target rather than a sample.

#[path = "../../../benches/support/launches.rs"]
mod launches;

use std::collections::BTreeSet;

use launches::{Launched, launches};
use wavegauge::isa::{Flow, Instruction, Parser, Reg, Registers, Value};
use wavegauge::metric::Metric;
use wavegauge::program::{Entry, Program};
use wavegauge::sim::{self, Simd, Simulation};

use crate::llvm;
use crate::support::{TARGETS, has_llvm};

fn vector_operands<'a>(program: &'a mut Program, entry: &'a Entry) -> impl Iterator<Item = &'a mut Registers> {
    let Program { instructions, functions, .. } = program;
    let is_reached = |place: &usize| entry.functions.iter().any(|&function| functions[function].code.contains(place));
    let reached = instructions.iter_mut().enumerate().filter(move |(place, _)| is_reached(place));
    let operands = reached.flat_map(|(_, instruction)| {
        instruction.operands.iter_mut().chain(instruction.paired.iter_mut().flat_map(|second| &mut second.operands))
    });
    operands.filter_map(|operand| match &mut operand.value {
        Value::Registers(registers)
            if (Reg::VGPR.plus(3)..Reg::AGPR).contains(&registers.first.plus(registers.count - 1)) =>
        {
            Some(registers)
        }
        _ => None,
    })
}

/// Reverses the numbers of the VGPRs that are in no tuple and hold no work-item id. Only the entry's own take part:
/// a neighbour's higher numbers would cost it occupancy.
fn rename(program: &mut Program, entry: &Entry) {
    let is_indexing =
        |instruction: &Instruction| ["movrel", "gpr_idx"].iter().any(|piece| instruction.text.contains(piece));
    if program.entry_code(entry).any(is_indexing) {
        return;
    }
    let (mut alone, mut in_tuples) = (BTreeSet::new(), BTreeSet::new());
    for registers in vector_operands(program, entry) {
        if registers.count == 1 { &mut alone } else { &mut in_tuples }.extend(registers.iter());
    }
    let free: Vec<Reg> = alone.difference(&in_tuples).copied().collect();
    for registers in vector_operands(program, entry) {
        if let Ok(place) = free.binary_search(&registers.first) {
            registers.first = free[free.len() - 1 - place];
        }
    }
}

/// Makes room for a nop in the second word of the long instruction at `place`, so that no address moves.
fn add_nop(program: &mut Program, place: usize) {
    program.instructions[place].size -= 4;
    let nop = Parser::new(program.object.target).parse("s_nop 0", program.instructions[place].end(), 4, 0xbf80_0000);
    program.instructions.insert(place + 1, nop);
    for code in program.functions.iter_mut().map(|function| &mut function.code) {
        *code = code.start + usize::from(code.start > place)..code.end + usize::from(code.end > place);
    }
}

/// Returns a line for each nop that moves the cycles by 1% or more.
fn check(mut it: Launched) -> Vec<String> {
    let run = |it: &Launched, simd| sim::simulate_with(&it.program, &it.entry, &it.launch, simd);
    let cycles = |simulation: &Simulation| simulation.metrics.get(Metric::Cycles).unwrap();
    let name = format!("{} on {}", it.entry.name, it.program.object.target.name);
    let first = run(&it, Simd::best());
    assert_eq!(first.message, None, "{name}");
    for simd in Simd::available() {
        assert!(run(&it, simd) == first, "{name} differs with {simd:?}");
    }
    rename(&mut it.program, &it.entry);
    let renamed = run(&it, Simd::best());
    assert_eq!((&renamed.message, &renamed.metrics), (&None, &first.metrics), "{name}, with other register numbers");
    assert!(renamed == first, "{name} differs with other register numbers");

    let own = it.program.functions[it.entry.functions[0]].code.clone();
    let runs_once = |place: &usize| {
        let instruction = &it.program.instructions[*place];
        instruction.size >= 8
            && instruction.opcode.flow == Flow::Next
            && first.profile[place - own.start].executed == first.profile[0].executed
    };
    let places: Vec<usize> = own.clone().filter(runs_once).collect();
    let (mut before, mut moved) = (cycles(&first), Vec::new());
    for part in [9, 5, 1] {
        add_nop(&mut it.program, places[places.len() * part / 10]);
        let after = cycles(&run(&it, Simd::best()));
        if after.abs_diff(before) * 100 >= before {
            moved.push(format!("a nop {part} tenths in takes {name} from {before} to {after} cycles"));
        }
        before = after;
    }
    moved
}

#[test]
fn simd_paths_register_numbers_and_a_nop_leave_cycles_alone() {
    if !has_llvm(&[22]) {
        return;
    }
    let moved: Vec<String> = if llvm::is_long() {
        TARGETS.into_iter().flat_map(|target| launches(&[], target)).flat_map(check).collect()
    } else {
        launches(&["micro".into()], "gfx1100").into_iter().step_by(6).flat_map(check).collect()
    };
    assert!(moved.is_empty(), "{moved:#?}");
}

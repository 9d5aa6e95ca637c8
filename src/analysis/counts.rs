//! Counts of instructions by kind, inside loops and out.

use super::Resources;
use super::graph::{Graph, Loops};
use crate::isa::{Class, Flow, Generation, Instruction, Operand, Reg, Target, Wait};
use crate::metric::{Metric, Metrics};
use crate::program::{Entry, Kind, Program};

const COUNTED: [Metric; 18] = {
    use Metric::*;
    [
        Instructions,
        CodeBytes,
        Valu,
        Salu,
        Vmem,
        Smem,
        Lds,
        Branches,
        Copies,
        Nops,
        AlignmentNops,
        Waterfalls,
        Waitcnts,
        FullWaits,
        LoopInstructions,
        LoopWaitcnts,
        LoopCopies,
        LoopScratch,
    ]
};

pub fn count(program: &Program, entry: &Entry, graphs: &[Graph<'_>], resources: &Resources) -> Metrics {
    let target = program.object.target;
    let mut totals = [0_u64; Metric::ALL.len()];
    let mut add = |metric: Metric, amount: usize| totals[metric as usize] += amount as u64;
    for (&function, graph) in entry.functions.iter().zip(graphs) {
        let loops = graph.loops();
        let symbol = &program.functions[function].symbol;
        let scratch =
            (resources.scratch_bytes != Some(0)).then(|| scratch_descriptor(graph, symbol.kind, target)).flatten();
        add(Metric::Waterfalls, waterfalls(graph, &loops));
        if target.generation >= Generation::Gfx10 {
            add(Metric::AlignmentNops, alignment_nops(graph, &loops));
        }
        for (block, innermost) in loops.innermost.iter().enumerate() {
            for instruction in graph.instructions(block) {
                add(Metric::CodeBytes, instruction.size.into());
                if instruction.opcode.class == Class::Nop && instruction.address < symbol.body() {
                    continue;
                }
                let wait = Wait::of(instruction, target.generation);
                let copies = instruction.halves().filter(|half| half.opcode.is_copy).count();
                add(Metric::Instructions, 1);
                add(Metric::Copies, copies);
                add(Metric::FullWaits, wait.is_some_and(Wait::is_full).into());
                if let Some(metric) = class_metric(instruction) {
                    add(metric, 1);
                }
                if innermost.is_some() {
                    add(Metric::LoopInstructions, 1);
                    add(Metric::LoopWaitcnts, wait.is_some().into());
                    add(Metric::LoopCopies, copies);
                    add(Metric::LoopScratch, accesses_scratch(instruction, scratch).into());
                }
            }
        }
    }
    COUNTED.into_iter().map(|metric| (metric, totals[metric as usize])).collect()
}

fn class_metric(instruction: &Instruction) -> Option<Metric> {
    match instruction.opcode.class {
        Class::Valu => Some(Metric::Valu),
        Class::Salu => Some(Metric::Salu),
        Class::Vmem => Some(Metric::Vmem),
        Class::Smem => Some(Metric::Smem),
        Class::Lds => Some(Metric::Lds),
        Class::Wait => Some(Metric::Waitcnts),
        Class::Nop => Some(Metric::Nops),
        Class::Control | Class::Unknown => {
            (instruction.target.is_some() && instruction.opcode.flow != Flow::Call).then_some(Metric::Branches)
        }
    }
}

/// The runs of `s_nop 0` that bring a branch's target, in a loop, to the start of an instruction cache line.
fn alignment_nops(graph: &Graph<'_>, loops: &Loops) -> usize {
    const LINE_BYTES: u64 = 64;
    let is_filler = |it: &&Instruction| &*it.opcode.name == "s_nop" && it.immediate() == 0;
    let is_target =
        |block: usize| graph.predecessors[block].iter().any(|&from| graph.blocks[from].taken == Some(block));
    (0..graph.blocks.len())
        .filter(|&block| loops.innermost[block].is_some() && is_target(block))
        .map(|block| graph.blocks[block].code.start)
        .filter(|&start| graph.code[start].address.is_multiple_of(LINE_BYTES))
        .map(|start| graph.code[..start].iter().rev().take(LINE_BYTES as usize / 4 - 1).take_while(is_filler).count())
        .sum()
}

fn register(instruction: &Instruction, place: usize) -> Option<Reg> {
    Some(instruction.operands.get(place).and_then(Operand::registers)?.first)
}

/// The first register of the buffer descriptor through which a function reaches scratch, where targets need one.
fn scratch_descriptor(graph: &Graph<'_>, kind: Kind, target: &Target) -> Option<Reg> {
    if target.architected_scratch {
        return None;
    }
    let ends_wave = graph.code.iter().any(|instruction| instruction.opcode.flow == Flow::End);
    if kind == Kind::Function && !ends_wave {
        return Some(Reg(0));
    }
    // An entry's prologue adds the wave's offset to the descriptor's base.
    graph.code.iter().filter(|add| &*add.opcode.name == "s_add_u32" && register(add, 2).is_some()).find_map(|add| {
        register(add, 0)
            .filter(|&to| to.0 % 4 == 0 && to.0 < Reg::SGPRS && register(add, 1) == Some(to))
            .filter(|&to| graph.code.iter().any(|instruction| uses_buffer(instruction, to)))
    })
}

fn uses_buffer(instruction: &Instruction, descriptor: Reg) -> bool {
    instruction.opcode.name.starts_with("buffer_") && register(instruction, 2) == Some(descriptor)
}

fn accesses_scratch(instruction: &Instruction, descriptor: Option<Reg>) -> bool {
    instruction.opcode.name.starts_with("scratch_") || descriptor.is_some_and(|first| uses_buffer(instruction, first))
}

/// A waterfall loop reads one lane's value, and ends each round by taking the lanes that it served out of the mask
/// with an exclusive or. An ordinary divergent loop clears them with an and-not.
fn waterfalls(graph: &Graph<'_>, loops: &Loops) -> usize {
    let mut reads_lane = vec![false; loops.count()];
    let mut retires_lanes = vec![false; loops.count()];
    for (block, innermost) in loops.innermost.iter().enumerate() {
        let Some(this) = *innermost else { continue };
        let code = graph.instructions(block);
        reads_lane[this] |= code.iter().any(|instruction| &*instruction.opcode.name == "v_readfirstlane_b32");
        let exits = graph.blocks[block].successors().any(|successor| !loops.contains(this, successor));
        let tests_mask = code.last().is_some_and(|last| last.opcode.name.starts_with("s_cbranch_exec"));
        let sets_mask = |instruction: &&Instruction| {
            instruction.opcode.writes_exec || (instruction.results() > 0 && register(instruction, 0) == Some(Reg::EXEC))
        };
        let by_exclusion =
            |set: &Instruction| set.opcode.name.starts_with("s_xor_b") || set.opcode.name.contains("_wrexec_");
        retires_lanes[this] |= exits && tests_mask && code.iter().rfind(sets_mask).is_some_and(by_exclusion);
    }
    reads_lane.iter().zip(&retires_lanes).filter(|&(&reads, &retires)| reads && retires).count()
}

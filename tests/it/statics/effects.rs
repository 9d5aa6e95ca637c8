//! The registers that we say each instruction reads and writes, beside those of LLVM's machine IR.

use std::collections::{BTreeMap, BTreeSet};

use wavegauge::isa::{Access, Flow, Instruction, Reg};

use super::{SOURCES, bitcode};
use crate::llvm::{decode, is_long, pipe};
use crate::support::has_llvm;

/// Machine instructions that become no code, and the no-op, which alignment also makes.
const SILENT: [&str; 11] = [
    "BUNDLE",
    "IMPLICIT_DEF",
    "KILL",
    "CFI_INSTRUCTION",
    "WAVE_BARRIER",
    "SCHED_BARRIER",
    "SI_MASKED_UNREACHABLE",
    "ATOMIC_FENCE",
    "SI_RETURN_TO_EPILOG",
    "INLINEASM",
    "S_NOP",
];

type Registers = BTreeSet<Reg>;

/// What an instruction surely reads or writes, and what it may: LLVM adds whole tuples as implicit operands.
#[derive(Default)]
struct Bounds {
    least: Registers,
    most: Registers,
}

/// The registers of an operand such as `killed $vgpr4_vgpr5`.
fn registers(operand: &str) -> Registers {
    let name = operand.split_once('$').map_or("", |(_, name)| name.split(['(', ' ']).next().unwrap());
    let numbered = |part: &str| {
        let files = [("sgpr", Reg(0)), ("vgpr", Reg::VGPR), ("agpr", Reg::AGPR)];
        files.iter().find_map(|(file, first)| Some(first.plus(part.strip_prefix(file)?.parse().ok()?)))
    };
    match name {
        "vcc" => [Reg::VCC, Reg::VCC.plus(1)].into(),
        "vcc_lo" => [Reg::VCC].into(),
        "vcc_hi" => [Reg::VCC.plus(1)].into(),
        "scc" => [Reg::SCC].into(),
        _ => name.split('_').filter_map(numbered).collect(),
    }
}

fn opcode(line: &str) -> Option<&str> {
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_uppercase());
    line.split_once(" = ").map_or(line, |(_, rest)| rest).split_whitespace().find(is_name)
}

/// What a line of machine IR writes, and what it reads.
fn bounds(line: &str) -> [Bounds; 2] {
    let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
    let mut bounds = [Bounds::default(), Bounds::default()];
    let operands =
        results.split(',').map(|operand| (true, operand)).chain(rest.split(',').map(|operand| (false, operand)));
    for (is_result, operand) in operands {
        let side = &mut bounds[usize::from(!is_result && !operand.contains("implicit-def"))];
        let is_sure = !operand.contains("undef") && (!operand.contains("implicit") || operand.contains("$scc"));
        side.least.extend(registers(operand).into_iter().filter(|_| is_sure));
        side.most.extend(registers(operand));
    }
    bounds
}

fn agrees(instruction: &Instruction, wave_size: u32, line: &str) -> bool {
    let effects = instruction.effects(wave_size);
    let ours = |kinds: &[Access]| -> Registers {
        let all =
            effects.iter().filter(|(_, access)| kinds.contains(access)).flat_map(|(registers, _)| registers.iter());
        all.filter(|&reg| reg < Reg::TTMP || reg == Reg::SCC || reg >= Reg::VGPR).collect()
    };
    let [writes, reads] = bounds(line);
    let written = ours(&[Access::Write, Access::Merge]);
    // LLVM writes half of a register by reading the whole.
    let halves = effects
        .iter()
        .filter(|(registers, _)| registers.part != wavegauge::isa::Part::Whole)
        .map(|(registers, _)| registers.first);
    let needed: Registers = ours(&[Access::Read, Access::Merge]).into_iter().chain(halves).collect();
    writes.least.is_subset(&written)
        && written.is_subset(&writes.most)
        && reads.least.is_subset(&needed)
        && ours(&[Access::Read]).is_subset(&reads.most)
}

/// Compares each instruction of a module, and keeps one disagreement for each opcode. Returns how many it compared.
fn compare(bitcode: &[u8], flags: &str, wrong: &mut BTreeMap<String, String>) -> usize {
    let (object, dump) = pipe(&format!("llc-22 -filetype=obj -print-after=branch-relaxation {flags}"), bitcode);
    let program = decode(&object);
    let mut compared = 0;
    for function in dump.split("# Machine code for function ").skip(1) {
        let entry = program.entry(function.split(':').next().unwrap()).unwrap();
        let body = function.split_once("\nbb.").unwrap().1.lines().filter(|line| line.starts_with("  "));
        let lines = body.map(|line| line.split(" :: ").next().unwrap());
        let theirs: Vec<_> = lines.filter(|line| opcode(line).is_some_and(|name| !SILENT.contains(&name))).collect();
        let ours: Vec<_> = program.code(entry.functions[0]).iter().filter(|it| &*it.opcode.name != "s_nop").collect();
        assert_eq!(ours.len(), theirs.len(), "{} with {flags}", entry.name);
        // The operands of calls and returns are the calling convention's.
        let plain =
            ours.into_iter().zip(theirs).filter(|(it, _)| !matches!(it.opcode.flow, Flow::Call | Flow::Indirect));
        for (instruction, line) in plain {
            compared += 1;
            if !agrees(instruction, program.symbol(&entry).wave_size, line) {
                wrong.insert(instruction.opcode.mnemonic.to_string(), format!("{flags}: {}\n{line}", instruction.text));
            }
        }
    }
    compared
}

#[test]
fn reads_and_writes_are_those_of_llvms_machine_ir() {
    if !has_llvm(&[22]) {
        return;
    }
    let files = &SOURCES[..if is_long() { SOURCES.len() } else { 2 }];
    let (mut wrong, mut compared) = (BTreeMap::new(), 0);
    for target in ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        // LLVM 22's instruction selection never ends on this file's `error_diffusion` for gfx803.
        for file in files.iter().filter(|&&file| (file, target) != ("micro/image", "gfx803")) {
            compared += compare(&bitcode(file, target), &format!("-mcpu={target}"), &mut wrong);
        }
    }
    assert!(compared > 10_000, "only {compared} instructions were compared");
    assert!(wrong.is_empty(), "{}", wrong.into_values().collect::<Vec<_>>().join("\n"));
}

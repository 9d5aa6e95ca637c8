//! A kernel's code, decoded once into what each instruction does, costs and must wait for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{self, ScalarLoad};
use super::alu::{self, Builder, Layout, Lowered, Rate, Unsupported};
use super::control::{self, Action};
use super::simd::Simd;
use super::timing::{self, Cost, Parameters};
use crate::isa::{Class, Counter, Flow, Generation, Instruction, Operand, Part, Reg, Target};
use crate::program::Descriptor;

pub struct Op {
    pub action: Action,
    pub cost: Cost,
    /// The registers that it uses and that a load may still be about to write.
    pub guarded: Box<[u16]>,
    /// Roughly how long the host takes over it, in plain instructions.
    pub work: u32,
    /// How many instructions it stands for: itself, and the hints after it that cost nothing.
    pub stride: u32,
    /// Whether it only computes, at a [simple](Cost::is_simple) cost, and needs no wait check.
    pub is_simple: bool,
}

pub struct Kernel<'a> {
    pub code: Vec<&'a Instruction>,
    /// One for each of `code`. A place past the last stands for any address that holds no code.
    pub ops: Vec<Op>,
    pub layout: Layout,
    pub parameters: &'static Parameters,
    pub wave_size: u32,
    places: FxHashMap<u64, usize>,
}

impl<'a> Kernel<'a> {
    /// Decodes code for a simulated target. Code with no descriptor is decoded for the modes that LLVM sets by default.
    pub fn new(
        target: &'static Target,
        descriptor: Option<&Descriptor>,
        wave_size: u32,
        code: Vec<&'a Instruction>,
        simd: Simd,
    ) -> Option<Kernel<'a>> {
        let parameters = Parameters::of(target.family?);
        let places: FxHashMap<u64, usize> =
            code.iter().enumerate().map(|(place, instruction)| (instruction.address, place)).collect();
        let place_of = |address| places.get(&address).copied().unwrap_or(code.len());
        let mut layout = Layout::new(target, simd, wave_size, named_registers(&code));
        if let Some(descriptor) = descriptor {
            // Indexing reaches registers that no instruction names.
            layout.vgprs =
                layout.vgprs.max(target.vgprs_from_descriptor(descriptor.vgpr_field(), wave_size).min(256) as usize);
            layout.may_flush = [4, 6].map(|low| descriptor.mode() >> low & 3 != 3);
            layout.is_ieee = target.generation < Generation::Gfx12 && descriptor.mode() >> 9 & 1 == 1;
        }
        for [single, others] in code.iter().map(|instruction| control::may_flush(instruction)) {
            layout.may_flush = [layout.may_flush[0] | single, layout.may_flush[1] | others];
        }
        let mut actions: Vec<(Action, Rate, u32)> = (code.iter().enumerate())
            .map(|(place, instruction)| {
                let falls_through = matches!(instruction.opcode.flow, Flow::Next | Flow::Branch);
                if falls_through
                    && place_of(instruction.end()) != place + 1
                    && !instruction.opcode.name.starts_with("s_trap")
                {
                    return (Action::Abort("execution runs off the end of its function"), Rate::Full, 1);
                }
                lower(Builder::new(&mut layout), instruction, place_of)
                    .unwrap_or_else(|lack| (Action::Unsupported(Box::new(lack)), Rate::Full, 1))
            })
            .collect();
        let starts = block_starts(&code, place_of);
        let timed: Vec<_> = (0..code.len()).map(|place| (code[place], actions[place].1, starts[place])).collect();
        let mut ops: Vec<Op> = (actions
            .drain(..)
            .zip(timing::costs(parameters, wave_size, &timed))
            .zip(guards(&code, &starts, wave_size)))
        .map(|(((action, _, work), cost), guarded)| {
            let is_simple = cost.is_simple() && guarded.is_empty() && matches!(action, Action::Compute(_));
            Op { action, cost, guarded, work, stride: 1, is_simple }
        })
        .collect();
        for place in 0..ops.len() {
            if matches!(ops[place].action, Action::Compute(_)) {
                let is_hint = |op: &&Op| matches!(op.action, Action::Nothing) && op.cost.is_free();
                let hints = ops[place + 1..].iter().take_while(is_hint).count() as u32;
                ops[place].stride += hints;
                ops[place].work += hints;
            }
        }
        Some(Kernel { code, ops, layout, parameters, wave_size, places })
    }

    /// The place of the instruction at an offset in the code object.
    pub fn place_of(&self, offset: u64) -> Option<usize> {
        self.places.get(&offset).copied()
    }
}

impl Action {
    /// For a load that completes in order with others, their counter.
    pub fn ordered_by(&self) -> Option<Counter> {
        match self {
            Action::Memory(access) => Some(access.counter),
            Action::Crossbar(..) => Some(Counter::Lds),
            _ => None,
        }
    }
}

fn lower(
    mut builder: Builder<'_>,
    instruction: &Instruction,
    place_of: impl Fn(u64) -> usize,
) -> Lowered<(Action, Rate, u32)> {
    const MEMORY_WORK: u32 = 8;
    let halves = builder.layout.halves as u32;
    if let Some(action) = control::lower(&mut builder, instruction, place_of)? {
        return Ok((action, Rate::Full, 1));
    }
    if let Some(step) = alu::through_lds(&mut builder, instruction)? {
        let result = instruction.operands.first().and_then(Operand::registers);
        return Ok((Action::Crossbar(step, result), Rate::Full, MEMORY_WORK * halves));
    }
    Ok(match instruction.opcode.class {
        Class::Valu | Class::Salu => {
            let rate = alu::lower(&mut builder, instruction)?;
            let (step, steps) = builder.finish();
            let each = match rate {
                _ if instruction.opcode.class == Class::Salu => 1,
                Rate::Matrix { size, depth, blocks, .. } => {
                    [size, size, depth + 32, blocks].map(u32::from).iter().product::<u32>() / 32
                }
                Rate::Transcendental | Rate::DoubleTranscendental => 4 * halves,
                _ => halves,
            };
            (Action::Compute(step), rate, each * steps as u32)
        }
        Class::Vmem | Class::Lds => {
            let access = access::lower(&mut builder, instruction)?;
            let work = (MEMORY_WORK + 3 * access.words()) * halves;
            (Action::Memory(Box::new(access)), Rate::Full, work)
        }
        Class::Smem => {
            (Action::ScalarLoad(Box::new(ScalarLoad::lower(&mut builder, instruction)?)), Rate::Full, MEMORY_WORK)
        }
        _ => return Err(Unsupported::opcode(instruction)),
    })
}

/// One more than the highest VGPR and AGPR that the code names. The work-item ids always have room.
fn named_registers(code: &[&Instruction]) -> [usize; 2] {
    let mut ends = [3, 0];
    let operands = code.iter().flat_map(|instruction| instruction.halves()).flat_map(|half| &half.operands);
    for registers in operands.filter_map(Operand::registers).filter(|registers| registers.is_vector()) {
        let (file, base) = if registers.first >= Reg::AGPR { (1, Reg::AGPR) } else { (0, Reg::VGPR) };
        // One spare, for an instruction that works on pairs and names half of one.
        ends[file] = ends[file].max(usize::from(registers.first.0 + registers.count - base.0) + 1);
    }
    ends
}

/// Whether each instruction can be reached other than from the one before it.
fn block_starts(code: &[&Instruction], place_of: impl Fn(u64) -> usize) -> Vec<bool> {
    let mut starts = vec![false; code.len() + 1];
    starts[0] = true;
    for (place, instruction) in code.iter().enumerate().filter(|(_, instruction)| instruction.opcode.flow != Flow::Next)
    {
        starts[place + 1] = true;
        starts[instruction.target.map_or(0, &place_of)] = true;
    }
    starts
}

/// For each instruction, the registers that need the wait check: those that some load writes, unless the block has
/// already used them since its last load to them.
fn guards(code: &[&Instruction], starts: &[bool], wave_size: u32) -> Vec<Box<[u16]>> {
    let loaded_by = |instruction: &Instruction| {
        let loads =
            matches!(instruction.opcode.class, Class::Vmem | Class::Smem | Class::Lds) && instruction.results() > 0;
        instruction
            .operands
            .first()
            .and_then(Operand::registers)
            .filter(|_| loads)
            .into_iter()
            .flat_map(|result| result.iter())
    };
    let loaded: FxHashSet<u16> = code.iter().flat_map(|instruction| loaded_by(instruction)).map(|reg| reg.0).collect();
    let mut checked = FxHashSet::default();
    let guard = |(instruction, &starts_block): (&&Instruction, &bool)| {
        if starts_block {
            checked.clear();
        }
        let mut guarded = Vec::new();
        for (registers, _) in instruction.effects(wave_size) {
            guarded
                .extend(registers.iter().map(|reg| reg.0).filter(|reg| loaded.contains(reg) && !checked.contains(reg)));
            if registers.part == Part::Whole {
                checked.extend(registers.iter().map(|reg| reg.0));
            }
        }
        loaded_by(instruction).for_each(|reg| _ = checked.remove(&reg.0));
        guarded.into()
    };
    code.iter().zip(starts).map(guard).collect()
}

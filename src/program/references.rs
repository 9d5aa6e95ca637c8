//! Finds the addresses that code computes from the program counter: callees, tables and long jumps.

use std::collections::BTreeSet;

use super::{CodeObject, Program};
use crate::isa::{Class, Flow, Instruction, Operand, Reg, Value};

/// Fills in each function's callees and unresolved symbols, and the targets of long jumps.
pub(super) fn resolve(program: &mut Program) {
    let object = &program.object;
    for function in &mut program.functions {
        let code = &mut program.instructions[function.code.clone()];
        let extent = function.symbol.address..code.last().map_or(0, Instruction::end);
        let mut pending = computed_addresses(code, &extent);
        pending.extend(code.iter().filter_map(|instruction| instruction.target).filter(|to| !extent.contains(to)));
        // Graphics code names functions by absolute address.
        pending.extend(object.image.pointers.range(extent.start..extent.end.max(extent.start)).map(|(_, to)| to));
        let (callees, unresolved) = follow(object, pending);
        function.callees = callees.into_iter().collect();
        function.unresolved = unresolved.into_iter().map(str::to_owned).collect();
    }
}

/// The functions and undefined symbols at these addresses, or behind the pointers in the data there.
fn follow(object: &CodeObject, mut pending: Vec<u64>) -> (BTreeSet<usize>, BTreeSet<&str>) {
    let (mut functions, mut undefined, mut seen) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    while let Some(address) = pending.pop() {
        if !seen.insert(address) {
            continue;
        }
        if let Some(function) = object.function_at(address) {
            functions.insert(function);
        } else if let Some(name) = object.image.undefined_at(address) {
            undefined.insert(name);
        } else if !object.image.pointers.is_empty() {
            pending.extend(object.image.pointers.range(object.data_around(address)).map(|(_, to)| to));
        }
    }
    (functions, undefined)
}

/// Evaluates each `s_getpc_b64` with the additions that follow it. One that leads to a jump within the function
/// becomes that jump's target; the others are returned.
fn computed_addresses(code: &mut [Instruction], extent: &std::ops::Range<u64>) -> Vec<u64> {
    let mut addresses = Vec::new();
    for start in 0..code.len() {
        let Some((pair, address, used)) = evaluate(&code[start..]) else { continue };
        let mut rest = code[start + used..].iter_mut();
        match rest.find(|next| next.opcode.flow != Flow::Next || next.opcode.class == Class::Valu) {
            Some(jump)
                if jump.opcode.flow == Flow::Indirect
                    && first_register(jump) == Some(pair)
                    && extent.contains(&address) =>
            {
                jump.target = Some(address);
            }
            _ => addresses.push(address),
        }
    }
    for jump in code.iter_mut().filter(|instruction| &*instruction.opcode.name == "s_add_pc_i64") {
        jump.target = jump.operands.first().and_then(wide_offset).map(|offset| jump.end().wrapping_add_signed(offset));
    }
    addresses
}

fn first_register(instruction: &Instruction) -> Option<Reg> {
    Some(instruction.operands.first()?.registers()?.first)
}

fn wide_offset(operand: &Operand) -> Option<i64> {
    match operand.value {
        Value::Literal(bits) if u32::try_from(bits).is_ok() => Some((bits as i32).into()),
        _ => operand.number(),
    }
}

/// The register pair, the address that it ends up holding, and how many instructions that took.
fn evaluate(code: &[Instruction]) -> Option<(Reg, u64, usize)> {
    /// The sequence is a bundle, so only hazard fixes come between its parts.
    const WINDOW: usize = 10;
    let getpc = code.first().filter(|first| &*first.opcode.name == "s_getpc_b64")?;
    let pair = first_register(getpc)?;
    let mut low = None;
    for (index, next) in code.iter().enumerate().take(WINDOW).skip(1) {
        let Some(number) = next.operands.last().and_then(Operand::number) else { continue };
        let offset = match (&*next.opcode.name, first_register(next)) {
            ("s_add_nc_u64", Some(to)) if to == pair => wide_offset(next.operands.last()?)?,
            ("s_add_u32", Some(to)) if to == pair => {
                low = Some(i64::from(number as u32));
                continue;
            }
            ("s_addc_u32", Some(to)) if to == pair.plus(1) => number << 32 | low?,
            _ => continue,
        };
        return Some((pair, getpc.end().wrapping_add_signed(offset), index + 1));
    }
    None
}

//! Reads a vector memory or LDS instruction's name and operands.

use smallvec::{SmallVec, smallvec};

use super::atomics::atomic;
use super::buffer::BufferAddress;
use super::transfer::{Kind, Transfer};
use super::{Access, Address};
use crate::isa::{Class, Counter, Generation, Instruction, Operand, Part, Registers, Value};
use crate::sim::alu::{Builder, Lowered, Type, Unsupported, transpose_halves};
use crate::sim::timing::Route;

/// These choose how caches are used, and change no value: all waves share one memory.
pub(super) const CACHE_MODIFIERS: &[&str] = &["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope"];

const TRANSPOSING: &str = "b64_tr_b16";

/// The bytes that a type such as `b64` or `i8` moves, and whether they are sign-extended.
pub(super) fn size_of(suffix: &str) -> Option<(u32, bool)> {
    let bits: u32 = suffix.strip_prefix(['b', 'u', 'i'])?.parse().ok()?;
    matches!(bits, 8 | 16 | 32 | 64 | 96 | 128 | 256 | 512).then(|| (bits / 8, suffix.starts_with('i')))
}

pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Access> {
    let unknown = || Unsupported::opcode(instruction);
    let (space, operation) = instruction.opcode.name.split_once('_').ok_or_else(unknown)?;
    let to_lds = instruction.has("lds") || operation.starts_with("load_lds_");
    let is_lds = instruction.opcode.class == Class::Lds;
    let offset = instruction.number("offset").unwrap_or(0) as i32;
    let (verb, suffix) = operation.split_once('_').ok_or_else(unknown)?;
    let transfers = match verb {
        _ if !matches!(space, "global" | "flat" | "scratch" | "buffer" | "ds") => return Err(unknown()),
        "load" | "store" => plain(builder, instruction, suffix, verb == "store", to_lds)?,
        _ => smallvec![(offset, update(builder, instruction, if is_lds { operation } else { suffix })?)],
    };
    let known: &[&str] = match space {
        "ds" => &["offset", "offset0", "offset1"],
        "buffer" => &["offset", "offen", "idxen", "lds"],
        "global" => &["offset", "lds"],
        _ => &["offset"],
    };
    Unsupported::check_modifiers(instruction, &[known, CACHE_MODIFIERS].concat())?;
    let result = instruction.operands[..instruction.results()].first().and_then(Operand::registers);
    let is_coherent = instruction.has("glc")
        || instruction.has("sc1")
        || matches!(instruction.modifier("scope"), Some("SCOPE_DEV" | "SCOPE_SYS"));
    Ok(Access {
        address: address(builder, instruction, space)?,
        after: (suffix == TRANSPOSING).then(|| transpose_halves(transfers[0].1.row)),
        transfers,
        to_lds,
        simd: builder.layout.simd,
        route: match verb {
            "store" => Route::Store,
            "load" if !is_coherent => Route::Load,
            _ => Route::Coherent,
        },
        counter: match result {
            _ if is_lds => Counter::Lds,
            None if !to_lds && builder.layout.target.generation >= Generation::Gfx10 => Counter::Store,
            _ => Counter::Load,
        },
        result: result.map(|result| Registers { part: instruction.data_part(), ..result }),
    })
}

fn plain(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    suffix: &str,
    stores: bool,
    to_lds: bool,
) -> Lowered<SmallVec<[(i32, Transfer); 2]>> {
    let words: Vec<&str> = suffix.split('_').collect();
    let size = words.iter().find_map(|word| size_of(word)).filter(|&(bytes, _)| bytes <= 16);
    let is_known = |word: &&str| {
        size_of(word).is_some() || matches!(*word, "d16" | "hi" | "2addr" | "stride64" | "lds") || suffix == TRANSPOSING
    };
    let (bytes, signed) =
        size.filter(|_| words.iter().all(is_known)).ok_or_else(|| Unsupported::opcode(instruction))?;
    let part = instruction.data_part();
    let kind = if stores { Kind::Store { high: part == Part::High } } else { Kind::Load { signed, part } };
    let registers = bytes.div_ceil(4) as usize;
    let data = |place: usize, count| {
        builder.row(instruction.operands.get(if stores { instruction.data_operand() + place } else { 0 }), count)
    };
    let offset = |name| instruction.number(name).unwrap_or(0) as i32;
    if !words.contains(&"2addr") {
        let row = if to_lds { builder.temporary(registers) } else { data(0, registers)? };
        return Ok(smallvec![(offset("offset"), Transfer { kind, bytes, row })]);
    }
    let scale = bytes as i32 * if words.contains(&"stride64") { 64 } else { 1 };
    let second = if stores { data(1, registers)? } else { data(0, 2 * registers)? + registers * builder.layout.halves };
    let pair = [("offset0", data(0, registers)?), ("offset1", second)];
    Ok(pair.map(|(name, row)| (offset(name).wrapping_mul(scale), Transfer { kind, bytes, row })).into())
}

fn update(builder: &Builder<'_>, instruction: &Instruction, name: &str) -> Lowered<Transfer> {
    let (update, bytes) = atomic(name).ok_or_else(|| Unsupported::opcode(instruction))?;
    let (words, place) = (bytes as usize / 4, instruction.data_operand());
    let data = |place: usize, words| builder.row(instruction.operands.get(place), words);
    let first = data(place, words)?;
    let operands = match name.split('_').next() {
        Some("cmpswap" | "fcmpswap") => [data(place, 2 * words)?, first + words * builder.layout.halves],
        Some("cmpst") => [data(place + 1, words)?, first],
        Some("cmpstore" | "mskor") => [first, data(place + 1, words)?],
        _ => [first; 2],
    };
    let returns = instruction.results() == 1;
    Ok(Transfer {
        kind: Kind::Atomic { update, operands, returns },
        bytes,
        row: if returns { data(0, words)? } else { first },
    })
}

fn address(builder: &mut Builder<'_>, instruction: &Instruction, space: &str) -> Lowered<Address> {
    let from_end = |place: usize| instruction.operands.iter().nth_back(place);
    let (vector, scalar) = (instruction.operands.get(instruction.results()), from_end(0));
    let is_off = |operand: Option<&Operand>| operand.is_some_and(|operand| operand.value == Value::Null);
    Ok(match space {
        "ds" => Address::Lds { row: builder.row(vector, 1)? },
        "global" if !is_off(scalar) => {
            Address::Based { base: builder.slot(scalar, Type::U64)?, row: builder.row(vector, 1)? }
        }
        "global" | "flat" => Address::Pair { row: builder.row(vector, 2)?, is_flat: space == "flat" },
        "scratch" => Address::Scratch {
            base: builder.slot(scalar, Type::B32)?,
            row: if is_off(vector) { None } else { Some(builder.row(vector, 1)?) },
        },
        _ => {
            let (indexed, offset) = (usize::from(instruction.has("idxen")), usize::from(instruction.has("offen")));
            let first = if indexed + offset > 0 { builder.row(from_end(2), indexed + offset)? } else { 0 };
            Address::Buffer(BufferAddress {
                generation: builder.layout.target.generation,
                resource: builder.result_slot(from_end(1))?,
                scalar_offset: builder.slot(scalar, Type::B32)?,
                index_row: (indexed == 1).then_some(first),
                offset_row: (offset == 1).then_some(first + indexed * builder.layout.halves),
            })
        }
    })
}

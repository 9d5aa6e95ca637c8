//! Instructions that move values between lanes, or between registers chosen at run time.

use super::builder::{Builder, Layout, Lowered, Unsupported};
use super::lanewise::{Source, Type};
use super::vector::{self, Field, bit};
use crate::isa::{Generation, Instruction};
use crate::sim::state::{DPP_LANES, EXEC, LANES, M0, State, Step, lanes_in};

pub const DPP_MODIFIERS: &[&str] = &[
    "row_mask",
    "bank_mask",
    "bound_ctrl",
    "fi",
    "quad_perm",
    "row_shl",
    "row_shr",
    "row_ror",
    "wave_shl",
    "wave_shr",
    "wave_rol",
    "wave_ror",
    "row_mirror",
    "row_half_mirror",
    "row_bcast",
    "row_newbcast",
    "row_share",
    "row_xmask",
    "dpp8",
];

/// A copy of a register's lanes, so that it can also be the result.
fn snapshot(state: &State, row: usize) -> [u32; 64] {
    let mut lanes = [0; 64];
    lanes[..state.halves * LANES].copy_from_slice(state.lanes(row));
    lanes
}

/// What a lane gets when the lane that it asks for is inactive or does not exist.
#[derive(Clone, Copy)]
struct Missing {
    /// An inactive lane is read all the same.
    fetch_inactive: bool,
    /// It gets zero; otherwise it is not written.
    zero: bool,
}

/// Fills each of `lanes` from the lane of `from` that `pick` names, and returns the lanes that were written.
#[inline(always)]
fn gather(
    state: &mut State,
    [to, from]: [usize; 2],
    lanes: u64,
    missing: Missing,
    pick: impl Fn(usize) -> Option<usize>,
) -> u64 {
    let readable = if missing.fetch_inactive { u64::MAX } else { state.mask(EXEC) };
    let values = snapshot(state, from);
    let result = state.lanes_mut(to);
    let mut written = lanes;
    for lane in lanes_in(lanes) {
        match pick(lane).filter(|&source| readable >> (source % 64) & 1 == 1) {
            Some(source) => result[lane] = values[source % 64],
            None if missing.zero => result[lane] = 0,
            None => written &= !(1 << lane),
        }
    }
    written
}

/// The lane that a DPP control makes `lane` read.
fn dpp_source(instruction: &Instruction, lane: usize) -> Option<usize> {
    let (row, column) = (lane & !15, lane & 15);
    instruction.modifiers().find_map(|(name, _)| {
        let amount = instruction.number(name).unwrap_or(0) as usize & 31;
        let listed = |group: usize| {
            Some(lane / group * group + usize::from(*instruction.list(name)?.get(lane % group)?) % group)
        };
        Some(match name {
            "quad_perm" => listed(4),
            "dpp8" => listed(8),
            "row_shl" => (column + amount < 16).then_some(lane + amount),
            "row_shr" => (column >= amount).then(|| lane - amount),
            "row_ror" => Some(row + (column + 32 - amount) % 16),
            "wave_shl" => (lane < 63).then_some(lane + 1),
            "wave_shr" => lane.checked_sub(1),
            "wave_rol" => Some((lane + 1) % 64),
            "wave_ror" => Some((lane + 63) % 64),
            "row_mirror" => Some(lane ^ 15),
            "row_half_mirror" => Some(lane ^ 7),
            "row_bcast" if amount == 15 => row.checked_sub(1),
            "row_bcast" => (lane >= 32).then_some(31),
            "row_newbcast" | "row_share" => Some(row + amount % 16),
            "row_xmask" => Some(lane ^ (amount % 16)),
            _ => return None,
        })
    })?
}

/// Moves a DPP instruction's first operand between lanes, and limits the steps after it to the lanes that it writes.
pub fn dpp(builder: &mut Builder<'_>, instruction: &Instruction, source: Source, words: usize) -> Lowered<Source> {
    if source.is_scalar {
        return Err(Unsupported::operands());
    }
    let table: [Option<u8>; 64] = std::array::from_fn(|lane| dpp_source(instruction, lane).map(|source| source as u8));
    let [rows, banks] = ["row_mask", "bank_mask"].map(|name| instruction.number(name).unwrap_or(15));
    let enabled: u64 =
        (0..64).filter(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 1).map(|lane| 1 << lane).sum();
    let missing = Missing {
        fetch_inactive: instruction.has("fi"),
        zero: instruction.has("bound_ctrl") || instruction.has("dpp8"),
    };
    let held = builder.temporary(words);
    builder.push(Box::new(move |state| {
        for offset in (0..words * state.halves).step_by(state.halves) {
            let places = [held + offset, source.index as usize + offset];
            let written =
                gather(state, places, state.mask(EXEC) & enabled, missing, |lane| table[lane % 64].map(usize::from));
            state.set_pair(DPP_LANES, written);
        }
    }));
    builder.active = DPP_LANES;
    Ok(Source::row(held))
}

/// Copies to `row` in the active lanes, with M0 added to the number of the source, the result or both.
/// Past the last register, a read gives `v0` and a write is dropped.
pub fn indexed_move(layout: &Layout, source: Source, [moves_source, moves_result]: [bool; 2], row: usize) -> Step {
    let end = layout.vgprs * layout.halves;
    // In gfx9's index mode, the rest of M0 holds the mode.
    let index_bits = if layout.target.generation == Generation::Gfx9 { 0xff } else { u32::MAX };
    Box::new(move |state| {
        let distance = (state.scalars[M0] & index_bits) as i32 as isize * state.halves as isize;
        let moved = |row: usize, moves| {
            if moves { row.checked_add_signed(distance).filter(|&row| row < end) } else { Some(row) }
        };
        let Some(to) = moved(row, moves_result) else { return };
        for half in 0..state.halves {
            let value = match source.is_scalar {
                true => [source.lane(state, 0); LANES],
                false => state.rows[moved(source.index as usize, moves_source).unwrap_or(0) + half].0,
            };
            state.rows[to + half].blend(&value, state.scalars[EXEC + half]);
        }
    })
}

/// The last step of a vector instruction that is not lanewise; `None` for one that is.
pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Option<Step>> {
    let operand = |place: usize| instruction.operands.get(place);
    let last_lane = builder.layout.halves * LANES - 1;
    let name = &*instruction.opcode.name;
    let step: Step = match name {
        "v_readfirstlane_b32" => {
            let (to, from) = (builder.result_slot(operand(0))?, builder.source(operand(1), Type::B32)?);
            Box::new(move |state| state.scalars[to] = from.lane(state, state.mask(EXEC).trailing_zeros() as usize % 64))
        }
        "v_readlane_b32" => {
            let (to, from) = (builder.result_slot(operand(0))?, builder.source(operand(1), Type::B32)?);
            let lane = builder.slot(operand(2), Type::B32)?;
            Box::new(move |state| state.scalars[to] = from.lane(state, state.scalars[lane] as usize & last_lane))
        }
        "v_writelane_b32" => {
            let (to, from) = (builder.row(operand(0), 1)?, builder.slot(operand(1), Type::B32)?);
            let lane = builder.slot(operand(2), Type::B32)?;
            Box::new(move |state| {
                let (lane, value) = (state.scalars[lane] as usize & last_lane, state.scalars[from]);
                state.lanes_mut(to)[lane] = value;
            })
        }
        "v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32" => {
            let (to, first) = (builder.row(operand(0), 1)?, if name.contains("_hi_") { 32 } else { 0 });
            let (bits, sum) = (builder.source(operand(1), Type::B32)?, builder.source(operand(2), Type::B32)?);
            Box::new(move |state| {
                for lane in lanes_in(state.mask(EXEC)) {
                    let below = (((1_u64 << lane) - 1) >> first) as u32;
                    state.lanes_mut(to)[lane] =
                        (bits.lane(state, lane) & below).count_ones().wrapping_add(sum.lane(state, lane));
                }
            })
        }
        "v_movrels_b32" | "v_movreld_b32" | "v_movrelsd_b32" => {
            let moves = [name != "v_movreld_b32", name != "v_movrels_b32"];
            let source = builder.source(operand(1), Type::B32)?;
            indexed_move(builder.layout, source, moves, builder.row(operand(0), 1)?)
        }
        "v_swap_b32" | "v_swap_b16" | "v_permlane16_swap_b32" | "v_permlane32_swap_b32" => swap(builder, instruction)?,
        "v_permlane64_b32" => {
            let places = [builder.row(operand(0), 1)?, builder.row(operand(1), 1)?];
            let missing = Missing { fetch_inactive: true, zero: false };
            // It does nothing in a wave of 32.
            let lanes = if last_lane == 63 { u64::MAX } else { 0 };
            Box::new(move |state| _ = gather(state, places, state.mask(EXEC) & lanes, missing, |lane| Some(lane ^ 32)))
        }
        "v_permlane16_b32" | "v_permlanex16_b32" | "v_permlane16_var_b32" | "v_permlanex16_var_b32" => {
            return permute_rows(builder, instruction).map(Some);
        }
        _ => return Ok(None),
    };
    Unsupported::check_modifiers(instruction, &[])?;
    Ok(Some(step))
}

fn permute_rows(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Step> {
    let operand = |place: usize| instruction.operands.get(place);
    let places = [builder.row(operand(0), 1)?, builder.row(operand(1), 1)?];
    let [fetch_inactive, zero] = [0, 1].map(|place| bit(instruction, "op_sel", place) == Some(true));
    let other_row = if instruction.opcode.name.contains("x16") { 16 } else { 0 };
    let low = builder.source(operand(2), Type::B32)?;
    let high = if low.is_scalar { builder.source(operand(3), Type::B32)? } else { low };
    Ok(Box::new(move |state| {
        let picks: [u32; 64] = if low.is_scalar {
            let nibbles = u64::from(high.lane(state, 0)) << 32 | u64::from(low.lane(state, 0));
            std::array::from_fn(|lane| (nibbles >> (lane % 16 * 4)) as u32)
        } else {
            snapshot(state, low.index as usize)
        };
        let pick = |lane: usize| Some((lane & !15 ^ other_row) + picks[lane] as usize % 16);
        gather(state, places, state.mask(EXEC), Missing { fetch_inactive, zero }, pick);
    }))
}

/// Exchanges two registers, their halves, or the upper rows of the first with the lower rows of the second.
fn swap(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Step> {
    let [first, second] = instruction.operands.first_chunk().ok_or_else(Unsupported::operands)?;
    let rows = [builder.row(Some(first), 1)?, builder.row(Some(second), 1)?];
    let name = &*instruction.opcode.name;
    let fields =
        [first, second].map(|side| if name == "v_swap_b16" { Field::half(vector::is_high(side)) } else { Field::WORD });
    let distance = if name.contains("lane16") {
        16
    } else if name.contains("lane32") {
        32
    } else {
        0
    };
    let bits = u32::MAX >> (32 - fields[0].width);
    Ok(Box::new(move |state| {
        let old = rows.map(|row| snapshot(state, row));
        for lane in lanes_in(state.mask(EXEC)) {
            for side in (0..2).filter(|&side| distance == 0 || (lane & distance == 0) == (side == 1)) {
                let value = old[1 - side][lane ^ distance] >> fields[1 - side].offset & bits;
                let word = &mut state.lanes_mut(rows[side])[lane];
                *word = *word & !(bits << fields[side].offset) | value << fields[side].offset;
            }
        }
    }))
}

/// The step of a lane exchange that goes through the LDS crossbar but touches no memory.
pub fn through_lds(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Option<Step>> {
    let name = &*instruction.opcode.name;
    if !name.contains("permute") && name != "ds_swizzle_b32" {
        return Ok(None);
    }
    let row = |place: usize| builder.row(instruction.operands.get(place), 1);
    let (to, offset) = (row(0)?, usize::from(instruction.immediate()));
    let missing = Missing { fetch_inactive: name.contains("_fi_"), zero: true };
    if name == "ds_swizzle_b32" {
        let (places, table) = ([to, row(1)?], swizzle(offset));
        let pick = move |lane: usize| Some(lane & 32 | table[lane % 32]);
        return Ok(Some(Box::new(move |state| _ = gather(state, places, state.mask(EXEC), missing, pick))));
    }
    let (addresses, data) = (row(1)?, row(2)?);
    // gfx10 and gfx11 permute each half of a wave of 64 by itself.
    let split = matches!(builder.layout.target.generation, Generation::Gfx10 | Generation::Gfx11);
    let reach = if split { LANES - 1 } else { builder.layout.halves * LANES - 1 };
    let pushes = name == "ds_permute_b32";
    Ok(Some(Box::new(move |state| {
        let (addresses, active) = (snapshot(state, addresses), state.mask(EXEC));
        let other = |lane: usize| lane & !reach | ((addresses[lane] as usize + offset) / 4) & reach;
        if pushes {
            let mut senders = [None; 64];
            lanes_in(active).for_each(|lane| senders[other(lane)] = Some(lane));
            gather(state, [to, data], active, missing, |lane| senders[lane]);
        } else {
            gather(state, [to, data], active, missing, |lane| Some(other(lane)));
        }
    })))
}

/// Reads the 16-bit values of a register pair in each 16 lanes as four rows of 16, and gives each lane a column.
pub fn transpose_halves(row: usize) -> Step {
    Box::new(move |state| {
        let rows = [row, row + state.halves];
        let old = rows.map(|row| snapshot(state, row));
        for lane in lanes_in(state.mask(EXEC)) {
            let column = lane % 16;
            let value =
                |row: usize| old[column / 2 % 2][lane - column + 4 * row + column / 4] >> (16 * (column % 2)) & 0xffff;
            for (word, row) in rows.into_iter().enumerate() {
                state.lanes_mut(row)[lane] = value(2 * word) | value(2 * word + 1) << 16;
            }
        }
    })
}

/// The lane that each of 32 lanes reads under a swizzle pattern.
fn swizzle(pattern: usize) -> [usize; LANES] {
    let field = |place: usize| pattern >> (5 * place) & 31;
    std::array::from_fn(|lane| match pattern {
        0xe000.. => usize::from((lane as u8).reverse_bits()) >> (3 + field(0).count_ones()) | lane & field(0),
        0xc000.. => {
            let rotation = if pattern & 0x400 == 0 { field(1) } else { 32 - field(1) };
            (lane & field(0) | (lane + rotation) & !field(0)) & 31
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & field(0) | field(1)) ^ field(2),
    })
}

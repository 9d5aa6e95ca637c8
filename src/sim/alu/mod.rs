//! Arithmetic: turns an instruction into steps on a wave's registers.
//!
//! An operation's meaning is one function of one lane's values. Modifiers, 16-bit types, packing and DPP are
//! separate steps before and after it, so each of them is also written once.

mod builder;
mod conversions;
mod cross_lane;
mod floats;
mod integers;
mod lanewise;
mod math;
mod matrix;
mod packed;
mod scalar;
mod vector;

pub use builder::{Builder, Layout, Lowered, Unsupported};
pub use cross_lane::{through_lds, transpose_halves};
pub use lanewise::Type;
pub use math::{Float, f16_to_f32, f32_to_bf16, f32_to_f16};

use crate::isa::{Class, Instruction};

/// The kind of work that decides an arithmetic instruction's cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rate {
    /// One pass through the vector unit, or the scalar one.
    Full,
    /// 64-bit shifts and compares.
    Wide,
    /// 32-bit integer multiplication.
    Multiply,
    Transcendental,
    Double,
    DoubleTranscendental,
    /// `blocks` products of `size` by `depth` and `depth` by `size`, on inputs of so many bits.
    Matrix {
        size: u16,
        depth: u16,
        blocks: u16,
        bits: u16,
    },
}

/// Adds the steps of a scalar or vector arithmetic instruction to `builder`.
pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Rate> {
    if instruction.opcode.class == Class::Salu {
        return scalar::lower(builder, instruction).map(|()| Rate::Full);
    }
    let name = &*instruction.opcode.name;
    if name.starts_with("v_mfma_") || name.starts_with("v_wmma_") {
        matrix::lower(builder, instruction)
    } else if let Some(step) = cross_lane::lower(builder, instruction)? {
        builder.push(step);
        Ok(Rate::Full)
    } else if let Some(second) = &instruction.paired {
        vector::lower_pair(builder, instruction, second)
    } else {
        vector::lower(builder, instruction)
    }
}

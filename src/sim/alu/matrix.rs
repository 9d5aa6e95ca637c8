//! MFMA and WMMA: D = A·B + C, with each matrix spread over the lanes of a wave.

use super::builder::{Builder, Lowered, Unsupported};
use super::lanewise::{Source, Type};
use super::vector::bit;
use super::{Rate, conversions, math};
use crate::isa::{Generation, Instruction};
use crate::sim::state::{LANES, State};

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    F64,
    F32,
    F16,
    Bf16,
    Float8 { fraction_bits: u32, unsigned_zero: bool },
    Integer { bits: usize, signed: bool },
}

impl Format {
    fn named(name: &str, signed: bool, unsigned_zero: bool) -> Option<Format> {
        Some(match name {
            "f64" => Format::F64,
            "f32" => Format::F32,
            "f16" => Format::F16,
            "bf16" => Format::Bf16,
            "fp8" => Format::Float8 { fraction_bits: 3, unsigned_zero },
            "bf8" => Format::Float8 { fraction_bits: 2, unsigned_zero },
            "i32" => Format::Integer { bits: 32, signed: true },
            "i8" => Format::Integer { bits: 8, signed: true },
            "iu8" => Format::Integer { bits: 8, signed },
            "iu4" => Format::Integer { bits: 4, signed },
            _ => return None,
        })
    }

    fn bits(self) -> usize {
        match self {
            Format::F64 => 64,
            Format::F32 => 32,
            Format::F16 | Format::Bf16 => 16,
            Format::Float8 { .. } => 8,
            Format::Integer { bits, .. } => bits,
        }
    }

    fn constant_type(self) -> Type {
        match self {
            Format::F64 => Type::F64,
            Format::F16 => Type::F16,
            Format::Bf16 => Type::Bf16,
            _ => Type::F32,
        }
    }
}

/// Where an element lies: the word among the lanes of all the operand's registers, and its first bit there.
#[derive(Clone, Copy)]
struct Cell {
    word: u16,
    shift: u8,
}

struct Matrix {
    source: Source,
    format: Format,
    /// Block by block, row by row.
    cells: Vec<Cell>,
}

impl Matrix {
    /// Every sum of products of these formats is exact in f64, or finer than the result's format.
    #[inline(always)]
    fn read(&self, state: &State, values: &mut [f64]) {
        let wave = state.halves * LANES;
        let (words, step, reach): (&[u32], _, _) = match self.source.is_scalar {
            true => (&state.scalars[self.source.index as usize..], 1, 0),
            false => (bytemuck::cast_slice(&state.rows[self.source.index as usize..]), wave, usize::MAX),
        };
        let places =
            self.cells.iter().map(|cell| (usize::from(cell.word) & reach, u32::from(cell.shift) & reach as u32));
        let mut fill = |decode: &dyn Fn(usize, u32) -> f64| {
            values.iter_mut().zip(places.clone()).for_each(|(value, (word, shift))| *value = decode(word, shift));
        };
        match self.format {
            Format::F64 => {
                fill(&|word, _| f64::from_bits(u64::from(words[word + step]) << 32 | u64::from(words[word])))
            }
            Format::F32 => fill(&|word, _| f32::from_bits(words[word]).into()),
            Format::F16 => fill(&|word, shift| f32::from_bits(math::f16_to_f32(words[word] >> shift)).into()),
            Format::Bf16 => fill(&|word, shift| f32::from_bits(words[word] >> shift << 16).into()),
            Format::Float8 { fraction_bits, unsigned_zero } => {
                fill(&|word, shift| math::float8_to_f32(words[word] >> shift, fraction_bits, unsigned_zero).into());
            }
            Format::Integer { bits, signed } => fill(&|word, shift| {
                let (top, unused) = (words[word] >> shift << (32 - bits), 32 - bits);
                if signed { (top as i32 >> unused).into() } else { (top >> unused).into() }
            }),
        }
    }

    #[inline(always)]
    fn write(&self, state: &mut State, values: &[f64], clamp: bool) {
        let wave = state.halves * LANES;
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut state.rows[self.source.index as usize..]);
        for (cell, &value) in self.cells.iter().zip(values) {
            let (word, value) = (usize::from(cell.word), if value.is_nan() { f64::NAN } else { value });
            let half = |bits: u32| words[word] & !(0xffff << cell.shift) | bits << cell.shift;
            words[word] = match self.format {
                Format::F64 => {
                    words[word + wave] = (value.to_bits() >> 32) as u32;
                    value.to_bits() as u32
                }
                Format::F16 => half(math::f32_to_f16(math::round_to_odd(value))),
                Format::Bf16 => half(math::f32_to_bf16(math::round_to_odd(value))),
                Format::Integer { .. } => {
                    if clamp {
                        value as i32 as u32
                    } else {
                        value as i64 as u32
                    }
                }
                _ => (value as f32).to_bits(),
            };
        }
    }
}

/// The sizes in an opcode's name, and how this generation spreads such matrices over a wave.
#[derive(Clone, Copy)]
struct Shape {
    /// Rows of A and D, which is also the columns of B and D.
    size: usize,
    depth: usize,
    blocks: usize,
    wave: usize,
    generation: Generation,
}

impl Shape {
    /// The lane and the place within it of A's `[line][k]`, or of B's `[k][line]`.
    fn input(self, block: usize, line: usize, k: usize, bits: usize) -> (usize, usize) {
        let lines = self.size * self.blocks;
        let per_lane = match self.generation {
            // Each group of 16 lanes holds a whole copy.
            Generation::Gfx11 => self.depth,
            Generation::Gfx12 => (self.depth * lines / self.wave).max(32 / bits),
            _ => (self.depth * lines / self.wave).max(1),
        };
        (line + self.size * block + lines * (k / per_lane), k % per_lane)
    }

    /// The lane and the place within it of C's or D's `[row][column]`.
    fn output(self, block: usize, row: usize, column: usize, bits: usize) -> (usize, usize) {
        let groups = self.wave / self.size;
        let (group, place) = match self.generation {
            Generation::Gfx11 => (row % groups, row / groups),
            Generation::Gfx12 if self.wave == 64 => (row / 8 + row / 4 % 2 * 2, row % 4),
            Generation::Gfx12 => (row / 8, row % 8),
            _ if bits == 64 => (row % 4 * self.blocks + block, row / 4),
            // Runs of four rows go round the groups of lanes, block after block.
            _ => {
                let run = (block * self.size + row) / 4;
                (run % groups, run / groups * 4 + row % 4)
            }
        };
        (group * self.size + column, place)
    }
}

pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Rate> {
    let unknown = || Unsupported::opcode(instruction);
    let target = builder.layout.target;
    let (sum_name, dimensions, input_names) = split_name(&instruction.opcode.name).ok_or_else(unknown)?;
    let format = |name, side| {
        Format::named(name, bit(instruction, "neg_lo", side) == Some(true), conversions::has_unsigned_zero(target))
    };
    let sum = format(sum_name, 2).ok_or_else(unknown)?;
    let [a, b] = [0, 1].map(|side| format(input_names[side], side));
    let (a, b) = (a.ok_or_else(unknown)?, b.ok_or_else(unknown)?);
    let is_integer = matches!(sum, Format::Integer { .. });
    Unsupported::check_modifiers(instruction, if is_integer { &["neg_lo", "clamp"] } else { &["op_sel"] })?;
    let wave = builder.layout.halves * LANES;
    let registers =
        instruction.operands.first().and_then(|result| result.registers()).ok_or_else(Unsupported::operands)?;
    let [size, _, depth] = dimensions;
    let blocks = (usize::from(registers.count) * wave * 32 / sum.bits().max(32) / (size * size)).max(1);
    let shape = Shape { size, depth, blocks, wave, generation: target.generation };
    // gfx11 gives each 16-bit sum a register of its own, in the half that `op_sel` names.
    let spacing = if target.generation == Generation::Gfx11 { 32 } else { sum.bits() };
    let first_bit = if bit(instruction, "op_sel", 2) == Some(true) { 16 } else { 0 };

    let mut matrix = |place: usize,
                      format: Format,
                      [rows, columns]: [usize; 2],
                      at: &dyn Fn(usize, usize, usize) -> (usize, usize)| {
        let cell = |index: usize| {
            let (lane, bit) = at(index / columns / rows, index / columns % rows, index % columns);
            Cell { word: (bit / 32 * wave + lane % wave) as u16, shift: (bit % 32) as u8 }
        };
        let cells: Vec<Cell> = (0..blocks * rows * columns).map(cell).collect();
        let operand = instruction.operands.get(place);
        let source = builder.source(operand, format.constant_type())?;
        if !source.is_scalar || place == 0 {
            let last = cells.iter().map(|cell| usize::from(cell.word) / wave).max().unwrap_or(0);
            builder.row(operand, last + format.bits().div_ceil(32))?;
        }
        Ok(Matrix { source, format, cells })
    };
    let scaled = |(lane, place): (usize, usize), bits: usize| (lane, place * bits);
    let sum_at = |block, row, column| {
        let (lane, bit) = scaled(shape.output(block, row, column, sum.bits()), spacing);
        (lane, bit + first_bit)
    };
    let d = matrix(0, sum, [size, size], &sum_at)?;
    let a = matrix(1, a, [size, depth], &|block, row, k| scaled(shape.input(block, row, k, a.bits()), a.bits()))?;
    let b = matrix(2, b, [depth, size], &|block, k, column| scaled(shape.input(block, column, k, b.bits()), b.bits()))?;
    let c = matrix(3, sum, [size, size], &sum_at)?;
    let rate =
        Rate::Matrix { size: size as u16, depth: depth as u16, blocks: blocks as u16, bits: a.format.bits() as u16 };
    let clamp = instruction.has("clamp");
    let work = std::cell::RefCell::new([&a, &b, &c].map(|matrix| vec![0.0; matrix.cells.len()]));
    builder.push(builder.layout.simd.boxed(
        #[inline(always)]
        move |state: &mut State| {
            let [left, right, sums] = &mut *work.borrow_mut();
            a.read(state, left);
            b.read(state, right);
            c.read(state, sums);
            for (row, (sums, factors)) in sums.chunks_exact_mut(size).zip(left.chunks_exact(depth)).enumerate() {
                for (factor, terms) in factors.iter().zip(right[row / size * depth * size..].chunks_exact(size)) {
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = factor.mul_add(*term, *sum));
                }
            }
            d.write(state, sums, clamp);
        },
    ));
    Ok(rate)
}

/// Reads names such as `v_mfma_f32_32x32x4_2b_f16`, `v_mfma_f32_16x16x16bf16_1k` and `v_wmma_f32_16x16x16_fp8_bf8`.
fn split_name(name: &str) -> Option<(&str, [usize; 3], [&str; 2])> {
    let (sum, rest) = name.get("v_mfma_".len()..)?.split_once('_')?;
    let (rows, rest) = rest.split_once('x')?;
    let (columns, rest) = rest.split_once('x')?;
    let (depth, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let mut formats = rest.split('_').filter(|piece| piece.starts_with(|c: char| c.is_ascii_alphabetic()));
    let first = formats.next()?;
    let dimensions = [rows.parse().ok()?, columns.parse().ok()?, depth.parse().ok()?];
    let is_known =
        dimensions[0] == dimensions[1] && [4, 16, 32].contains(&dimensions[0]) && (1..=64).contains(&dimensions[2]);
    is_known.then_some((sum, dimensions, [first, formats.next().unwrap_or(first)]))
}

//! Lowers a vector instruction: finds its operation, and puts the steps for its modifiers around it.

use super::builder::{Builder, Layout, Lowered, Pending, Unsupported};
use super::lanewise::{Operation, Source, Type, op1, op2, op3, op4};
use super::{Float, Rate, conversions, cross_lane, floats, integers, math, packed};
use crate::isa::{Access, Generation, Instruction, Operand, Part};
use crate::sim::state::{ALL_LANES, EXEC, KEEP_DENORMALS, SCC, SINK, VCC, ZERO};

const MODIFIERS: &[&str] = &[
    "clamp",
    "mul",
    "div",
    "op_sel",
    "op_sel_hi",
    "neg_lo",
    "neg_hi",
    "dst_sel",
    "dst_unused",
    "src0_sel",
    "src1_sel",
    "bitop3",
    "byte_sel",
];

/// The operation that a name stands for, without its `v_`, `s_` or `v_pk_`.
pub fn operation(name: &str, instruction: &Instruction, layout: &Layout) -> Option<Operation> {
    if let Some(operation) =
        name.strip_prefix("cvt_").and_then(|name| conversions::conversion(name, instruction, layout.target))
    {
        return Some(operation);
    }
    if let Some(name) = name.strip_prefix("dot") {
        return conversions::integer_dot(name, instruction);
    }
    let plain = name.replace("_num_", "_").replace("_nc_", "_").replace("cmpx_", "cmp_");
    let (stem, suffix) = plain.rsplit_once('_')?;
    floats::operation(stem, suffix, !layout.is_ieee).or_else(|| integers::operation(stem, suffix, instruction))
}

/// Some bits of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub width: u32,
}

impl Field {
    pub const WORD: Field = Field { offset: 0, width: 32 };

    pub fn half(high: bool) -> Field {
        Field { offset: 16 * u32::from(high), width: 16 }
    }

    /// The bits that an SDWA modifier selects.
    fn selected(instruction: &Instruction, modifier: &str) -> Option<Field> {
        let (unit, place) = instruction.modifier(modifier)?.split_once('_')?;
        let width = if unit == "BYTE" { 8 } else { 16 };
        Some(Field { offset: place.parse::<u32>().ok()?.wrapping_mul(width) & 24, width })
    }
}

pub fn is_narrow(kind: Type) -> bool {
    matches!(kind, Type::U16 | Type::I16 | Type::F16 | Type::Bf16 | Type::Bits16)
}

impl Builder<'_> {
    pub(super) fn extract(&mut self, source: Source, field: Field, signed: bool) -> Source {
        let shifts =
            [32_u32.saturating_sub(field.width + field.offset), 32 - field.width].map(|shift| self.constant(shift));
        let operation = if signed {
            op3(|x: i32, left: u32, right: u32| x.wrapping_shl(left).wrapping_shr(right))
        } else {
            op3(|x: u32, left: u32, right: u32| x.wrapping_shl(left).wrapping_shr(right))
        };
        self.force(operation.on(&[source, shifts[0], shifts[1]]))
    }

    pub(super) fn insert(&mut self, new: Source, field: Field, old: Source) -> Pending {
        let (shift, mask) =
            (self.constant(field.offset), self.constant(u32::MAX >> (32 - field.width) << field.offset));
        let merge = op4(|new: u32, old: u32, shift: u32, mask: u32| old & !mask | new.wrapping_shl(shift) & mask);
        merge.on(&[new, old, shift, mask])
    }

    /// Zero in place of a denormal, while the mode asks for that; `None` where it never does.
    fn flush(&mut self, kind: Type, is_result: bool) -> Option<(Operation, [Source; 2])> {
        let (group, exponent): (usize, u32) = match kind {
            Type::F32 => (0, 0x7f80_0000),
            Type::F16 => (1, 0x7c00),
            Type::F64 => (1, 0),
            _ => return None,
        };
        if !self.layout.may_flush[group] {
            return None;
        }
        let operation = if kind == Type::F64 {
            op2(|x: u64, keep: bool| if keep { x } else { f64::from_bits(x).flushed().to_bits() })
        } else {
            // The sign is the bit above the exponent.
            op3(
                |x: u32, keep: bool, exponent: u32| {
                    if keep | (x & exponent != 0) { x } else { x & exponent << 1 & !exponent }
                },
            )
        };
        let keep = Source::slot(KEEP_DENORMALS + 4 * group + 2 * usize::from(is_result));
        Some((operation, [keep, self.constant(exponent)]))
    }

    /// Brings an operand's bits to the value that an operation takes: selected, widened, flushed and signed.
    pub(super) fn prepare(
        &mut self,
        mut source: Source,
        operand: &Operand,
        kind: Type,
        field: Field,
    ) -> Lowered<Source> {
        if kind.is_wide() && field != Field::WORD {
            return Err(Unsupported("a part of a 64-bit operand".to_owned()));
        }
        let flush = self.flush(kind, false);
        let mut field = field;
        if field != Field::WORD && (kind != Type::F16 || field.width != 16 || flush.is_some()) {
            let signed = operand.sext || (kind == Type::I16 && field.width == 16);
            source = self.extract(source, field, signed);
            if kind == Type::U16 && signed {
                source = self.extract(source, Field::half(false), false);
            }
            field = Field::half(false);
        }
        if let Some((operation, [keep, exponent])) = flush {
            source = self.force(operation.on(&[source, keep, exponent]));
        }
        if kind == Type::F16 {
            let offset = self.constant(field.offset);
            source =
                self.force(op2(|x: u32, offset: u32| math::f16_to_f32(x.wrapping_shr(offset))).on(&[source, offset]));
        } else if kind == Type::Bf16 {
            source = self.force(op1(|x: u32| x << 16).on(&[source]));
        }
        let sign: u32 = match kind {
            Type::Bits16 => 1 << 15,
            Type::F16 | Type::Bf16 | Type::F32 | Type::F64 | Type::Bits32 | Type::Bits64 => 1 << 31,
            _ if operand.neg || operand.abs => return Err(Unsupported("a sign modifier on an integer".to_owned())),
            _ => 0,
        };
        Ok(Source {
            keep: if operand.abs { !sign } else { u32::MAX },
            flip: if operand.neg { sign } else { 0 },
            ..source
        })
    }

    /// Applies the output modifiers, rounds to the result's type and flushes. A 16-bit result is in the low half.
    pub(super) fn complete(&mut self, mut value: Pending, instruction: &Instruction) -> Pending {
        let kind = value.0.output;
        let mut then = |builder: &mut Self, operation: Operation, rest: &[Source]| {
            let first = builder.force(std::mem::replace(&mut value, operation.on(&[])));
            value.1[0] = first;
            value.1[1..=rest.len()].copy_from_slice(rest);
        };
        let scale =
            instruction.number("mul").map(|by| by as f32).or(instruction.number("div").map(|by| 1.0 / by as f32));
        // Before gfx12, IEEE mode and denormal results each turn the scale off.
        let can_scale = !self.layout.is_ieee && self.layout.may_flush[usize::from(kind != Type::F32)];
        let scale = scale.filter(|_| can_scale || self.layout.target.generation >= Generation::Gfx12);
        let clamp = instruction.has("clamp");
        match kind {
            Type::F16 | Type::Bf16 | Type::F32 if clamp || scale.is_some() => {
                then(self, scaling(scale.unwrap_or(1.0), clamp), &[])
            }
            Type::F64 if clamp || scale.is_some() => then(self, scaling(f64::from(scale.unwrap_or(1.0)), clamp), &[]),
            Type::U16 if clamp => then(self, op1(|x: i32| x.clamp(0, 65535)), &[]),
            Type::I16 if clamp => then(self, op1(|x: i32| x.clamp(-32768, 32767)), &[]),
            _ => {}
        }
        match kind {
            Type::F16 => then(self, op1(math::f32_to_f16), &[]),
            Type::Bf16 => then(self, op1(math::f32_to_bf16), &[]),
            _ => {}
        }
        if let Some((operation, rest)) = self.flush(kind, true) {
            then(self, operation, &rest);
        }
        value
    }
}

/// Multiplies, which loses the sign of a zero, and then clamps to [0, 1], where a NaN becomes zero.
fn scaling<F: Float>(scale: F, clamp: bool) -> Operation {
    op1(move |x: F| if clamp { (x * scale).greatest(F::of(0.0)).least(F::of(1.0)) } else { x * scale + F::of(0.0) })
}

/// Whether a list modifier, such as `op_sel`, has a bit set.
pub fn bit(instruction: &Instruction, modifier: &str, place: usize) -> Option<bool> {
    Some(*instruction.list(modifier)?.get(place)? == 1)
}

pub fn is_high(operand: &Operand) -> bool {
    operand.registers().is_some_and(|registers| registers.part == Part::High)
}

/// Lowers both halves of a dual-issue instruction, which read their operands before either writes.
pub fn lower_pair(builder: &mut Builder<'_>, first: &Instruction, second: &Instruction) -> Lowered<Rate> {
    let result = first.operands.first().and_then(Operand::registers).ok_or_else(Unsupported::operands)?;
    let mut reads = second.effects(32).into_iter().filter(|(_, access)| *access == Access::Read);
    if reads.all(|(registers, _)| registers.shared_with(result).is_none()) {
        lower(builder, first)?;
        return lower(builder, second);
    }
    let (value, rate) = evaluate(builder, first)?;
    let held = builder.force(value);
    lower(builder, second)?;
    builder.store(integers::copy().on(&[held]), builder.row(first.operands.first(), 1)?);
    Ok(rate)
}

/// Lowers a vector instruction, or a scalar one whose arithmetic is a vector instruction's.
pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Rate> {
    let name = &instruction.opcode.name;
    if name.starts_with("s_") || name.starts_with("v_s_") {
        return lower_uniform(builder, instruction);
    }
    let (value, rate) = evaluate(builder, instruction)?;
    if value.0.output == Type::Flag {
        builder.store(value, 0);
        let flag = builder.flag;
        if instruction.opcode.writes_exec && flag != EXEC {
            builder.push(Box::new(move |state| state.set_mask(EXEC, state.mask(flag))));
        }
        return Ok(rate);
    }
    let row = builder.row(instruction.operands.first(), value.0.words)?;
    if builder.layout.indexed & 8 != 0 {
        if value.0.words > 1 {
            return Err(Unsupported::wide_index());
        }
        let held = builder.force(value);
        builder.push(cross_lane::indexed_move(builder.layout, held, [false, true], row));
    } else {
        builder.store(value, row);
    }
    Ok(rate)
}

/// Computes in every lane, whatever the execution mask, and takes the first.
fn lower_uniform(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Rate> {
    builder.active = ALL_LANES;
    let (value, _) = evaluate(builder, instruction)?;
    let is_compare = value.0.output == Type::Flag;
    let held = builder.force(value);
    let to = if is_compare { SCC } else { builder.result_slot(instruction.operands.first())? };
    builder.push(Box::new(move |state| {
        state.scalars[to] = if is_compare { state.scalars[SINK] & 1 } else { held.lane(state, 0) }
    }));
    // One lane is one pass, even through the transcendental unit.
    Ok(Rate::Full)
}

/// Emits every step but the last, which gives the whole new value of the result register.
fn evaluate(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<(Pending, Rate)> {
    Unsupported::check_modifiers(instruction, &[MODIFIERS, cross_lane::DPP_MODIFIERS].concat())?;
    let full_name = &*instruction.opcode.name;
    let name = ["v_s_", "v_", "s_"].iter().find_map(|prefix| full_name.strip_prefix(prefix)).unwrap_or(full_name);
    let results = instruction.results();
    let mut operands: Vec<Operand> = instruction.operands[results..].to_vec();
    if instruction.opcode.accumulates {
        operands.extend(instruction.operands.first());
    }
    if let Some(lowered) = packed::evaluate(builder, instruction, name, &operands)? {
        return Ok(lowered);
    }
    let operation = operation(name, instruction, builder.layout).ok_or_else(|| Unsupported::opcode(instruction))?;
    let (output, rate) = (operation.output, operation.rate);
    let selects = instruction.list("op_sel").unwrap_or_default();
    let mut sources = Vec::new();
    for (place, &kind) in operation.inputs.iter().take_while(|&&kind| kind != Type::Unused).enumerate() {
        let Some(operand) = operands.get(place) else {
            sources.push(if kind == Type::Flag { Source::slot(VCC) } else { return Err(Unsupported::operands()) });
            continue;
        };
        let source = fetch(builder, instruction, operand, kind, place)?;
        // The last bit of `op_sel` is the result's; an accumulator follows it.
        let follows_result = instruction.opcode.accumulates && place + 1 == operands.len();
        let selected = if follows_result { selects.last() } else { selects.get(place) } == Some(&1);
        let high = is_high(operand) || selected || name.starts_with("cvt_hi_");
        let field = match Field::selected(instruction, ["src0_sel", "src1_sel", ""][place.min(2)]) {
            Some(field) => field,
            None if is_narrow(kind) || high => Field::half(high),
            None => Field::WORD,
        };
        sources.push(builder.prepare(source, operand, kind, field)?);
    }
    let is_uniform = builder.active == ALL_LANES;
    builder.flag = match (output, results) {
        (Type::Flag, 0) => {
            if is_uniform {
                SINK
            } else {
                EXEC
            }
        }
        (Type::Flag, _) | (_, 2) => builder.result_slot(instruction.operands.get(results - 1))?,
        _ => SINK,
    };
    let value = builder.complete(operation.on(&sources), instruction);
    if output == Type::Flag {
        return Ok((value, rate));
    }
    let high = selects.len() > 1 && selects.last() == Some(&1) && is_narrow(output);
    Ok((place_result(builder, instruction, value, output, high, sources.len())?, rate))
}

/// Where an operand's bits are, after DPP and indexing have moved them.
pub fn fetch(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    operand: &Operand,
    kind: Type,
    place: usize,
) -> Lowered<Source> {
    let source = builder.source(Some(operand), kind)?;
    if place == 0 && instruction.opcode.mnemonic.ends_with("_dpp") {
        return cross_lane::dpp(
            builder,
            instruction,
            source,
            operand.registers().map_or(1, |registers| registers.count.into()),
        );
    }
    if builder.layout.indexed >> place & 1 == 0 || source.is_scalar {
        return Ok(source);
    }
    if kind.is_wide() {
        return Err(Unsupported::wide_index());
    }
    let held = builder.temporary(1);
    builder.push(cross_lane::indexed_move(builder.layout, source, [true, false], held));
    Ok(Source::row(held))
}

/// Puts a result that is narrower than its register into place, with the other bits kept, cleared or sign-filled.
pub fn place_result(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    value: Pending,
    kind: Type,
    high: bool,
    inputs: usize,
) -> Lowered<Pending> {
    let selected = Field::selected(instruction, "dst_sel");
    if selected.is_none() && !is_narrow(kind) {
        return Ok(value);
    }
    let result = instruction.operands.first().ok_or_else(Unsupported::operands)?;
    let mut field = selected.unwrap_or(Field::half(high || is_high(result)));
    let mut new = builder.force(value);
    let name = &instruction.opcode.name;
    let keeps = match instruction.modifier("dst_unused") {
        Some("UNUSED_SEXT") => {
            new = builder.extract(new, Field { offset: 0, width: field.width }, true);
            field.width = 32 - field.offset;
            false
        }
        Some(unused) => unused == "UNUSED_PRESERVE" && selected.is_some(),
        None if builder.active == ALL_LANES => false,
        // gfx9 clears the high half in the operations that it took over from gfx8, and keeps it in its new ones.
        None if builder.layout.target.generation == Generation::Gfx9 => {
            let is_new = inputs == 3 && !["legacy", "mac", "madak", "madmk"].iter().any(|old| name.contains(old));
            is_new || name.ends_with("_nc_i16") || name.ends_with("8_f32")
        }
        None => true,
    };
    let old = if keeps { Source::row(builder.row(Some(result), 1)?) } else { Source::slot(ZERO) };
    Ok(builder.insert(new, field, old))
}

//! Instructions that take halves of their operands by `op_sel` and `op_sel_hi`: packed, mixed and dot products.

use super::builder::{Builder, Lowered, Pending, Unsupported};
use super::lanewise::{Source, Type, op1, op2, op3};
use super::vector::{self, Field, bit};
use super::{Rate, conversions, floats, math};
use crate::isa::{Instruction, Operand, Value};

/// Emits such an instruction but for its last step; `None` if it is of another kind.
pub fn evaluate(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    name: &str,
    operands: &[Operand],
) -> Lowered<Option<(Pending, Rate)>> {
    let value = if let Some(name) = name.strip_prefix("pk_") {
        packed(builder, instruction, name, operands)?
    } else if let Some((stem, place)) = name.split_once("_mix") {
        mixed(builder, instruction, stem, place, operands)?
    } else if name.starts_with("dot2") && name.ends_with("f16") {
        float_dot(builder, instruction, name, operands)?
    } else if instruction.has("op_sel_hi") && !name.starts_with("dot") {
        return Err(Unsupported::opcode(instruction));
    } else {
        return Ok(None);
    };
    Ok(Some((value, Rate::Full)))
}

/// The operands' bits, in the type of their halves.
fn fetch_all(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    operands: &[Operand],
    kinds: &[Type],
) -> Lowered<Vec<Source>> {
    let kinds = kinds.iter().take_while(|&&kind| kind != Type::Unused).enumerate();
    let fetch = |(place, &kind)| {
        vector::fetch(builder, instruction, operands.get(place).ok_or_else(Unsupported::operands)?, kind, place)
    };
    kinds.map(fetch).collect()
}

/// What one side of a packed instruction takes from the operand at `place`.
fn side(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    high: bool,
    place: usize,
    source: Source,
    kind: Type,
) -> Lowered<Source> {
    let (select, negate) = if high { ("op_sel_hi", "neg_hi") } else { ("op_sel", "neg_lo") };
    let upper = bit(instruction, select, place).unwrap_or(high);
    let operand = Operand { neg: bit(instruction, negate, place) == Some(true), ..Operand::plain(Value::Null) };
    if vector::is_narrow(kind) {
        return builder.prepare(source, &operand, kind, Field::half(upper));
    }
    let stride = if source.is_scalar { 1 } else { builder.layout.halves as u32 };
    builder.prepare(Source { index: source.index + stride * u32::from(upper), ..source }, &operand, kind, Field::WORD)
}

fn packed(builder: &mut Builder<'_>, instruction: &Instruction, name: &str, operands: &[Operand]) -> Lowered<Pending> {
    let operation = |builder: &Builder<'_>| {
        vector::operation(name, instruction, builder.layout).ok_or_else(|| Unsupported::opcode(instruction))
    };
    let is_move = name == "mov_b32";
    let kinds = if is_move { [Type::B32, Type::B32, Type::Unused, Type::Unused] } else { operation(builder)?.inputs };
    let sources = fetch_all(builder, instruction, operands, &kinds)?;
    let is_wide = !vector::is_narrow(kinds[0]);
    if is_wide && operands.iter().filter_map(Operand::registers).any(|registers| registers.count < 2) {
        return Err(Unsupported::operands());
    }
    let mut sides = [Source::row(0); 2];
    for (high, result) in [false, true].into_iter().zip(&mut sides) {
        *result = if is_move {
            // The move takes its low word from the first operand and its high word from the second, both by `op_sel`.
            side(builder, instruction, false, high.into(), sources[usize::from(high)], Type::B32)?
        } else {
            let take = |(place, (&source, &kind))| side(builder, instruction, high, place, source, kind);
            let taken = sources.iter().zip(&kinds).enumerate().map(take).collect::<Lowered<Vec<_>>>()?;
            let value = builder.complete(operation(builder)?.on(&taken), instruction);
            builder.force(value)
        };
    }
    Ok(if is_wide {
        op2(|low: u32, high: u32| u64::from(high) << 32 | u64::from(low)).on(&sides)
    } else {
        builder.insert(sides[1], Field::half(true), sides[0])
    })
}

/// A multiply-add of which each operand is an f32 or either half of a register.
fn mixed(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    stem: &str,
    place: &str,
    operands: &[Operand],
) -> Lowered<Pending> {
    let kinds =
        [0, 1, 2].map(|place| if bit(instruction, "op_sel_hi", place) == Some(true) { Type::F16 } else { Type::F32 });
    let mut sources = fetch_all(builder, instruction, operands, &kinds)?;
    for (place, source) in sources.iter_mut().enumerate() {
        let high = bit(instruction, "op_sel", place) == Some(true) || vector::is_high(&operands[place]);
        let field = if kinds[place] == Type::F16 { Field::half(high) } else { Field::WORD };
        *source = builder.prepare(*source, &operands[place], kinds[place], field)?;
    }
    let kind = match place {
        "_f32" => Type::F32,
        "lo_f16" | "hi_f16" => Type::F16,
        _ => return Err(Unsupported::opcode(instruction)),
    };
    let operation = floats::operation(stem, "f32", false).ok_or_else(|| Unsupported::opcode(instruction))?;
    let value = builder.complete(operation.giving(kind).on(&sources), instruction);
    vector::place_result(builder, instruction, value, kind, place == "hi_f16", 3)
}

fn float_dot(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    name: &str,
    operands: &[Operand],
) -> Lowered<Pending> {
    let part = if name.ends_with("_bf16") { Type::Bf16 } else { Type::F16 };
    let sum = if name.contains("_f32_") { Type::F32 } else { part };
    let sources = fetch_all(builder, instruction, operands, &[part, part, sum])?;
    let start = Operand { neg: operands[2].neg || bit(instruction, "neg_lo", 2) == Some(true), ..operands[2] };
    let high = bit(instruction, "op_sel", 2) == Some(true) || vector::is_high(&start);
    let start =
        builder.prepare(sources[2], &start, sum, if sum == Type::F32 { Field::WORD } else { Field::half(high) })?;
    // The products are exact in f64, and the sum is rounded at the end.
    let mut total = builder.force(conversions::widen().on(&[start]));
    for high in [false, true] {
        let [a, b] = [0, 1].map(|place| side(builder, instruction, high, place, sources[place], part));
        let add_product = op3(|a: f32, b: f32, sum: f64| f64::from(a) * f64::from(b) + sum);
        total = builder.force(add_product.on(&[a?, b?, total]));
    }
    let round = op1(move |x: f64| if sum == Type::F32 { x as f32 } else { math::round_to_odd(x) });
    let value = builder.complete(round.giving(sum).on(&[total]), instruction);
    vector::place_result(builder, instruction, value, sum, bit(instruction, "op_sel", 3) == Some(true), 3)
}

//! Conversions between number formats, and dot products, which mix them.

use super::Rate;
use super::lanewise::{Operation, Type, op1, op2, op3};
use super::math::{self, to_integer};
use crate::isa::{Family, Instruction, Target};

/// Whether this target's 8-bit floats are the kind without infinities or -0.
pub fn has_unsigned_zero(target: &Target) -> bool {
    target.family == Some(Family::Cdna3)
}

fn copy_float() -> Operation {
    op1(|x: f32| x)
}

pub fn widen() -> Operation {
    op1(|x: f32| f64::from(x))
}

/// The operation `v_cvt_{name}`.
pub fn conversion(name: &str, instruction: &Instruction, target: &Target) -> Option<Operation> {
    let truncate = |least: f64, most: f64| op1(move |x: f32| to_integer(x.into(), least, most));
    let truncate_double = |least: f64, most: f64| op1(move |x: f64| to_integer(x, least, most)).at(Rate::Double);
    let (signed, unsigned) = ((i32::MIN.into(), i32::MAX.into()), (0.0, u32::MAX.into()));
    let floor = |offset: f64| op1(move |x: f32| to_integer((f64::from(x) + offset).floor(), signed.0, signed.1));
    let from_signed = || op1(|x: i32| x as f32);
    let pack = |scale: f32, least: f64, most: f64, rounds: bool| {
        op2(move |low: f32, high: f32| {
            let half = |x: f32| to_integer(if rounds { (x * scale).round_ties_even() } else { x }.into(), least, most);
            half(low) & 0xffff | half(high) << 16
        })
    };
    let source = if name.ends_with("_f16") { Type::F16 } else { Type::F32 };
    Some(match name {
        "f32_i32" => from_signed(),
        "f32_u32" => op1(|x: u32| x as f32),
        "f16_i16" => from_signed().taking(&[Type::I16]).giving(Type::F16),
        "f16_u16" => from_signed().taking(&[Type::U16]).giving(Type::F16),
        "i32_f32" => truncate(signed.0, signed.1),
        "u32_f32" => truncate(unsigned.0, unsigned.1),
        "i16_f16" => truncate(-32768.0, 32767.0).taking(&[Type::F16]).giving(Type::I16),
        "u16_f16" => truncate(0.0, 65535.0).taking(&[Type::F16]).giving(Type::U16),
        "floor_i32_f32" => floor(0.0),
        "nearest_i32_f32" => floor(0.5),
        "f16_f32" => copy_float().giving(Type::F16),
        "f32_f16" | "hi_f32_f16" => copy_float().taking(&[Type::F16]),
        "f32_bf16" => copy_float().taking(&[Type::Bf16]),
        "f64_f32" => widen().at(Rate::Double),
        "f32_f64" => op1(|x: f64| x as f32).at(Rate::Double),
        "f64_i32" => op1(|x: i32| f64::from(x)).at(Rate::Double),
        "f64_u32" => op1(|x: u32| f64::from(x)).at(Rate::Double),
        "i32_f64" => truncate_double(signed.0, signed.1),
        "u32_f64" => truncate_double(unsigned.0, unsigned.1),
        "f32_ubyte0" | "f32_ubyte1" | "f32_ubyte2" | "f32_ubyte3" => {
            let shift = 8 * u32::from(name.bytes().last()? - b'0');
            op1(move |x: u32| (x >> shift & 0xff) as i32 as f32)
        }
        "off_f32_i4" => op1(|x: i32| (x << 28 >> 28) as f32 / 16.0),
        "pk_rtz_f16_f32" => {
            op2(|low, high| math::f32_to_f16_toward_zero(low) | math::f32_to_f16_toward_zero(high) << 16)
        }
        "pk_f16_f32" => op2(|low, high| math::f32_to_f16(low) | math::f32_to_f16(high) << 16),
        "pk_bf16_f32" => op2(|low, high| math::f32_to_bf16(low) | math::f32_to_bf16(high) << 16),
        "pk_i16_f32" => pack(1.0, -32768.0, 32767.0, false),
        "pk_u16_f32" => pack(1.0, 0.0, 65535.0, false),
        "pk_norm_i16_f32" | "pk_norm_i16_f16" => pack(32767.0, -32767.0, 32767.0, true).taking(&[source; 2]),
        "pk_norm_u16_f32" | "pk_norm_u16_f16" => pack(65535.0, 0.0, 65535.0, true).taking(&[source; 2]),
        "pk_u8_f32" => op3(|x: f32, place: u32, old: u32| {
            let shift = 8 * (place & 3);
            old & !(0xff << shift) | to_integer(x.into(), 0.0, 255.0) << shift
        }),
        "f32_fp8" | "f32_bf8" | "pk_f32_fp8" | "pk_f32_bf8" => {
            let (fraction_bits, unsigned_zero) = (if name.ends_with("fp8") { 3 } else { 2 }, has_unsigned_zero(target));
            let widen = move |bits: u32| math::float8_to_f32(bits, fraction_bits, unsigned_zero).to_bits();
            let shift = 8 * (instruction.number("byte_sel").unwrap_or(0) as u32 & 3);
            if name.starts_with("pk_") {
                op1(move |pair: u32| u64::from(widen(pair >> 8)) << 32 | u64::from(widen(pair))).taking(&[Type::U16])
            } else {
                op1(move |bytes: u32| widen(bytes >> shift))
            }
        }
        "pk_fp8_f32" | "pk_bf8_f32" => {
            let (fraction_bits, unsigned_zero) = (if name.contains("fp8") { 3 } else { 2 }, has_unsigned_zero(target));
            let narrow = move |x: f32| math::f32_to_float8(x, fraction_bits, unsigned_zero);
            op2(move |low, high| narrow(low) | narrow(high) << 8).giving(Type::Bits16)
        }
        _ => return None,
    })
}

/// The integer operation `v_dot{name}`: a sum of products of the 2, 4 or 8 parts of two words.
pub fn integer_dot(name: &str, instruction: &Instruction) -> Option<Operation> {
    let (sum, parts) = name.split_once('_')?.1.split_once('_')?;
    let bits: u32 = parts.trim_start_matches(['i', 'u']).parse().ok().filter(|bits| [4, 8, 16].contains(bits))?;
    // With `iu`, the negation bits say which side is signed.
    let negated = instruction.list("neg_lo").unwrap_or_default();
    let signed =
        [0, 1].map(|side| if parts.starts_with("iu") { negated.get(side) == Some(&1) } else { parts.starts_with('i') });
    let (least, most) = if sum == "u32" { (0, u32::MAX.into()) } else { (i32::MIN.into(), i32::MAX.into()) };
    let clamp = instruction.has("clamp");
    Some(op3(move |a: u32, b: u32, start: u32| {
        let part = |word: u32, at: u32, signed: bool| {
            let top = word << (32 - bits - at);
            if signed { i64::from(top as i32 >> (32 - bits)) } else { i64::from(top >> (32 - bits)) }
        };
        let start = if least < 0 { i64::from(start as i32) } else { start.into() };
        let products = (0..32).step_by(bits as usize).map(|at| part(a, at, signed[0]) * part(b, at, signed[1]));
        let total = start + products.sum::<i64>();
        (if clamp { total.clamp(least, most) } else { total }) as u32
    }))
}

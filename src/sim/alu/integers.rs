//! Vector integer and bit operations. The 16-bit ones are the 32-bit ones on widened operands.

use super::Rate;
use super::floats::{predicate, satisfies};
use super::lanewise::{Bits32, Input, Operation, Output, Type, op1, op2, op3};
use crate::isa::Instruction;

/// The operation `v_{stem}_{suffix}`.
pub fn operation(stem: &str, suffix: &str, instruction: &Instruction) -> Option<Operation> {
    let clamp = instruction.has("clamp");
    let word = |stem| match suffix.as_bytes().first() {
        Some(b'i') => ordered::<i32>(stem).or_else(|| signed(stem)),
        _ => ordered::<u32>(stem).or_else(|| unsigned(stem, instruction)),
    };
    match suffix {
        "u32" | "i32" | "b32" if clamp => saturating(stem, suffix),
        "u32" | "i32" | "b32" => word(stem),
        // These cannot overflow 32 bits, so clamping is left to the step that narrows the result.
        "u16" | "b16" => half(stem, suffix, clamp).or_else(|| Some(word(stem)?.narrowed(Type::B32, Type::U16))),
        "i16" => half(stem, suffix, clamp).or_else(|| Some(word(stem)?.narrowed(Type::B32, Type::I16))),
        "u24" | "i24" => of_24_bits(stem, clamp),
        _ if clamp => None,
        "u64" | "i64" | "b64" => wide(stem, suffix),
        "u8" => of_bytes(stem),
        _ => None,
    }
}

pub fn copy() -> Operation {
    op1(|x: u32| x)
}

pub fn copy_wide() -> Operation {
    op1(|x: u64| x)
}

fn compare<T: Input + Ord>(stem: &str) -> Option<Operation> {
    let predicate = predicate(stem.strip_prefix("cmp_")?)?;
    Some(op2(move |a: T, b: T| satisfies(a, b, predicate)))
}

fn ordered<T: Input + Output + Ord>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "min" => op2(T::min),
        "max" => op2(T::max),
        "min3" => op3(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => op3(|a: T, b: T, c: T| a.max(b).max(c)),
        "minmax" => op3(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => op3(|a: T, b: T, c: T| a.max(b).min(c)),
        "med3" => op3(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        _ => return compare::<T>(stem).or_else(|| wrapping(stem)),
    })
}

/// Operations that are the same for signed and unsigned numbers.
fn wrapping(stem: &str) -> Option<Operation> {
    Some(match stem {
        "add" => op2(u32::wrapping_add),
        "sub" => op2(u32::wrapping_sub),
        "subrev" => op2(|a: u32, b: u32| b.wrapping_sub(a)),
        "mul_lo" => op2(u32::wrapping_mul).at(Rate::Multiply),
        _ => return None,
    })
}

fn saturating(stem: &str, suffix: &str) -> Option<Operation> {
    Some(match (stem, suffix) {
        ("add", "u32") => op2(u32::saturating_add),
        ("sub", "u32") => op2(u32::saturating_sub),
        ("subrev", "u32") => op2(|a: u32, b: u32| b.saturating_sub(a)),
        ("add", "i32") => op2(i32::saturating_add),
        ("sub", "i32") => op2(i32::saturating_sub),
        ("add_co", "u32") => op2(|a: u32, b: u32| (a.saturating_add(b), a.checked_add(b).is_none())),
        ("sub_co", "u32") => op2(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        _ => return None,
    })
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (sum < a) | (carry & (sum == a)))
}

#[inline(always)]
fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (borrow & (a == b)))
}

/// One byte of `v_perm_b32`: a byte of `bytes`, a sign of one of its halves, or a constant.
#[inline(always)]
fn permuted_byte(high: u32, low: u32, selector: u32) -> u32 {
    let byte = |place: u32| (if place & 4 == 0 { low } else { high }) >> (8 * (place & 3)) & 0xff;
    let sign = (byte((selector & 3) * 2 + 1) >> 7) * 0xff;
    if selector < 8 {
        byte(selector)
    } else if selector < 12 {
        sign
    } else if selector == 12 {
        0
    } else {
        0xff
    }
}

#[inline(always)]
fn funnel(high: u32, low: u32, shift: u32) -> u32 {
    low.wrapping_shr(shift) | (high << 1).wrapping_shl(!shift)
}

fn unsigned(stem: &str, instruction: &Instruction) -> Option<Operation> {
    Some(match stem {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => copy(),
        "cndmask" => op3(|a: Bits32, b: Bits32, second: bool| if second { b.0 } else { a.0 }),
        "not" => op1(|a: u32| !a),
        "and" => op2(|a: u32, b: u32| a & b),
        "or" => op2(|a: u32, b: u32| a | b),
        "xor" => op2(|a: u32, b: u32| a ^ b),
        "xnor" => op2(|a: u32, b: u32| !(a ^ b)),
        "or3" => op3(|a: u32, b: u32, c: u32| a | b | c),
        "xor3" => op3(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or" => op3(|a: u32, b: u32, c: u32| a & b | c),
        "bfi" => op3(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bitop3" => {
            let table = instruction.number("bitop3").unwrap_or(0) as u32;
            op3(move |a: u32, b: u32, c: u32| {
                let pick = |by: u32, set: u32, clear: u32| by & set | !by & clear;
                let row = |index: u32| 0_u32.wrapping_sub(table >> index & 1);
                let by_c = |index| pick(c, row(index + 1), row(index));
                pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)))
            })
        }
        "lshlrev" => op2(|shift: u32, x: u32| x.wrapping_shl(shift)),
        "lshrrev" => op2(|shift: u32, x: u32| x.wrapping_shr(shift)),
        "lshl_or" => op3(|x: u32, shift: u32, c: u32| x.wrapping_shl(shift) | c),
        "lshl_add" => op3(|x: u32, shift: u32, c: u32| x.wrapping_shl(shift).wrapping_add(c)),
        "add_lshl" => op3(|a: u32, b: u32, shift: u32| a.wrapping_add(b).wrapping_shl(shift)),
        "add3" => op3(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad" => op3(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "sad" => op3(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "add_co" => op2(|a, b| add_with_carry(a, b, false)),
        "sub_co" => op2(|a, b| subtract_with_borrow(a, b, false)),
        "subrev_co" => op2(|a, b| subtract_with_borrow(b, a, false)),
        "add_co_ci" => op3(add_with_carry),
        "sub_co_ci" => op3(subtract_with_borrow),
        "subrev_co_ci" => op3(|a, b, borrow| subtract_with_borrow(b, a, borrow)),
        "mul_hi" => op2(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32).at(Rate::Multiply),
        "mad_u64" => op3(|a: u32, b: u32, c: u64| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (sum, sum < c)
        })
        .at(Rate::Multiply),
        "bfe" => op3(|x: u32, offset: u32, width: u32| x.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width)),
        "bfm" => op2(|width: u32, offset: u32| (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset)),
        "bfrev" => op1(u32::reverse_bits),
        "bcnt_u32" => op2(|x: u32, sum: u32| x.count_ones().wrapping_add(sum)),
        "clz_i32" => op1(|x: u32| if x == 0 { u32::MAX } else { x.leading_zeros() }),
        "ctz_i32" => op1(|x: u32| if x == 0 { u32::MAX } else { x.trailing_zeros() }),
        "alignbit" => op3(funnel),
        "alignbyte" => op3(|high: u32, low: u32, bytes: u32| funnel(high, low, bytes << 3)),
        "perm" => op3(
            #[inline(always)]
            |high: u32, low: u32, selectors: u32| {
                let byte = |shift: u32| permuted_byte(high, low, selectors >> shift & 0xff) << shift;
                byte(0) | byte(8) | byte(16) | byte(24)
            },
        ),
        "cvt_pk_u16" => op2(|low: u32, high: u32| low.min(0xffff) | high.min(0xffff) << 16),
        _ => return None,
    })
}

fn signed(stem: &str) -> Option<Operation> {
    let pack = |least: i32, most: i32| {
        op3(move |low: i32, high: i32, shift: u32| {
            let byte = |x: i32| x.wrapping_shr(shift).clamp(least, most) & 0xff;
            byte(low) | byte(high) << 8
        })
        .giving(Type::U16)
    };
    Some(match stem {
        "ashrrev" => op2(|shift: u32, x: i32| x.wrapping_shr(shift)),
        "mul_hi" => op2(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32).at(Rate::Multiply),
        "mad_i64" => op3(|a: i32, b: i32, c: i64| {
            // The flag is the 65th bit of the exact sum.
            let (sum, overflowed) = (i64::from(a) * i64::from(b)).overflowing_add(c);
            (sum, (sum < 0) ^ overflowed)
        })
        .at(Rate::Multiply),
        "bfe" => op3(|x: i32, offset: u32, width: u32| {
            let unused = width.wrapping_neg();
            if width & 31 == 0 { 0 } else { x.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused) }
        }),
        "cls" => op1(|x: i32| if x == x >> 31 { u32::MAX } else { (x ^ (x >> 31)).leading_zeros() }),
        "cvt_pk_i16" => op2(|low: i32, high: i32| low.clamp(-32768, 32767) & 0xffff | high.clamp(-32768, 32767) << 16),
        "ashr_pk_i8" => pack(-128, 127),
        "ashr_pk_u8" => pack(0, 255),
        _ => return None,
    })
}

fn multiply_add() -> Operation {
    op3(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c))
}

/// 16-bit operations that are not their 32-bit namesakes.
fn half(stem: &str, suffix: &str, clamp: bool) -> Option<Operation> {
    let kind = if suffix == "i16" { Type::I16 } else { Type::U16 };
    let operation = match stem {
        "lshlrev" => op2(|shift: u32, x: u32| x << (shift & 15)),
        "lshrrev" | "ashrrev" => op2(|shift: u32, x: i32| x >> (shift & 15)),
        "mul_lo" => op2(u32::wrapping_mul),
        "mad" | "mad_legacy" if clamp && kind == Type::U16 => {
            op3(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c).min(0xffff))
        }
        "mad" | "mad_legacy" => multiply_add(),
        "cndmask" => {
            op3(|a: Bits32, b: Bits32, second: bool| if second { b.0 } else { a.0 }).taking(&[Type::Bits16; 2])
        }
        _ if clamp => return None,
        "mad_u32" | "mad_i32" => return Some(multiply_add().taking(&[kind; 2])),
        "cvt_u32" | "cvt_i32" => return Some(copy().taking(&[kind])),
        "sad" => {
            let halves = |a: u32, b: u32| (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16);
            return Some(op3(move |a: u32, b: u32, sum: u32| halves(a, b).wrapping_add(sum)));
        }
        "sat_pk_u8" => {
            let packed = op1(|pair: i32| (pair << 16 >> 16).clamp(0, 255) | (pair >> 16).clamp(0, 255) << 8);
            return Some(packed.giving(Type::U16));
        }
        _ => return None,
    };
    Some(operation.narrowed(Type::B32, kind))
}

fn wide(stem: &str, suffix: &str) -> Option<Operation> {
    let operation = match stem {
        "mov" => return Some(copy_wide()),
        "lshl_add" => return Some(op3(|x: u64, shift: u32, c: u64| (x << (shift & 7)).wrapping_add(c))),
        "lshlrev" => op2(|shift: u32, x: u64| x.wrapping_shl(shift)),
        "lshrrev" => op2(|shift: u32, x: u64| x.wrapping_shr(shift)),
        "ashrrev" => op2(|shift: u32, x: i64| x.wrapping_shr(shift)),
        _ if suffix == "i64" => compare::<i64>(stem)?,
        _ => compare::<u64>(stem)?,
    };
    Some(operation.at(Rate::Wide))
}

fn of_24_bits(stem: &str, clamp: bool) -> Option<Operation> {
    let unsigned = |x: u32| x & 0xff_ffff;
    let signed = |x: i32| x << 8 >> 8;
    Some(match stem {
        "mad_u32" if clamp => op3(move |a, b, c: u32| unsigned(a).saturating_mul(unsigned(b)).saturating_add(c)),
        "mad_i32" if clamp => op3(move |a, b, c: i32| {
            (i64::from(signed(a)) * i64::from(signed(b)) + i64::from(c)).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        }),
        _ if clamp => return None,
        "mul_u32" => op2(move |a, b| unsigned(a).wrapping_mul(unsigned(b))),
        "mul_i32" => op2(move |a, b| signed(a).wrapping_mul(signed(b))),
        "mad_u32" => op3(move |a, b, c: u32| unsigned(a).wrapping_mul(unsigned(b)).wrapping_add(c)),
        "mad_i32" => op3(move |a, b, c: i32| signed(a).wrapping_mul(signed(b)).wrapping_add(c)),
        "mul_hi_u32" => op2(move |a, b| ((u64::from(unsigned(a)) * u64::from(unsigned(b))) >> 32) as u32),
        "mul_hi_i32" => op2(move |a, b| ((i64::from(signed(a)) * i64::from(signed(b))) >> 32) as i32),
        _ => return None,
    })
}

fn of_bytes(stem: &str) -> Option<Operation> {
    let differences = |masked: bool, shift: u32| {
        op3(move |a: u32, b: u32, sum: u32| {
            let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).filter(|&(_, b)| !masked || b != 0);
            sum.wrapping_add(pairs.map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>() << shift)
        })
    };
    Some(match stem {
        "sad" => differences(false, 0),
        "sad_hi" => differences(false, 16),
        "msad" => differences(true, 0),
        "lerp" => op3(|a: u32, b: u32, round: u32| {
            let mean = |at: u32| ((a >> at & 0xff) + (b >> at & 0xff) + (round >> at & 1)) >> 1 << at;
            mean(0) | mean(8) | mean(16) | mean(24)
        }),
        _ => return None,
    })
}

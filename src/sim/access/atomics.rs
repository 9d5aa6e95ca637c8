//! What each atomic operation leaves in memory.

use crate::sim::alu::{Float, f16_to_f32, f32_to_bf16, f32_to_f16};

/// The new value, given the old one and the operands. A compare-and-swap takes the new value and then the one to match.
pub type Atomic = fn(u64, u64, u64) -> u64;

fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn each_half(old: u64, data: u64, add: impl Fn(u32, u32) -> u32) -> u64 {
    [0, 16]
        .into_iter()
        .map(|shift| u64::from(add(old as u32 >> shift & 0xffff, data as u32 >> shift & 0xffff) & 0xffff) << shift)
        .sum()
}

/// The operation and its size in bytes, given a name without its `ds_` or `global_atomic_`.
pub fn atomic(name: &str) -> Option<(Atomic, u32)> {
    let name = name.replace("_rtn", "").replace("_num", "");
    let (stem, suffix) = match name.rsplit_once('_') {
        Some((stem, "x2")) => (stem, "b64"),
        Some(typed) => typed,
        None => (&*name, "b32"),
    };
    let is_wide = suffix.ends_with("64");
    // Before gfx11, the names of global atomics give the type as a prefix.
    let (stem, kind) = match stem {
        "smin" | "smax" => (&stem[1..], 'i'),
        "umin" | "umax" => (&stem[1..], 'u'),
        "fmin" | "fmax" | "fcmpswap" => (&stem[1..], 'f'),
        _ => (stem, suffix.chars().next()?),
    };
    let update: Atomic = match (stem, kind, is_wide) {
        ("pk_add", 'f', _) => |old, a, _| {
            each_half(old, a, |x, y| f32_to_f16(f32::from_bits(f16_to_f32(x)) + f32::from_bits(f16_to_f32(y))))
        },
        ("pk_add", ..) => {
            |old, a, _| each_half(old, a, |x, y| f32_to_bf16(f32::from_bits(x << 16) + f32::from_bits(y << 16)))
        }
        ("add", 'f', false) => |old, a, _| (float(old) + float(a)).to_bits().into(),
        ("min", 'f', false) => |old, a, _| float(old).least(float(a)).to_bits().into(),
        ("max", 'f', false) => |old, a, _| float(old).greatest(float(a)).to_bits().into(),
        ("add", 'f', true) => |old, a, _| (f64::from_bits(old) + f64::from_bits(a)).to_bits(),
        ("min", 'f', true) => |old, a, _| f64::from_bits(old).least(f64::from_bits(a)).to_bits(),
        ("max", 'f', true) => |old, a, _| f64::from_bits(old).greatest(f64::from_bits(a)).to_bits(),
        ("cmpswap" | "cmpst" | "cmpstore", 'f', false) => {
            |old, new, like| if float(old) == float(like) { new } else { old }
        }
        (_, 'f', _) => return None,
        ("cmpswap" | "cmpst" | "cmpstore", ..) => |old, new, like| if old == like { new } else { old },
        ("swap" | "storexchg", ..) => |_, a, _| a,
        ("add", ..) => |old, a, _| old.wrapping_add(a),
        ("sub", ..) => |old, a, _| old.wrapping_sub(a),
        ("rsub", ..) => |old, a, _| a.wrapping_sub(old),
        ("csub" | "sub_clamp", ..) => |old, a, _| old.saturating_sub(a),
        ("cond_sub", ..) => |old, a, _| old.checked_sub(a).unwrap_or(old),
        ("inc", ..) => |old, a, _| if old >= a { 0 } else { old + 1 },
        ("dec", ..) => |old, a, _| if old == 0 || old > a { a } else { old - 1 },
        ("min", 'i', false) => |old, a, _| (old as i32).min(a as i32) as u64,
        ("max", 'i', false) => |old, a, _| (old as i32).max(a as i32) as u64,
        ("min", 'i', true) => |old, a, _| (old as i64).min(a as i64) as u64,
        ("max", 'i', true) => |old, a, _| (old as i64).max(a as i64) as u64,
        ("min", ..) => |old, a, _| old.min(a),
        ("max", ..) => |old, a, _| old.max(a),
        ("and", ..) => |old, a, _| old & a,
        ("or", ..) => |old, a, _| old | a,
        ("xor", ..) => |old, a, _| old ^ a,
        ("mskor", ..) => |old, mask, bits| old & !mask | bits,
        _ => return None,
    };
    Some((update, if is_wide { 8 } else { 4 }))
}
